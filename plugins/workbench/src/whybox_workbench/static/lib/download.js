// Saving a file that the server gives.

import { request } from "./api.js";
import { useBusy } from "./controls.js";
import { h } from "./view.js";

const HELD_MS = 60000;

/** A plain link would save a refusal as if it were the file. @param {string} address @param {string} [prefix] */
async function save(address, prefix) {
  const reply = await request(address);
  const named = reply.headers.get("content-disposition")?.match(/filename\*=UTF-8''(.+)/i)?.[1];
  const anchor = document.createElement("a");
  const name = decodeURIComponent(named ?? new URL(reply.url).pathname.split("/").at(-1) ?? "");
  anchor.download = prefix ? `${prefix}_${name}` : name;
  anchor.href = URL.createObjectURL(await reply.blob());
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), HELD_MS);
}

/**
 * A link that looks like a button of the `kind`. A `prefix` goes before the file's name.
 * @param {{ href: string, prefix?: string, kind?: string, title?: string, children?: Children }} props
 */
export function Download({ href, prefix, kind = "small", title, children }) {
  const { busy, run } = useBusy();
  /** @param {Event} event */
  function onClick(event) {
    event.preventDefault();
    run(() => save(href, prefix));
  }
  const label = busy ? "Preparing…" : (children ?? "Download");
  return h("a.button", { href, class: kind, title, download: "", "aria-busy": busy, onClick }, label);
}
