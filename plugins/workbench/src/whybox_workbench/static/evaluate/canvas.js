// The image with its boxes and their handles, and what the pointer does to them.

import { classColour, h, Shape, Stage, useRef, useSignal, useStageView } from "../lib/index.js";
import { between, CORNERS, facing, moved, outline, pointOn, resized, SIDES, usable } from "./boxes.js";
import { same } from "./sheet.js";

/** @typedef {import("./editor.js").Editor} Editor */
/** @typedef {import("./boxes.js").Box} Box */

/** Screen pixels from a box to the knob that turns it. */
const STALK = 26;
const KNOB = "turn";
const CURSORS = ["ew-resize", "nwse-resize", "ns-resize", "nesw-resize"];

/** With Shift, the pointer goes through the boxes. @param {PointerEvent} event @param {Editor} editor */
function hit({ shiftKey, target }, editor) {
  const shape = !shiftKey && target instanceof Element && target.closest(".shape, .handle");
  const { label, suggestion, handle } = shape instanceof SVGElement ? shape.dataset : {};
  return {
    handle,
    label: handle ? editor.chosen : editor.sheet.labels[Number(label)],
    suggestion: editor.suggestions.value[Number(suggestion)],
  };
}

/**
 * Without an `editor`, as while the next image is on its way, it only shows the picture.
 * @param {{ editor: Editor | null, image: ImageBitmap | undefined, message: Children }} props
 */
export function LabelCanvas({ editor, image, message }) {
  const view = useStageView();
  const shown = useRef(editor);
  shown.current = editor;
  const draft = useSignal(/** @type {{ editor: Editor, label?: Api.Label, box: Box } | null} */ (null));

  /** @param {Point} point @param {PointerEvent} event */
  function onClick(point, event) {
    if (!editor) return;
    const { label, suggestion } = hit(event, editor);
    if (suggestion) return editor.accept([suggestion]);
    editor.choose(label);
    const nearest = view.clamp(point);
    const isInside = nearest.x === point.x && nearest.y === point.y;
    if (!label && isInside && editor.tools.value.clickToBox) editor.boxAt(point);
  }

  /** @param {Point} start @param {PointerEvent} event @returns {Drag | null} */
  function onPress(start, event) {
    if (!editor) return null;
    const { label, handle } = hit(event, editor);
    /** @param {Point} point */
    const boxFor = (point) => {
      if (!label) return between(view.clamp(start), view.clamp(point));
      if (handle === KNOB) return facing(label.box, point);
      if (handle) return resized(label.box, handle.split(",").map(Number), view.clamp(point));
      return moved(label.box, point.x - start.x, point.y - start.y, editor.size);
    };
    const cancel = () => {
      draft.value = null;
    };
    return {
      cancel,
      move(point) {
        draft.value = { editor, label, box: boxFor(point) };
      },
      end(point) {
        cancel();
        if (shown.current !== editor) return; // a key has brought another image meanwhile
        const box = boxFor(point);
        if (label) editor.change(label, { box, rotated: label.rotated || handle === KNOB });
        else if (usable(box)) editor.draw(box);
      },
    };
  }

  const overlay = editor && h(Boxes, { editor, draft, scale: view.scale });
  return h(Stage, { image, view, drawing: true, message, onClick, onPress }, overlay);
}

/** @param {{ editor: Editor, draft: Signal<{ editor: Editor, label?: Api.Label, box: Box } | null>, scale: number }} props */
function Boxes({ editor, draft, scale }) {
  const dragged = draft.value?.editor === editor ? draft.value : null;
  const { chosen, sheet } = editor;
  /** @param {Api.Label} label */
  const boxOf = (label) => (dragged && same(label, dragged.label) ? dragged.box : label.box);
  /** @param {Api.Label} label @param {string} kind @param {object} meaning */
  const drawn = (label, kind, meaning, suffix = "") =>
    h(Shape, {
      ...meaning,
      points: outline(boxOf(label)),
      label: editor.className(label.class_id) + suffix,
      colour: classColour(label.class_id),
      class: kind,
    });
  const largestFirst = [...sheet.labels.entries()].sort(([, a], [, b]) => b.box[2] * b.box[3] - a.box[2] * a.box[3]);
  return h(
    "g",
    { "data-image": sheet.place.image },
    largestFirst.map(([place, label]) =>
      drawn(label, label === chosen ? "label chosen" : "label", { "data-label": place }),
    ),
    editor.suggestions.value.map((label, place) =>
      drawn(label, "suggestion dashed", { "data-suggestion": place }, "?"),
    ),
    dragged &&
      !dragged.label &&
      h(Shape, { points: outline(dragged.box), colour: classColour(editor.tools.value.classId) }),
    chosen && handles(boxOf(chosen), editor.canTurn(chosen), scale),
  );
}

/** @param {Box} box @param {boolean} canTurn @param {number} scale */
function handles(box, canTurn, scale) {
  /** @param {number[]} point @param {string} name @param {string | undefined} cursor */
  const dot = ([cx, cy], name, cursor) => h("circle.handle", { cx, cy, "data-handle": name, style: { cursor } });
  const sizing = [...SIDES, ...CORNERS].map((handle) => {
    const eighths = Math.round(((Math.atan2(handle[1], handle[0]) + box[4]) * 4) / Math.PI);
    return dot(pointOn(box, handle), handle.join(), CURSORS.at(eighths % 4));
  });
  if (!canTurn) return sizing;
  const knob = pointOn(box, [0, -1 - (2 * STALK) / scale / (box[3] || 1)]);
  return [h("polyline.stalk", { points: [pointOn(box, [0, -1]), knob].join(" ") }), sizing, dot(knob, KNOB, "grab")];
}
