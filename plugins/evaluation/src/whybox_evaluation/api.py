"""An evaluation from start to finish."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import whybox
from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox_evaluation.conventions import CONVENTIONS
from whybox_evaluation.dataset import Predictions
from whybox_evaluation.inputs import Inputs, Source
from whybox_evaluation.readers import some
from whybox_evaluation.result import Evaluation
from whybox_evaluation.scores import Scoring

if TYPE_CHECKING:
    from whybox_evaluation.readers.groups import Groups


def evaluate(
    folder: Source | None = None,
    *,
    truth: Source | None = None,
    predictions: Source | Predictions | None = None,
    model: whybox.Model | Source | None = None,
    predicted: bool = False,
    ap: str = "all-point",
    classes: Source | None = None,
    allow_unlabelled: bool = False,
    skip_unlabelled: bool = False,
    top: Sequence[int] = (10, 100),
    groups: Groups | None = None,
    project: Source | None = None,
    draws: int = 2000,
    seed: int = 0,
    compare: Source | Sequence[Source] | None = None,
    train: Source | None = None,
    name: str | None = None,
    out: Source | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score predictions against labels.

    `folder` holds labelled images, or is a project or a YORU `config.yaml`. `truth` and `predictions` are COCO files or
    folders, for labels and predictions that lie elsewhere. A `model` predicts first, in memory, unless it has
    `predicted` already. `groups` asks for intervals: `video`, `image`, or a table or mapping from images or videos to
    animals. So does a `project`, or one that `folder` lies in, which names the animals. `compare` is the predictions of
    one or more other models, and `train` the folder of training images. Files are written only into `out`.
    """
    problems = {
        f"The AP is one of {', '.join(CONVENTIONS)}, not {ap!r}.": ap not in CONVENTIONS,
        "Give --top and --draws from 1, and --seed from 0.": min([*top, draws]) < 1 or seed < 0,
        "Give at most 1,000,000 --draws.": draws > 10**6,
        "Give --model or --predictions, not both.": not predicted and None not in (model, predictions),
        "Give --allow-unlabelled or --skip-unlabelled, not both.": allow_unlabelled and skip_unlabelled,
        "--model needs the folder of images.": model is not None and folder is None,
    }
    if any(problems.values()):
        raise WhyboxError("invalid_config", next(problem for problem, found in problems.items() if found))
    detector = whybox.load_model(model) if isinstance(model, str | os.PathLike) else model
    names = detector.class_names if detector else {}
    unlabelled = "allow" if allow_unlabelled else "skip" if skip_unlabelled else "refuse"
    inputs = Inputs(folder, truth, classes=classes, model_names=names, unlabelled=unlabelled)
    warnings = inputs.warnings
    if ap != "all-point" and not inputs.use_pixels():
        lost = "COCO's figures by area are null" if ap == "coco" else "VOC's pixel is not added to the boxes' sides"
        warnings.append(f"Without the images their sizes are unknown, so {lost}.")
    label_folders = [inputs.folder.images, inputs.folder.labels] if inputs.folder else []
    label_folders += [full_path(truth)] if truth else []
    source = predictions.model if isinstance(predictions, Predictions) else predictions
    source = detector.name if detector else source
    name = name or (Path(source).stem if source else "") or "model"
    deep = bool(inputs.folder and inputs.folder.is_tree)
    if out is not None:
        from whybox_evaluation.report.files import check_destination

        check_destination(out, name, label_folders, deep=deep)
    compared = [compare] if isinstance(compare, str | os.PathLike) else compare or []
    project = project or (inputs.folder.project() if inputs.folder else None)
    grouping = None
    asked = groups is not None or bool(compared)
    about_groups: list[str] = []
    if asked or project:
        from whybox_evaluation.readers.groups import groups_of

        grouping = groups_of(inputs.dataset, groups, full_path(project) if project else None, about_groups)
    theirs = {str(other): inputs.predictions(other) for other in compared}
    if detector and folder is not None and not predicted:
        from whybox_evaluation.predictions import predict_in_memory

        predictions = predict_in_memory(folder, detector, progress=progress)
    ours = inputs.predictions(predictions)
    scoring = Scoring(inputs.dataset, ours, CONVENTIONS[ap])
    others = {other: Scoring(inputs.dataset, boxes, CONVENTIONS[ap]) for other, boxes in theirs.items()}
    doubts = _doubts(scoring)
    warnings += doubts
    warnings += [f"{other}: {doubt}" for other in others for doubt in _doubts(others[other]) if doubt not in doubts]
    more = {}
    if grouping:
        from whybox_evaluation.uncertainty import uncertainty

        more = uncertainty(scoring, others, grouping, draws=draws, seed=seed, progress=progress, warnings=warnings)
        if asked or more["intervals"]["draws"]:
            warnings += about_groups
        if asked and more["intervals"]["note"]:
            warnings.append(f"{more['intervals']['note']} Label frames of more {grouping.unit}s.")
    if train := train or (inputs.folder.train if inputs.folder else None):
        more["near_duplicates"] = _near_duplicates(inputs, train, progress)
    result = Evaluation(name, scoring, tuple(top), more, warnings, detector, label_folders, deep)
    if out is not None:
        result.save(out, progress=progress)
    return result


def _doubts(scoring: Scoring) -> list[str]:
    matcher, doubts = scoring.matcher, []
    if matcher.dropped:
        doubts.append(f"COCO keeps 100 predictions per image and class, which leaves out {matcher.dropped}.")
    if not scoring.positives[scoring.listed].any():
        doubts.append("No class has a label, so there is no AP.")
    elif len(matcher.found) >= 5 and not scoring.at_50.hit.any():
        doubts.append("No prediction matches a label. Check that they share their images and number the classes alike.")
    if (matcher.truth.corners is None) != (matcher.found.corners is None) and len(matcher.found) and len(matcher.truth):
        rotated, upright = ("labels", "predictions")[:: 1 if matcher.found.corners is None else -1]
        doubts.append(f"The {rotated} are rotated and the {upright} upright, which lowers the IoU of slanted objects.")
    return doubts


def _near_duplicates(inputs: Inputs, train: Source, progress: Progress) -> list[dict[str, Any]]:
    from whybox_evaluation.lookalikes import TrainingSet, thumbnails

    dataset = inputs.dataset
    paths = dataset.image_files("--train")
    training = TrainingSet(train, progress)
    twins = zip(dataset.images, map(training.lookalike, thumbnails(paths, "images compared", progress)), strict=True)
    found = [{"image": name, "training_image": str(twin[0]), "difference": twin[1]} for name, twin in twins if twin]
    if found:
        pairs = [f"{pair['image']} ({Path(str(pair['training_image'])).name})" for pair in found]
        inputs.warnings.append(
            f"{len(found)} of {len(paths)} images nearly duplicate training images, which flatters the model: "
            f"{some(pairs)}. Evaluate on other videos or animals."
        )
    return found
