// For each question: what answers it, and where its answer is shown in full.

import { MEASURING } from "../behaviour/measuring.js";
import { address } from "../lib/index.js";
import { RUN_JOBS } from "../runs/names.js";

/**
 * @typedef {object} Steps
 * @property {string} plugin
 * @property {boolean} [needsVideos] Or images.
 * @property {string} verb
 * @property {string[]} jobs The kinds of job that work on it.
 * @property {(model?: string | null) => string} start
 * @property {(answer: Api.ModelAnswer) => string} show
 * @property {(answer: Api.ModelAnswer) => string} [renew] For an answer that is out of date, if not `start`.
 * @property {{ verb: string, to(answer: Api.ModelAnswer): string }} [finish] For an answer that leaves the question open.
 */

/** @param {string | null} [model] */
const evaluate = (model) => address("evaluate", { step: "evaluate", model });

/** @param {Api.ModelAnswer} answer @param {string} view */
const evaluation = ({ source: id, model_id: of }, view) => address("evaluate", { step: "results", view, id, of });

/** The next step when only the share of time is checked. @type {NonNullable<Steps["finish"]>} */
export const SCORE = {
  verb: "Check the bouts too",
  to: ({ model_id: model }) => address("behaviour", { view: "marking", step: "scoring", model: model ?? "tables" }),
};

/** @type {Record<string, Steps>} */
export const STEPS = {
  animal: {
    plugin: "study",
    needsVideos: true,
    verb: "Test what it looks at",
    jobs: RUN_JOBS,
    start: (model) => address("results", { view: "verdict", model }),
    show: ({ model_id: model }) => address("results", { view: "verdict", model }),
  },
  accuracy: {
    plugin: "evaluation",
    verb: "Evaluate with labels",
    jobs: ["evaluation"],
    start: evaluate,
    show: (answer) => evaluation(answer, answer.models.length > 1 ? "models" : "accuracy"),
  },
  robustness: {
    plugin: "evaluation",
    verb: "Test in other set-ups",
    jobs: ["robustness"],
    start: (model) => address("robustness", { view: "new", model }),
    show: ({ source: id }) => address("robustness", { view: "results", id }),
    finish: { verb: "Test further", to: ({ model_id: model }) => address("robustness", { view: "new", model }) },
  },
  behaviour: {
    plugin: "behaviour",
    needsVideos: true,
    verb: "Measure the behaviour",
    jobs: MEASURING,
    start: (model) => address("behaviour", { view: "marking", model }),
    show: ({ source: id }) => address("behaviour", { view: "results", id }),
    renew: ({ source: id, model_id: model }) => address("behaviour", { view: "results", id, model: model ?? "tables" }),
    finish: {
      verb: "Check and correct",
      to: ({ model_id: model }) => address("behaviour", { view: "marking", model: model ?? "tables" }),
    },
  },
  errors: {
    plugin: "evaluation",
    verb: "Find its errors",
    jobs: ["evaluation"],
    start: evaluate,
    show: (answer) => evaluation(answer, answer.models.length > 1 ? "models" : "errors"),
  },
};
