// Evaluate: grab frames, label them, evaluate models on them, and find what to label next.

import { Fragment, h, loaded, Segments, setParams, useGet, useLayoutEffect } from "../lib/index.js";
import { EvaluateStep } from "./evaluate.js";
import { FolderTools } from "./folders.js";
import { GrabStep } from "./grab.js";
import { LabelStep } from "./label.js";
import { NextStep } from "./next.js";
import { outbox } from "./outbox.js";
import { ResultsStep } from "./results.js";
import { SavedBadge, UnsavedBanner } from "./saved.js";
import { goToStep } from "./steps.js";

const STEPS = [
  ["grab", "1 Grab frames"],
  ["label", "2 Label"],
  ["evaluate", "3 Evaluate"],
  ["results", "4 Results"],
  ["next", "5 Label next"],
];

/** @param {ScreenProps} props */
export function Screen({ project, params }) {
  useLayoutEffect(() => void outbox.resume(project.root), [project.root]);
  return loaded(useGet("api/evaluate/folders"), (folders) => h(Steps, { project, params, folders }));
}

/** @param {ScreenProps & { folders: Api.LabelledFolderRow[] }} props */
function Steps({ project, params, folders }) {
  const usual = folders.filter(({ is_for_training }) => !is_for_training);
  const offered = params.step === "evaluate" ? usual : folders;
  const folder =
    offered.find(({ key }) => key === params.folder) ??
    usual.find(({ labelled }) => labelled) ??
    usual.find(({ images }) => images) ??
    folders[0];
  const first = folder.labelled < folder.images ? "label" : "evaluate";
  const step = STEPS.find(([key]) => key === params.step)?.[0] ?? first;
  // Or labelling the last image would bring another step.
  useLayoutEffect(() => setParams({ step }), [params.step]);

  /** @type {Record<string, () => Children>} */
  const views = {
    grab: () => h(GrabStep, { project, params, own: folders[0] }),
    label: () => h(LabelStep, { folder, params }),
    evaluate: () => h(EvaluateStep, { folder, params }),
    results: () => h(ResultsStep, { params }),
    next: () => h(NextStep, { project, params, folder: folders.find(({ is_for_training }) => is_for_training) }),
  };
  return h(
    Fragment,
    null,
    h(
      ".toolbar.steps",
      h(Segments, { label: "Step", value: step, options: STEPS, onChange: goToStep }),
      ["label", "evaluate"].includes(step) && h(FolderTools, { folders: offered, folder }),
      h("span.grow"),
      step === "label" && h(SavedBadge),
    ),
    h(UnsavedBanner),
    views[step](),
  );
}
