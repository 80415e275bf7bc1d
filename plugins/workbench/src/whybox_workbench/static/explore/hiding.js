// Hiding a rectangle, and showing what that does to a detection's score.

import { Badge, Button, fixed, get, h, Notice, rectCorners, Shape, useLoad } from "../lib/index.js";
import { holds } from "./geometry.js";

const COLOUR = "#4d94ff";

/**
 * A drag from inside the rectangle moves it, and any other draws a new one.
 * @param {Rect | undefined} old @param {Point} start @param {Point} end @returns {number[]}
 */
export function draggedRect(old, start, end) {
  const drawn = [
    Math.min(start.x, end.x),
    Math.min(start.y, end.y),
    Math.max(start.x, end.x),
    Math.max(start.y, end.y),
  ];
  const moved =
    old && holds(old, start) && old.map((side, place) => side + (place % 2 ? end.y - start.y : end.x - start.x));
  return (moved || drawn).map(Math.round);
}

/**
 * While the pointer moves, the last answer stays; but never one for another detection, frame or fill.
 * @param {Api.Click | null} click @param {number[] | undefined} rect
 */
export function useHiddenScore(click, rect) {
  const about = JSON.stringify(click);
  const asked = click && rect && { ...click, rect };
  const load = async () => asked && { about, score: await get("api/explore/hide", asked) };
  const { data, error } = useLoad(asked ? JSON.stringify(asked) : null, load, { keep: true });
  return { score: data?.about === about ? data.score : undefined, error };
}

/** @param {{ rect: Rect, score?: Api.HiddenScore }} props */
export function HiddenPart({ rect, score }) {
  const [x, y, right, bottom] = score?.rect ?? rect;
  return h(
    "g",
    score?.pixels && h("image", { href: score.pixels, x, y, width: right - x, height: bottom - y }),
    h(Shape, { points: rectCorners(rect), class: "dashed", colour: COLOUR }),
  );
}

/** @param {{ score?: Api.HiddenScore, error: Error | null, target?: Api.FrameDetection, onClear(): void }} props */
export function HiddenPanel({ score, error, target, onClear }) {
  function content() {
    if (error) return h(Notice, { kind: "bad" }, error.message);
    if (!score)
      return h("p.muted", "Drag a rectangle over the picture, and watch the score. Drag it again to move it.");
    const change = score.after === null ? null : score.after - score.before;
    return [
      h(
        ".row",
        h("output.number", fixed(score.before), " → ", h("strong", fixed(score.after))),
        h("span.muted.number.grow", change !== null && `${change > 0 ? "+" : ""}${fixed(change)}`),
        h(Button, { kind: "small", onClick: onClear }, "Clear"),
      ),
      h(
        ".row",
        h("span.muted.clip", `${target?.class_name}, in the bold box`),
        score.detected ? h(Badge, null, "still detected") : h(Badge, { kind: "bad" }, "no longer detected"),
      ),
    ];
  }
  return h(
    "section.stack.tight",
    h("h3", "Hide a part"),
    h(".hidden-score", { "data-rect": score?.rect.join() }, content()),
  );
}
