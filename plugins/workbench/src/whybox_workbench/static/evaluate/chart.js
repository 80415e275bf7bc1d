// A line chart whose axes end at 1.

import { h, svg } from "../legacy/dom.js";

const [WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM] = [340, 220, 44, 8, 330, 184];
const FIFTHS = [0, 0.2, 0.4, 0.6, 0.8, 1];

/** `lines` have `name`, `colour` and `points`. The x axis starts at `from`. */
export function chart(lines, { x, y, from = 0, dots = false }) {
  const across = (value) => LEFT + ((value - from) / (1 - from)) * (RIGHT - LEFT);
  const up = (value) => BOTTOM - value * (BOTTOM - TOP);
  const grid = FIFTHS.map((share) => {
    const value = from + share * (1 - from);
    return [
      svg("path.grid", { d: `M${LEFT} ${up(share)}H${RIGHT}` }),
      svg("text", { x: LEFT - 16, y: up(share) + 4 }, share.toFixed(1)),
      svg("text", { x: across(value), y: BOTTOM + 15 }, value.toFixed(1)),
    ];
  });
  const drawn = lines.map(({ name, colour, points }) => {
    const places = points.map((point) => [across(point[0]), up(point[1])]);
    const marks = dots && places.map(([cx, cy]) => svg("circle", { cx, cy, r: 2.5 }));
    return svg("g.line", { style: { "--colour": colour } }, svg("title", name), svg("polyline", { points: places.join(" ") }), marks);
  });
  const titles = [svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 3 }, x), svg("text", { transform: `translate(10 ${(TOP + BOTTOM) / 2}) rotate(-90)` }, y)];
  const legend = lines.map(({ name, colour }) => h("span.row", h("span.swatch", { style: { "--colour": colour } }), h("span.clip", name)));
  return [svg("svg.chart", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${y} against ${x}` }, grid, titles, drawn), h(".row.wrap.notes", legend)];
}
