// What is drawn over a stage's picture.

import { h } from "./view.js";

const CLASS_COLOURS = ["#38bdf8", "#fbbf24", "#4ade80", "#f472b6", "#a78bfa", "#fb923c", "#2dd4bf", "#f87171"];
const CHIP_FONT = "600 12px system-ui, sans-serif";
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = CHIP_FONT;

/** @param {number} id */
export const classColour = (id) => CLASS_COLOURS[id % CLASS_COLOURS.length];

/** @param {Rect} rect @returns {[number, number][]} */
export const rectCorners = ([x0, y0, x1, y1]) => [
  [x0, y0],
  [x1, y0],
  [x1, y1],
  [x0, y1],
];

/**
 * A polygon with a label at its top corner, both of one size at every zoom. Its classes may be chosen, dashed and faint.
 * @param {{ points: Outline, label?: string | false | null, colour?: string, class?: string | false,
 *   [attribute: string]: unknown }} props
 */
export function Shape({ points, label, colour, ...rest }) {
  const [top] = points.toSorted((one, other) => one[1] - other[1] || one[0] - other[0]);
  return h(
    "g.shape",
    { ...rest, style: { "--colour": colour } },
    h("polygon", { points: points.join(" ") }),
    label && top && chip(label, top),
  );
}

/** @param {string} label @param {readonly number[]} corner */
const chip = (label, [x, y]) =>
  h(
    "g.chip",
    { style: { font: CHIP_FONT, transform: `translate(${x}px, ${y}px) scale(var(--unit))` } },
    h("rect", { x: -1, y: -18, width: ruler.measureText(label).width + 10, height: 18, rx: 2 }),
    h("text", { x: 4, y: -5 }, label),
  );

/** @param {{ detection: Api.FrameDetection, class?: string | false, [attribute: string]: unknown }} props */
export function DetectionShape({ detection, ...rest }) {
  const { outline, class_name, class_id, score } = /** @type {Api.FrameDetection} */ (detection);
  return h(Shape, {
    ...rest,
    points: outline,
    label: `${class_name} ${score.toFixed(2)}`,
    colour: classColour(class_id),
  });
}
