// Choosing a file or a folder on the server's disks, by browsing or by pasting its path.

import { get } from "./api.js";
import { button, dialog } from "./controls.js";
import { fill, h } from "./dom.js";
import { notice } from "./notices.js";

const LISTED = 500;
let lastFolder = "";

/**
 * Gives the path as it was typed (the server reads it with `pasted_path`), or null.
 * `kinds` are the files to list: "video", "image", "model", "table", "config", "other". `extra` is shown under the list.
 */
export function pickPath({ title, kinds = [], verb = "Choose", hint, extra }) {
  const input = h("input.grow", { "aria-label": "Path", placeholder: "Paste a path, or choose below", required: true, autofocus: true });
  const places = h(".row");
  const list = h(".listing");

  async function browse(path, choose = true) {
    try {
      const folder = await get("api/folder", { path });
      const entries = folder.entries.filter(({ kind }) => kind === "folder" || kinds.includes(kind));
      lastFolder = folder.path;
      if (choose) input.value = folder.path;
      const shortcuts = [["↑ Up", folder.parent], ...Object.entries(folder.places)];
      fill(places, shortcuts.map(([name, place]) => button(name, () => browse(place), "small")), h("span.muted.clip", folder.path));
      const rest = entries.length > LISTED && `and ${entries.length - LISTED} more`;
      fill(list, entries.slice(0, LISTED).map(entry), h("p.muted", entries.length ? rest : "Nothing of the kind is in this folder."));
      list.scrollTop = 0;
    } catch (error) {
      lastFolder = "";
      fill(list, notice("bad", error.message));
    }
  }

  function entry({ name, path, kind }) {
    const onclick = () => (kind === "folder" ? browse(path) : (input.value = path));
    const ondblclick = () => kind !== "folder" && form.requestSubmit();
    return h("button.item", { type: "button", onclick, ondblclick }, h("span.grow.clip", name), h("span.muted", kind === "folder" ? "›" : kind));
  }

  const onsubmit = (event) => (event.preventDefault(), picking.close("chosen"));
  const actions = h("footer", button("Cancel", () => picking.close()), h("button.primary", verb));
  const typed = h(".row", input, button("Browse", () => browse(input.value, false)));
  const form = h("form.stack", { onsubmit }, hint && h("p.muted", hint), typed, places, list, extra, actions);
  const picking = dialog(title, form);
  browse(lastFolder, false);
  return new Promise((answer) => picking.addEventListener("close", () => answer(picking.returnValue ? input.value : null)));
}
