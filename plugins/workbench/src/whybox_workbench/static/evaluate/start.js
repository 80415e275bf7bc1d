// Starting an evaluation, and showing it when it is there.

import { follow, get, post, toast } from "../lib/index.js";
import { route } from "../lib/router.js";
import { addFolder } from "./folders.js";
import { allSaved } from "./saved.js";
import { goToStep, isAt } from "./steps.js";

/** @param {Api.NewEvaluation} asked */
export async function startEvaluation(asked) {
  const { step } = route.peek().params;
  if (!(await allSaved())) return;
  const id = await follow(await post("api/evaluate/evaluations", asked));
  if (isAt(step)) goToStep("results", { id, of: null, finding: null, ...(step !== "results" && { view: null }) });
  else toast("The evaluation is ready, under Results in Evaluate.", { kind: "good" });
}

/** The key of a folder. One that a command was given may not be listed yet. @param {string} folder */
export async function keyOf(folder) {
  const listed = await get("api/evaluate/folders");
  return listed.some(({ key }) => key === folder) ? folder : addFolder(folder);
}

/** The ids of the models of some evaluations, or null if the project lacks one. @param {Api.EvaluationRow[]} rows */
export function modelsOf(rows) {
  const ids = rows.flatMap(({ figures }) => figures.map(({ id }) => id));
  return ids.every((id) => id !== null) ? [...new Set(ids)] : null;
}

/** With the same folder and models. If that cannot be done here, the form is shown. @param {Api.EvaluationRow} row */
export async function evaluateAgain(row) {
  const models = !row.has_model && row.figures.length === 1 ? [] : modelsOf([row]);
  if (models && row.again) return startEvaluation({ folder: await keyOf(row.again), models, ap: row.ap });
  toast("That evaluation had a model or options that are not at hand here. Repeat its command, or make a new one.", {
    kind: "warn",
  });
  goToStep("evaluate", { folder: row.folder });
}
