// Tables, and long lists with a filter and a total.

import { Button, TextInput } from "./controls.js";
import { count } from "./format.js";
import { useKept, useKeptScroll } from "./memory.js";
import { h } from "./view.js";

const PAGE = 100;
const SHORT = 8;

/**
 * `Table({ ... })` is the same as `h(Table, { ... })`, and tsc then knows the type of a row.
 * @template {Row} T @param {TableProps<T>} props
 */
export function Table({ columns, rows, rowKey }) {
  const shown = columns.filter((column) => column !== false);
  /** @param {Column<T>} column */
  const kind = (column) => column.kind && `${column.kind}-column`;
  /** @param {T} row */
  const cells = (row) => shown.map((column) => h("td", { class: kind(column) }, column.cell(row)));
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        shown.map((column) => h("th", { class: kind(column) }, column.title)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) => h("tr", { key: rowKey(row) }, cells(row))),
    ),
  );
}

/**
 * Its filter and its place are kept under `id`. It can be called as a function too, as `Table` can.
 * @template {Row} T @param {ListProps<T>} props
 */
export const List = (props) => h(LongList, { ...props, key: props.id });

/** Without regard to letter case, or to the width of a letter. @param {string} text */
const folded = (text) => text.normalize("NFKC").toLowerCase();

/**
 * The rows that the filter of the list `id` lets through.
 * @template T @param {string} id @param {readonly T[]} rows @param {(row: T) => string} [search]
 */
export function useMatching(id, rows, search) {
  const words = folded(useKept(`${id}.filter`, "").value)
    .split(/\s+/)
    .filter(Boolean);
  return search && words.length
    ? rows.filter((row) => words.every((word) => folded(search(row)).includes(word)))
    : rows;
}

/** @param {ListProps<Row>} props */
function LongList({ id, noun, search, tools, empty, rows, ...table }) {
  const filter = useKept(`${id}.filter`, "");
  const length = useKept(`${id}.length`, PAGE);
  const ref = useKeptScroll(id);
  const matching = useMatching(id, rows, search);
  if (!rows.length && empty && !tools) return typeof empty === "string" ? h("p.muted", empty) : empty;

  const total = count(rows.length, noun);

  /** @param {string} text */
  function setFilter(text) {
    filter.value = text;
    length.value = PAGE;
  }
  function showMore() {
    if (length.value < matching.length) length.value += PAGE;
  }

  return h(
    ".list.stack.tight",
    h(
      ".row.wrap",
      search &&
        (rows.length > SHORT || filter.value) &&
        h(TextInput, {
          type: "search",
          label: `Find ${noun}s`,
          placeholder: "Find",
          value: filter.value,
          onChange: setFilter,
        }),
      tools,
      h("span.grow"),
      h(
        "span.muted.total",
        matching.length < rows.length ? `${matching.length.toLocaleString("en")} of ${total}` : total,
      ),
    ),
    h(
      ".scrolls",
      {
        ref,
        onScroll: ({ currentTarget: box }) => box.scrollTop + 2 * box.clientHeight > box.scrollHeight && showMore(),
      },
      matching.length > 0
        ? Table({ ...table, rows: matching.slice(0, length.value) })
        : h(".muted", rows.length ? "Nothing matches." : empty),
      matching.length > length.value && h(Button, { kind: "quiet small", onClick: showMore }, "Show more"),
    ),
  );
}
