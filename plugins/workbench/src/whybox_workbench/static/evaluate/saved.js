// Whether every label is on the disk, and what to do if not.

import { button, confirmed } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { count } from "../legacy/format.js";
import { notice, toast } from "../legacy/notices.js";
import { outbox } from "./outbox.js";

export function savedState(signal) {
  const [badge, banner] = [h("span.saved", { role: "status" }), h(".unsaved")];
  let said = null;

  function show() {
    const { failure, entries } = outbox;
    const unsaved = `${count(entries.length, "change")} not saved`;
    fill(badge, failure ? h("span.badge.bad", unsaved) : entries.length ? h("span.badge", "Saving…") : h("span.badge.good", "All labels saved"));
    if (failure?.message !== said) fill(banner, failure && advice(failure));
    said = failure?.message;
    if (outbox.recovered && !entries.length) {
      toast(`Saved ${count(outbox.recovered, "change")} that had been waiting.`, "good");
      outbox.recovered = 0;
    }
  }

  outbox.addEventListener("state", show, { signal });
  show();
  for (const [key, { image, conflicts }] of outbox.conflicts) toast(`${image}: ${conflicts.join(" ")}`, "bad"), outbox.conflicts.delete(key);
  return { badge, banner };
}

function advice(failure) {
  // A browser's storage belongs to one port.
  const restart = ["Start it again with ", h("code", `--port ${location.port}`), " and open Evaluate at the new address, which saves them."];
  const text = ["offline", "refused"].includes(failure.code)
    ? ["The workbench does not answer. This browser keeps your changes, even if you close the tab. ", restart]
    : [failure.message, " Your changes are kept, and saved as soon as that is mended."];
  return notice("bad", h("span.grow", text), button("Download them", download, "small"), button("Discard", discard, "small"));
}

function download() {
  const href = URL.createObjectURL(new Blob([JSON.stringify(outbox.entries)], { type: "application/json" }));
  h("a", { href, download: "whybox-unsaved-labels.json" }).click();
  toast("To save them later, choose “Restore unsaved changes” in the Label step.");
}

async function discard() {
  if (await confirmed("Discard the unsaved changes?", "The label files stay as they are now.", "Discard")) outbox.discard();
}

/** Takes the file that "Download them" gave. */
export function restoreButton(then) {
  async function onchange() {
    const entries = await new Response(input.files[0]).json().catch(() => null);
    input.value = "";
    if (!entries?.every?.((entry) => entry?.id && Array.isArray(entry.changes))) return toast("That is not a file of unsaved changes.", "bad");
    await outbox.restore(entries);
    then();
  }
  const input = h("input", { type: "file", accept: ".json", hidden: true, onchange });
  return [button("Restore unsaved changes…", () => input.click(), "quiet small"), input];
}
