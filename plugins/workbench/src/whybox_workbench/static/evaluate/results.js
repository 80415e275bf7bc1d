// The Results step: one evaluation, with its models, its groups, its errors and the labels to check.

import {
  Button,
  chosen,
  date,
  Empty,
  Field,
  go,
  h,
  Jobs,
  loaded,
  ModelName,
  OutOfDate,
  Parts,
  Segments,
  Select,
  setParams,
  useGet,
  useKeptScroll,
} from "../lib/index.js";
import { Findings } from "./findings.js";
import { Actions } from "./list.js";
import { evaluateAgain } from "./start.js";
import { goToStep } from "./steps.js";

const VIEWS = [
  ["accuracy", "Accuracy"],
  ["models", "Models"],
  ["groups", "Groups"],
  ["errors", "Where it fails"],
  ["gallery", "Each error"],
  ["suspects", "Labels to check"],
];

const SWAP = "Groups, errors and labels to check are those of the first model. This evaluates the next one first.";

/** @param {{ params: Params }} props */
export function ResultsStep({ params }) {
  return loaded(useGet("api/evaluate/evaluations"), (rows) => {
    const row = chosen(rows, params.id);
    if (row) return h(Results, { rows, row: ledBy(params.of, row, rows), params });
    return h(
      Empty,
      { title: "No evaluation yet", text: "An evaluation says how good the detector is, and where it fails." },
      h(Button, { kind: "primary", onClick: () => goToStep("evaluate") }, "Evaluate a model"),
    );
  });
}

/**
 * The evaluation itself, or else a current one of the same folder that has this model's details.
 * @param {string | undefined} model @param {Api.EvaluationRow} row @param {Api.EvaluationRow[]} rows
 */
function ledBy(model, row, rows) {
  const alike = rows.filter(
    (one) => row.again && one.again === row.again && one.ap === row.ap && !one.out_of_date.length,
  );
  return [row, ...alike].find(({ figures }) => figures[0].id === model) ?? row;
}

/** @param {{ rows: Api.EvaluationRow[], row: Api.EvaluationRow, params: Params }} props */
function Results({ rows, row, params }) {
  const [view] = VIEWS.find(([key]) => key === params.view) ?? VIEWS[0];
  const [own, ...others] = row.figures;
  const next = others[0]?.id;
  const wanted = others.find(({ id }) => id === params.of);
  const options = rows.map(({ id, name, figures, created }) => [
    id,
    `${figures.map((model) => model.name).join(", ")} · ${name} · ${date(created)}`,
  ]);

  function swap() {
    setParams({ of: null });
    return evaluateAgain({ ...row, figures: [...others, own] });
  }

  function content() {
    if (wanted && view !== "models") return h(OfAnother, { row, wanted });
    return view === "gallery" || view === "suspects"
      ? h(Findings, { key: `${row.id} ${view} ${params.which}`, row, params, ofLabels: view === "suspects" })
      : h(Section, { key: `${row.id} ${view}`, row, view });
  }

  return h(
    ".main.results",
    h(
      ".toolbar",
      h(
        Field,
        { label: "Evaluation" },
        h(Select, { value: row.id, options, onChange: (id) => setParams({ id, of: null, finding: null }) }),
      ),
      h("span.grow"),
      h(Actions, { row }),
    ),
    h(
      ".toolbar",
      h(Segments, {
        label: "View",
        value: view,
        options: VIEWS,
        onChange: (next) => setParams({ view: next, finding: null }),
      }),
      h(
        ".row.grow.whose",
        h(ModelName, { id: own.id, name: own.name }),
        own.threshold !== null && h("span.muted", `at a threshold of ${own.threshold}`),
        others.length > 0 && h("span.muted", "· against"),
        others.map(({ id, name }) => h(ModelName, { id, name })),
        next && h(Button, { kind: "small", title: SWAP, onClick: swap }, "Swap"),
      ),
    ),
    h(
      OutOfDate,
      { reasons: row.out_of_date, full: true },
      h(Button, { kind: "small", onClick: () => evaluateAgain(row) }, "Evaluate again"),
    ),
    h(Jobs, { kind: "evaluation" }),
    content(),
  );
}

/**
 * In place of the first model's details, when a link asks for those of a model that was only compared with it.
 * @param {{ row: Api.EvaluationRow, wanted: Api.ModelFigures }} props
 */
function OfAnother({ row, wanted }) {
  const first = row.figures[0].name;
  const figures = [wanted, ...row.figures.filter((model) => model !== wanted)];
  const text = `This evaluation has the details of ${first}. whybox can make those of ${wanted.name} from the same labels.`;
  return h(
    Empty,
    { title: `The details of ${wanted.name} are not made yet`, text },
    h(Button, { kind: "primary", onClick: () => evaluateAgain({ ...row, figures }) }, "Make them"),
    h(Button, { onClick: () => setParams({ of: null }) }, `Show ${first}`),
  );
}

/** @param {{ row: Api.EvaluationRow, view: string }} props */
function Section({ row, view }) {
  const asked = /** @type {"accuracy" | "models" | "groups" | "errors"} */ (view);
  const parts = useGet(
    "api/evaluate/evaluations/{result_id}/parts",
    { result_id: row.id, view: asked },
    { follow: false },
  );
  const ref = useKeptScroll(`evaluate.${row.id}.${view}`);
  /** @param {string} which @param {string} text */
  const toGallery = (which, text) =>
    h(Button, { onClick: () => goToStep("results", { view: "gallery", which, finding: null }) }, text);
  const onward =
    (view === "models" && [
      toGallery("mended 1", "See the errors that are fixed"),
      toGallery("added 1", "See those that are added"),
    ]) ||
    (view === "errors" && [
      toGallery("errors", "See each error"),
      h(Button, { onClick: () => goToStep("next") }, "What should I label next?"),
    ]);
  return h(
    ".scrolling",
    { ref },
    loaded(parts, (shown) =>
      shown.length
        ? h(".page", h("section.card", h(Parts, { parts: shown }), onward && h(".row.wrap", onward)))
        : nothing(row, view),
    ),
  );
}

/** @param {Api.EvaluationRow} row @param {string} view */
function nothing(row, view) {
  if (view === "errors")
    return h(Empty, { title: "No error", text: "Every label was found, and every detection is right." });
  if (view === "models") {
    const text =
      "Evaluate it together with another model to see their differences, and the errors that are fixed and added.";
    return h(
      Empty,
      { title: "This evaluation has one model", text },
      h(Button, { kind: "primary", onClick: () => goToStep("evaluate", { folder: row.folder }) }, "Compare models"),
    );
  }
  const text =
    "A detector that errs more in one genotype can make a phenotype out of nothing. Give the videos at least two groups, and evaluate again.";
  return h(
    Empty,
    { title: "This evaluation has no groups of animals", text },
    h(Button, { kind: "primary", onClick: () => go("project") }, "Name the groups in Project"),
  );
}
