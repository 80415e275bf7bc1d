// What the pointer does to a box, which is [cx, cy, width, height, angle] in frame pixels and radians.

/** @typedef {Api.Label["box"]} Box */
/** A point in half-widths and half-heights from a box's centre. @typedef {readonly number[]} Handle */

const LEAST = 2;

/** @type {Handle[]} */
export const CORNERS = [
  [-1, -1],
  [1, -1],
  [1, 1],
  [-1, 1],
];
/** @type {Handle[]} */
export const SIDES = [
  [0, -1],
  [1, 0],
  [0, 1],
  [-1, 0],
];

/** @param {Box} box @param {Handle} handle @returns {[number, number]} */
export function pointOn([cx, cy, width, height, angle], [u, v]) {
  const along = (u * width) / 2;
  const across = (v * height) / 2;
  const cos = Math.cos(angle);
  const sin = Math.sin(angle);
  return [cx + along * cos - across * sin, cy + along * sin + across * cos];
}

/** @param {Box} box */
export const outline = (box) => CORNERS.map((corner) => pointOn(box, corner));

/** @param {Point} a @param {Point} b @returns {Box} */
export const between = (a, b) => [(a.x + b.x) / 2, (a.y + b.y) / 2, Math.abs(a.x - b.x), Math.abs(a.y - b.y), 0];

/** @param {Box} box */
export const usable = (box) => Math.min(box[2], box[3]) >= LEAST;

/**
 * An upright box stays within the image, and a rotated one keeps its centre there.
 * @param {Box} box @param {number} dx @param {number} dy @param {readonly number[]} size Of the image.
 * @returns {Box}
 */
export function moved([cx, cy, width, height, angle], dx, dy, size) {
  /** @type {(...lengths: number[]) => number} */
  function within(value, side, most) {
    const margin = angle ? 0 : Math.min(side, most) / 2;
    return Math.min(Math.max(value, margin), most - margin);
  }
  return [within(cx + dx, width, size[0]), within(cy + dy, height, size[1]), width, height, angle];
}

/**
 * The handle is brought to a point, and the opposite one stays.
 * @param {Box} box @param {Handle} handle @param {Point} point @returns {Box}
 */
export function resized(box, [u, v], { x, y }) {
  const [ax, ay] = pointOn(box, [-u, -v]);
  const angle = box[4];
  const cos = Math.cos(angle);
  const sin = Math.sin(angle);
  const width = u ? Math.max(LEAST, u * ((x - ax) * cos + (y - ay) * sin)) : box[2];
  const height = v ? Math.max(LEAST, v * ((y - ay) * cos - (x - ax) * sin)) : box[3];
  return [...pointOn([ax, ay, width, height, angle], [u, v]), width, height, angle];
}

/** @param {Box} box @param {number} angle @returns {Box} */
const atAngle = ([cx, cy, width, height], angle) => [cx, cy, width, height, angle];

/** @param {Box} box @param {number} angle */
export const turned = (box, angle) => atAngle(box, box[4] + angle);

/** With its top towards a point. @param {Box} box @param {Point} point */
export const facing = (box, { x, y }) => atAngle(box, Math.atan2(y - box[1], x - box[0]) + Math.PI / 2);
