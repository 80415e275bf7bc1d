// Saving a file that the server gives.

import { request } from "./api.js";
import { useBusy } from "./controls.js";
import { h } from "./view.js";

const HELD_MS = 60000;

/** A plain link would save a refusal as if it were the file. @param {string} address */
async function save(address) {
  const reply = await request(address);
  const named = reply.headers.get("content-disposition")?.match(/filename\*=UTF-8''(.+)/i)?.[1];
  const anchor = document.createElement("a");
  anchor.download = decodeURIComponent(named ?? new URL(reply.url).pathname.split("/").at(-1) ?? "");
  anchor.href = URL.createObjectURL(await reply.blob());
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), HELD_MS);
}

/** A link that looks like a button of the `kind`. @param {{ href: string, kind?: string, title?: string, children?: Children }} props */
export function Download({ href, kind = "small", title, children }) {
  const { busy, run } = useBusy();
  /** @param {Event} event */
  function onClick(event) {
    event.preventDefault();
    run(() => save(href));
  }
  return h("a.button", { href, class: kind, title, download: "", "aria-busy": busy, onClick }, children ?? "Download");
}
