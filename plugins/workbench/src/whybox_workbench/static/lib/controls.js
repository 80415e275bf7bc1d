// Small controls. Each shows the `value` that it is given, and tells `onChange` of a new one.

import { h, useRef, useState } from "./view.js";

/**
 * Async work of which one runs at a time: `run(work)` does nothing while it is `busy`.
 * @returns {{ busy: boolean, run: (work: () => unknown) => Promise<void> }}
 */
export function useBusy() {
  const [busy, setBusy] = useState(false);
  const running = useRef(false);
  /** @param {() => unknown} work */
  async function run(work) {
    if (running.current) return;
    running.current = true;
    setBusy(true);
    try {
      await work();
    } finally {
      running.current = false;
      setBusy(false);
    }
  }
  return { busy, run };
}

/**
 * It is disabled until an async `onClick` is done. `kind` has some of "primary", "quiet", "danger" and "small".
 * One that `repeats`, such as a step forward, also takes quick clicks.
 * @param {{ onClick: () => unknown, kind?: string, disabled?: boolean, title?: string, label?: string,
 *   repeats?: boolean, pressed?: boolean, children?: Children }} props
 */
export function Button({ onClick, kind, disabled, title, label, repeats, pressed, children }) {
  const { busy, run } = useBusy();
  const props = {
    type: "button",
    class: kind,
    disabled: disabled || busy,
    title,
    "aria-label": label,
    "aria-pressed": pressed,
    "data-repeats": repeats,
    onClick: () => (repeats ? onClick() : run(onClick)),
  };
  return h("button", props, children);
}

/** @param {{ label: Children, hint?: Children, children?: Children }} props */
export const Field = ({ label, hint, children }) =>
  h(".field", h("label", h("span", label), children), hint && h("small", hint));

/** @param {{ label?: string, disabled?: boolean, title?: string }} props */
const common = ({ label, disabled, title }) => ({ "aria-label": label, disabled, title });

/** @param {Control<string> & { placeholder?: string, autofocus?: boolean, required?: boolean, type?: string }} props */
export function TextInput({ value, onChange, placeholder, autofocus, required, type, ...rest }) {
  return h("input", {
    ...common(rest),
    ...{ value, placeholder, autofocus, required, type, autocomplete: "off" },
    onInput: (event) => onChange(event.currentTarget.value),
  });
}

/**
 * An empty field is null. What is half typed, such as "0.", stays as it is.
 * @param {Control<number | null> & { min?: number, max?: number, step?: number | "any", placeholder?: string,
 *   required?: boolean }} props
 */
export function NumberInput({ value, onChange, min, max, step, placeholder, required, ...rest }) {
  const [typed, setTyped] = useState(/** @type {string | null} */ (null));
  return h("input", {
    ...common(rest),
    ...{ type: "number", value: typed ?? value ?? "", min, max, step, placeholder, required },
    onInput({ currentTarget: input }) {
      setTyped(input.value);
      onChange(input.value === "" ? null : input.valueAsNumber);
    },
    onBlur: () => setTyped(null),
  });
}

/** @param {Control<boolean> & { hint?: Children }} props */
export function Checkbox({ value, onChange, label, hint, ...rest }) {
  const box = h("input", {
    ...common(rest),
    type: "checkbox",
    checked: value,
    onChange: (event) => onChange(event.currentTarget.checked),
  });
  return h(Field, { label, hint }, box);
}

/** @param {Control<number> & { min: number, max: number, step?: number }} props */
export function Slider({ value, onChange, min, max, step, ...rest }) {
  return h("input", {
    ...common(rest),
    ...{ type: "range", min, max, step, value },
    onInput: (event) => onChange(event.currentTarget.valueAsNumber),
  });
}

/**
 * It lets go of the keyboard after a choice by mouse, so that shortcuts work.
 * @param {Control<string> & { options: Options }} props
 */
export function Select({ value, onChange, options, ...rest }) {
  const byMouse = useRef(false);
  /** @type {ElementProps} */
  const props = {
    ...common(rest),
    value,
    onPointerDown() {
      byMouse.current = true;
    },
    onKeyDown() {
      byMouse.current = false;
    },
    onChange({ currentTarget: menu }) {
      if (byMouse.current) menu.blur();
      onChange(menu.value);
    },
  };
  return h(
    "select",
    props,
    options.map(([key, label, title]) => h("option", { key, value: key, title }, label)),
  );
}

/** Buttons of which one is chosen. @param {Control<string> & { options: Options }} props */
export function Segments({ value, onChange, options, label, disabled }) {
  const buttons = options.map(([key, text, title]) =>
    h(
      "button",
      { key, type: "button", title, disabled, "aria-pressed": key === value, onClick: () => onChange(key) },
      text,
    ),
  );
  return h(".segments", { role: "group", "aria-label": label }, buttons);
}

/** A panel with a heading, and `actions` beside it. @param {{ title: Children, actions?: Children, children?: Children }} props */
export const Card = ({ title, actions, children }) =>
  h("section.card", h("header", h("h2.grow", title), actions), children);
