// The keyboard and the mouse: shortcuts, and the second click of a double click.

import { useLayoutEffect, useRef } from "./view.js";

const TYPING = "textarea, select, input:not([type=range], [type=checkbox], [type=radio])";

/**
 * Shortcuts, for as long as the component is shown. They are silent while a dialog is open or the user types.
 * Their names are as "y", "Space", "Shift+ArrowLeft" and "Ctrl+z". Ctrl is also the Mac's Command.
 * @param {Record<string, ((event: KeyboardEvent) => unknown) | false | null | undefined>} shortcuts
 */
export function useKeys(shortcuts) {
  const latest = useRef(shortcuts);
  latest.current = shortcuts;
  useLayoutEffect(() => {
    /** @param {KeyboardEvent} event */
    function listen(event) {
      const act = !event.defaultPrevented && !isTaken(event) && latest.current[keyName(event)];
      if (!act) return;
      event.preventDefault();
      act(event);
    }
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
}

/** @param {KeyboardEvent} event */
function isTaken({ target, key, isComposing }) {
  if (isComposing || document.querySelector("dialog[open]")) return true;
  if (key === "Escape" && document.querySelector("#all-jobs:popover-open")) return true;
  if (!(target instanceof Element)) return false;
  if (target.matches("[type=range]")) return /^(Arrow|Home|End)/.test(key);
  return target.matches(TYPING) || (target.matches("button, a, summary, input") && [" ", "Enter"].includes(key));
}

/** Shift is not named for a sign that it makes, such as "?". @param {KeyboardEvent} event */
function keyName({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const name = key === " " ? "Space" : key;
  const isSign = name.length === 1 && !/[a-z]/i.test(name);
  const held = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && !isSign && "Shift"];
  return [...held.filter(Boolean), name.length === 1 ? name.toLowerCase() : name].join("+");
}

/**
 * The second click of a double click would act twice, or on whatever the first has put under the pointer.
 * It is dropped, but on a control that is marked `data-repeats`, or on the same checkbox.
 */
export function guardClicks() {
  /** @type {Element | null} */
  let first = null;
  /** @param {MouseEvent} event */
  function guard(event) {
    if (!event.detail || !(event.target instanceof Element)) return;
    const control = event.target.closest("button, a, summary, label, input");
    if (event.detail === 1) first = control;
    else if (control && (control !== first || control.matches("button:not([data-repeats]), a"))) {
      event.preventDefault();
      event.stopPropagation();
    }
    // A button that was clicked lets go of the keyboard, so that Space is a shortcut again.
    if (control instanceof HTMLElement && control.matches("button, a") && !control.closest("dialog")) control.blur();
  }
  addEventListener("click", guard, { capture: true });
}
