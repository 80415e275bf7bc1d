// Choosing a file or a folder on the server's disks, by browsing or by pasting its path.

import { Button, TextInput } from "./controls.js";
import { openDialog } from "./dialogs.js";
import { count } from "./format.js";
import { Form } from "./forms.js";
import { bind, kept } from "./memory.js";
import { Name } from "./names.js";
import { loaded } from "./notices.js";
import { useGet } from "./store.js";
import { h, useEffect, useSignal } from "./view.js";

const MOST_LISTED = 500;

/**
 * @typedef {object} Picking
 * @property {string[]} [kinds] The files to list: "video", "image", "model", "table", "config" or "other".
 * @property {string} [verb]
 * @property {Children} [hint]
 * @property {() => Children} [extra] Is shown under the list.
 * @property {(path: string) => unknown} [use] If it is refused, the dialog stays open and says why.
 */

/**
 * Gives the path as it was typed, which the server reads with `pasted_path`, or undefined.
 * @param {Picking & { title: string }} picking
 * @returns {Promise<string | undefined>}
 */
export const pickPath = ({ title, ...picking }) => openDialog(title, (close) => h(Picker, { ...picking, close }));

/** @param {Picking & { close: (path?: string) => void }} props */
function Picker({ kinds = [], verb = "Choose", hint, extra, use, close }) {
  const lastFolder = kept("picker.folder", "");
  const browsed = useSignal(lastFolder.peek());
  const path = useSignal("");
  const folder = useGet("api/folder", { path: browsed.value }, { follow: false });
  const places = useGet("api/folder", {}, { follow: false }).data?.places ?? {};
  useEffect(() => {
    if (!folder.loading) lastFolder.value = folder.data?.path ?? "";
  }, [folder.data, folder.loading]);

  /** @param {string} place */
  function enter(place) {
    browsed.value = place;
    path.value = place;
  }

  async function onSubmit() {
    const given = path.value;
    await use?.(given);
    lastFolder.value = given; // for a file, the server lists its folder
    close(given);
  }

  /** @param {Api.FolderEntry} entry */
  function choose(entry) {
    if (entry.kind === "folder") enter(entry.path);
    else path.value = entry.path;
  }

  /** A double click takes a file only if its first click chose that one. @param {Api.FolderEntry} entry */
  const row = (entry) =>
    h(
      "button.item",
      {
        key: entry.path,
        type: "button",
        "aria-current": entry.path === path.value,
        onClick: () => choose(entry),
        onDblClick: (event) =>
          entry.kind !== "folder" && entry.path === path.value && event.currentTarget.form?.requestSubmit(),
      },
      h(".grow", h(Name, { text: entry.name })),
      h("span.muted", entry.kind === "folder" ? "›" : entry.kind),
    );

  /** @param {Api.FolderListing} listing */
  function rows({ entries }) {
    const offered = entries.filter(({ kind }) => kind === "folder" || kinds.includes(kind));
    if (!offered.length) return h("p.muted", "There is nothing more to choose in this folder.");
    const rest = offered.length - MOST_LISTED;
    return [offered.slice(0, MOST_LISTED).map(row), rest > 0 && h("p.muted", `and ${count(rest, "other")}`)];
  }

  function browse() {
    browsed.value = path.value;
  }

  const parent = folder.data?.parent;
  return h(
    Form,
    { onSubmit, submit: verb, onCancel: () => close() },
    hint && h("p.muted", hint),
    h(
      ".row.path",
      h(TextInput, {
        ...bind(path),
        label: "Path",
        placeholder: "Paste a path, or choose below",
        required: true,
        autofocus: true,
      }),
      h(Button, { onClick: browse }, "Browse"),
    ),
    h(
      ".row",
      h(Button, { kind: "small", repeats: true, onClick: () => parent && enter(parent) }, "↑ Up"),
      Object.entries(places).map(([name, place]) =>
        h(Button, { key: name, kind: "small", onClick: () => enter(place) }, name),
      ),
      h(".muted.grow", h(Name, { text: folder.data?.path ?? "" })),
    ),
    h(".listing", { key: browsed.value }, loaded(folder, rows)),
    extra?.(),
  );
}
