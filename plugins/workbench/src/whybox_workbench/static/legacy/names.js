// The project's things, by the names that people know them by.

import { count, date } from "./format.js";

const known = new WeakMap();

/** A file's name; with its id too where two have the same name. */
export function nameOf(records, id) {
  if (!known.has(records)) {
    const uses = new Map();
    for (const { name } of records) uses.set(name, (uses.get(name) ?? 0) + 1);
    known.set(records, new Map(records.map((it) => [it.id, uses.get(it.name) > 1 ? `${it.name} (${it.id})` : it.name])));
  }
  return known.get(records).get(id) ?? id ?? "";
}

/** The videos or models that are not left out. */
export const inUse = (records) => records.filter((it) => !it.left_out);

/** Options for `select`, of those in use. */
export const named = (records) => inUse(records).map(({ id }) => [id, nameOf(records, id)]);

/** Options for `select`: `all`, and then each value that the rows have for `key`. */
export const distinct = (rows, key, all, name = (value) => value) => [
  ["", all],
  ...[...new Set(rows.map((row) => row[key]))].filter((value) => value != null).sort().map((value) => [value, name(value)]),
];

export const methodName = ({ method, settings }) => (settings.length ? `${method} (${settings.join(", ")})` : method);

export const runName = (run) => `${methodName(run)} · ${count(run.requested, "event")} · ${date(run.created)}`;
