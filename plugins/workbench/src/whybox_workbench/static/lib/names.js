// The project's things, by the names that people know them by.

import { count, date } from "./format.js";

/** A file's name; with its id too where two have the same name. */
export function nameOf(records, id) {
  const record = records.find((it) => it.id === id);
  if (!record) return id ?? "";
  return records.some((other) => other !== record && other.name === record.name) ? `${record.name} (${id})` : record.name;
}

/** Options for `select`. */
export const named = (records) => records.map(({ id }) => [id, nameOf(records, id)]);

/** Options for `select`: `all`, and then each value that the rows have for `key`. */
export const distinct = (rows, key, all, name = (value) => value) => [
  ["", all],
  ...[...new Set(rows.map((row) => row[key]))].filter((value) => value != null).sort().map((value) => [value, name(value)]),
];

export const runName = (run) => `${run.method} · ${count(run.requested, "event")} · ${date(run.created)}`;
