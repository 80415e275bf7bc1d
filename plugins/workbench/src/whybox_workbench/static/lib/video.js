// A player's frame with its boxes, and the scrubber under it.

import { Button } from "./controls.js";
import { clock } from "./format.js";
import { useKeys } from "./keys.js";
import { Notice } from "./notices.js";
import { DetectionShape } from "./shapes.js";
import { Stage } from "./stage.js";
import { Fragment, h, useState } from "./view.js";

/** @typedef {import("./player.js").Player} Player */

const FAR = 10;
const ICONS = {
  Play: "M5 3v10l8-5z",
  Pause: "M4 3h3v10H4zM9 3h3v10H9z",
  "Previous frame": "M4 4h2v8H4zM12 4v8L6 8z",
  "Next frame": "M10 4h2v8h-2zM4 4v8l6-4z",
};

/**
 * It fills a column. Arrows step by a frame, or by ten with Shift; Home and End jump; Space plays.
 * Boxes under `minScore` are not drawn, and none is if `boxes` is false.
 * @param {StageHandlers & { player: Player, minScore?: number, boxes?: boolean }} props
 */
export function VideoPlayer({ player, minScore = 0, boxes = true, message, children, ...stage }) {
  const { shown, error } = player;
  const drawn = (boxes && shown?.detections?.filter(({ score }) => score >= minScore)) || [];
  const waiting = (!shown && "Reading the frame…") || (player.model && !shown?.detections && "Detecting…");
  const said = error
    ? h(Notice, { kind: "bad" }, error.message)
    : waiting
      ? h(".notice.info.loading", waiting)
      : message;
  return h(
    Fragment,
    null,
    h(
      Stage,
      { ...stage, image: shown?.image, message: said },
      h(
        "g.boxes",
        { "data-frame": shown?.index },
        drawn.map((detection) => h(DetectionShape, { detection })),
      ),
      children,
    ),
    player.last > 0 && h(Scrubber, { player }),
  );
}

/** @param {{ player: Player }} props */
function Scrubber({ player }) {
  const [typed, setTyped] = useState(/** @type {string | null} */ (null));
  const { index, playing, last } = player;
  const { fps, frame_count: frames } = player.source;
  /** @param {number} frames */
  const step = (frames) => () => player.go(player.index + frames);
  useKeys({
    ArrowLeft: step(-1),
    ArrowRight: step(1),
    "Shift+ArrowLeft": step(-FAR),
    "Shift+ArrowRight": step(FAR),
    Home: () => player.go(0),
    End: Number.isFinite(last) && (() => player.go(last)),
    Space: () => player.toggle(),
  });

  /** @param {keyof typeof ICONS} name @param {() => unknown} onClick */
  const control = (name, onClick) =>
    h(
      Button,
      { kind: "quiet", label: name, title: name, repeats: true, onClick },
      h("svg.icon", { viewBox: "0 0 16 16" }, h("path", { d: ICONS[name] })),
    );

  return h(
    ".scrubber",
    control(playing ? "Pause" : "Play", () => player.toggle()),
    control("Previous frame", step(-1)),
    control("Next frame", step(1)),
    h("input.grow", {
      ...{ type: "range", min: 0, max: frames ? last : index + 100, value: index, "aria-label": "Position" },
      onInput: (event) => player.go(event.currentTarget.valueAsNumber),
      onPointerUp: (event) => event.currentTarget.blur(),
    }),
    h("input", {
      ...{ type: "number", min: 0, value: typed ?? index, "aria-label": "Frame" },
      onInput: (event) => setTyped(event.currentTarget.value),
      onChange({ currentTarget: input }) {
        player.go(input.valueAsNumber);
        setTyped(null);
        input.blur();
      },
    }),
    h("span.muted.number", [frames && `of ${frames}`, fps && clock(index / fps)].filter(Boolean).join(" · ")),
  );
}
