// A form made from the server's declaration of some settings.

import { field, select } from "./controls.js";
import { h } from "./dom.js";
import { attempt } from "./notices.js";

const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * `values()` has what differs from the defaults; an empty field is the default too, unless it is `clearable`.
 * Fields for which `isMore(field)` holds are folded away.
 * `given` are values to start with.
 */
export function settingsForm(fields, { isMore = () => false, given = {}, summary = "More settings" } = {}) {
  const made = fields.map((declared) => ({ declared, ...control(declared, given[declared.name] ?? declared.default) }));
  const grid = (more) => made.filter(({ declared }) => Boolean(isMore(declared)) === more).map(({ el }) => el);
  const folded = grid(true).length > 0 && h("details", h("summary", summary), h(".fields", grid(true)));
  return {
    el: h(".stack", grid(false).length > 0 && h(".fields", grid(false)), folded),
    values: () => Object.fromEntries(made.filter(({ declared, read }) => read() !== declared.default && (declared.clearable || read() !== "")).map(({ declared, read }) => [declared.name, read()])),
  };
}

function control({ name, help, form, choices, clearable, default: usual }, value) {
  const label = sentence(name.replaceAll("_", " ").trim().replace(/\biou\b/, "IoU").replace(/\brgb\b/, "RGB"));
  if (typeof usual === "boolean") {
    const box = h("input", { type: "checkbox", name, checked: value });
    return { el: field(label, box, help), read: () => box.checked };
  }
  if (!choices) {
    const input = h("input", { name, value, placeholder: (!clearable && usual) || (form === "TEXT" ? "" : form), autocomplete: "off" });
    return { el: field(label, input, help), read: () => input.value.trim() };
  }
  const hint = h("span");
  const describe = (chosen) => (hint.textContent = choices[chosen] ? `${sentence(choices[chosen])}.` : help);
  const menu = select([...(usual ? [] : [["", "default"]]), ...Object.keys(choices).map((key) => [key, key])], value, describe, { name });
  describe(menu.value);
  return { el: field(label, menu, hint), read: () => menu.value };
}

/** A form whose async `submit` runs once at a time. A refusal is shown in it, above the `footer`. */
export function form(submit, content, footer) {
  const problem = h(".stack");
  const element = h("form.stack", { onsubmit }, content, problem, footer);
  let busy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    await attempt(problem, submit).finally(() => (busy = false));
  }
  return element;
}
