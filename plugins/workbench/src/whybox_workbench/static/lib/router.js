// Addresses of the form "#/TAB?key=value". Each tab returns to where it was left.

import { kept } from "./memory.js";
import { signal } from "./view.js";

/** @param {string} tab */
export const lastAddress = (tab) => kept(`address.${tab}`, address(tab));

export const route = signal(read());

function read() {
  const [, tab = "", query = ""] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  if (tab) lastAddress(tab).value = location.hash;
  return { tab, params: /** @type {Params} */ (Object.fromEntries(new URLSearchParams(query))) };
}

addEventListener("hashchange", () => {
  route.value = read();
});

/** @param {string} tab @param {NewParams} [params] */
export function address(tab, params = {}) {
  const given = Object.entries(params).filter(([, value]) => (value ?? "") !== "");
  const query = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
  return `#/${tab}${query && "?"}${query}`;
}

/** @param {string} tab @param {NewParams} [params] */
export function go(tab, params) {
  location.hash = address(tab, params);
}

/** Change some of the present screen's parameters, without a step in the history. @param {NewParams} params */
export function setParams(params) {
  const now = read();
  const next = address(now.tab, { ...now.params, ...params });
  if (next === location.hash) return;
  history.replaceState(null, "", next);
  route.value = read();
}
