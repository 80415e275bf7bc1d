// Whether every label is on the disk, and what to do if not.

import { Badge, Button, confirm, count, Fragment, h, refresh, toast, useRef } from "../lib/index.js";
import { outbox } from "./outbox.js";
import { sheetOf } from "./sheet.js";

export function SavedBadge() {
  const { failure, entries } = outbox;
  const waiting = failure
    ? h(Badge, { kind: "bad" }, `${count(entries.length, "change")} not saved`)
    : h(Badge, null, "Saving…");
  return h("span.saved", { role: "status" }, entries.length ? waiting : h(Badge, { kind: "good" }, "All labels saved"));
}

export function UnsavedBanner() {
  const { failure } = outbox;
  if (!failure) return null;
  // A browser's storage belongs to one port.
  const restart = [
    "The workbench does not answer. This browser keeps your changes, even if you close the tab. Start it again with ",
    h("code", `--port ${location.port}`),
    " and open Evaluate at the new address, which saves them.",
  ];
  const isOffline = ["offline", "refused"].includes(failure.code);
  return h(
    ".notice.bad.row.unsaved",
    { role: "alert" },
    h(
      "span.grow",
      isOffline ? restart : `${failure.message} Your changes are kept, and saved as soon as that is fixed.`,
    ),
    h(Button, { kind: "small", onClick: download }, "Download them"),
    h(Button, { kind: "small", onClick: discard }, "Discard"),
  );
}

/** Before work that reads or moves the label files. */
export async function allSaved() {
  await outbox.flush();
  if (outbox.failure)
    toast("Some changes to the labels are not saved yet. Save or discard them first.", { kind: "bad" });
  return !outbox.failure;
}

function download() {
  const href = URL.createObjectURL(new Blob([JSON.stringify(outbox.entries)], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "whybox-unsaved-labels.json" }).click();
  toast("To save them later, choose “Restore unsaved changes” in the Label step.");
}

async function discard() {
  const question = {
    title: "Discard the unsaved changes?",
    text: "The label files stay as they are now.",
    verb: "Discard",
  };
  if (!(await confirm(question))) return;
  const sheets = new Set(outbox.entries.filter(({ error }) => error).map(sheetOf));
  outbox.discard();
  await Promise.all([...sheets].map((sheet) => sheet.forget()));
}

/** Takes the file that "Download them" gave. */
export function RestoreButton() {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  /** @param {HTMLInputElement} chooser */
  async function restore(chooser) {
    const entries = await new Response(chooser.files?.[0]).json().catch(() => null);
    chooser.value = "";
    if (!Array.isArray(entries) || !entries.every((entry) => entry?.id && Array.isArray(entry.changes))) {
      return toast("That is not a file of unsaved changes.", { kind: "bad" });
    }
    await outbox.restore(entries);
    await refresh();
  }
  return h(
    Fragment,
    null,
    h(Button, { kind: "quiet small", onClick: () => input.current?.click() }, "Restore unsaved changes…"),
    h("input", {
      ref: input,
      type: "file",
      accept: ".json",
      hidden: true,
      onChange: (event) => restore(event.currentTarget),
    }),
  );
}
