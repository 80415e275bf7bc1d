// The kept tests of robustness: the answer and the curves of one, or of two together.

import { CURVE_COLOURS, CurveKey, Curves } from "../lib/curves.js";
import {
  Badge,
  Button,
  bind,
  Card,
  Empty,
  Field,
  fixed,
  h,
  Jobs,
  link,
  loaded,
  Notice,
  OutOfDate,
  Select,
  sentence,
  setParams,
  useGet,
  useKept,
} from "../lib/index.js";
import { KeptList, KeptTools, keptChoice, keptLabels, Warnings } from "../lib/kept.js";
import { amount, strengths } from "./trial.js";

/** @typedef {{ label: string, row: Api.KeptRow, test: Api.RobustnessCurves }} Side */

const RATES = /** @type {const} */ (["recall", "precision"]);
/** @type {Record<Api.RobustnessFinding["status"], [Tone | undefined, string]>} */
const VERDICTS = { holds: ["good", "still works"], fails: ["bad", "fails"], unclear: [undefined, "too few animals"] };

/** @param {{ rows: Api.KeptRow[], changes: Api.ChangeRow[], params: Params, model?: string }} props */
export function Results({ rows, changes, params, model }) {
  const choice = keptChoice(rows, params, model);
  const start = h(Button, { kind: choice ? "" : "primary", onClick: () => setParams({ view: "new" }) }, "New test");
  return h(
    ".page",
    h(Jobs, { kind: "robustness" }),
    choice
      ? [
          h(Card, { title: "Kept results", actions: start }, h(KeptList, { id: "robustness.results", ...choice })),
          h(Detail, { ...choice, changes }),
        ]
      : h(Empty, { title: "No test has finished yet", text: "Each test is kept here." }, start),
  );
}

/** @param {import("../lib/kept.js").KeptChoice & { changes: Api.ChangeRow[] }} props */
function Detail({ changes, ...choice }) {
  const { shown, other } = choice;
  const first = useGet("api/robustness/tests/{result_id}", { result_id: shown.id }, { follow: false });
  const second = useGet("api/robustness/tests/{result_id}", other ? { result_id: other.id } : null, { follow: false });
  const rows = other ? [shown, other] : [shown];
  const labels = keptLabels(rows);
  const examples = link("api/kept/{result_id}/files/{name}", {
    result_id: shown.id,
    name: "robustness_examples.png",
  });

  return loaded(second.error ? second : first, (test) => {
    const sides = [test, second.data].flatMap((one, place) =>
      one ? [{ label: labels[place], row: rows[place], test: one }] : [],
    );
    const differ =
      second.data &&
      ["against", "origin", "frames"].some((key) => Reflect.get(test, key) !== Reflect.get(second.data ?? {}, key));
    return [
      h(
        Card,
        { title: "Would it work in another lab?", actions: h(KeptTools, choice) },
        differ &&
          h(
            Notice,
            { kind: "warn" },
            "These two tests were made on different frames, so their figures cannot be compared exactly.",
          ),
        h(
          ".sides",
          sides.map((side) => h(Answer, side)),
        ),
      ),
      h(AllCurves, { sides, changes }),
      h(
        Card,
        { title: other ? `Examples and methods: ${labels[0]}` : "Examples and methods" },
        h("img.examples", { src: examples, alt: "One frame under each change, with the detections", loading: "lazy" }),
        h("p", test.methods),
      ),
    ];
  });
}

/** @param {Side} side */
const Answer = ({ label, row, test }) =>
  h(
    ".stack.tight",
    h("strong.clip", { title: label }, label),
    h(OutOfDate, { reasons: row.out_of_date, full: true }),
    h(
      ".answer.stack.tight",
      test.answer.map((text) => h("p", text)),
    ),
    h(Warnings, { texts: test.warnings }),
  );

