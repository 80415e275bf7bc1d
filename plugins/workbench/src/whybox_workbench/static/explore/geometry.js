// The geometry of boxes and named regions, in frame pixels.

/** @typedef {[number, number]} Corner */
/** @typedef {"polygon" | "circle" | "ring"} Form */

const CIRCLE_STEPS = 72;
/** By this share of its sides, a part of an animal may reach out of the animal's box. */
const OVERHANG = 0.25;

/** @param {Rect} rect @returns {Point} */
const middle = ([x0, y0, x1, y1]) => ({ x: (x0 + x1) / 2, y: (y0 + y1) / 2 });
/** @param {Rect} rect */
const area = ([x0, y0, x1, y1]) => Math.max(0, x1 - x0) * Math.max(0, y1 - y0);
/** @param {number} value */
const tenths = (value) => Math.round(value * 10) / 10;

/** @param {Point} one @param {Point} other */
export const distance = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);
/** @param {Point} point @returns {Corner} */
export const asCorner = ({ x, y }) => [tenths(x), tenths(y)];
/** @param {readonly number[]} corner @returns {Point} */
export const asPoint = ([x, y]) => ({ x, y });
/** @param {Rect} rect @param {Point} point */
export const holds = ([x0, y0, x1, y1], { x, y }) => x >= x0 && x <= x1 && y >= y0 && y <= y1;

/** The place of the least value, or -1 if none is finite. @param {number[]} values */
export function placeOfLeast(values) {
  const least = Math.min(...values);
  return Number.isFinite(least) ? values.indexOf(least) : -1;
}

/** @param {Outline} outline @param {Point} point */
export function encloses(outline, { x, y }) {
  const crossings = outline.filter(([x0, y0], place) => {
    const [x1, y1] = outline[(place + 1) % outline.length];
    return y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0);
  });
  return crossings.length % 2 === 1;
}

/**
 * The place of the detection under a point, or -1. Of several, it is the one whose middle is nearest.
 * @param {readonly Api.FrameDetection[]} found @param {Point} point
 */
export const detectionAt = (found, point) =>
  placeOfLeast(found.map(({ box, outline }) => (encloses(outline, point) ? distance(middle(box), point) : Infinity)));

/**
 * The place of the detection that a rectangle fits best or, if it touches none, lies nearest to.
 * @param {readonly Api.FrameDetection[]} found @param {Rect} rect
 */
export function detectionUnder(found, rect) {
  const overlaps = found.map(({ box }) => {
    const shared = area([Math.max, Math.max, Math.min, Math.min].map((pick, side) => pick(box[side], rect[side])));
    return shared / (area(box) + area(rect) - shared);
  });
  if (overlaps.some((overlap) => overlap > 0)) return placeOfLeast(overlaps.map((overlap) => -overlap));
  return placeOfLeast(found.map(({ box }) => distance(middle(box), middle(rect))));
}

/** @param {number} x @param {number} y @param {number} radius @returns {Corner[]} */
function circle(x, y, radius, steps = CIRCLE_STEPS) {
  const angles = Array.from({ length: steps }, (_, step) => (2 * Math.PI * step) / steps);
  return angles.map((angle) => [x + radius * Math.cos(angle), y + radius * Math.sin(angle)]);
}

/** @param {Api.RegionShape | null} shape @returns {Corner[][]} */
export function outlines(shape) {
  if (shape?.ring) {
    const [x, y, inner, outer] = shape.ring;
    return [circle(x, y, outer), circle(x, y, inner)];
  }
  if (shape?.circle) return [circle(...shape.circle)];
  return shape?.polygon ? [shape.polygon] : [];
}

/** Whether a shape is no more than a part of what is in a box. @param {Api.RegionShape} shape @param {Rect} box */
export function isPartOf(shape, [x0, y0, x1, y1]) {
  const across = OVERHANG * (x1 - x0);
  const down = OVERHANG * (y1 - y0);
  const grown = [x0 - across, y0 - down, x1 + across, y1 + down];
  return outlines(shape).every((outline) => outline.every((corner) => holds(grown, asPoint(corner))));
}

/**
 * The shape that some points give, or null if they are too few or in a line. Three give a circle, and a fourth the
 * other edge of a ring.
 * @param {Form} form @param {Corner[]} points @returns {Api.RegionShape | null}
 */
export function shapeThrough(form, points) {
  if (points.length < 3) return null;
  const none = { polygon: null, circle: null, ring: null };
  if (form === "polygon") return { ...none, polygon: points };
  const centre = centreThrough(points);
  if (!centre) return null;
  const radii = [points[0], points[3] ?? points[0]].map((corner) => tenths(distance(centre, asPoint(corner))));
  if (form === "circle") return { ...none, circle: [...asCorner(centre), radii[0]] };
  return { ...none, ring: [...asCorner(centre), Math.min(...radii), Math.max(...radii)] };
}

/** The way back from `shapeThrough`. @param {Api.RegionShape} shape @returns {{ form: Form, points: Corner[] }} */
export function pointsOf({ polygon, circle: disc, ring }) {
  if (ring) {
    const [x, y, inner, outer] = ring;
    return { form: "ring", points: [...circle(x, y, outer, 3), [x - inner, y]] };
  }
  return disc ? { form: "circle", points: circle(...disc, 3) } : { form: "polygon", points: polygon ?? [] };
}

/** @param {Corner[]} points @returns {Point | null} */
function centreThrough([[x, y], second, third]) {
  const b = { x: second[0] - x, y: second[1] - y };
  const c = { x: third[0] - x, y: third[1] - y };
  const spread = 2 * (b.x * c.y - b.y * c.x);
  if (Math.abs(spread) < 1) return null;
  const bb = b.x ** 2 + b.y ** 2;
  const cc = c.x ** 2 + c.y ** 2;
  return { x: x + (c.y * bb - b.y * cc) / spread, y: y + (b.x * cc - c.x * bb) / spread };
}

/** A polygon with a further corner, on the side where that is the least detour. @param {Corner[]} corners @param {Point} point */
export function withCorner(corners, point) {
  const detours = corners.map((corner, place) => {
    const from = asPoint(corner);
    const to = asPoint(corners[(place + 1) % corners.length]);
    return distance(from, point) + distance(point, to) - distance(from, to);
  });
  return corners.toSpliced(placeOfLeast(detours) + 1, 0, asCorner(point));
}
