// A region that is being drawn or reshaped on the stage.

import { h, Shape, useKeys, useState } from "../lib/index.js";
import { asCorner, asPoint, distance, encloses, outlines, pointsOf, shapeThrough, withCorner } from "./geometry.js";

/** @typedef {import("./geometry.js").Corner} Corner */
/** @typedef {{ form: import("./geometry.js").Form, points: Corner[], region?: Api.RegionRow }} Draft */
/** @typedef {ReturnType<typeof useDraft>} Drafting */

export const REGION_COLOUR = "#e052f5";
/** Screen pixels within which a click is on a point. */
const SNAP = 9;
const POINTS_NEEDED = { polygon: 3, circle: 3, ring: 4 };

/** @param {Draft} draft */
function hint({ form, region }) {
  if (region && form === "polygon")
    return "Drag a corner or the whole shape. A click adds a corner, or takes one away. Enter saves.";
  if (region) return "Drag a point or the whole shape. Enter saves, and Esc gives up.";
  if (form === "ring")
    return "Click three points around one edge of the ring, then one on its other edge. Esc gives up.";
  return "Click the region's corners, then the first one again. Backspace takes one back, and Esc gives up.";
}

/** @param {Draft} draft */
const finishedShape = ({ form, points }) => (points.length >= POINTS_NEEDED[form] ? shapeThrough(form, points) : null);

/**
 * `save` says whether the shape was stored. If not, the draft stays.
 * @param {import("../lib/index.js").StageView} view
 * @param {(shape: Api.RegionShape, region?: Api.RegionRow) => Promise<boolean>} save
 */
export function useDraft(view, save) {
  const [draft, setDraft] = useState(/** @type {Draft | null} */ (null));
  const giveUp = () => setDraft(null);

  /** @param {Corner[]} points */
  const setPoints = (points) => setDraft((now) => now && { ...now, points });
  /** @param {Point} point */
  const placeAt = (point) =>
    draft?.points.findIndex((corner) => distance(asPoint(corner), point) * view.scale < SNAP) ?? -1;

  async function finish(done = draft) {
    const shape = done && finishedShape(done);
    if (shape && (await save(shape, done.region))) giveUp();
  }

  /** @param {Point} point */
  function click(point) {
    if (!draft) return;
    const { form, points, region } = draft;
    const hit = placeAt(point);
    if (region) {
      if (form === "polygon" && hit < 0) setPoints(withCorner(points, view.clamp(point)));
      else if (form === "polygon" && points.length > POINTS_NEEDED.polygon) setPoints(points.toSpliced(hit, 1));
    } else if (form === "ring") {
      const more = [...points.slice(0, POINTS_NEEDED.ring - 1), asCorner(view.clamp(point))];
      setPoints(more);
      finish({ form, points: more });
    } else if (hit === 0 || (hit > 0 && hit === points.length - 1)) finish();
    else setPoints([...points, asCorner(view.clamp(point))]);
  }

  /** @param {Point} start @returns {Drag | null} */
  function press(start) {
    if (!draft) return null;
    const { points, region } = draft;
    const hit = placeAt(start);
    if (hit >= 0) return { move: (point) => setPoints(points.with(hit, asCorner(point))) };
    const [outline] = outlines(finishedShape(draft));
    if (!region || !outline || !encloses(outline, start)) return null;
    return {
      move: (point) =>
        setPoints(points.map(([x, y]) => asCorner({ x: x + point.x - start.x, y: y + point.y - start.y }))),
    };
  }

  useKeys({
    Enter: draft && (() => finish()),
    Escape: draft && giveUp,
    Backspace: draft && !draft.region && (() => setPoints(draft.points.slice(0, -1))),
  });

  return {
    draft,
    hint: draft && hint(draft),
    isComplete: Boolean(draft && finishedShape(draft)),
    click,
    press,
    giveUp,
    finish: () => finish(),
    begin: (/** @type {Draft["form"]} */ form) => setDraft({ form, points: [] }),
    reshape: (/** @type {Api.RegionRow} */ region) => region.shape && setDraft({ ...pointsOf(region.shape), region }),
  };
}

/** A new shape reaches to the pointer. @param {{ draft: Draft, view: import("../lib/index.js").StageView }} props */
export function DraftShape({ draft: { form, points, region }, view }) {
  const pointer = !region && view.pointer.value;
  const reaching = pointer ? [...points, asCorner(pointer)] : points;
  const lines = form === "polygon" ? [reaching] : outlines(shapeThrough(form, reaching));
  return h(
    "g.draft",
    lines.map((line) => h(Shape, { points: line, colour: REGION_COLOUR })),
    points.map(([cx, cy]) => h("circle", { cx, cy, fill: REGION_COLOUR })),
  );
}