/** @param {{ sides: Side[], changes: Api.ChangeRow[] }} props */
function AllCurves({ sides, changes }) {
  const wanted = useKept("robustness.class", "");
  const classes = [...new Set(sides.flatMap(({ test }) => Object.keys(test.unchanged.classes)))];
  const className = classes.find((name) => name === wanted.value) ?? null;
  const titles = new Map(sides.flatMap(({ test }) => test.findings.map(({ change, title }) => [change, title])));
  const options = [["", "All together"], ...classes.map((name) => [name, name])];
  const choice = h(
    ".toolbar.bare",
    h(Field, { label: "Class" }, h(Select, { ...bind(wanted), value: className ?? "", options })),
  );
  const isAgreement = sides.some(({ test }) => test.against !== "labels");
  return h(
    Card,
    { title: isAgreement ? "Agreement with the unchanged frames" : "Precision and recall", actions: choice },
    h(
      ".row.wrap",
      RATES.map((rate, place) => h(CurveKey, { colour: CURVE_COLOURS[place] }, rate)),
      sides.length > 1 && sides.map(({ label }, place) => h(CurveKey, { dashed: place > 0 }, label)),
      h(
        "span.muted.small-text",
        `A ring is a strength at which the detector fails. ${sides.length > 1 ? "" : "Bands are 95% intervals."}`,
      ),
    ),
    h(
      ".changes",
      [...titles].map(([name, title]) =>
        h(ChangeCurves, { key: name, name, title, known: changes.find((one) => one.name === name), sides, className }),
      ),
    ),
  );
}

/**
 * A change of the user's own is not `known`.
 * @param {{ name: string, title: string, known?: Api.ChangeRow, sides: Side[], className: string | null }} props
 */
function ChangeCurves({ name, title, known, sides, className }) {
  const tried = [
    ...new Set(
      sides.flatMap(({ test }) => test.results.flatMap((one) => (one.change === name ? [one.strength ?? 0] : []))),
    ),
  ];
  const neutral = known?.neutral ?? Math.min(...tried) - 1;
  /** @param {number} x */
  const words = (x) => (x === neutral ? "unchanged" : (known ? amount(known, x) : String(x)) || title);
  const places = [...new Set([neutral, ...tried])].sort((one, other) => one - other);
  /** @type {[number, string][]} */
  const ticks = places.map((x) => [
    x,
    known?.neutral != null ? String(x) : x === neutral ? "no" : known ? "yes" : String(x),
  ]);

  const curves = sides.flatMap(({ test }, side) =>
    RATES.map((rate, place) => {
      const points = places.flatMap((x) => {
        const point =
          test.results.find((one) => one.change === name && one.strength === x) ?? (x === neutral && test.unchanged);
        const figures = point && (className === null ? point : point.classes[className]);
        if (!figures || !(rate === "recall" ? figures.labels : figures.predictions)) return [];
        const [low, high] = (sides.length === 1 && figures.intervals[rate]) || [];
        const y = figures[rate];
        return [{ x, y, low, high, ringed: figures.status === "fails", title: `${words(x)}: ${rate} ${fixed(y, 2)}` }];
      });
      return { points, colour: CURVE_COLOURS[place], dashed: side > 0 };
    }),
  );

  const verdicts = sides.map(({ label, test }, place) => {
    const finding = test.findings.find((one) => one.change === name && one.class_name === className);
    const [kind, text] = finding ? VERDICTS[finding.status] : [undefined, "not tested"];
    const line = sides.length > 1 && h("i.side-line", { class: place > 0 && "dashed" });
    return h(Badge, { kind, title: `${label}. ${finding?.text ?? ""}` }, line, text);
  });

  function tryIt() {
    const own = sides[0].test.results.filter((one) => one.change === name);
    const [worst] = own.toSorted((one, other) => one.precision + one.recall - other.precision - other.recall);
    strengths.value = { [name]: worst?.strength ?? tried[0] };
    setParams({ view: "try" });
  }

  return h(
    "figure.change",
    h(
      "figcaption.row",
      h("strong.clip", sentence(title)),
      verdicts,
      h("span.grow"),
      known &&
        h(Button, { kind: "small quiet", label: `Try ${title}`, title: "See it on a frame", onClick: tryIt }, "Try"),
    ),
    h(Curves, { label: sentence(title), curves, ticks, format: (y) => String(y), rule: known?.neutral ?? undefined }),
    h(".muted.small-text.unit", known?.unit),
  );
}
