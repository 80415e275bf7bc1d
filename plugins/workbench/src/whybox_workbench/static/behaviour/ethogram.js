// The scores of one video against its frames, above the bouts that they make.

import { Button, count, h, Name, useKeys } from "../lib/index.js";

/** Screen pixels by which a click may miss a bout, which in a long video is thinner than one. */
const REACH = 6;

/** @typedef {[number, number]} Bout Its first and its last frame. */

/**
 * @param {{ name: string, className: string, curve?: Api.ScoreCurve, bouts: Bout[], threshold: number,
 *   player: import("../lib/player.js").Player }} props
 */
export function Ethogram({ name, className, curve, bouts, threshold, player }) {
  const frames = curve?.frames ?? 1;
  const { index } = player;
  const previous = bouts.findLast(([first]) => first < index);
  const next = bouts.find(([first]) => first > index);
  const present = bouts.findIndex(([first, last]) => first <= index && index <= last);
  /** @param {Bout | undefined} bout */
  const goTo = (bout) => () => bout && player.go(bout[0]);
  useKeys({ n: goTo(next), p: goTo(previous) });

  /** @param {MouseEvent} event @returns {{ frame: number, reach: number }} */
  function placeOf({ clientX, currentTarget }) {
    const { left, width } = /** @type {Element} */ (currentTarget).getBoundingClientRect();
    return { frame: ((clientX - left) / width) * frames, reach: (REACH / width) * frames };
  }

  /** @param {MouseEvent} event */
  function goToBout(event) {
    const { frame, reach } = placeOf(event);
    /** @param {Bout} bout */
    const distance = ([first, last]) => Math.max(first - frame, frame - last - 1, 0);
    const [nearest] = bouts
      .filter((bout) => distance(bout) <= reach)
      .sort((one, other) => distance(one) - distance(other));
    player.go(nearest?.[0] ?? Math.floor(frame));
  }

  const sheet = { viewBox: `0 0 ${frames} 1`, preserveAspectRatio: "none", role: "img" };
  const playhead = h("line.playhead", { x1: index + 0.5, x2: index + 0.5, y1: 0, y2: 1 });
  return h(
    ".ethogram",
    h(
      ".row",
      h("strong.video-name", h(Name, { text: name })),
      h(
        "span.muted.grow.clip.bout-count",
        `${count(bouts.length, "bout")} of ${className}`,
        present >= 0 && ` · this frame is in bout ${present + 1}`,
      ),
      h(
        Button,
        { kind: "small", title: "P", repeats: true, disabled: !previous, onClick: goTo(previous) },
        "Previous bout",
      ),
      h(Button, { kind: "small", title: "N", repeats: true, disabled: !next, onClick: goTo(next) }, "Next bout"),
    ),
    h(
      ".lanes",
      h("span.muted", "Score"),
      h(
        "svg.scores",
        { ...sheet, "aria-label": "Scores", onClick: (event) => player.go(Math.floor(placeOf(event).frame)) },
        curve && h("path.missing", { d: bars(curve, (score) => (score === null ? 1 : 0)) }, h("title", "Not analysed")),
        curve && h("path.score", { d: bars(curve, (score) => score ?? 0) }),
        h("line.threshold", { x1: 0, x2: frames, y1: 1 - threshold, y2: 1 - threshold }),
        playhead,
      ),
      h("span.muted", "Bouts"),
      h(
        "svg.bouts",
        { ...sheet, "aria-label": "Bouts", onClick: goToBout },
        curve && h("path", { d: bouts.map(([first, last]) => `M${first} 0H${last + 1}V1H${first}z`).join("") }),
        playhead,
      ),
    ),
  );
}

/** @param {Api.ScoreCurve} curve @param {(score: number | null) => number} heightOf */
function bars({ frames, scores }, heightOf) {
  const steps = scores.map(
    (score, bin) => `V${1 - heightOf(score)}H${Math.floor(((bin + 1) * frames) / scores.length)}`,
  );
  return `M0 1${steps.join("")}V1z`;
}
