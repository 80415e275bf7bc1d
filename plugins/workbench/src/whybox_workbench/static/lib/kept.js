// The results that the project keeps, of one kind: choosing, comparing, naming, downloading and removing them.

import { removeItems, renameItem } from "../project/items.js";
import { link } from "./api.js";
import { Button, Field, Select } from "./controls.js";
import { Download } from "./download.js";
import { count, date, sentence } from "./format.js";
import { List } from "./lists.js";
import { ModelName } from "./names.js";
import { Notice, OutOfDate } from "./notices.js";
import { route, setParams } from "./router.js";
import { currentProject } from "./store.js";
import { h } from "./view.js";

/** @typedef {{ rows: Api.KeptRow[], shown: Api.KeptRow, other?: Api.KeptRow }} KeptChoice */

/**
 * The result that the address names as `id`, or else the newest of the model; and the `other`, to compare it with.
 * @param {Api.KeptRow[]} rows @param {Params} params @param {string | undefined} model
 * @returns {KeptChoice | undefined}
 */
export function keptChoice(rows, params, model) {
  const shown =
    rows.find((row) => row.id === params.id) ??
    rows.find((row) => row.models.some(({ id }) => id === model)) ??
    rows[0];
  return shown && { rows, shown, other: rows.find((row) => row.id === params.other && row !== shown) };
}

/** Show a new result, unless the user has gone to another screen meanwhile. @param {string} tab @param {string} id */
export function showKept(tab, id) {
  if (route.peek().tab === tab) setParams({ view: "results", id });
}

/** @param {Api.KeptRow} row */
export const keptModelName = ({ models }) =>
  models.map(({ id, name }) => currentProject().models.find((one) => one.id === id)?.name ?? name).join(", ") ||
  "The detection tables";

/** What to call two results side by side: their models, if those differ. @param {Api.KeptRow[]} rows */
export function keptLabels(rows) {
  const names = rows.map(keptModelName);
  return new Set(names).size === names.length ? names : names.map((name, place) => `${"AB"[place]}: ${name}`);
}

/** @param {KeptChoice & { id: string }} props */
export function KeptList({ id, rows, shown }) {
  /** @param {Api.KeptRow} row */
  const choice = (row) =>
    h(
      "button.item",
      { type: "button", title: row.name, "aria-current": row === shown, onClick: () => setParams({ id: row.id }) },
      h("span.clip", row.name === row.title ? sentence(row.name) : row.name),
    );
  /** @param {Api.KeptRow} row */
  const actions = (row) => [
    h(Download, { href: link("api/kept/{result_id}/download", { result_id: row.id }), prefix: keptModelName(row) }),
    h(Button, { kind: "small", onClick: () => renameItem(row.item, row.name) }, "Rename"),
    h(Button, { kind: "small danger", onClick: () => removeItems([row.item]) }, "Remove"),
  ];
  return List({
    id,
    noun: "result",
    rows,
    rowKey: (row) => row.id,
    search: (row) => `${row.name} ${keptModelName(row)}`,
    columns: [
      { title: "Result", kind: "name", cell: choice },
      { title: "Model", cell: (row) => h(ModelName, { name: keptModelName(row) }) },
      { title: "Made", kind: "number", cell: (row) => date(row.created) },
      { title: "", kind: "number", cell: (row) => h(OutOfDate, { reasons: row.out_of_date }) },
      { title: "", kind: "actions", cell: actions },
    ],
  });
}

/** The choice of a second result, and a link to the first one's own page. @param {KeptChoice} props */
export function KeptTools({ rows, shown, other }) {
  const others = rows.filter((row) => row !== shown);
  const options = others.map((row) => [row.id, `${keptModelName(row)}: ${row.name} (${date(row.created)})`]);
  const page = shown.page && link("api/kept/{result_id}/files/{name}", { result_id: shown.id, name: shown.page });
  return h(
    ".toolbar.bare",
    others.length > 0 &&
      h(
        Field,
        { label: "Compare with" },
        h(Select, {
          value: other?.id ?? "",
          options: [["", "nothing"], ...options],
          onChange: (id) => setParams({ other: id }),
        }),
      ),
    page && h("a.button", { href: page, target: "_blank" }, "Open its page"),
  );
}

/** Each of 300 videos may have one, so all but the `first` few are folded away. @param {{ texts: string[], first?: number }} props */
export function Warnings({ texts, first = 3 }) {
  const notices = texts.map((text) => h(Notice, { kind: "warn" }, text));
  const rest = notices.slice(first);
  const summary = count(rest.length, first ? "more warning" : "warning");
  return [notices.slice(0, first), rest.length > 0 && h("details", h("summary", summary), h(".stack.tight", rest))];
}
