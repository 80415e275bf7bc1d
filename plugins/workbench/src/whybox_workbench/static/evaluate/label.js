// The Label step: the images, the canvas, and the panels around them.

import { newestOnly, picture } from "../legacy/api.js";
import { button, segments } from "../legacy/controls.js";
import { fill, h, keys } from "../legacy/dom.js";
import { notice, toast } from "../legacy/notices.js";
import { labelCanvas } from "./canvas.js";
import { Editor } from "./editor.js";
import { outbox } from "./outbox.js";
import { boxPanel, classPanel, imageList, live, remarks, suggestionPanel } from "./panels.js";
import { restoreButton } from "./saved.js";
import { sheetOf } from "./sheet.js";
import { shortcuts } from "./shortcuts.js";

export async function showLabel(body, { project, folder, params, signal }) {
  const { images } = folder;
  const editor = new Editor(folder);
  const [stage, list, title, problem] = [labelCanvas(editor), imageList(folder, open), h("strong.grow.clip"), h(".remarks")];
  const watched = new Set();
  let place = 0;

  function watch(sheet, at) {
    if (watched.has(sheet)) return sheet;
    const onchange = () => {
      Object.assign(images[at], { boxes: sheet.labelled ? sheet.labels.length : null, problem: null });
      list.update(at);
      if (sheet === editor.sheet) editor.changed();
    };
    sheet.addEventListener("change", onchange, { signal });
    return watched.add(sheet), sheet;
  }

  const load = newestOnly(async (at) => {
    const { image } = images[at];
    const sheet = watch(sheetOf(folder.name, image), at);
    const [shown, read] = await Promise.allSettled([picture(folder.address("image", { image })), sheet.load()]);
    if (at !== place || signal.aborted) return;
    const error = shown.reason ?? read.reason;
    if (error?.status === 400) (images[at].problem = error.message), list.update(at);
    fill(problem, error && notice("bad", h("span.grow", error.message, shown.value ? " The file is left as it is." : ""), button("Try again", () => open(at), "small")));
    editor.open(error ? null : sheet, shown.value ?? null);
    stage.el.dataset.image = image;
  });

  function open(at) {
    place = Math.min(Math.max(at, 0), images.length - 1);
    editor.open(null, editor.picture); // no key reaches the labels of the image before
    delete stage.el.dataset.image;
    fill(title, images[place].image);
    list.mark(place);
    folder.remember("label", { image: images[place].image });
    return load(place);
  }

  const step = (by) => images[place + by] && open(place + by);

  function nextUnlabelled() {
    const order = images.map((_, by) => (place + 1 + by) % images.length);
    const next = order.find((at) => images[at].boxes == null && !images[at].problem);
    return next == null ? toast("Every image is labelled.", "good") : open(next);
  }

  /** Another tab or program may have changed the labels. A failure shows when they are next saved or opened. */
  function refresh(image) {
    const at = images.findIndex((item) => item.image === image);
    if (at >= 0) watch(sheetOf(folder.name, image), at).load().catch(() => {});
  }
  addEventListener("focus", () => refresh(images[place].image), { signal });
  outbox.addEventListener("elsewhere", ({ detail }) => detail.folder === folder.name && refresh(detail.image), { signal });
  outbox.addEventListener("saved", ({ detail: { image, sheet } }) => sheet.conflicts.length && image !== images[place].image && toast(`${image}: ${sheet.conflicts.join(" ")}`, "bad"), { signal });

  const suggesting = suggestionPanel(editor, project.models);
  const { handle, list: keyList } = shortcuts(editor, { step, nextUnlabelled, suggest: suggesting.suggest });
  keys(signal, handle);
  const help = h("section.help", h(".row.heading", h("h3", "Shortcuts")), keyList);
  const side = h("aside.side.tools", classPanel(editor, project.models), boxPanel(editor), suggesting.el, help);
  list.el.append(...restoreButton(() => folder.go("label", { image: images[place].image })));
  stage.el.append(h(".over", problem, remarks(editor)));
  fill(body, list.el, h(".main", toolbar(editor, title, step), stage.el), side);
  const asked = images.findIndex(({ image }) => image === params.image);
  await open(asked < 0 ? images.findIndex(({ boxes }) => boxes == null) : asked);
}

function toolbar(editor, title, step) {
  const tool = (label, name, action, usable = true) => button(label, action, "quiet", { "aria-label": name, title: name, disabled: !usable });
  const history = live(editor, ".row", () => [
    tool("Undo", "Undo", () => editor.sheet.undo(), editor.sheet?.past.length > 0),
    tool("Redo", "Redo", () => editor.sheet.redo(), editor.sheet?.future.length > 0),
  ]);
  const clicking = h("input", { type: "checkbox", checked: editor.settings.clickToBox, onchange: () => editor.set({ clickToBox: clicking.checked }) });
  const kinds = segments([[false, "Upright", "YOLO labels"], [true, "Rotated", "YOLO-OBB labels"]], editor.settings.rotated, (rotated) => editor.set({ rotated }));
  const steps = h(".row", tool("←", "Previous image", () => step(-1)), tool("→", "Next image", () => step(1)));
  return h(".toolbar.tight", steps, title, history, h("label.row", clicking, "Click-to-box"), kinds);
}
