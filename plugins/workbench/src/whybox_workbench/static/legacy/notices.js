// Telling the user: passing messages, lasting ones, and screens with nothing on them yet.

import { h } from "./dom.js";

/** `kind` is "info", "good", "warn" or "bad". A bad one stays until it is closed. */
export function toast(message, kind = "info") {
  const shelf = document.querySelector(".toasts");
  [...shelf.children].find((old) => old.firstChild.textContent === message)?.remove();
  const close = h("button.quiet", { "aria-label": "Close", onclick: () => element.remove() }, "×");
  const element = h(`.toast.${kind}`, { role: kind === "bad" ? "alert" : "status" }, h("span", message), close);
  shelf.append(element);
  if (shelf.children.length > 3) shelf.firstChild.remove();
  if (kind !== "bad") setTimeout(() => element.remove(), kind === "warn" ? 15000 : 5000);
}

export function report(error) {
  if (error?.name !== "AbortError") toast(error?.message ?? String(error), "bad");
}

export const notice = (kind, ...content) => h(`.notice.${kind}`, { role: kind === "bad" && "alert" }, content);

export const empty = (title, text, ...actions) => h(".empty", h("h2", title), h("p", text), h(".row", actions));

export const needsPlugin = (what, plugin, project) =>
  empty(
    `${what} need the ${plugin} plugin`,
    "Install it with this command, then start the workbench again.",
    h("code", project.install_lines[plugin]),
  );

/** Empty `slot` and do some async work. If the server refuses it, the reason stays in `slot`. */
export async function attempt(slot, work) {
  slot.replaceChildren();
  try {
    await work();
  } catch (error) {
    if (!error.refused) throw error;
    slot.replaceChildren(notice("bad", error.message));
  }
}
