// Addresses of the form "#/TAB?key=value". Each tab returns to where it was left.

const last = new Map();

export function route() {
  const [, tab = "", query = ""] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  last.set(tab, location.hash);
  return { tab, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function address(tab, params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => (value ?? "") !== "")));
  return `#/${tab}${query && "?"}${query}`;
}

export const lastAddress = (tab) => last.get(tab) ?? address(tab);

/** Show a screen afresh, also if it is the present one. */
export function go(tab, params) {
  if (location.hash === address(tab, params)) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address(tab, params);
}

/** Note a screen's state in the address, without showing it afresh. */
export function remember(tab, params) {
  last.set(tab, address(tab, params));
  if (location.hash.startsWith(`#/${tab}`)) history.replaceState(null, "", last.get(tab));
}
