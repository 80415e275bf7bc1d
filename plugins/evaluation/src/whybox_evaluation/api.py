"""`evaluate`: an evaluation from start to finish."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import whybox
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path
from whybox.installing import needing_opencv
from whybox.progress import Progress, silent
from whybox_evaluation.compared_models import Compared, Rivals, open_rivals
from whybox_evaluation.conventions import CONVENTIONS
from whybox_evaluation.dataset import Dataset, Predictions
from whybox_evaluation.error_groups import NO_VIDEO, videos_of
from whybox_evaluation.inputs import Inputs, Source
from whybox_evaluation.model_facts import model_record, model_warnings
from whybox_evaluation.numbering import check_numbering
from whybox_evaluation.prediction_input import load_predictions, load_rival
from whybox_evaluation.readers import check_label_shape, first_few, unlabelled_rule
from whybox_evaluation.result import Evaluation
from whybox_evaluation.scores import Scoring

if TYPE_CHECKING:
    from whybox.media import GivenLevels
    from whybox_evaluation.error_changes import ErrorChanges
    from whybox_evaluation.lookalikes import NearDuplicate
    from whybox_evaluation.readers.groups import Grouping, Groups
    from whybox_evaluation.uncertainty import Resampling

_MOST_DRAWS = 10**6


@needing_opencv()
def evaluate(
    folder: Source | None = None,
    *,
    split: str | None = None,
    truth: Source | None = None,
    predictions: Source | Predictions | None = None,
    model: whybox.Model | Source | None = None,
    predicted: bool = False,
    ap: str = "all-point",
    classes: Source | None = None,
    model_classes: Source | None = None,
    same_class_ids: bool = False,
    label_shape: str | None = None,
    levels: GivenLevels = None,
    allow_unlabelled: bool = False,
    skip_unlabelled: bool = False,
    with_chosen: bool = False,
    top: Sequence[int] = (10, 100),
    groups: Groups | None = None,
    project: Source | None = None,
    draws: int = 200,
    seed: int = 0,
    compare: Rivals | None = None,
    train: Source | None = None,
    name: str | None = None,
    out: Source | None = None,
    keep: bool = True,
    progress: Progress = silent,
) -> Evaluation:
    """Score a detector's predictions against labels. Files are written only into `out`, and into its project.

    Args:
        folder: Labelled images, a dataset as a labelling tool exports it, its `data.yaml`, a project, or a YORU
            `config.yaml`.
        split: The split of a dataset, such as `test`. Default: the validation split.
        truth: The labels, if they are not in `folder`: a file of COCO, CVAT or Label Studio, or another folder.
            If `folder` is a project, they may be YOLO files named `<video>_<frame>.txt` after its videos.
        predictions: A COCO file, a folder of `_yolo.txt` files, the folder of a trainer's run, or what
            `predict_in_memory` gave. Default: the `_yolo.txt` files in `folder`.
        model: A model or its file. It predicts first, in memory, and names the classes.
        predicted: Whether `model` has made the predictions already, and so need not run.
        ap: The kind of AP: `all-point`, `voc11` or `coco`.
        classes: A `data.yaml`, or a file with one class name on each line. It names the numbers of the labels, and
            those of the predictions if nothing else does. Default: the dataset's own list.
        model_classes: Such a file for the numbers of the predictions. Default: the model's own names.
        same_class_ids: Score the class numbers as they are, even if another numbering fits far better.
        label_shape: What YOLO labels with more than five fields are: `rotated`, `polygon` or `pose`.
        levels: For images of more than 8 bits, as in `whybox.open_media`. Default: one depth for each folder.
        allow_unlabelled: Take an image without a label file to show no objects.
        skip_unlabelled: Leave out the images that have no label file.
        with_chosen: Also count the frames that `grab` chose because a model found them hard.
        top: Each k of precision@k.
        groups: Gives 95% intervals over `"video"`, over `"image"`, or over the animals that a table or a mapping
            names for each image or video. A table's column `group` gives the accuracy in each group. Default: the
            videos, if all images of `folder` are named `<video>_<frame>`.
        project: A project that names the animals, which also gives intervals. Default: the one that `folder` lies in.
        draws: Groups are left out one by one. If there are more than this, they are left out in so many random blocks.
        seed: The seed of those blocks.
        compare: One or more other models, perhaps in a mapping by name. Each is a model, its weights, or its
            predictions. Weights are run with the `conf` and `iou` of `model`.
        train: The folder of training images, to warn of images that nearly duplicate them. Default: that of a YORU
            `config.yaml`.
        name: The start of the result files' names. Default: the name of the model, or of the predictions.
        out: A folder for the result files, the plots and the page with the gallery of errors.
        keep: Whether the project, if there is one, keeps the result for its report and its workbench.
        progress: Called as images and plots are done.

    Returns:
        The figures, the errors behind them, and any warnings.

    Raises:
        WhyboxError: If a file is missing or cannot be read. Nothing is left out silently.
    """
    _check_settings(ap, top, draws, seed, label_shape)
    if model is not None:
        _check_model_use(folder, would_predict_twice=predictions is not None and not predicted)
    unlabelled = unlabelled_rule(allow_unlabelled, skip_unlabelled)
    detector = whybox.load_model(model) if isinstance(model, str | os.PathLike) else model
    if isinstance(predictions, Predictions) and predictions.detector and not detector:
        detector = predictions.detector
        predicted = True
    namer = detector or (predictions if isinstance(predictions, Predictions) else None)
    if folder and truth:
        from whybox_evaluation.project_folders import with_frames_of_videos

        folder, truth = with_frames_of_videos(folder, truth, progress)
    inputs = Inputs(
        folder,
        truth,
        classes=classes,
        model_names=namer.class_names if namer else {},
        unlabelled=unlabelled,
        split=split,
        model_classes=model_classes,
        label_shape=label_shape,
        with_chosen=with_chosen,
    )
    warnings = inputs.warnings
    if ap != "all-point" and not inputs.use_pixels():
        lost = "COCO's figures by area are null" if ap == "coco" else "VOC's pixel is not added to the boxes' sides"
        warnings.append(f"Without the images their sizes are unknown, so {lost}.")

    # Whatever can be refused is refused before the model runs, which takes longest.
    name = name or _default_name(detector, predictions)
    if out is not None:
        from whybox_evaluation.report.files import check_destination

        check_destination(out, name, inputs.label_folders, deep=inputs.is_tree)
    own, *rivals = open_rivals(compare, detector or predictions, name, has_images=inputs.folder is not None)
    wants_intervals = groups is not None or bool(rivals)
    if not project and inputs.folder:
        project = inputs.folder.project()
    grouping = _grouping(inputs, groups, project, wants_intervals)
    keeper = None
    if project and keep:
        from whybox_evaluation.keeping import Keeper

        keeper = Keeper(full_path(project), inputs, folder)
        keeper.note_predictors(detector, predictions, rivals)
        has_files = isinstance(predictions, str | os.PathLike)
        options = (split, classes, model_classes, same_class_ids, label_shape, levels, with_chosen, groups, train)
        keeper.note_options(truth, has_others=has_files or allow_unlabelled or any(options))
        keeper.note_lists([classes, model_classes], groups)
        if not skip_unlabelled:
            keeper.note_unlabelled_images()
    other_boxes = {rival.name: load_rival(inputs, rival.predictions) for rival in rivals if rival.predictions}

    if levels is not None:
        inputs.dataset = dataclasses.replace(inputs.dataset, levels=levels)
    if detector and not predicted:
        predictions = _predict(inputs, detector, progress)
    boxes = load_predictions(inputs, predictions)
    model_notes = model_warnings(detector, predictions, boxes, inputs.dataset)
    for rival in rivals:
        if rival.model:
            theirs = rival.predictions
            if not theirs:
                theirs = _predict(inputs, rival.model, progress)
                other_boxes[rival.name] = load_rival(inputs, theirs)
            of_theirs = model_warnings(rival.model, theirs, other_boxes[rival.name], inputs.dataset)
            model_notes += [f"{rival.name}: {warning}" for warning in of_theirs]
    scoring = Scoring(inputs.dataset, boxes, CONVENTIONS[ap])
    others = {rival: Scoring(inputs.dataset, other_boxes[rival.name], CONVENTIONS[ap]) for rival in rivals}
    warnings += _warnings_of_all(scoring, others)
    if not same_class_ids:
        by_model = bool(namer and namer.class_names)
        warnings += check_numbering(scoring, name, is_named=inputs.are_paired_by_name(boxes, by_model=by_model))
        for rival, other in others.items():
            warnings += check_numbering(other, rival.given, is_named=inputs.are_paired_by_name(other_boxes[rival.name]))
    warnings += model_notes

    extras: dict[str, Any] = {"sources": _sources(inputs, predictions)}
    if detector:
        extras["model"] = model_record(detector)
    if isinstance(predictions, Predictions) and predictions.levels:
        extras["levels"] = [list(used) for used in predictions.levels]
    changes: dict[str, ErrorChanges] = {}
    if grouping:
        from whybox_evaluation.uncertainty import Resampling

        resampling = Resampling(grouping, draws=draws, seed=seed, progress=progress)
        more, changes = _over_animals(own, scoring, others, grouping, resampling, warnings, asked_for=wants_intervals)
        extras |= more
    if not train and inputs.folder:
        train = inputs.folder.train
    if train:
        extras["near_duplicates"] = _near_duplicates(inputs.dataset, train, progress, warnings)
    result = Evaluation(
        name,
        scoring,
        tuple(top),
        extras,
        warnings,
        detector,
        inputs.label_folders,
        inputs.is_tree,
        *_split_of(inputs),
        changes,
    )
    if keeper:
        keeper.keep(result, [boxes, *(other_boxes[rival.name] for rival in rivals)])
    if out is not None:
        result.save(out, progress=progress)
    return result


def _check_settings(ap: str, top: Sequence[int], draws: int, seed: int, label_shape: str | None) -> None:
    check_label_shape(label_shape)
    if ap not in CONVENTIONS:
        raise WhyboxError("invalid_config", f"The AP is one of {', '.join(CONVENTIONS)}, not {ap!r}.")
    if min([*top, draws]) < 1 or seed < 0:
        raise WhyboxError("invalid_config", "", Remedy("Give {--top} and {--draws} from 1, and {--seed} from 0."))
    if draws > _MOST_DRAWS:
        raise WhyboxError("invalid_config", "", Remedy("Give at most {most} {--draws}.", most=f"{_MOST_DRAWS:,}"))


def _check_model_use(folder: Source | None, *, would_predict_twice: bool) -> None:
    if would_predict_twice:
        raise WhyboxError("invalid_config", "", Remedy("Give {--model} or {--predictions}, not both."))
    if folder is None:
        raise WhyboxError("invalid_config", "", Remedy("{--model} needs the folder of images."))


def _default_name(detector: whybox.Model | None, predictions: Source | Predictions | None) -> str:
    source: Source
    if detector:
        source = detector.name
    elif isinstance(predictions, Predictions):
        source = predictions.model
    else:
        source = predictions or ""
    path = Path(source)
    return (path.name if os.path.isdir(path) else path.stem) or "model"  # noqa: PTH112 - never raises


def _split_of(inputs: Inputs) -> tuple[str | None, str | None]:
    """The name of the split that is scored, and a note on it."""
    if not inputs.folder:
        return None, None
    from whybox_evaluation.readers.passed_over import split_note

    return inputs.folder.split, split_note(inputs.folder)


def _predict(inputs: Inputs, model: whybox.Model, progress: Progress) -> Predictions:
    from whybox_evaluation.predictions import predict_labelled

    assert inputs.folder
    return predict_labelled(inputs.folder.images, inputs.dataset, model, progress)


def _sources(inputs: Inputs, predictions: Source | Predictions | None) -> dict[str, str]:
    """Where the labels and the predictions came from."""
    if isinstance(predictions, Predictions):
        origin = predictions.model
    else:
        origin = str(full_path(predictions or (inputs.folder.images if inputs.folder else "")))
    return {"labels": str(inputs.label_source), "predictions": origin}


def _grouping(inputs: Inputs, groups: Groups | None, project: Source | None, wanted: bool) -> Grouping | None:
    """None unless intervals are `wanted`, or a project names the animals, or a folder's images name their videos."""
    videos = set(videos_of(inputs.dataset)) if inputs.folder else set()
    if not (wanted or project or (videos and NO_VIDEO not in videos)):
        return None
    from whybox_evaluation.readers.groups import groups_of

    return groups_of(inputs.dataset, groups, full_path(project) if project else None)


