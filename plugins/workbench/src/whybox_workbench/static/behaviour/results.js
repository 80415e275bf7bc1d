// The kept read-outs: one in full, or two side by side.

import { CURVE_COLOURS, CurveKey, Curves } from "../lib/curves.js";
import {
  address,
  Button,
  bind,
  Card,
  Empty,
  Field,
  h,
  Jobs,
  loaded,
  Notice,
  OutOfDate,
  percent,
  Select,
  setParams,
  useGet,
  useKept,
} from "../lib/index.js";
import { KeptList, KeptTools, keptChoice, keptLabels, Warnings } from "../lib/kept.js";
import { MEASURING, MeasureButton, sourceOf } from "./measuring.js";
import { Agreement, Disagreements, Groups, Videos } from "./tables.js";

/** @typedef {{ label: string, row: Api.KeptRow, whole: Api.KeptReadOuts, measured: Api.MeasuredClass }} Side */

/** @param {{ params: Params, source?: string }} props */
export function Results({ params, source }) {
  return loaded(useGet("api/kept", { kind: "behaviour" }), (rows) => {
    const choice = keptChoice(rows, params, source);
    if (!choice) {
      const start = h(Button, { kind: "primary", onClick: () => setParams({ view: "ethogram" }) }, "Begin");
      return h(Empty, { title: "Nothing has been measured yet", text: "Each measurement is kept here." }, start);
    }
    const kind = choice.shown.out_of_date.length ? "primary" : "";
    const again = source && h(MeasureButton, { source, kind }, "Measure with the present settings");
    return h(
      ".page",
      h(Jobs, { kind: MEASURING }),
      h(Card, { title: "Kept results", actions: again }, h(KeptList, { id: "behaviour.results", ...choice })),
      h(Detail, choice),
    );
  });
}

/** @param {import("../lib/kept.js").KeptChoice} choice */
function Detail(choice) {
  const { shown, other } = choice;
  const first = useGet("api/behaviour/results/{result_id}", { result_id: shown.id }, { follow: false });
  const second = useGet("api/behaviour/results/{result_id}", other ? { result_id: other.id } : null, { follow: false });
  const wanted = useKept("behaviour.class", "");
  const rows = other ? [shown, other] : [shown];
  const labels = keptLabels(rows);

  return loaded(second.error ? second : first, (whole) => {
    const classes = Object.keys(whole.classes);
    const name = classes.find((one) => one === wanted.value) ?? classes[0];
    const sides = [whole, second.data].flatMap((one, place) =>
      one?.classes[name] ? [{ label: labels[place], row: rows[place], whole: one, measured: one.classes[name] }] : [],
    );
    const classChoice = h(
      Field,
      { label: "Behaviour" },
      h(Select, { ...bind(wanted), value: name, options: classes.map((one) => [one, one]) }),
    );
    return [
      h(
        Card,
        { title: "Time in the behaviour", actions: [h(".toolbar.bare", classChoice), h(KeptTools, choice)] },
        second.data && sides.length < 2 && h(Notice, { kind: "warn" }, `The other result does not have ${name}.`),
        h(
          ".sides",
          sides.map((side) => h(Summary, side)),
        ),
        h(AgainstThreshold, { sides }),
      ),
      h(Groups, { sides }),
      h(Agreement, { sides }),
      h(Disagreements, sides[0]),
      h(Videos, { sides }),
      h(Card, { title: other ? `Methods: ${labels[0]}` : "Methods" }, h("p", whole.methods)),
    ];
  });
}

/** @param {Side} side */
const Summary = ({ label, row, whole, measured }) =>
  h(
    ".stack.tight",
    h("strong.clip", { title: label }, label),
    h("p.muted.small-text", settingsOf(whole)),
    h(OutOfDate, { reasons: row.out_of_date, full: true }),
    h(
      ".answer.stack.tight",
      measured.summary.map((sentence) => h("p", sentence)),
    ),
    measured.overall.corrected == null &&
      !measured.agreement.length &&
      h(
        ".notice.warn.row",
        h(".grow", "This share has not been checked against a person's work. Do not report it as it is."),
        h("a.button.small", { href: address("behaviour", { view: "marking", model: sourceOf(row) }) }, "Check it"),
      ),
    h(Warnings, { texts: whole.warnings }),
  );

/** @param {Api.KeptReadOuts} result */
const settingsOf = ({ threshold, max_gap, min_bout }) =>
  [
    `Threshold ${threshold}`,
    max_gap && `gaps of up to ${max_gap} s closed`,
    min_bout && `bouts under ${min_bout} s dropped`,
  ]
    .filter(Boolean)
    .join(", ");

/** @param {{ sides: Side[] }} props */
function AgainstThreshold({ sides }) {
  if (sides.every(({ measured }) => measured.by_threshold.length < 2)) return null;
  const curves = sides.flatMap(({ measured: { by_threshold: steps, overall } }, place) => {
    const colour = CURVE_COLOURS[place];
    const points = steps.map(({ threshold, share }) => ({
      x: threshold,
      y: share,
      title: `${threshold}: ${percent(share, 1)}`,
    }));
    const { corrected: y, low, high } = overall;
    const level =
      y == null ? [] : [{ colour, dashed: true, bare: true, points: [0, 1].map((x) => ({ x, y, low, high })) }];
    return [...level, { colour, points }];
  });
  const highest = Math.max(
    ...curves.flatMap(({ points }) => points.map((point) => ("high" in point && point.high) || point.y)),
  );
  const ticks = [0, 0.2, 0.4, 0.6, 0.8, 1].map((x) => /** @type {[number, string]} */ ([x, String(x)]));
  const top = [0.02, 0.1, 0.2, 0.4, 0.6, 0.8].find((level) => level >= highest) ?? 1;
  return h(
    ".stack.tight.against-threshold",
    h("h3", "The share of time against the threshold"),
    h(Curves, {
      label: "The share against the threshold",
      curves,
      ticks,
      top,
      format: percent,
      rule: sides[0].whole.threshold,
    }),
    h(
      ".row.wrap",
      sides.map(({ label }, place) => h(CurveKey, { colour: CURVE_COLOURS[place] }, label)),
      curves.length > sides.length && h(CurveKey, { dashed: true }, "corrected, with its 95% interval"),
    ),
  );
}
