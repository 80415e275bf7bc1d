// The settings that all views share, and measuring with them.

import { Button, follow, h, kept, post } from "../lib/index.js";
import { showKept } from "../lib/kept.js";

/** In place of a model's id. */
export const TABLES = "tables";
export const MEASURING = ["behaviour", "behaviour again"];

/** @typedef {{ source: string, held: Api.HeldDetections, className: string, params: Params }} ViewProps */

/** What a result was measured from. @param {Api.KeptRow} row */
export const sourceOf = ({ models: [model] }) => (model ? model.id : TABLES);

/** Without a threshold, the model's own is used. */
export const rule = kept("behaviour.rule", { threshold: /** @type {number | null} */ (null), min_bout: 0, max_gap: 0 });

/** What a person has made, besides the marked frames. `rename` goes from a scored behaviour to its class. */
export const evidence = kept("behaviour.evidence", {
  labels: /** @type {string | null} */ (null),
  scoring: /** @type {string[]} */ ([]),
  rename: /** @type {Record<string, string>} */ ({}),
});

/**
 * Gives the id of the kept result. `given` is tried in place of the present evidence, and is kept only if it can be used.
 * @param {string} source @param {Partial<typeof evidence.value>} [given]
 */
export async function measure(source, given) {
  const tried = { ...evidence.peek(), ...given };
  const rename = tried.scoring.length ? tried.rename : {};
  const settings = { ...rule.peek(), ...tried, rename, random_labels: Boolean(tried.labels) };
  const id = await follow(await post("api/behaviour/results", { model: source, ...settings }));
  evidence.value = { ...evidence.peek(), ...given };
  return id;
}

/** @param {{ source: string, kind?: string, children?: Children }} props */
export const MeasureButton = ({ source, kind = "primary", children }) =>
  h(Button, { kind, onClick: async () => showKept("behaviour", await measure(source)) }, children);
