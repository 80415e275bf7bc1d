// One video with its ethogram, beside the settings and the read-outs of all videos.

import {
  currentProject,
  Field,
  h,
  Jobs,
  List,
  Name,
  Notice,
  NumberInput,
  percent,
  Slider,
  setParams,
  useGet,
  usePlayer,
  VideoPlayer,
} from "../lib/index.js";
import { Warnings } from "../lib/kept.js";
import { Ethogram } from "./ethogram.js";
import { MEASURING, MeasureButton, rule, TABLES } from "./measuring.js";
import { seconds } from "./tables.js";

const HIGHEST = 0.99;

/** @param {import("./measuring.js").ViewProps} props */
export function Explorer({ source, held, className, params }) {
  const sources = new Map(currentProject().sources.map((one) => [one.id, one]));
  const video = sources.get(held.videos.find((id) => id === params.video) ?? held.videos[0]);
  const threshold = rule.value.threshold ?? held.conf;
  const place = video && { source_id: video.id, model: source, class_name: className };
  const found = useGet("api/behaviour/bouts/{source_id}", place ? { ...place, ...rule.value, threshold } : null, {
    keep: true,
  });
  if (!video) return null;

  /** @param {Partial<typeof rule.value>} change */
  function set(change) {
    rule.value = { ...rule.peek(), ...change };
  }
  /** @param {"min_bout" | "max_gap"} name @param {string} label */
  const smoothing = (name, label) =>
    h(
      Field,
      { label },
      h(NumberInput, {
        value: rule.value[name],
        min: 0,
        step: "any",
        onChange: (value) => set({ [name]: Math.max(value ?? 0, 0) }),
      }),
    );

  /** @param {Api.VideoReadOuts} row */
  const nameOf = (row) => sources.get(row.id)?.name ?? row.id;
  /** @param {Api.VideoReadOuts} row */
  const choice = (row) =>
    h(
      "button.item",
      { type: "button", "aria-current": row.id === video.id, onClick: () => setParams({ video: row.id, frame: null }) },
      h(Name, { text: nameOf(row) }),
    );

  const bouts = found.data?.source_id === video.id ? found.data.bouts : [];
  return h(
    ".workspace",
    h(Watching, { key: video.id, video, source, className, threshold, bouts, start: params.frame }),
    h(
      ".side",
      h(
        Field,
        {
          label: `Threshold: ${threshold.toFixed(2)}`,
          hint: held.floor > 0 && `No detection scores under ${held.floor}.`,
        },
        h(Slider, {
          label: "Threshold",
          value: threshold,
          min: Math.min(held.floor, held.conf, threshold),
          max: HIGHEST,
          step: 0.01,
          onChange: (threshold) => set({ threshold }),
        }),
      ),
      h(".pair", smoothing("max_gap", "Close gaps up to (s)"), smoothing("min_bout", "Shortest bout (s)")),
      found.error && h(Notice, { kind: "bad" }, found.error.message),
      h(
        "p",
        { "aria-busy": found.loading },
        `The detector finds ${className} for `,
        h("strong.mean-share.number", percent(found.data?.share, 1)),
        " of the time, as a mean over the videos. This includes its errors.",
      ),
      h(
        ".row.wrap",
        h(MeasureButton, { source }, "Keep as a result"),
        h("a.button", { href: "#/behaviour?view=marking" }, "Correct the share"),
      ),
      h(Jobs, { kind: MEASURING }),
      h(Warnings, { texts: held.warnings, first: 1 }),
      List({
        id: "behaviour.videos",
        noun: "video",
        rows: found.data?.videos ?? [],
        rowKey: (row) => row.id,
        search: (row) => `${nameOf(row)} ${sources.get(row.id)?.group ?? ""}`,
        columns: [
          { title: "Video", kind: "name", cell: choice },
          { title: "Share", kind: "number", cell: (row) => percent(row.share, 1) },
          { title: "Bouts", kind: "number", cell: (row) => row.bouts ?? "–" },
          { title: "Latency (s)", kind: "number", cell: (row) => (row.bouts === 0 ? "never" : seconds(row.latency_s)) },
        ],
      }),
    ),
  );
}

/**
 * A table's own boxes are not held, so only a model's are drawn.
 * @param {{ video: Api.SourceRow, source: string, className: string, threshold: number,
 *   bouts: [number, number][], start?: string }} props
 */
function Watching({ video, source, className, threshold, bouts, start }) {
  const model = source === TABLES ? undefined : source;
  const player = usePlayer(video, { model, start: Number(start ?? 0), onRest });
  /** So that the tab returns to it. @param {number} frame */
  function onRest(frame) {
    setParams({ video: video.id, frame });
  }
  const curve = useGet("api/behaviour/scores/{source_id}", {
    source_id: video.id,
    model: source,
    class_name: className,
  });
  return h(
    ".main",
    h(VideoPlayer, { player, minScore: threshold }),
    h(Ethogram, { name: video.name, className, curve: curve.data, bouts, threshold, player }),
  );
}
