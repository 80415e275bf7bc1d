// Making elements. A string is always text, never markup.

/** h("button.primary", { onclick, disabled: true }, "Save"). Attributes and children that are null or false are left out. */
export const h = (name, ...rest) => build((tag) => document.createElement(tag), name, rest);

/** As `h`, for SVG. */
export const svg = (name, ...rest) => build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, rest);

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  return set(fill(element, rest), attributes);
}

/** `style` is an object, `on...` are listeners, and `value` and `checked` are properties. */
export function set(element, attributes) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") for (const [name, part] of Object.entries(value)) element.style.setProperty(name, part);
    else if (key === "class") element.classList.add(...(value || "").split(" ").filter(Boolean));
    else if (value == null || value === false) element.removeAttribute(key);
    else if (key === "value" || key === "checked") element[key] = value;
    else element.setAttribute(key, value === true && !key.startsWith("aria-") ? "" : value);
  }
  return element;
}

/** Replace an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Handle keys while a screen is shown, except in fields and dialogs. Return true from `handle` for a key that it used. */
export function keys(signal, handle) {
  const listen = (event) => {
    const typing = event.target.closest?.("textarea, select, dialog, input:not([type=range], [type=checkbox])");
    if (!typing && handle(event) === true) event.preventDefault();
  };
  addEventListener("keydown", listen, { signal });
}

/** Add a stylesheet once: stylesheet(new URL("./own.css", import.meta.url)). */
export function stylesheet(url) {
  if ([...document.styleSheets].some((sheet) => sheet.href === String(url))) return Promise.resolve();
  return new Promise((onload, onerror) => document.head.append(h("link", { rel: "stylesheet", href: url, onload, onerror })));
}
