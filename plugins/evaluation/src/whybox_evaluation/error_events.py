"""False positives and misses as events of a project."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

import whybox
from whybox.arrays import Image
from whybox.geometry import box_iou
from whybox.media import open_still
from whybox.progress import Progress
from whybox_evaluation.class_names import match_classes, tidied
from whybox_evaluation.mistakes import Mistake
from whybox_evaluation.readers.folder import read_image

if TYPE_CHECKING:
    from whybox_evaluation.result import Evaluation


@dataclass(frozen=True)
class Added:
    """The ids of the events, and a sentence for each error that could not become one."""

    events: list[str]
    left_out: list[str]


def add_errors(result: Evaluation, model: whybox.Model, project: str | os.PathLike[str], progress: Progress) -> Added:
    """A false positive becomes its detection, and a miss the model's best candidate of that class at the label."""
    dataset = result.scoring.dataset
    paths = dataset.image_files("Explaining the errors")
    if model is result.model:  # the result's warnings have the cap
        model = replace(model, warns_of_cap=False)
    targets = []
    left_out: list[str] = []
    for image, mistakes in groupby(result.errors, lambda mistake: mistake.image_index):
        still = open_still(paths[image], dataset.levels, whole_folder=True)
        pixels = still.read(0).pixels
        detections = model.detect(pixels)
        for mistake in mistakes:
            note = f"{mistake.type.replace('_', ' ')}: {mistake.kind}"
            try:
                target = _target(model, pixels, detections, mistake, dataset.in_pixels)
            except whybox.WhyboxError as error:
                if error.code not in ("score_unavailable", "model_unsupported", "invalid_config"):
                    raise
                left_out.append(error.message.after(f"{mistake.image}, line {mistake.line} ({note}) has no event:"))
            else:
                targets.append((paths[image], still.levels or dataset.levels, target, note))
            progress("errors", len(targets) + len(left_out), len(result.errors))
    # The project is changed only now, so that an error above leaves it as it was.
    events = []
    for done, (path, levels, target, note) in enumerate(targets, 1):
        events += whybox.add_detections(model, project, path, 0, [target], note=note, purpose="error", levels=levels)
        progress("events", done, len(targets))
    return Added(list(dict.fromkeys(events)), left_out)


def explain_error(
    result: Evaluation, model: whybox.Model, mistake: Mistake, settings: dict[str, Any]
) -> whybox.Explanation:
    dataset = result.scoring.dataset
    pixels = read_image(dataset.image_files("An explanation")[mistake.image_index], dataset.levels)
    target = _target(model, pixels, model.detect(pixels), mistake, dataset.in_pixels)
    return whybox.explain(model, pixels, target, **settings)


def _target(
    model: whybox.Model, pixels: Image, detections: list[whybox.Detection], mistake: Mistake, in_pixels: bool
) -> whybox.Detection:
    """What is explained for a mistake."""
    height, width = pixels.shape[:2]
    points = np.array(mistake.corners) * (1 if in_pixels else (width, height))
    x1, y1 = points.min(axis=0).tolist()
    x2, y2 = points.max(axis=0).tolist()
    box = (x1, y1, x2, y2)
    if mistake.type == "miss":
        return model.candidate_at(pixels, box, _class_in(model, mistake))
    same_score = [found for found in detections if abs(found.score - (mistake.score or 0)) <= 1e-4]
    best = max(same_score, key=lambda found: float(box_iou(found.box, box)), default=None)
    if best is None or (box_iou(best.box, box) < 0.9 and not np.allclose(best.box, box)):
        raise whybox.WhyboxError(
            "target_not_reproduced",
            f"{model.name} does not make the prediction on line {mistake.line} for {mistake.image}. "
            "Evaluate again with this model and its settings.",
        )
    return best


def _class_in(model: whybox.Model, mistake: Mistake) -> int | str:
    """The model's id of a label's class, or else its name."""
    if matches := match_classes({mistake.class_id: mistake.class_name}, tidied(model.class_names)):
        return matches[mistake.class_id]
    if mistake.class_name.endswith(f" ({mistake.class_id})"):  # one of several classes with the same name
        return mistake.class_id
    return mistake.class_name
