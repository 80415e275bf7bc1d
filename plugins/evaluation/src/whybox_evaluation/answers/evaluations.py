"""The evaluations that a project keeps, as far as they are the newest of their models on their labels."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import whybox
from whybox.progress import Progress
from whybox.questions import Detector, Inputs, Step
from whybox.study.kept import Kept, kept_results
from whybox.text import counted, listed
from whybox_evaluation.api import evaluate
from whybox_evaluation.frames_of_labels import labels_without_images
from whybox_evaluation.keeping import KIND, open_evaluation
from whybox_evaluation.project_folders import folder_name, labelled_folders
from whybox_evaluation.readers.folder import walk
from whybox_evaluation.result import Evaluation


@dataclass
class KeptEvaluation:
    """The first of its `detectors` was evaluated, and any others were compared with it."""

    kept: Kept
    project: whybox.Project

    @cached_property
    def figures(self) -> dict[str, Any]:
        return self.kept.document()

    @cached_property
    def out_of_date(self) -> list[str]:
        return self.kept.out_of_date(self.project)

    @cached_property
    def detectors(self) -> list[Detector]:
        models = (Detector.recorded(self.project, it.name, it.sha256, it.settings) for it in self.kept.models)
        has_model = ["model" in self.figures, *(it["model"] for it in self.figures.get("comparisons", ()))]
        return [
            next(models) if its_model else Detector.unknown(f"the saved predictions “{name}”")
            for name, its_model in zip(self.kept.settings["names"], has_model, strict=True)
        ]

    @property
    def labels(self) -> tuple[str, str | None]:
        return self.kept.settings["labels_sha256"], self.figures["split"]

    @property
    def images(self) -> str:
        """Such as `279 labelled images of 24 videos`."""
        intervals = self.figures.get("intervals")
        images = counted(self.figures["images"], "labelled image")
        if intervals and intervals["unit"] != "image":
            return f"{images} of {counted(intervals['groups'], intervals['unit'])}"
        return images

    @property
    def place(self) -> str:
        split = f", split {self.figures['split']}" if self.figures["split"] else ""
        return f"{folder_name(self.kept.settings['labels'])}{split}"

    @cached_property
    def opened(self) -> Evaluation:
        return open_evaluation(self.kept)


def evaluations(project: whybox.Project) -> list[KeptEvaluation]:
    """The newest first."""
    return [KeptEvaluation(kept, project) for kept in kept_results(project, KIND)]


def of_each_model(found: Sequence[KeptEvaluation]) -> list[KeptEvaluation]:
    """For each evaluated model, its newest current one on each set of labels. Those that are out of date come last.

    None is chosen over another, since the largest set may well be the one that the model was trained on.
    """
    newest: dict[object, KeptEvaluation] = {}
    for each in found:
        if not each.out_of_date:
            newest.setdefault((each.detectors[0], each.labels), each)
    return [*newest.values(), *(each for each in found if each.out_of_date)]


def comparisons(found: Sequence[KeptEvaluation]) -> list[KeptEvaluation]:
    """The current ones of several models, unless a newer one has all their models on the same labels."""
    chosen: list[KeptEvaluation] = []
    for each in found:
        is_included = any(it.labels == each.labels and set(it.detectors) >= set(each.detectors) for it in chosen)
        if len(each.detectors) > 1 and not is_included and not each.out_of_date:
            chosen.append(each)
    return chosen


def labels_to_use(inputs: Inputs) -> Path | None:
    """Those that the user gave, or else the project's own labelled frames, if it has any."""
    if inputs.labels is not None:
        return inputs.labels
    own = labelled_folders(inputs.project.root)[0]
    return own.path if own.path.is_dir() and own.counts()[1] else None


def steps(inputs: Inputs) -> Iterator[Step]:
    """Each model is evaluated. The first is also compared with the others."""
    project = inputs.project
    place = labels_to_use(inputs)
    if place is None:
        return
    earlier = [] if inputs.new_label_options else evaluations(project)
    current = [it for it in earlier if _is_of(it, inputs) and not it.out_of_date]
    files = sum(not name.lower().endswith(".txt") for name in walk(place, deep=True)) or len(walk(place, deep=True))
    for number, model in enumerate(inputs.models):
        models = inputs.models if number == 0 else [model]
        detectors = [Detector.loaded(project, each) for each in models]
        is_done = any(it.detectors[0] == detectors[0] and set(it.detectors) >= set(detectors) for it in current)
        if not (is_done and all(each.sha256 for each in models)):
            names = [detector.name for detector in detectors]
            frames = files * len(models) if number == 0 else 0  # the first step has made the others' detections
            run = functools.partial(_evaluate, inputs, dict(zip(names, models, strict=True)))
            yield Step(f"Comparing {listed(names)} with the labels", frames, run, also_for=["errors"])


def _is_of(evaluation: KeptEvaluation, inputs: Inputs) -> bool:
    """Whether it was made from the labels that are given now. Without any, it must be of the project's own."""
    root = inputs.project.root
    labels = root / evaluation.kept.settings["labels"]
    folder = root / evaluation.kept.settings["folder"]
    given = inputs.labels or labelled_folders(root)[0].path
    return bool(folder == given or labels.is_relative_to(given))


def labelled_place(inputs: Inputs) -> dict[str, Any]:
    """The `folder` and the `truth` that give `evaluate` and `measure_robustness` the user's labels."""
    root = inputs.project.root
    if inputs.labels is None:
        return {"folder": root}
    if inputs.labels.is_dir() and (alone := labels_without_images(inputs.labels)):
        return {"folder": root, "truth": alone.labels}
    return {"folder": inputs.labels}


def _evaluate(inputs: Inputs, models: dict[str, whybox.Model], progress: Progress) -> None:
    (name, model), *others = models.items()
    evaluate(
        **labelled_place(inputs),
        **inputs.label_options,
        model=model,
        name=name,
        compare=dict(others),
        project=inputs.project.root,
        progress=progress,
    )
