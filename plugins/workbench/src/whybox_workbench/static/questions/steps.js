// For each question: what answers it, and where its answer is shown in full.

import { address } from "../lib/index.js";

/**
 * @typedef {object} Steps
 * @property {string} plugin
 * @property {boolean} [needsVideos] Or images.
 * @property {string} verb
 * @property {(model?: string | null) => string} start
 * @property {(answer: Api.ModelAnswer) => string} show
 * @property {{ verb: string, to(answer: Api.ModelAnswer): string }} [finish] For an answer that leaves the question open.
 */

/** @param {string | null} [model] */
const evaluate = (model) => address("evaluate", { step: "evaluate", model });

/** @type {Record<string, Steps>} */
export const STEPS = {
  animal: {
    plugin: "study",
    needsVideos: true,
    verb: "Test what it looks at",
    start: (model) => address("results", { view: "verdict", model }),
    show: ({ model_id: model }) => address("results", { view: "verdict", model }),
  },
  accuracy: {
    plugin: "evaluation",
    verb: "Evaluate with labels",
    start: evaluate,
    show: ({ source: id, models }) =>
      address("evaluate", { step: "results", view: models.length > 1 ? "models" : "accuracy", id }),
  },
  robustness: {
    plugin: "evaluation",
    verb: "Test in other set-ups",
    start: (model) => address("robustness", { view: "new", model }),
    show: ({ source: id }) => address("robustness", { view: "results", id }),
    finish: { verb: "Test further", to: ({ model_id: model }) => address("robustness", { view: "new", model }) },
  },
  behaviour: {
    plugin: "behaviour",
    needsVideos: true,
    verb: "Measure the behaviour",
    start: (model) => address("behaviour", { view: "marking", model }),
    show: ({ source: id }) => address("behaviour", { view: "results", id }),
    finish: {
      verb: "Check and correct",
      to: ({ model_id: model }) => address("behaviour", { view: "marking", model: model ?? "tables" }),
    },
  },
  errors: {
    plugin: "evaluation",
    verb: "Find its errors",
    start: evaluate,
    show: ({ source: id }) => address("evaluate", { step: "results", view: "errors", id }),
  },
};
