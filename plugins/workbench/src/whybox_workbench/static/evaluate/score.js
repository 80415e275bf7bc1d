// The Score step: predict, calculate the APs, and show the figures or the errors.

import { get, post, url } from "../legacy/api.js";
import { button, field, segments, select } from "../legacy/controls.js";
import { fill, h } from "../legacy/dom.js";
import { count } from "../legacy/format.js";
import { follow } from "../legacy/jobs.js";
import { named } from "../legacy/names.js";
import { empty, notice } from "../legacy/notices.js";
import { showErrors } from "./errors.js";
import { figures } from "./figures.js";
import { outbox } from "./outbox.js";

const CONVENTIONS = [["all-point", "All-point (YORU)"], ["voc11", "VOC 11-point"], ["coco", "COCO"]];
const IN_FOLDER = "folder";

export async function showScore(body, { project, folder, params, signal }) {
  if (!folder.labelled && !folder.images.some(({ problem }) => problem)) {
    return fill(body, empty("No labels yet", "A model is scored against labels. Label some of the images first.", button("Label", () => folder.go("label"), "primary")));
  }
  const sources = [...named(project.models), [IN_FOLDER, "The folder's _yolo.txt files"]];
  const [model, ap] = [select(sources, params.model, begin), select(CONVENTIONS, params.ap, begin)];
  const [content, actions, slot] = [h(".main.scores"), h(".row"), h(".stack.progress")];
  const modelId = () => (model.value === IN_FOLDER ? null : model.value);
  const run = async (address, options) => follow(await post(address), { slot, signal, ...options });
  const predicting = button("Predict", predict);
  let view = params.view === "errors" ? "errors" : "figures";
  let turn = new AbortController();

  /** Ends whatever was being shown or waited for. */
  function restart(...shown) {
    turn.abort();
    turn = new AbortController();
    remember();
    fill(actions);
    fill(content, shown);
    return AbortSignal.any([signal, turn.signal]);
  }

  function remember() {
    folder.remember("score", { model: model.value, ap: ap.value, view });
  }

  /** APs are quick once there are predictions, so they are always calculated afresh from the labels as they are. */
  async function begin() {
    const mine = restart();
    predicting.hidden = !modelId();
    const ready = modelId() ? await get(folder.address("predictions", { model: modelId() })) : project.models.length > 0;
    if (mine.aborted) return;
    if (ready) return calculate();
    const text = modelId() ? "Calculate APs runs the model on each image, and compares its boxes with the labels." : "Add a model in Project, or use the predictions that the folder has.";
    fill(content, empty(`${count(folder.labelled, "labelled image")} to score on`, text));
  }

  async function predict() {
    const mine = restart();
    const { images, detections } = await failing(mine, run(folder.address("predictions", { model: modelId() }), { signal: mine }));
    fill(content, empty(`${count(detections, "detection")} on ${count(images, "image")}`, "Calculate APs compares them with the labels."));
  }

  async function calculate() {
    const mine = restart();
    await outbox.flush();
    const result = await failing(mine, run(folder.address("results", { model: modelId(), ap: ap.value }), { signal: mine }));
    const errors = result.predictions + result.labels - 2 * result.correct;
    const views = segments([["figures", "Figures"], ["errors", `Errors (${errors})`]], view, (chosen) => {
      view = chosen;
      remember();
      if (view === "errors") showErrors(content, { result, folder, run, explainable: Boolean(modelId()), signal: mine });
      else fill(content, figures(result, () => views.choose("errors")));
    });
    fill(actions, views, button("Save results", () => save(result)));
    views.choose(view);
  }

  /** Shows a failure in place of the results, and goes no further. */
  async function failing(mine, work) {
    const result = await work.catch((error) => {
      if (!mine.aborted) fill(content, error.name === "AbortError" ? empty("Cancelled", "Nothing has changed.") : empty("The model cannot be scored", error.message));
      throw error.code ? new DOMException(error.message, "AbortError") : error;
    });
    mine.throwIfAborted();
    return result;
  }

  async function save({ key }) {
    const { folder: where, page } = await run(url`api/evaluate/results/${key}/files`);
    const saved = notice("good", h("span.grow", `The results are in ${where}. `, h("a", { href: page, target: "_blank" }, "Open the report")), button("OK", () => saved.remove(), "small"));
    slot.append(saved);
  }

  const controls = [field("Model", model), predicting, field("AP", ap), button("Calculate APs", calculate, "primary")];
  fill(body, h(".main", h(".toolbar", controls, h("span.grow"), actions), slot, content));
  begin();
}
