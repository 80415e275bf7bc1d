// Preact and its signals. A string is always text, never markup.

import { createElement } from "../vendor/preact.js";

export { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
export { Fragment, render } from "../vendor/preact.js";
export { batch, effect, signal, useSignal } from "../vendor/signals.js";

/**
 * h("button.primary", { onClick }, "Save") or h(Component, props, ...children). An element's props may be left out.
 * @type {Hyperscript}
 */
export const h = (/** @type {any} */ type, /** @type {any[]} */ ...rest) => {
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  const children = rest[0] === null && typeof type !== "string" ? rest.slice(1) : rest;
  if (typeof type !== "string") return createElement(type, props, ...children);
  const [tag, ...classes] = type.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return createElement(tag || "div", { ...props, class: names || undefined }, ...children);
};
