// Ticking rows of a list, to do one thing to them all.

import { Button, h, useKept, useRef } from "../lib/index.js";
import { removeItems } from "./items.js";

/**
 * Gives the `column` of boxes, and the `ticked` rows. A row that the filter hides never counts as ticked.
 * @template {{ id: string, name?: string }} T
 * @param {string} key @param {readonly T[]} rows Those that the filter lets through.
 */
export function useTicks(key, rows) {
  const ids = useKept(`${key}.ticked`, /** @type {string[]} */ ([]));
  const last = useRef("");
  const held = new Set(ids.value);
  const ticked = rows.filter((row) => held.has(row.id));

  /** @param {readonly T[]} some @param {boolean} on */
  function set(some, on) {
    const changed = new Set(some.map((row) => row.id));
    const others = ids.value.filter((id) => !changed.has(id));
    ids.value = on ? [...others, ...changed] : others;
  }

  /** With Shift, all from the last click to this one. @param {T} row @param {boolean} isRange */
  function toggle(row, isRange) {
    const here = rows.indexOf(row);
    const before = isRange ? rows.findIndex(({ id }) => id === last.current) : -1;
    const there = before < 0 ? here : before;
    set(rows.slice(Math.min(here, there), Math.max(here, there) + 1), !held.has(row.id));
    last.current = row.id;
  }

  const all = rows.length > 0 && ticked.length === rows.length;
  /** @type {Column<T>} */
  const column = {
    kind: "actions",
    title: h("input", {
      type: "checkbox",
      "aria-label": "Select all",
      title: "Select all. To select several in a row, hold Shift.",
      checked: all,
      indeterminate: ticked.length > 0 && !all,
      onChange: () => set(rows, !all),
    }),
    cell: (row) =>
      h("input", {
        type: "checkbox",
        "aria-label": `Select ${row.name ?? row.id}`,
        checked: held.has(row.id),
        onClick: (event) => toggle(row, event.shiftKey),
      }),
  };
  function clear() {
    ids.value = [];
  }
  return { column, ticked, clear };
}

/**
 * What can be done to the ticked rows: its children, and removing.
 * @param {{ ticked: readonly { id: string }[], clear(): void, children?: Children }} props
 */
export function TickedTools({ ticked, clear, children }) {
  if (!ticked.length) return null;
  async function remove() {
    if (await removeItems(ticked.map(({ id }) => id))) clear();
  }
  return h(
    ".row.ticked",
    h("strong", `${ticked.length.toLocaleString("en")} selected`),
    children,
    h(Button, { kind: "small", onClick: remove }, "Remove selected…"),
    h(Button, { kind: "small quiet", onClick: clear }, "Clear"),
  );
}

/** @param {{ id: string, name: string }} props */
export const RemoveButton = ({ id, name }) =>
  h(Button, { kind: "small quiet", label: `Remove ${name}`, onClick: () => removeItems([id]) }, "Remove");