def _over_animals(
    own: Compared,
    scoring: Scoring,
    others: Mapping[Compared, Scoring],
    grouping: Grouping,
    resampling: Resampling,
    warnings: list[str],
    *,
    asked_for: bool,
) -> tuple[dict[str, Any], dict[str, ErrorChanges]]:
    """The JSON of the intervals and of the comparisons of groups and models, and the changes of errors."""
    from whybox_evaluation.animal_groups import animal_groups
    from whybox_evaluation.model_comparison import compare_models

    jackknife = resampling.jackknife(scoring)
    intervals = resampling.intervals(scoring, jackknife)
    keys = {"intervals": intervals}
    warnings += resampling.warnings(scoring, jackknife)
    if asked_for or intervals["draws"] or grouping.animal_groups:
        warnings += grouping.warnings
    if asked_for and intervals["note"]:
        warnings.append(f"{intervals['note']} Label frames of more {grouping.unit}s.")
    if grouping.animal_groups:
        keys["animal_groups"] = animal_groups(scoring, grouping.animal_groups, resampling)
    if not others:
        return keys, {}
    compared, changes = compare_models(own, scoring, jackknife, others, resampling)
    warnings += filter(None, (each["unequal_thresholds"] for each in compared["comparisons"]))
    return keys | compared, changes


