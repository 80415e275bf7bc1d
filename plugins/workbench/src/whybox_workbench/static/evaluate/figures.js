// An evaluation's figures: the headline, the table of classes, the curves and the confusion matrix.

import { button, card, table } from "../legacy/controls.js";
import { h } from "../legacy/dom.js";
import { count, fixed } from "../legacy/format.js";
import { notice } from "../legacy/notices.js";
import { classColour } from "../legacy/stage.js";
import { chart } from "./chart.js";

const MOST_CURVES = 8;
const MOST_IN_MATRIX = 20;
export const KINDS = {
  localisation: "Badly placed",
  classification: "Wrong class",
  duplicate: "Duplicate",
  background: "On the background",
  both: "Wrong class, badly placed",
  missed: "Not found at all",
};

export function figures(result, showErrors) {
  const classes = Object.entries(result.class_details).map(([name, row]) => ({ ...row, name, colour: classColour(row.id) })).sort((a, b) => a.id - b.id);
  const drawn = classes.filter(({ labels }) => labels).sort((a, b) => b.labels - a.labels).slice(0, MOST_CURVES).sort((a, b) => a.id - b.id);
  const lines = (points) => drawn.map(({ name, colour }) => ({ name, colour, points: points(result.curves[name]) }));
  const envelope = ({ recall, precision }) => [...recall.flatMap((x, at) => [[recall[at - 1] ?? 0, precision[at]], [x, precision[at]]]), [recall.at(-1), 0]];
  const byThreshold = ({ threshold, ap }) => threshold.map((x, at) => [x, ap[at]]);
  return h(
    ".page",
    result.warnings.map((text) => notice("warn", text)),
    h(".first", headline(result), card("AP by class", null, classTable(classes))),
    h(
      ".three",
      card("Precision and recall", h("span.muted", classes.length > MOST_CURVES ? `${drawn.length} commonest classes` : "at IoU 0.5"), chart(lines(envelope), { x: "Recall", y: "Precision" })),
      card("AP by IoU threshold", null, chart(lines(byThreshold), { x: "IoU threshold", y: "AP", from: 0.5, dots: true })),
      card("Confusion matrix", null, confusion(result.confusion)),
    ),
    card("Kinds of error", button("See the errors", showErrors, "small"), kinds(result.errors)),
    h("p.muted.notes", `AP: ${result.ap_method}. IoU: ${result.iou_method}. ${result.notes.join(" ")}`),
  );
}

function headline(result) {
  const { intervals } = result;
  const ends = (key) => intervals?.[key] && h("span.muted.interval", intervals[key].map((end) => fixed(end)).join(" to "));
  const tile = (title, key) => h(".tile", h("span.muted", title), h("strong.number", fixed(result[key])), ends(key));
  const tiles = [tile("mAP .50:.95", "map"), tile("AP .50", "ap50"), tile("Precision", "precision"), tile("Recall", "recall")];
  return card(result.name, h("span.muted", count(result.images, "image")), [h(".tiles", tiles), intervals && h("p.muted.notes", aboutIntervals(intervals))]);
}

function aboutIntervals({ map, precision, recall, groups, unit, note }) {
  return map || precision || recall ? `With 95% intervals over ${count(groups, unit)}. ${note}` : note;
}

function classTable(classes) {
  const name = ({ name, colour }) => h(".row", h("span.swatch", { style: { "--colour": colour } }), name);
  const counts = Object.entries({ Labels: "labels", Predictions: "predictions" }).map(([title, key]) => [title, (row) => row[key], "number"]);
  const rates = Object.entries({ "AP .50:.95": "ap", "AP .50": "ap50", "AP .75": "ap75", Precision: "precision", Recall: "recall" });
  return table([["Class", name], ...counts, ...rates.map(([title, key]) => [title, (row) => fixed(row[key]), "number"])], classes);
}

function kinds(errors) {
  const rows = Object.entries(errors).filter(([, row]) => row.count);
  const columns = [["Kind", ([kind]) => KINDS[kind]], ["Count", ([, row]) => row.count, "number"], ["AP .50 gained if mended", ([, row]) => fixed(row.ap50_cost), "number"]];
  return rows.length ? table(columns, rows) : h("p.muted", "There is no error at IoU 0.5.");
}

function confusion({ classes, counts, definition }) {
  if (classes.length > MOST_IN_MATRIX) return h("p.muted", "There are too many classes to show here. Save the results for a plot.");
  const most = Math.max(1, ...counts.flat());
  const name = (text, scope) => h("th.clip", { scope, title: text }, text);
  const cell = (value) => h("td.number", { class: value / most > 0.4 && "dark", style: { "--share": `${100 * Math.sqrt(value / most)}%` } }, value);
  const rows = counts.map((row, at) => h("tr", name(classes[at], "row"), row.map(cell)));
  return [h("table.confusion", h("tr", h("td"), classes.map((text) => name(text, "col"))), rows), h("p.muted.notes", definition.replace(/^./, (first) => first.toUpperCase()))];
}
