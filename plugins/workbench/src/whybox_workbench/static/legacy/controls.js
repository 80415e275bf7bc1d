// Small controls that every screen uses.

import { fill, h, set } from "./dom.js";

/** A button that is disabled while its async `action` runs. `kind` is "primary", "quiet", "danger" or "small", or several. */
export function button(label, action, kind = "", attributes = {}) {
  async function onclick() {
    element.disabled = true;
    try {
      await action();
    } finally {
      element.disabled = false;
    }
  }
  const element = h("button", { type: "button", class: kind, onclick, ...attributes }, label);
  return element;
}

export const field = (label, control, hint) => h(".field", h("label", h("span", label), control), hint && h("small", hint));

/** `options` are [value, label] pairs. It lets go of the keyboard after a choice by mouse, so that shortcuts work. */
export function select(options, value, onchange, attributes = {}) {
  let byMouse = false;
  const element = h("select", attributes, options.map(([key, label]) => h("option", { value: key }, label)));
  if (options.some(([key]) => key === value)) element.value = value;
  return set(element, {
    onpointerdown: () => (byMouse = true),
    onkeydown: () => (byMouse = false),
    onchange() {
      if (byMouse) element.blur();
      return onchange?.(element.value);
    },
  });
}

/** Buttons of which one is chosen. `choose(value)` on the element does what a click does. */
export function segments(options, value, onchange) {
  const element = h(".segments", { role: "group" });
  const buttons = options.map(([key, label, title]) => h("button", { type: "button", title, onclick: () => element.choose(key) }, label));
  const mark = (chosen) => buttons.forEach((it, place) => it.setAttribute("aria-pressed", options[place][0] === chosen));
  element.choose = (chosen) => (mark(chosen), onchange(chosen));
  mark(value);
  return fill(element, buttons);
}

/** `columns` are [heading, row => cell, class], where the class may be "number". */
export const table = (columns, rows) =>
  h(
    "table",
    h("thead", h("tr", columns.map(([heading, , kind]) => h("th", { class: kind }, heading)))),
    h("tbody", rows.map((row) => h("tr", columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row)))))),
  );

/** A panel with a heading, and `actions` beside it. */
export const card = (title, actions, ...content) => h("section.card", h("header", h("h2", title), h("span.grow"), actions), content);

/** A modal dialog, which goes when it is closed or the screen changes. */
export function dialog(title, ...content) {
  const close = h("button.quiet", { type: "button", "aria-label": "Close", onclick: () => element.close() }, "×");
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, h("header", h("h2", title), close), content);
  document.querySelector("#screen > *").append(element);
  element.showModal();
  return element;
}

/** Whether the user agrees. */
export function confirmed(title, text, verb) {
  const actions = h("footer", button("Cancel", () => asking.close()), button(verb, () => asking.close("yes"), "danger"));
  const asking = dialog(title, h("p", text), actions);
  return new Promise((answer) => asking.addEventListener("close", () => answer(asking.returnValue === "yes")));
}
