// The Evaluate step: a new evaluation, and the list of those that the project keeps.

import { Button, bind, Card, Checkbox, count, Field, Form, h, Jobs, Notice, Select, useKept } from "../lib/index.js";
import { OpenFolderButton } from "./folders.js";
import { EvaluationList } from "./list.js";
import { ModelFields, useModels } from "./models.js";
import { startEvaluation } from "./start.js";
import { goToStep } from "./steps.js";

const KINDS_OF_AP = [
  ["all-point", "All-point (as in YORU)"],
  ["voc11", "VOC 11-point"],
  ["coco", "COCO"],
];

/** @param {{ folder: Api.LabelledFolderRow, params: Params }} props */
export const EvaluateStep = ({ folder, params }) =>
  h(
    ".scrolling",
    h(
      ".page",
      h(
        Card,
        { title: "How good is the detector?" },
        folder.labelled ? h(NewEvaluation, { folder, params }) : h(NoLabels, { folder }),
        h(Jobs, { kind: "evaluation" }),
      ),
      h(EvaluationList),
    ),
  );

/** @param {{ folder: Api.LabelledFolderRow }} props */
function NoLabels({ folder }) {
  if (folder.problem) return h(Notice, { kind: "bad" }, folder.problem);
  return h(
    ".stack",
    h(
      "p",
      "A detector is evaluated against labels, and this folder has none yet. Open a folder that has labels, or make some.",
    ),
    h(
      ".row",
      h(OpenFolderButton, { kind: "primary" }),
      h(
        Button,
        { onClick: () => goToStep(folder.images ? "label" : "grab") },
        folder.images ? "Label the images" : "Grab frames to label",
      ),
    ),
  );
}

/** @param {{ folder: Api.LabelledFolderRow, params: Params }} props */
function NewEvaluation({ folder, params }) {
  const choice = useModels(params.model);
  const ap = useKept("evaluate.ap", "all-point");
  const saved = useKept("evaluate.saved", false);
  const usesSaved = saved.value || !choice.model;
  const onSubmit = () =>
    startEvaluation({
      folder: folder.key,
      models: usesSaved ? [] : choice.ids,
      ap: /** @type {Api.EvaluationRow["ap"]} */ (ap.value),
    });
  const rest = folder.images - folder.labelled;
  return h(
    Form,
    { onSubmit, submit: "Evaluate" },
    h(
      "p",
      `The detections are compared with the labels of ${count(folder.labelled, "image")}.`,
      rest > 0 && ` Left out: ${count(rest, "image")} without labels.`,
    ),
    !choice.model &&
      h(
        Notice,
        null,
        "The project has no model, so the predictions that are saved in the folder are used. You can add a model in Project.",
      ),
    h(
      ".choices",
      !usesSaved && h(ModelFields, { choice, legend: "Compare it with" }),
      h(Field, { label: "Average precision (AP)" }, h(Select, { ...bind(ap), options: KINDS_OF_AP })),
    ),
    choice.model &&
      h(Checkbox, { ...bind(saved), label: "Use the folder's saved predictions (_yolo.txt) in place of a model" }),
  );
}
