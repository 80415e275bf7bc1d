// The lists beside the canvas. Each keeps up with the editor.

import { button, select } from "../legacy/controls.js";
import { fill, h, set } from "../legacy/dom.js";
import { named } from "../legacy/names.js";
import { notice } from "../legacy/notices.js";
import { classColour } from "../legacy/stage.js";
import { editClasses } from "./classes.js";
import { outbox } from "./outbox.js";

const swatch = (id) => h("span.swatch", { style: { "--colour": classColour(id) } });
const heading = (title, action) => h(".row.heading", h("h3.grow", title), action);

/** An element whose children are `draw()`, afresh at each change. */
export function live(editor, name, draw) {
  const element = h(name);
  editor.addEventListener("change", () => fill(element, draw()));
  return fill(element, draw());
}

/** `update(place)` redraws a row and the count. */
export function imageList(folder, open) {
  const [tally, bar] = [h("span.muted.number"), h("progress", { "aria-label": "Labelled" })];
  const rows = folder.images.map((_, place) => h("button.item", { type: "button", onclick: () => open(place) }));
  let current = null;

  function row(place) {
    const { image, boxes, problem } = folder.images[place];
    const state = problem ? h("span.badge.bad", "error") : boxes != null && h("span.badge.good", boxes || "none");
    fill(set(rows[place], { title: image }), h("span.grow.clip.tail", h("bdi", image)), state);
  }

  function update(place) {
    row(place);
    fill(tally, `${folder.labelled} of ${rows.length} labelled`);
    bar.value = folder.labelled / rows.length;
  }

  function mark(place) {
    current?.removeAttribute("aria-current");
    current = set(rows[place], { "aria-current": true });
    current.scrollIntoView({ block: "nearest" });
    update(place);
  }

  rows.forEach((_, place) => row(place));
  const list = h(".rows", { role: "group", "aria-label": "Images" });
  rows.forEach((element) => list.append(element));
  return { el: h("aside.side.images", h(".stack.tight", heading("Images", tally), bar), list), update, mark };
}

export function classPanel(editor, models) {
  const edit = (label, kind) => button(label, () => editClasses(editor, models), kind);
  const item = (name, id) =>
    h("button.item", { type: "button", "aria-current": id === editor.settings.classId, onclick: () => editor.setClass(id) }, swatch(id), h("span.grow.clip", name), id < 10 && h("kbd", (id + 1) % 10));
  return live(editor, "section.classes", () => {
    const { classes } = editor.folder;
    return classes.length ? [heading("Classes", edit("Edit", "quiet small")), h(".rows", classes.map(item))] : [heading("Classes"), edit("Name the classes…", "primary")];
  });
}

export function boxPanel(editor) {
  function item(label, place) {
    const marks = [label.model && h("span.badge", { title: `Suggested by ${label.model}` }, "model"), editor.sheet.conflict?.contested.includes(label.line) && h("span.badge.warn", "yours")];
    const name = [h("span.muted.number", place + 1), swatch(label.class_id), h("span.grow.clip", editor.folder.className(label.class_id))];
    const remove = button("×", () => editor.remove(label), "quiet small", { "aria-label": `Delete box ${place + 1}` });
    return h(".row", h("button.item", { type: "button", "aria-current": label === editor.chosen, onclick: () => editor.choose(label) }, name, marks), remove);
  }
  return live(editor, "section.boxes", () => {
    const { sheet, labels } = editor;
    const state = sheet?.labelled ? "Marked as showing no animal." : "Not labelled yet.";
    const mark = sheet && !labels.length && button(sheet.labelled ? "Unmark" : "No animal here", () => editor.toggleEmpty(), "small");
    return [heading("Boxes", mark), labels.length ? h(".rows", labels.map(item)) : sheet && h("p.muted", state)];
  });
}

/** `suggest()` is what its button does. */
export function suggestionPanel(editor, models) {
  if (!models.length) return { suggest() {} };
  const model = select(named(models), editor.settings.model, (id) => editor.set({ model: id }), { class: "grow small", "aria-label": "Model" });
  const suggest = () => editor.sheet && editor.suggest(model.value);
  const bias = "Click a box to accept it alone. Accepted boxes raise this model's AP, and are recorded as model-labelled.";
  const offer = live(editor, ".stack.tight", () => {
    const actions = [button(`Accept all ${editor.suggestions.length}`, () => editor.settle(true), "small primary"), button("Dismiss", () => editor.settle(false), "small")];
    return editor.suggestions.length > 0 && [notice("warn", bias), h(".row", actions)];
  });
  return { suggest, el: h("section", heading("Start from a model"), h(".row", model, button("Suggest", suggest, "small")), offer) };
}

/** Conflicts and doubts about the image that is shown. */
export function remarks(editor) {
  function dismiss() {
    outbox.conflicts.delete(`${editor.sheet.folder}\n${editor.sheet.image}`);
    editor.sheet.conflict = null;
    editor.changed();
  }
  return live(editor, ".remarks", () => {
    const { conflict, warnings = [] } = editor.sheet ?? {};
    return [conflict && notice("warn", h("span.grow", conflict.conflicts.join(" ")), button("OK", dismiss, "small")), warnings.map((text) => notice("warn", text))];
  });
}
