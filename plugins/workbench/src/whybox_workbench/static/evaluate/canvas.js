// The image with its boxes and their handles, and what the pointer does to them.

import { fill, svg } from "../legacy/dom.js";
import { classColour, shape, Stage } from "../legacy/stage.js";
import { between, CORNERS, facing, moved, outline, pointOn, resized, SIDES, usable } from "./boxes.js";
import { same } from "./sheet.js";

const STALK = 26; // screen pixels from a box to the knob that turns it
const CURSORS = ["ew-resize", "nwse-resize", "ns-resize", "nesw-resize"];

export function labelCanvas(editor) {
  const meanings = new WeakMap(); // of the overlay's elements
  let draft = null; // { label, box } during a drag
  const stage = new Stage({ onpress, onclick, onview: draw });
  stage.el.classList.add("drawing");
  editor.addEventListener("change", draw);
  new ResizeObserver(draw).observe(stage.el);

  const meaningOf = (event) => (!event.shiftKey && meanings.get(event.target.closest(".shape, .handle"))) || {};
  const mean = (element, meaning) => (meanings.set(element, meaning), element);

  function onclick(point, event) {
    const { label, suggestion } = meaningOf(event);
    if (suggestion) return editor.settle(true, [suggestion]);
    editor.choose(label);
    if (!label && editor.sheet && editor.settings.clickToBox && stage.contains(point)) return editor.boxAt(point);
  }

  function onpress(start, event) {
    const { sheet } = editor;
    if (!sheet) return null;
    const { label, handle, knob } = meaningOf(event);
    const boxFor = (point) => {
      if (!label) return between(stage.clamp(start), stage.clamp(point));
      if (knob) return facing(label.box, point);
      return handle ? resized(label.box, handle, stage.clamp(point)) : moved(label.box, point.x - start.x, point.y - start.y, stage.image);
    };
    const show = (box) => ((draft = box && sheet === editor.sheet && { label, box }), draw());
    function end(point) {
      const box = boxFor(point);
      show(null);
      if (sheet !== editor.sheet) return;
      if (label) editor.change(label, { box, rotated: label.rotated || Boolean(knob) });
      else if (usable(box)) editor.draw(box);
    }
    return { move: (point) => show(boxFor(point)), end, cancel: () => show(null) };
  }

  function draw() {
    if (stage.image !== editor.picture) stage.show(editor.picture);
    const boxOf = (label) => (same(draft?.label, label) ? draft.box : label.box);
    const drawn = (label, kind, suffix = "") => shape(outline(boxOf(label)), { label: editor.folder.className(label.class_id) + suffix, colour: classColour(label.class_id), class: kind });
    const largestFirst = editor.labels.toSorted((a, b) => b.box[2] * b.box[3] - a.box[2] * a.box[3]);
    fill(
      stage.overlay,
      largestFirst.map((label) => mean(drawn(label, label === editor.chosen ? "label chosen" : "label"), { label })),
      editor.suggestions.map((suggestion) => mean(drawn(suggestion, "suggestion dashed", "?"), { suggestion })),
      draft && !draft.label ? shape(outline(draft.box), { colour: classColour(editor.settings.classId) }) : null,
      editor.chosen && handles(editor.chosen, boxOf(editor.chosen)),
    );
  }

  function handles(label, box) {
    const dot = ([cx, cy], name, cursor) => svg("circle.handle", { cx, cy, "data-handle": name, style: { cursor } });
    const sizing = [...SIDES, ...CORNERS].map((handle) => {
      const eighths = Math.round(((Math.atan2(handle[1], handle[0]) + box[4]) * 4) / Math.PI);
      return mean(dot(pointOn(box, handle), handle.join(), CURSORS.at(eighths % 4)), { label, handle });
    });
    if (!editor.canTurn(label)) return sizing;
    const knob = pointOn(box, [0, -1 - (2 * STALK) / stage.scale / (box[3] || 1)]);
    return [svg("polyline.stalk", { points: [pointOn(box, [0, -1]), knob].join(" ") }), sizing, mean(dot(knob, "turn", "grab"), { label, knob: true })];
  }

  return stage;
}
