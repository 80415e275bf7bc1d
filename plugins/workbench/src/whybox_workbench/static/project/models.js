// The list of models.

import { Badge, Button, Empty, h, List, loaded, Name, Notice, openDialog, useGet } from "../lib/index.js";
import { renameItem } from "./items.js";
import { RemoveButton } from "./ticks.js";

const MOST_CLASSES = 8;

/** @param {Api.ModelRow} model */
function classes({ classes: all }) {
  const rest = all.length - MOST_CLASSES;
  return all.slice(0, MOST_CLASSES).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** @param {Api.ModelRow} model */
const settings = ({ options }) =>
  Object.entries(options)
    .filter(([, value]) => value !== false)
    .map(([name, value]) => (value === true ? name : `${name} ${value}`))
    .join(", ");

/** @param {Api.ModelRow} model */
const nameCell = (model) => [
  h(".row", h(Name, { text: model.name }), model.missing && h(Badge, { kind: "bad" }, "missing")),
  h(".muted.small-text", h(Name, { text: model.path })),
];

/** @param {Api.ModelRow} model */
function actions(model) {
  const { id, name } = model;
  const show = () => openDialog(name, () => h(Details, { model }));
  return [
    h(Button, { kind: "small quiet", label: `Details of ${name}`, disabled: model.missing, onClick: show }, "Details"),
    h(Button, { kind: "small quiet", label: `Rename ${name}`, onClick: () => renameItem(id, name) }, "Rename"),
    h(RemoveButton, { id, name }),
  ];
}

/** @param {{ models: readonly Api.ModelRow[] }} props */
export function Models({ models }) {
  if (!models.length) {
    const text = "Use “Add a model…” for trained weights, or for the config.yaml of a YORU project.";
    return h(Empty, { title: "No model yet", text });
  }
  return List({
    id: "project.models",
    noun: "model",
    rows: models,
    rowKey: (model) => model.id,
    columns: [
      { title: "Name", kind: "name", cell: nameCell },
      { title: "Classes", cell: (model) => h(".wraps", classes(model)) },
      { title: "Settings", cell: (model) => h(".wraps", settings(model)) },
      { title: "", kind: "actions", cell: actions },
    ],
  });
}

/** @param {{ model: Api.ModelRow }} props */
function Details({ model }) {
  const query = useGet("api/models/{model_id}", { model_id: model.id }, { follow: false });
  return loaded(query, ({ family, channel_order: order, device, notes, methods }) => {
    const facts = {
      Family: `${family} (${model.adapter})`,
      Classes: model.classes.join(", "),
      Input: `${order} on ${device}`,
      Methods: Object.keys(methods)
        .filter((method) => !methods[method])
        .join(", "),
      File: `${model.path} (${model.id})`,
      "SHA-256": model.sha256,
    };
    const remarks = [...notes, ...Object.values(methods).filter(Boolean)].map((text) => h("p", text));
    const rows = Object.entries(facts).map(([title, value]) => [h("dt", title), h("dd", value)]);
    return h(".stack", h("dl.facts", rows), remarks.length > 0 && h(Notice, null, remarks));
  });
}
