// Explore: a video with its detections. A click explains one, and a drag hides a rectangle.

import {
  bind,
  chosen,
  Empty,
  Field,
  h,
  loaded,
  ModelSelect,
  Notice,
  Segments,
  Select,
  setParams,
  useGet,
  useKept,
  useKeys,
  useLayoutEffect,
  useModelChoice,
  usePlayer,
  useStageView,
  useState,
  VideoPlayer,
  VideoSelect,
} from "../lib/index.js";
import { DetectionBoxes, DetectionList } from "./detections.js";
import { DraftShape } from "./drafting.js";
import { Explanation, useWarmUp } from "./explaining.js";
import { detectionAt, detectionUnder } from "./geometry.js";
import { draggedRect, HiddenPanel, HiddenPart, useHiddenScore } from "./hiding.js";
import { RegionPanel, RegionShapes, useRegions } from "./regions.js";

/** @typedef {import("../lib/index.js").Player} Player */

const TOOLS = [
  ["hide", "Hide"],
  ["pan", "Pan", "The right button always pans"],
];

/** @param {ScreenProps} props */
export function Screen({ project, params }) {
  const { model, choose } = useModelChoice(params.model);
  const place = usePlace(params);
  const baselines = useGet("api/explore/baselines", {}, { follow: false });
  const fill = useKept("explore.baseline", "");
  const tool = useKept("explore.tool", "hide");
  const source = chosen(project.sources, place.value.source || project.sources.find(({ missing }) => !missing)?.id);
  if (!source) {
    const action = h("a.button.primary", { href: "#/project" }, "Go to Project");
    return h(Empty, { title: "No video to explore yet", text: "Add a video and a model first." }, action);
  }

  return loaded(baselines, (offered) => {
    const names = Object.keys(offered);
    const baseline = names.includes(fill.value) ? fill.value : names[0];
    const toolbar = h(
      ".toolbar",
      h(VideoSelect, { value: source.id, onChange: (id) => setParams({ source: id }) }),
      model && [
        h(ModelSelect, { value: model.id, onChange: choose }),
        h("span.grow"),
        h(".row", h("span.muted", "Drag to"), h(Segments, { ...bind(tool), options: TOOLS })),
        h(
          Field,
          { label: "Hide with" },
          h(Select, { ...bind(fill), value: baseline, options: names.map((name) => [name, name, offered[name]]) }),
        ),
      ],
    );
    const hasRegions = project.plugins.includes("study");
    return h(Workspace, {
      key: `${source.id} ${place.value.jumps}`,
      source,
      model: model?.id,
      place,
      baseline,
      hides: tool.value === "hide",
      hasRegions,
      toolbar,
    });
  });
}

/**
 * The video and the frame, which are kept. An address may name others, and that counts as one of the `jumps`.
 * @param {Params} params
 */
function usePlace({ source, frame }) {
  const place = useKept("explore.place", { source: "", frame: 0, jumps: 0 });
  useLayoutEffect(() => {
    if (!source && !frame) return;
    const before = place.peek();
    place.value = { source: source ?? before.source, frame: Number(frame) || 0, jumps: before.jumps + 1 };
    setParams({ source: null, frame: null });
  }, [source, frame]);
  return place;
}

/**
 * What the user has clicked or hidden. It is of one player and one frame, and means nothing on another.
 * @template T
 * @typedef {{ player: Player, frame: number, value: T } | null} Mark
 */

/**
 * @param {{ source: Api.SourceRow, model?: string, place: ReturnType<typeof usePlace>, baseline: string, hides: boolean,
 *   hasRegions: boolean, toolbar: Children }} props
 */
function Workspace({ source, model, place, baseline, hides, hasRegions, toolbar }) {
  /** @param {number} frame */
  function onRest(frame) {
    place.value = { ...place.peek(), source: source.id, frame };
  }
  const player = usePlayer(source, { model, start: place.peek().frame, onRest });
  const view = useStageView();
  const regions = useRegions(player, view, hasRegions);
  const { drafting } = regions;
  const [clicked, setClicked] = useState(/** @type {Mark<{ place: number, target: Api.FrameDetection }>} */ (null));
  const [hidden, setHidden] = useState(/** @type {Mark<number[]>} */ (null));
  useWarmUp(player);

  const frame = player.shown?.index ?? -1;
  const found = player.shown?.detections ?? [];
  /** @template T @param {Mark<T>} mark */
  const here = (mark) => (mark?.player === player && mark.frame === frame ? mark.value : undefined);
  /** @param {number} frame @param {number} detection @returns {Api.Click | null} */
  const clickAt = (frame, detection) =>
    model && detection >= 0 ? { source: source.id, model, frame, detection, baseline } : null;

  const rect = here(hidden);
  const marked = here(clicked)?.place ?? (rect ? detectionUnder(found, rect) : -1);
  const hiddenScore = useHiddenScore(clickAt(frame, marked), rect);
  const explained = clicked?.player === player ? clicked : null;

  /** @param {number} place */
  function explain(place) {
    if (player.playing) player.toggle();
    setClicked({ player, frame, value: { place, target: found[place] } });
  }
  function clear() {
    setHidden(null);
    setClicked(null);
  }

  /** @param {Point} point */
  function onClick(point) {
    const place = detectionAt(found, point);
    if (drafting.draft) drafting.click(point);
    else if (place >= 0) explain(place);
    else setHidden(null);
  }

  /** @param {Point} start @returns {Drag | null} */
  function onPress(start) {
    if (drafting.draft) return drafting.press(start);
    if (!hides || !found.length) return null;
    if (player.playing) player.toggle();
    return {
      move: (point) => setHidden({ player, frame, value: draggedRect(rect, view.clamp(start), view.clamp(point)) }),
    };
  }

  useKeys({ Escape: !drafting.draft && clear });

  const message = drafting.hint && h(Notice, null, drafting.hint);
  const video = h(
    VideoPlayer,
    { player, view, boxes: false, drawing: hides || Boolean(drafting.draft), message, onClick, onPress },
    rect && h(HiddenPart, { rect, score: hiddenScore.score }),
    h(RegionShapes, { regions, frame }),
    h(DetectionBoxes, { found, marked }),
    drafting.draft && h(DraftShape, { draft: drafting.draft, view }),
  );
  const side = h(
    "aside.side",
    h(DetectionList, { player, marked, onChoose: explain }),
    model && h(HiddenPanel, { ...hiddenScore, target: found[marked], onClear: () => setHidden(null) }),
    model &&
      h(Explanation, {
        click: explained && clickAt(explained.frame, explained.value.place),
        target: explained?.value.target,
      }),
    hasRegions && h(RegionPanel, { regions, player }),
  );
  return h(".workspace", h(".main", toolbar, video), side);
}
