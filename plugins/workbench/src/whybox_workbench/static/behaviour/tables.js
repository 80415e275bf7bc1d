// The tables of kept read-outs. Two results get a row each, or a column each.

import { address, Card, clock, fixed, h, List, Name, percent, sentence, Table } from "../lib/index.js";
import { sourceOf } from "./measuring.js";

/** @typedef {import("./results.js").Side} Side */

const ALL = "(all)";
/** @type {Record<string, string>} */
const MEASURES = {
  precision: "Precision of frames",
  recall: "Recall of frames",
  kappa: "Kappa of frames",
  bout_f1: "F1 of bouts that overlap",
  bout_f1_half: "F1 of bouts that overlap by half",
};

/** About three digits. @param {number | null | undefined} value */
export const seconds = (value) => fixed(value, !value || value >= 100 ? 0 : value >= 10 ? 1 : 2);
/** @param {number | null | undefined} value */
const share = (value) => percent(value, 1);

/**
 * @param {(value: number | null | undefined) => string} shown @param {number | null | undefined} value
 * @param {{ low: number | null, high: number | null } | undefined} limits
 */
const withInterval = (shown, value, limits) => [
  shown(value),
  limits?.low != null &&
    limits.low !== limits.high &&
    h(".muted.small-text", `${shown(limits.low)} to ${limits.high == null ? "?" : shown(limits.high)}`),
];

/** A link to that place in the ethogram. @param {Api.KeptRow} row @param {string} video @param {number} [frame] */
function inEthogram(row, video, frame) {
  return address("behaviour", { view: "ethogram", model: sourceOf(row), video, frame });
}

/** @param {{ sides: Side[] }} props */
export function Groups({ sides }) {
  const groups = [...new Set(sides.flatMap(({ measured }) => measured.groups.map(({ group }) => group)))];
  const rows = groups.flatMap((group) =>
    sides.map(({ label, measured }) => ({
      group,
      label,
      values: measured.groups.filter((one) => one.group === group),
      corrected: measured.corrected.find((one) => one.group === group),
    })),
  );
  /** @param {string} title @param {string} readOut @param {typeof share} shown @returns {Column<(typeof rows)[number]>} */
  const column = (title, readOut, shown) => ({
    title,
    kind: "number",
    cell({ values }) {
      const found = values.find((one) => one.read_out === readOut);
      return withInterval(shown, found?.value, found);
    },
  });
  const { unit } = sides[0].whole;
  const isCorrected = rows.some(({ corrected }) => corrected?.corrected != null);
  const note =
    `These are the detector's means over ${unit}s, and its median latency. With at least 5 ${unit}s, the 95% interval ` +
    `stands under each. ${isCorrected ? "The interval of a corrected share is for the marking." : ""}`;
  return h(
    Card,
    { title: "By group" },
    Table({
      rows,
      rowKey: ({ group, label }) => JSON.stringify([group, label]),
      columns: [
        { title: "Group", cell: ({ group }) => (group === ALL ? "All" : group) },
        sides.length > 1 && { title: "Result", cell: ({ label }) => label },
        { title: sentence(`${unit}s`), kind: "number", cell: ({ values }) => values[0]?.n_animals ?? "–" },
        column("Share of time", "share", share),
        isCorrected && {
          title: "Corrected share",
          kind: "number",
          cell: ({ corrected }) => withInterval(share, corrected?.corrected, corrected),
        },
        column("Bouts per minute", "bouts_per_min", seconds),
        column("Mean bout (s)", "mean_bout_s", seconds),
        column("Latency (s)", "latency_s", seconds),
      ],
    }),
    h("p.muted.small-text", note),
    sides
      .filter(({ measured }) => measured.sentences.length)
      .map(({ label, measured }) =>
        h(
          "details",
          h("summary", `All differences between the groups, by ${label}`),
          h(
            ".stack.tight",
            measured.sentences.map((text) => h("p", text)),
          ),
        ),
      ),
  );
}

/** @param {{ sides: Side[] }} props */
export function Agreement({ sides }) {
  if (!sides.some(({ measured }) => measured.agreement.length)) return null;
  /** @param {Side} side @returns {Column<{ key: string }>} */
  const column = ({ label, measured }) => ({
    title: label,
    kind: "number",
    cell({ key }) {
      const found = measured.agreement.find(({ measure }) => measure === key);
      return withInterval((value) => fixed(value, 2), found?.value, found);
    },
  });
  return h(
    Card,
    { title: "Agreement with the person's scoring" },
    Table({
      rows: Object.keys(MEASURES).map((key) => ({ key })),
      rowKey: ({ key }) => key,
      columns: [{ title: "", cell: ({ key }) => MEASURES[key] }, ...sides.map(column)],
    }),
  );
}

/** @param {Side} side */
export function Disagreements({ label, row, measured }) {
  if (!measured.disagreements.length) return null;
  return h(
    Card,
    { title: `The worst disagreements of ${label} with the scoring` },
    Table({
      rows: measured.disagreements,
      rowKey: ({ video_id, start_s, kind }) => `${video_id} ${start_s} ${kind}`,
      columns: [
        {
          title: "Video",
          kind: "name",
          cell: (one) => h("a", { href: inEthogram(row, one.video_id, one.frame) }, h(Name, { text: one.video })),
        },
        { title: "Kind", cell: ({ kind }) => kind },
        { title: "From", kind: "number", cell: ({ start_s }) => clock(start_s) },
        { title: "Length (s)", kind: "number", cell: ({ length_s }) => seconds(length_s) },
      ],
    }),
  );
}

/** @param {{ sides: Side[] }} props */
export function Videos({ sides }) {
  const [{ row, measured }] = sides;
  const byId = sides.map((side) => new Map(side.measured.videos.map((video) => [video.video_id, video])));
  /** @param {string} title @param {(video: Api.MeasuredVideo) => Children} shown @returns {Column<Api.MeasuredVideo>[]} */
  const columns = (title, shown) =>
    sides.map(({ label }, place) => ({
      title: [title, sides.length > 1 && h(".clip.side-label", { title: label }, label)],
      kind: "number",
      cell({ video_id }) {
        const video = byId[place].get(video_id);
        return video ? shown(video) : "–";
      },
    }));
  return h(
    Card,
    { title: "By video, as the detector finds it" },
    List({
      id: "behaviour.measured",
      noun: "video",
      rows: measured.videos,
      rowKey: (video) => video.video_id,
      search: (video) => `${video.video} ${video.unit_id} ${video.group}`,
      columns: [
        {
          title: "Video",
          kind: "name",
          cell: (video) => h("a", { href: inEthogram(row, video.video_id) }, h(Name, { text: video.video })),
        },
        measured.videos.some(({ group }) => group) && {
          title: "Group",
          cell: ({ group }) => h(".clip.group", { title: group }, group),
        },
        ...columns("Share of time", (video) => share(video.share)),
        ...columns("Bouts", (video) => video.bouts ?? "–"),
        ...(sides.length > 1 ? [] : columns("Mean bout (s)", (video) => seconds(video.mean_bout_s))),
        ...columns("Latency (s)", (video) => (video.bouts === 0 ? "never" : seconds(video.latency_s))),
      ],
    }),
  );
}
