// The evaluations that the project keeps: comparing, naming, downloading and removing them.

import {
  Badge,
  Button,
  Card,
  Download,
  date,
  Fragment,
  fixed,
  h,
  List,
  link,
  loaded,
  ModelName,
  Name,
  OutOfDate,
  Table,
  useGet,
  useKept,
} from "../lib/index.js";
import { removeItems, renameItem } from "../project/items.js";
import { keyOf, modelsOf, startEvaluation } from "./start.js";
import { goToStep } from "./steps.js";

/** @param {{ row: Api.EvaluationRow }} props */
export const Actions = ({ row }) =>
  h(
    Fragment,
    null,
    h(Download, {
      href: link("api/evaluate/evaluations/{result_id}/download", { result_id: row.id }),
      title: "A page, figures for a paper, and tables",
    }),
    h(Button, { kind: "small", onClick: () => renameItem(row.item, row.name) }, "Rename"),
    h(Button, { kind: "small danger", onClick: () => removeItems([row.item]) }, "Remove"),
  );

/** @param {number | null} value @param {number[] | null} interval */
const figure = (value, interval) => [
  fixed(value, 2),
  interval && h("span.muted", ` (${interval.map((end) => fixed(end, 2)).join(" to ")})`),
];

/** A line for each model. @param {(model: Api.ModelFigures) => Children} cell @returns {(row: Api.EvaluationRow) => Children} */
const lines = (cell) => (row) => row.figures.map((model) => h(".line", cell(model)));

export function EvaluationList() {
  const query = useGet("api/evaluate/evaluations");
  const ticked = useKept("evaluate.ticked", /** @type {string[]} */ ([]));

  /** @param {Api.EvaluationRow} row */
  const tick = ({ id, name }) =>
    h("input", {
      ...{ type: "checkbox", checked: ticked.value.includes(id), "aria-label": `Compare ${name}` },
      onChange({ currentTarget: box }) {
        ticked.value = box.checked ? [...ticked.value, id] : ticked.value.filter((other) => other !== id);
      },
    });
  /** @param {Api.EvaluationRow} row */
  const title = (row) => [
    h(
      "button.item.link",
      { type: "button", onClick: () => goToStep("results", { id: row.id, of: null, finding: null }) },
      h(Name, { text: row.name }),
    ),
    h(
      ".row.muted.small-text",
      date(row.created),
      row.ap !== "all-point" && h(Badge, null, `AP: ${row.ap}`),
      h(OutOfDate, { reasons: row.out_of_date }),
    ),
  ];

  /** @param {Api.EvaluationRow[]} rows */
  const list = (rows) =>
    List({
      id: "evaluate.list",
      noun: "evaluation",
      rows,
      rowKey: (row) => row.id,
      search: (row) => [row.name, ...row.figures.map(({ name }) => name)].join(" "),
      empty: "There is none yet. Each evaluation is kept here, and none is overwritten.",
      tools: rows.length > 1 && h(Compare, { rows: rows.filter(({ id }) => ticked.value.includes(id)) }),
      columns: [
        rows.length > 1 && { title: "", kind: "actions", cell: tick },
        { title: "Evaluation", kind: "name", cell: title },
        { title: "Model", cell: lines(({ id, name }) => h(ModelName, { id, name })) },
        { title: "Threshold", kind: "number", cell: lines(({ threshold }) => threshold ?? "–") },
        { title: "AP .50", kind: "number", cell: lines((model) => figure(model.ap50, model.ap50_interval)) },
        { title: "mAP .50:.95", kind: "number", cell: lines((model) => figure(model.map, model.map_interval)) },
        { title: "", kind: "actions", cell: (row) => h(Actions, { row }) },
      ],
    });
  return h(Card, { title: "Evaluations" }, loaded(query, list), h(Others));
}

/** Differences are paired only on the same labels, so the models are evaluated together. @param {{ rows: Api.EvaluationRow[] }} props */
function Compare({ rows }) {
  const models = modelsOf(rows) ?? [];
  const [first] = rows;
  const lack =
    (rows.length < 2 && "Tick two evaluations to compare their models.") ||
    (rows.some(({ again }) => !again || again !== first.again) &&
      "Models are compared on the same labels, with the same options.") ||
    (models.length < 2 && "It takes two different models of this project.");
  const onClick = async () => startEvaluation({ folder: await keyOf(first.again ?? ""), models, ap: first.ap });
  return h(
    Fragment,
    null,
    h(Button, { kind: "small", disabled: Boolean(lack), onClick }, "Compare"),
    h("span.muted.small-text", lack),
  );
}

function Others() {
  const rows = useGet("api/evaluate/others").data;
  if (!rows?.length) return null;
  /** @param {Api.OtherEvaluation} row */
  const actions = ({ item, name, has_page }) => [
    has_page &&
      h("a.button.small", { href: link("api/evaluate/others/page", { item }), target: "_blank" }, "Open its page"),
    h(Download, { href: link("api/evaluate/others/download", { item }) }),
    h(Button, { kind: "small", onClick: () => renameItem(item, name) }, "Rename"),
    h(Button, { kind: "small danger", onClick: () => removeItems([item]) }, "Remove"),
  ];
  return h(
    ".stack.tight",
    h("p.muted", "It is not known what these were made from, so they may be out of date."),
    Table({
      rows,
      rowKey: (row) => row.item,
      columns: [
        { title: "Evaluation", kind: "name", cell: (row) => h(Name, { text: row.name }) },
        { title: "", cell: (row) => row.detail },
        { title: "", kind: "actions", cell: actions },
      ],
    }),
  );
}
