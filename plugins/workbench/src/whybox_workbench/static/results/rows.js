// The gallery's rows, in the order and with the filters that the address names.

import { get, url } from "../legacy/api.js";
import { methodName } from "../legacy/names.js";

export const ALL = "all";
export const FILTERS = ["class", "source", "status"];

const last = (value) => (Number.isFinite(value) ? value : Infinity); // what has no number comes last
export const ORDERS = {
  "": ["In order", () => 0],
  lowest: ["Lowest score first", (row) => last(row.score)],
  highest: ["Highest score first", (row) => last(row.score === null ? null : -row.score)],
  drop: ["Largest drop first", (row) => last(row.drop === null ? null : -row.drop)],
};

/** The rows of one run, or of `ALL` that can be read. */
export async function loadRows(runs, wanted) {
  const ofRun = async (run) => (await get(url`api/runs/${run.id}/events`)).map((row) => Object.assign(row, { run: run.id, method: methodName(run) }));
  const chosen = runs.filter(({ id, status }) => id === wanted || (wanted === ALL && status !== "damaged"));
  return (await Promise.all(chosen.map(ofRun))).flat();
}

export function arrange(rows, params) {
  const [, key] = ORDERS[params.order] ?? ORDERS[""];
  const kept = rows.filter((row) => FILTERS.every((name) => !params[name] || row[name] === params[name]));
  return kept.sort((one, other) => key(one) - key(other) || 0);
}
