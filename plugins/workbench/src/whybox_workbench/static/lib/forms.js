// Forms, and fields made from the server's declaration of some settings.

import { Refusal } from "./api.js";
import { Button, Checkbox, Field, Select, TextInput, useBusy } from "./controls.js";
import { sentence } from "./format.js";
import { Notice } from "./notices.js";
import { h, useState } from "./view.js";

/**
 * Its async `onSubmit` runs once at a time, and a refusal stays in the form. `submit` is the button's label.
 * @param {{ onSubmit: () => unknown, submit: string, onCancel?: () => unknown, disabled?: boolean, actions?: Children,
 *   children?: Children }} props
 */
export function Form({ onSubmit, submit, onCancel, disabled, actions, children }) {
  const { busy, run } = useBusy();
  const [problem, setProblem] = useState("");

  async function attempt() {
    setProblem("");
    try {
      await onSubmit();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      setProblem(error.message);
    }
  }

  /** @param {Event} event */
  function send(event) {
    event.preventDefault();
    if (!disabled) run(attempt);
  }

  return h(
    "form.stack",
    { onSubmit: send },
    children,
    problem && h(Notice, { kind: "bad" }, problem),
    h(
      "footer",
      actions,
      onCancel && h(Button, { kind: "leave", onClick: onCancel }, "Cancel"),
      h("button.primary", { disabled, "aria-busy": busy }, submit),
    ),
  );
}

/**
 * `value` has only what differs from the defaults. Fields for which `isMore` holds are folded away.
 * @param {{ fields: readonly Api.FormField[], value: Settings, onChange(value: Settings): unknown,
 *   isMore?(field: Api.FormField): unknown, summary?: string }} props
 */
export function SettingsFields({ fields, value, onChange, isMore = () => false, summary = "More settings" }) {
  /** @param {Api.FormField} field @param {string | boolean} given */
  function set({ name, default: usual }, given) {
    const { [name]: _, ...others } = value;
    const isDefault = given === usual || (typeof given === "string" && !given.trim());
    onChange(isDefault ? others : { ...others, [name]: given });
  }

  /** @param {Api.FormField[]} some */
  const grid = (some) =>
    h(
      ".fields",
      some.map((field) =>
        h(Setting, { key: field.name, field, value: value[field.name], onChange: (given) => set(field, given) }),
      ),
    );

  const [plain, more] = [false, true].map((folded) => fields.filter((field) => Boolean(isMore(field)) === folded));
  return h(
    ".stack",
    plain.length > 0 && grid(plain),
    more.length > 0 && h("details", h("summary", summary), grid(more)),
  );
}

/** @param {{ field: Api.FormField, value?: string | boolean, onChange(value: string | boolean): void }} props */
function Setting({ field: { name, help, form, choices, default: usual }, value, onChange }) {
  const [typed, setTyped] = useState("");
  const words = name.replaceAll("_", " ").trim();
  const label = sentence(words.replace(/\biou\b/, "IoU").replace(/\brgb\b/, "RGB"));
  if (typeof usual === "boolean") return h(Checkbox, { label, hint: help, value: Boolean(value ?? usual), onChange });
  if (choices) {
    const shown = String(value ?? usual);
    const options = [...(usual ? [] : [["", "default"]]), ...Object.keys(choices).map((key) => [key, key])];
    const hint = choices[shown] ? `${sentence(choices[shown])}.` : help;
    return h(Field, { label, hint }, h(Select, { options, value: shown, onChange }));
  }
  /** The default is no part of `value`, but it may be typed, as on the way from "1" to "10". @param {string} text */
  function type(text) {
    setTyped(text === usual ? text : "");
    onChange(text);
  }
  const placeholder = usual || (form === "TEXT" ? "" : form);
  return h(Field, { label, hint: help }, h(TextInput, { value: String(value ?? typed), placeholder, onChange: type }));
}
