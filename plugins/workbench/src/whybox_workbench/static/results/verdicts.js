// The first question, for each model: one button picks its events, explains them, and leads to the verdict.

import {
  activeJobs,
  address,
  Badge,
  Button,
  Card,
  count,
  duration,
  Empty,
  h,
  Jobs,
  loaded,
  ModelName,
  Notice,
  post,
  refresh,
  useGet,
} from "../lib/index.js";
import { RUN_JOBS } from "../runs/names.js";
import { MainFigure } from "./main-figure.js";
import { Body, Lines } from "./shared.js";

/** @type {Record<string, string>} */
const IN_SHORT = {
  animal: "the animal",
  part: "the animal",
  box: "its box",
  no_animal: "no animal in the box",
  other_animals: "other animals",
  arena: "the arena",
  outside_box: "outside its box",
  surround: "around its box",
};
const STEPS = { start: "Find out", resume: "Finish the run", update: "Bring it up to date" };

/** @param {string} model @param {{ other_videos?: boolean }} [options] */
export async function findOut(model, options) {
  await post("api/runs", { model, method: "regions", ...options });
  await refresh();
}

/** How long `findOut` will take. @param {{ id: string }} props */
export function TimeNeeded({ id }) {
  const isWorking = activeJobs({ kind: RUN_JOBS, subject: id }).length > 0;
  const { data } = useGet("api/models/{model_id}/verdict/seconds", isWorking ? null : { model_id: id });
  return data ? h("span.muted.small-text", `It takes roughly ${duration(data)}.`) : null;
}

/** @param {ScreenProps} props */
export function Verdicts({ project, params }) {
  if (!project.models.length || !project.sources.length) {
    const text = "Add your videos and your detector. whybox then finds out whether it looks at the animal.";
    const title = project.models.length ? "No video yet" : "No model yet";
    return h(Empty, { title, text }, h("a.button.primary", { href: address("project") }, "Go to Project"));
  }
  const models = project.models.toSorted((a, b) => Number(b.id === params.model) - Number(a.id === params.model));
  return h(
    Body,
    { id: "verdict" },
    h(
      ".row",
      h("h1.grow", "Does the detector look at the animal?"),
      models.length > 1 && h("a.button", { href: address("results", { view: "compare" }) }, "Compare the models"),
      h("a.button", { href: address("results", { view: "reports" }) }, "Save as a report"),
    ),
    h(
      "p.muted",
      "whybox finds the animal without the detector. It then hides the animal, the other animals and the arena in turn, moves the animal into other arenas, and measures how the score changes.",
    ),
    models.map(({ id }) => h(OfModel, { key: id, id })),
  );
}

/** @param {{ id: string }} props */
function OfModel({ id }) {
  const jobs = { kind: RUN_JOBS, subject: id };
  const isWorking = activeJobs(jobs).length > 0;
  const query = useGet("api/models/{model_id}/verdict", isWorking ? null : { model_id: id });
  const { run, step, verdicts } = query.data ?? {};
  const takeStep = () => (run && step === "resume" ? post("api/runs/{run_id}/resume", { run_id: run }) : findOut(id));
  /** @param {string} view @param {string} label */
  const to = (view, label) => h("a.button.small.quiet", { href: address("results", { view, run }) }, label);
  const actions = [
    Boolean(verdicts?.length) && [to("gallery", "The pictures"), to("statistics", "The numbers")],
    step === "start" && h(TimeNeeded, { id }),
    step && h(Button, { kind: "primary", onClick: takeStep }, STEPS[step]),
  ];
  return h(
    Card,
    { title: h(ModelName, { id }), actions },
    isWorking ? h(Jobs, jobs) : loaded(query, (found) => h(Answer, { id, found })),
  );
}

/** @param {{ id: string, found: Api.ModelVerdict }} props */
function Answer({ id, found }) {
  const { run, step, picking, sample, out_of_date, doubtful_boxes, videos_without_events } = found;
  const plan = picking ?? `whybox explains the ${count(sample, "event")} of this model's sample.`;
  if (!run) return [h(Lines, { kind: "bad", lines: found.warnings }), h("p.muted", plan)];
  if (out_of_date.length) return h(Lines, { kind: "warn", lines: out_of_date });
  if (step === "resume") return h(Notice, { kind: "warn" }, "Its run is not finished, so there is no verdict yet.");
  const boxes = address("results", { view: "boxes", model: id, doubtful_in: run });
  return [
    found.verdicts.map((verdict) => h(OfClass, { key: verdict.class_name, verdict })),
    doubtful_boxes > 0 &&
      h(
        ".notice.info.row",
        h(
          "span.grow",
          `In ${count(doubtful_boxes, "box", "boxes")}, whybox finds no animal or is not sure. You can tell at a glance.`,
        ),
        h("a.button.small", { href: boxes }, "Look at the boxes"),
      ),
    videos_without_events > 0 &&
      h(
        ".notice.info.row",
        h("span.grow", `The sample has no event of ${count(videos_without_events, "video")}.`),
        h(Button, { kind: "small", onClick: () => findOut(id, { other_videos: true }) }, "Pick events there too"),
      ),
    h(Lines, { kind: "warn", lines: found.warnings }),
    h(MainFigure, { run, folded: true }),
  ];
}

/** @param {{ verdict: Api.ClassVerdict }} props */
const OfClass = ({ verdict: { class_name, code, tone, text, evidence } }) =>
  h(
    ".stack.tight.verdict",
    { "data-verdict": code, class: `is-${tone}` },
    h(".row", h("strong.clip", class_name), h(Badge, { kind: tone }, IN_SHORT[code] ?? "cannot tell")),
    h("p.headline", text),
    h(
      "details",
      h("summary", "The evidence"),
      h(
        "ul",
        evidence.map((line) => h("li", line)),
      ),
    ),
  );
