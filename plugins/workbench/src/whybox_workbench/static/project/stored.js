// The detection tables, all that whybox has stored in the project, and what has been removed.

import {
  Badge,
  Button,
  Download,
  date,
  Empty,
  h,
  List,
  link,
  loaded,
  Name,
  sentence,
  useGet,
  useMatching,
} from "../lib/index.js";
import { addTables } from "./adding.js";
import { drawEvents } from "./draw.js";
import { renameItem, undoRemoval } from "./items.js";
import { RemoveButton, TickedTools, useTicks } from "./ticks.js";

/** @param {Api.DetectionTableRow} table */
const tableText = (table) => `${table.name} ${table.detail}`;
/** @param {Api.StoredItem} item */
const itemText = (item) => `${item.kind} ${item.name} ${item.detail}`;

/** @param {{ tables: readonly Api.DetectionTableRow[], hasVideos: boolean }} props */
export function Tables({ tables, hasVideos }) {
  const id = "project.tables";
  const { column, ticked, clear } = useTicks(id, useMatching(id, tables, tableText));
  const add = h(Button, { disabled: !hasVideos, onClick: addTables }, "Add YORU's tables…");
  if (!tables.length) {
    const text = "If YORU has analysed your videos, you can add its tables of detections. You do not need any.";
    return h(Empty, { title: "No detection tables", text }, add);
  }
  /** @param {Api.DetectionTableRow} table */
  const name = (table) =>
    h(".row", h(Name, { text: table.name }), table.missing && h(Badge, { kind: "bad", title: table.id }, "missing"));
  const importing = h(Button, { onClick: () => drawEvents("import") }, "Import from the tables…");
  return List({
    id,
    noun: "table",
    rows: tables,
    rowKey: (table) => table.id,
    search: tableText,
    tools: [add, importing, h(TickedTools, { ticked, clear })],
    columns: [
      column,
      { title: "Name", kind: "name", cell: name },
      { title: "Detections", kind: "name", cell: (table) => h(Name, { text: table.detail }) },
      { title: "", kind: "actions", cell: (table) => h(RemoveButton, { id: table.id, name: table.name }) },
    ],
  });
}

export const Stored = () => loaded(useGet("api/items/stored"), (items) => h(StoredList, { items }));

/** @param {Api.StoredItem} item */
function actions({ id, name, has_files: hasFiles }) {
  const rename = () => renameItem(id, name);
  return [
    hasFiles && h(Download, { href: link("api/items/download", { id }), kind: "small quiet" }),
    hasFiles && h(Button, { kind: "small quiet", label: `Rename ${name}`, onClick: rename }, "Rename"),
    h(RemoveButton, { id, name }),
  ];
}

/** @param {{ items: readonly Api.StoredItem[] }} props */
function StoredList({ items }) {
  const id = "project.stored";
  const { column, ticked, clear } = useTicks(id, useMatching(id, items, itemText));
  if (!items.length) {
    const text = "Your runs, regions, grabbed frames, evaluations and reports will be listed here.";
    return h(Empty, { title: "Nothing is stored yet", text });
  }
  return List({
    id,
    noun: "item",
    rows: items,
    rowKey: (item) => item.id,
    search: itemText,
    tools: h(TickedTools, { ticked, clear }),
    columns: [
      column,
      { title: "Kind", cell: (item) => sentence(item.kind) },
      { title: "Name", kind: "name", cell: (item) => h(Name, { text: item.name }) },
      { title: "Details", kind: "name", cell: (item) => h(".clip.muted", { title: item.detail }, item.detail) },
      { title: "", kind: "actions", cell: actions },
    ],
  });
}

/** @param {{ removals: readonly Api.Removal[] }} props */
export function Removed({ removals }) {
  if (!removals.length) {
    return h(Empty, { title: "Nothing has been removed", text: "What you remove is listed here, and can come back." });
  }
  /** @param {Api.Removal} removal */
  const undo = ({ removal_id: id, summary }) =>
    h(Button, { kind: "small", label: `Undo the removal of ${summary}`, onClick: () => undoRemoval(id) }, "Undo");
  return List({
    id: "project.removed",
    noun: "removal",
    rows: removals,
    rowKey: (removal) => removal.removal_id,
    search: (removal) => removal.summary,
    columns: [
      { title: "Removed", cell: (removal) => h(".wraps", sentence(removal.summary)) },
      { title: "When", kind: "number", cell: (removal) => date(removal.time) },
      { title: "", kind: "actions", cell: undo },
    ],
  });
}
