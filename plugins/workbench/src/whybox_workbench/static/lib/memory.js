// What the user has chosen, typed or scrolled to. It outlives redrawing, other screens and a reload of the tab.

import { effect, signal, useMemo } from "./view.js";

/** @type {Map<string, Signal<unknown>>} */
const held = new Map();

/**
 * The one signal of this name. Its values must suit JSON.
 * @template T
 * @param {string} key @param {T} initial
 * @returns {Signal<T>}
 */
export function useKept(key, initial) {
  return kept(key, initial);
}

/** As `useKept`, outside a component. @template T @param {string} key @param {T} initial @returns {Signal<T>} */
export function kept(key, initial) {
  if (!held.has(key)) {
    const stored = sessionStorage.getItem(key);
    const value = signal(stored === null ? initial : JSON.parse(stored));
    effect(() => sessionStorage.setItem(key, JSON.stringify(value.value ?? null)));
    held.set(key, value);
  }
  return /** @type {Signal<T>} */ (held.get(key));
}

/**
 * The `value` and `onChange` of a control that shows and sets a signal.
 * @template T @param {Signal<T>} value
 */
export const bind = (value) => ({
  value: value.value,
  onChange(/** @type {T} */ changed) {
    value.value = changed;
  },
});

/**
 * A ref for an element that scrolls. It returns to its place as soon as its content is long enough.
 * @param {string} key
 */
export function useKeptScroll(key) {
  return useMemo(
    () => (/** @type {HTMLElement | null} */ element) => (element ? keepScroll(element, key) : undefined),
    [key],
  );
}

/** @param {HTMLElement} element @param {string} key */
function keepScroll(element, key) {
  const place = kept(`scroll.${key}`, 0);
  const listening = new AbortController();
  const growth = new MutationObserver(restore);
  let returning = true;

  function arrive() {
    returning = false;
    growth.disconnect();
  }
  function restore() {
    element.scrollTop = place.peek();
    if (element.scrollTop >= place.peek() - 1) arrive();
  }
  function note() {
    if (!returning && element.isConnected) place.value = element.scrollTop;
  }

  const options = { signal: listening.signal, passive: true };
  for (const type of ["wheel", "pointerdown", "keydown"]) element.addEventListener(type, arrive, options);
  element.addEventListener("scroll", note, options);
  growth.observe(element, { childList: true, subtree: true });
  restore();
  return () => {
    listening.abort();
    growth.disconnect();
  };
}