def _warnings_of_all(scoring: Scoring, others: Mapping[Compared, Scoring]) -> list[str]:
    """What holds for our model is not said again of the others."""
    ours = _warnings_of(scoring)
    warnings = list(ours)
    for rival, other in others.items():
        warnings += [f"{rival.given}: {warning}" for warning in _warnings_of(other) if warning not in ours]
    return warnings


def _warnings_of(scoring: Scoring) -> list[str]:
    matcher = scoring.matcher
    warnings = []
    if matcher.dropped:
        warnings.append(f"COCO keeps 100 predictions per image and class, which leaves out {matcher.dropped}.")
    if not scoring.positives[scoring.listed].any():
        warnings.append("No class has a label, so there is no AP.")
    elif len(matcher.found) >= 5 and not scoring.at_50.hit.any():
        warnings.append(
            "No prediction matches a label. Check that they share their images and number the classes alike."
        )
    labels = "upright" if matcher.truth.corners is None else "rotated"
    predictions = "upright" if matcher.found.corners is None else "rotated"
    if labels != predictions and len(matcher.found) and len(matcher.truth):
        warnings.append(
            f"The labels are {labels} and the predictions {predictions}, which lowers the IoU of slanted objects."
        )
    return warnings


def _near_duplicates(dataset: Dataset, train: Source, progress: Progress, warnings: list[str]) -> list[NearDuplicate]:
    from whybox_evaluation.lookalikes import near_duplicates

    duplicates = near_duplicates(dataset, train, progress)
    if duplicates:
        pairs = [f"{pair['image']} ({Path(pair['training_image']).name})" for pair in duplicates]
        warnings.append(
            f"{len(duplicates)} of {len(dataset.images)} images nearly duplicate training images, which flatters the "
            f"model: {first_few(pairs)}. Evaluate on other videos or animals."
        )
    return duplicates
