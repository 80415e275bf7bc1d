// The first screen: the five questions, what this project can say to each, and the next step.

import {
  activeJobs,
  address,
  Badge,
  Button,
  Card,
  count,
  Download,
  date,
  follow,
  h,
  Jobs,
  link,
  Notice,
  OutOfDate,
  post,
  useBusy,
  useGet,
} from "../lib/index.js";
import { TimeNeeded } from "../results/verdicts.js";
import { SCORE, STEPS } from "./steps.js";

/** @type {Record<Api.QuestionRow["state"], [Tone | undefined, string]>} */
const STATES = {
  answered: ["good", "answered"],
  partly: ["info", "partly answered"],
  out_of_date: ["warn", "out of date"],
  unanswered: [undefined, "not answered"],
  not_installed: [undefined, "needs a plugin"],
  failed: ["bad", "cannot be read"],
};

/** @param {ScreenProps} props */
export function Screen({ project }) {
  const { data, error, refreshing } = useGet("api/questions");
  const rows = data?.questions ?? [];
  const lacking = [!project.sources.length && "your videos", !project.models.length && "a model"].filter(Boolean);
  return h(
    ".page",
    h(
      ".row.opening",
      h(
        ".grow",
        h("h1", "Can you trust your detector?"),
        h("p.muted", "A reviewer will ask five questions. You can answer them in any order."),
      ),
      data && h(Report, { ...data, refreshing }),
    ),
    h(Jobs, { kind: "report" }),
    lacking.length > 0 &&
      h(
        ".notice.info.row",
        h(".grow", `First add ${lacking.join(" and ")} to the project.`),
        step(address("project"), "Go to Project", true),
      ),
    error && h(Notice, { kind: "bad" }, error.message),
    !data && !error && h("p.muted.loading", "Reading the project's results…"),
    h(
      ".stack.answers",
      { "aria-busy": refreshing },
      rows.map((row) => h(Question, { key: row.key, row, rows, project })),
    ),
  );
}

/** @param {string} href @param {string} text @param {boolean} [isNext] */
const step = (href, text, isNext) => h("a.button", { href, class: isNext && "primary" }, text);

/** @param {{ row: Api.QuestionRow, rows: Api.QuestionRow[], project: Api.ProjectOverview }} props */
function Question({ row, rows, project }) {
  const steps = STEPS[row.key];
  const install = row.state !== "answered" && project.install_lines[steps.plugin];
  const isOpen = row.lacking.length > 0 || row.answers.some((answer) => answer.needs_scoring);
  const isPartly = row.state === "answered" && isOpen;
  const [kind, state] = STATES[install ? "not_installed" : isPartly ? "partly" : row.state];
  const told = new Set(row.answers.filter(({ models }) => models.length === 1).map(({ model_id }) => model_id));
  const waiting = project.models.filter(({ id }) => !told.has(id));

  /** What the project still needs comes first. @param {string} [model] */
  function start(model) {
    if (steps.needsVideos && !project.sources.length) return step(address("project"), "Add videos");
    const evaluated = row.key === "errors" && evaluationOf(rows, model);
    if (evaluated) return step(steps.show(evaluated), steps.verb, true);
    if (row.key === "animal" && model)
      return [step(steps.start(model), steps.verb, true), h(TimeNeeded, { id: model })];
    const hasTables = row.key === "behaviour" && project.sources.some(({ tables }) => tables > 0);
    return model || hasTables ? step(steps.start(model), steps.verb, true) : step(address("project"), "Add a model");
  }

  function lines() {
    if (install)
      return h(
        "p",
        `This needs the ${steps.plugin} plugin. Install it with `,
        h("code", install),
        ", then start the workbench again.",
      );
    const how = h("p.muted.words", row.how);
    const isForEach = row.key === "animal" && waiting.length > 1 && project.sources.length > 0;
    if (!row.answers.length && !isForEach) return h(".line", how, h(".steps", start(waiting[0]?.id)));
    /** @param {Api.ModelAnswer} answer */
    const line = (answer) => h(AnswerLine, { key: `${answer.source} ${answer.models}`, answer, steps });
    const ofModels = project.models.flatMap(({ id, name }) =>
      told.has(id) ? row.answers.filter((answer) => isOf(answer, id)).map(line) : [unanswered(id, name)],
    );
    const rest = row.answers.filter((answer) => !project.models.some(({ id }) => isOf(answer, id)));
    return [!row.answers.length && h(".line", how), ofModels, rest.map(line)];
  }

  /** @param {string} id @param {string} name */
  const unanswered = (id, name) =>
    h(
      ".line",
      { key: id },
      who(name),
      h("p.muted.words", "There is no answer for this model yet."),
      h(".steps", start(id)),
    );

  const title = [h("span.question-number", row.number), row.question];
  return h(
    ".question",
    { "data-question": row.key },
    h(
      Card,
      { title, actions: h(Badge, { kind }, state) },
      row.problems.map((text) => h(Notice, { kind: "bad" }, text)),
      lines(),
      h(Jobs, { kind: steps.jobs }),
    ),
  );
}

