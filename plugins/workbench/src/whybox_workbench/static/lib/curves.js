// A small chart of lines, each perhaps with a band for its interval.

import { useSize } from "./stage.js";
import { h, useRef } from "./view.js";

/** @typedef {{ x: number, y: number, low?: number | null, high?: number | null, ringed?: boolean, title?: string }} CurvePoint */
/** @typedef {{ points: CurvePoint[], colour: string, dashed?: boolean, bare?: boolean }} Curve A bare one has no dots. */

/** Okabe and Ito's blue and vermilion, which colour-blind readers can tell apart, and lighter ones for the dark. */
export const CURVE_COLOURS = ["light-dark(#0072b2, #56b4e9)", "light-dark(#d55e00, #f0a055)"];

const MARGIN = { left: 42, right: 16, top: 10, bottom: 22 };
const ROOM_FOR_A_TICK = 26;

/**
 * The x axis spans its `ticks`, and the y axis goes from 0 to `top`.
 * @param {{ label: string, curves: Curve[], ticks: [number, string][], top?: number, format(y: number): string,
 *   rule?: number }} props `rule` is an x at which a dotted line stands.
 */
export function Curves({ label, curves, ticks, top = 1, format, rule }) {
  const ref = useRef(/** @type {Element | null} */ (null));
  const { width, height } = useSize(ref);
  const places = ticks.map(([place]) => place);
  const least = Math.min(...places);
  const span = Math.max(...places) - least || 1;
  /** @param {number} value */
  const x = (value) => MARGIN.left + 8 + ((value - least) / span) * (width - MARGIN.left - MARGIN.right - 8);
  /** @param {number} value */
  const y = (value) => height - MARGIN.bottom - (value / top) * (height - MARGIN.top - MARGIN.bottom);

  /** @param {Curve} curve */
  function line({ points, colour, dashed, bare }) {
    const known = points.filter(({ low, high }) => low != null && high != null);
    const band = [
      ...known.map((point) => [x(point.x), y(point.low ?? 0)]),
      ...known.toReversed().map((point) => [x(point.x), y(point.high ?? 0)]),
    ];
    /** @param {CurvePoint} point */
    const dot = (point) =>
      h(
        "circle",
        { cx: x(point.x), cy: y(point.y), r: point.ringed ? 4.5 : 2.5, class: point.ringed && "ringed" },
        point.title && h("title", point.title),
      );
    return h(
      "g.curve",
      { style: { color: colour }, class: dashed && "dashed" },
      h("polygon", { points: band.join(" ") }),
      h("polyline", { points: points.map((point) => [x(point.x), y(point.y)]).join(" ") }),
      !bare && points.map(dot),
    );
  }

  let lastTick = -Infinity;
  const spaced = ticks.filter(([place]) => {
    if (x(place) - lastTick < ROOM_FOR_A_TICK) return false;
    lastTick = x(place);
    return true;
  });
  const levels = [0, top / 2, top].map((level) => [
    h("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(level), y2: y(level) }),
    h("text", { x: MARGIN.left - 6, y: y(level) + 4, "text-anchor": "end" }, format(level)),
  ]);
  const drawn = width > 0 && [
    levels,
    spaced.map(([place, text]) => h("text", { x: x(place), y: height - 6, "text-anchor": "middle" }, text)),
    rule != null && h("line.rule", { x1: x(rule), x2: x(rule), y1: y(0), y2: y(top) }),
    curves.map(line),
  ];
  return h(".curves", { ref }, h("svg", { role: "img", "aria-label": label }, drawn));
}

/** One entry of a legend. @param {{ colour?: string, dashed?: boolean, children?: Children }} props */
export const CurveKey = ({ colour, dashed, children }) =>
  h(
    "span.curve-key.small-text",
    h("i", { style: { color: colour }, class: dashed && "dashed" }),
    h("span.clip", children),
  );
