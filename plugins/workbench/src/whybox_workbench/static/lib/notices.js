// Telling the user: passing messages, lasting ones, and screens with nothing on them yet.

import { isCancellation } from "./api.js";
import { Button } from "./controls.js";
import { currentProject } from "./store.js";
import { h, signal } from "./view.js";

const MOST_TOASTS = 3;
const SHORT_MS = 5000;
const LONG_MS = 20000;

/** @typedef {{ text: string, kind: Tone, undo?: () => unknown }} Toast */
const toasts = signal(/** @type {Toast[]} */ ([]));

/** @param {Toast} one */
function dismiss(one) {
  toasts.value = toasts.peek().filter((other) => other !== one);
}

/**
 * A passing message. A bad one stays until it is closed.
 * @param {string} text @param {{ kind?: Tone, undo?: () => unknown }} [options]
 */
export function toast(text, { kind = "info", undo } = {}) {
  const one = { text, kind, undo };
  toasts.value = [...toasts.peek().filter((other) => other.text !== text), one].slice(-MOST_TOASTS);
  if (kind !== "bad") setTimeout(() => dismiss(one), undo || kind === "warn" ? LONG_MS : SHORT_MS);
}

/** @param {unknown} error */
export function report(error) {
  if (!isCancellation(error)) toast(error instanceof Error ? error.message : String(error), { kind: "bad" });
}

export const Toasts = () =>
  h(
    ".toasts",
    toasts.value.map((one) => h(ToastView, { key: one.text, one })),
  );

/** @param {{ one: Toast }} props */
function ToastView({ one }) {
  async function undo() {
    await one.undo?.();
    dismiss(one);
  }
  return h(
    `.toast.${one.kind}`,
    { role: one.kind === "bad" ? "alert" : "status" },
    h("span.grow", one.text),
    one.undo && h(Button, { kind: "small", onClick: undo }, "Undo"),
    h(Button, { kind: "quiet", label: "Close", onClick: () => dismiss(one) }, "×"),
  );
}

/** @param {{ kind?: Tone, children?: Children }} props */
export const Notice = ({ kind = "info", children }) =>
  h(`.notice.${kind}`, { role: kind === "bad" ? "alert" : undefined }, children);

/** @param {{ kind?: Tone, title?: string, children?: Children }} props */
export const Badge = ({ kind, title, children }) => h("span.badge", { class: kind, title }, children);

/** Its children are what the user can do. @param {{ title: string, text?: Children, children?: Children }} props */
export const Empty = ({ title, text, children }) => h(".empty", h("h2", title), h("p", text), h(".row.wrap", children));

/** `what` is a plural. @param {{ what: string, plugin: string }} props */
export const NeedsPlugin = ({ what, plugin }) =>
  h(
    Empty,
    {
      title: `${what} need the ${plugin} plugin`,
      text: "Install it with this command, then start the workbench again.",
    },
    h("code", currentProject().install_lines[plugin]),
  );

/**
 * The view of a query's data, or its error, or a sign that it is on its way.
 * @template T
 * @param {Query<T>} query @param {(data: T) => Children} view
 * @returns {Children}
 */
export function loaded({ data, error, loading }, view) {
  if (error) return h(Notice, { kind: "bad" }, error.message);
  if (data === undefined) return loading && h("p.muted.loading", "Loading…");
  return view(data);
}

/**
 * Nothing if there are no `reasons`. Else a badge, or in `full` a notice that lists them.
 * @param {{ reasons: readonly string[] | null | undefined, full?: boolean, children?: Children }} props
 */
export function OutOfDate({ reasons, full, children }) {
  if (!reasons?.length) return null;
  if (!full) return h(Badge, { kind: "warn", title: reasons.join("\n") }, "out of date");
  return h(".notice.warn.row", h(".grow", h("strong", "This is out of date. "), reasons.join(" ")), children);
}
