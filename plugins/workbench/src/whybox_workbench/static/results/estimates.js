// Tables of means and differences. Where there is no interval, the row says why.

import { Field, fixed, h, Select, sentence } from "../lib/index.js";

/** @typedef {Api.MeanRow | Api.DifferenceRow} Estimate */

/** @param {Estimate} row */
export const interval = ({ low, high }) => (low === null ? "none" : `${fixed(low)} to ${fixed(high)}`);

/** @param {number | null} p */
const chance = (p) => (p !== null && p < 0.001 ? "< 0.001" : fixed(p));

/** @type {Column<Estimate>[]} */
export const SUBJECT = [
  { title: "Class", cell: (row) => row.class_name },
  { title: "Region", cell: (row) => row.region },
];

/** A column of which no row has anything is left out. @param {string} title @param {readonly Estimate[]} rows @returns {(Column<Estimate> | false)[]} */
export const estimateColumns = (title, rows) => [
  { title, cell: (row) => fixed(row.value), kind: "number" },
  { title: "95% interval", cell: interval, kind: "number" },
  rows.some((row) => row.p_adjusted !== null) && {
    title: "p, adjusted",
    cell: (row) => chance(row.p_adjusted),
    kind: "number",
  },
  rows.some((row) => row.note) && { title: "Note", cell: (row) => h(".muted.small-text.note", sentence(row.note)) },
];

/** @param {string} unit @returns {Column<Api.DifferenceRow>} */
export const sizeColumn = (unit) => ({
  title: `${sentence(unit)}s`,
  cell: ({ design, animals }) => (design === "paired" ? `${animals[0]}, paired` : animals.join(" and ")),
  kind: "number",
});

/** @param {{ found: Api.RunStatistics, onChange(measure: string): void }} props */
export const MeasureSelect = ({ found, onChange }) =>
  h(
    ".row",
    h(
      Field,
      { label: "Measure" },
      h(Select, { options: Object.entries(found.measures), value: found.measure, onChange }),
    ),
  );