/** @param {Api.ModelAnswer} answer @param {string | undefined} model */
const isOf = (answer, model) => answer.models.length === 1 && answer.model_id === model;

/** The model's current answer on its accuracy, whose evaluation has its errors too. @param {Api.QuestionRow[]} rows @param {string} [model] */
const evaluationOf = (rows, model) =>
  rows.find(({ key }) => key === "accuracy")?.answers.find((one) => isOf(one, model) && !one.out_of_date.length);

/** @param {string} name */
const who = (name) => h("strong.who", { title: name }, name);

/** @param {{ answer: Api.ModelAnswer, steps: import("./steps.js").Steps }} props */
function AnswerLine({ answer, steps }) {
  const name = answer.models.length > 2 ? count(answer.models.length, "model") : answer.models.join(" and ");
  if (answer.out_of_date.length) {
    const again = step(steps.renew?.(answer) ?? steps.start(answer.model_id), "Bring it up to date", true);
    return h(
      ".line",
      who(name),
      h(".words", h(OutOfDate, { reasons: answer.out_of_date, full: true })),
      h(".steps", again),
    );
  }
  const [first, ...rest] = answer.sentences;
  const more = [...rest, ...answer.limits];
  const finish = answer.complete ? answer.needs_scoring && SCORE : steps.finish;
  return h(
    ".line",
    who(name),
    h(
      ".words.stack.tight",
      h("p", answer.concern && [h(Badge, { kind: "warn" }, "take care"), " "], first),
      more.length > 0 &&
        h(
          "details",
          h("summary", "More"),
          h(
            ".stack.tight",
            more.map((text) => h("p", text)),
          ),
        ),
    ),
    h(
      ".figures",
      answer.numbers.map(({ label, shown, interval }) =>
        h(
          "div",
          h("strong.number", shown),
          " ",
          interval && h("span.muted", { title: "95% interval" }, `(${interval})`),
          h(".muted.small-text", label),
        ),
      ),
    ),
    h(
      ".steps",
      finish && step(finish.to(answer), finish.verb, true),
      step(steps.show(answer), "See the result", !answer.complete && !finish),
    ),
  );
}

/** The newest report, and a way to a current one. @param {Api.FiveQuestions & { refreshing: boolean }} props */
function Report({ questions, newest_report, refreshing }) {
  const hasAnswers = questions.some(({ answers }) => answers.some((one) => one.sentences.length));
  const { busy, run } = useBusy();
  const isWriting = busy || activeJobs({ kind: "report" }).length > 0;
  const newest = isWriting ? null : newest_report;
  const isCurrent = newest?.state === "current";
  const write = () => run(async () => follow(await post("api/reports")));
  const allReports = { href: address("results", { view: "reports" }), title: "All reports" };
  return h(
    ".row.report",
    refreshing && h(Badge, { kind: "info" }, "updating…"),
    newest && !refreshing && h("a.muted", allReports, `Report of ${date(newest.written)}`),
    newest &&
      !refreshing &&
      !isCurrent &&
      h(OutOfDate, { reasons: ["The answers may have changed since it was written."] }),
    newest &&
      h(
        Download,
        { href: link("api/reports/download", {}), kind: isCurrent && !refreshing ? "primary" : "" },
        "Download the report",
      ),
    !isCurrent &&
      h(
        Button,
        { kind: hasAnswers ? "primary" : "", disabled: !hasAnswers || isWriting, onClick: write },
        newest_report ? "Write a new report" : "Write the report",
      ),
  );
}
