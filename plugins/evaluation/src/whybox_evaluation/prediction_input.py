"""Brings predictions of any format to the images, classes and units of the labels.

The readers of folders load OpenCV, so they are imported only for YOLO predictions.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whybox.errors import Message, Remedy, WhyboxError
from whybox.text import encoding_hint
from whybox_evaluation.dataset import Boxes, Dataset, Predictions
from whybox_evaluation.inputs import Inputs, Source, existing_path
from whybox_evaluation.overlaps import overlaps
from whybox_evaluation.readers import coco, first_few
from whybox_evaluation.rows import stable_order

_MOST_TRIED = 1000
"""Labels on which the order of the predictions' fields is tested."""
_BEYOND_CHANCE = 5
"""Labels that a wrong reading of the predictions does not find by luck."""


def load_predictions(inputs: Inputs, source: Source | Predictions | None) -> Boxes:
    """From memory, from a COCO file, from a folder of `_yolo.txt`, or by default from beside the images."""
    if isinstance(source, Predictions):
        return _from_memory(inputs, source)
    if source is None:
        if not inputs.folder:
            raise WhyboxError("invalid_config", "", Remedy("{--truth} needs {--predictions}, or the folder of images."))
        return _from_folder(inputs, [inputs.folder.images, inputs.folder.labels])
    path = existing_path(source)
    return _from_folder(inputs, [path]) if path.is_dir() else _from_coco(inputs, path)


def _from_coco(inputs: Inputs, path: Path) -> Boxes:
    boxes, names = coco.read_predictions(path, inputs.dataset)
    boxes = _in_label_classes(inputs.dataset, boxes, names, path)
    if not inputs.dataset.in_pixels:
        boxes = boxes.scaled(1 / inputs.needed_sizes())
    inputs.warn_of_unlisted(boxes, path)
    return boxes


def _from_memory(inputs: Inputs, held: Predictions) -> Boxes:
    from whybox_evaluation.readers.yolo import parse_boxes

    stems = _stems(inputs.dataset, held.contents)
    unseen = [name for name, stem in zip(inputs.dataset.images, stems, strict=True) if stem not in held.images]
    if unseen:
        raise WhyboxError(
            "missing_data",
            f"{held.model} has not seen the labelled images {first_few(unseen)}. Give the folder that holds them all.",
        )
    origins = [f"The predictions of {held.model} on {held.images[stem]}" for stem in stems]
    boxes = parse_boxes(origins, (held.contents[stem] for stem in stems), inputs.warnings, scored=True)
    return _from_yolo(inputs, boxes, origins, held.model)


def _from_folder(inputs: Inputs, places: Sequence[Path]) -> Boxes:
    """From the first of some folders that has any `_yolo.txt`."""
    from whybox_evaluation.folder_swap import refuse_unfinished, unreplaced
    from whybox_evaluation.readers.folder import PREDICTED, list_files
    from whybox_evaluation.readers.yolo import read_boxes

    refuse_unfinished(places[0])
    deep = any("/" in name or "\\" in name for name in inputs.dataset.images)
    for place in places:
        files = list_files(place, [PREDICTED], deep=deep)
        if files:
            break
    else:
        place = places[0]
    stems = _stems(inputs.dataset, files)
    if missing := [stem + PREDICTED for stem in stems if stem not in files]:
        raise WhyboxError(
            "missing_data",
            f"{place} lacks the predictions {first_few(missing)}. An empty file means no detections.",
            Remedy("Run `whybox predict`, or add {--model}.", action="predict_first"),
        )
    paths = [f"{place}{os.sep}{files[stem]}" for stem in stems]
    with unreplaced(Path(paths[0])):
        boxes = read_boxes(paths, inputs.warnings, scored=True)
    _check_field_order(inputs, boxes, paths, place)
    return _from_yolo(inputs, boxes, paths, place)


def _stems(dataset: Dataset, predicted: Collection[str]) -> list[str]:
    """What the predictions of each image go by. A COCO file may name folders that the predictions lack."""
    from whybox_evaluation.readers.folder import stem_of

    stems = [stem_of(name.replace("\\", "/")) for name in dataset.images]
    if dataset.coco_ids:
        return [stem if stem in predicted else stem.rpartition("/")[2] for stem in stems]
    return stems


def _from_yolo(inputs: Inputs, boxes: Boxes, paths: Sequence[str], origin: Path | str) -> Boxes:
    """YOLO's numbered classes and fractions, in the classes and units of the labels."""
    label_names = list((inputs.dataset.names or {}).values())
    if not inputs.yolo_names and len(label_names) > 1:
        raise WhyboxError(
            "missing_data",
            f"The labels name their classes ({first_few(label_names)}), and those in {origin} number them.",
            Remedy("Give {--classes}, a file of the model's class names in order."),
        )
    boxes = _in_label_classes(inputs.dataset, boxes, inputs.yolo_names or dict(enumerate(label_names)), origin)
    inputs.warn_of_unlisted(boxes, paths)
    return _in_label_units(inputs, boxes)


def _in_label_units(inputs: Inputs, fractions: Boxes) -> Boxes:
    return fractions.scaled(inputs.needed_sizes()) if inputs.dataset.in_pixels else fractions


def _in_label_classes(dataset: Dataset, boxes: Boxes, names: dict[int, str], origin: Path | str) -> Boxes:
    """Where labels and predictions both name their classes, the names count and not the ids."""
    label_names = dataset.names or {}
    if not label_names or all(label_names.get(key) == name for key, name in names.items()):
        return boxes
    label_ids = {name: key for key, name in label_names.items()}
    if not label_ids.keys() & names.values():
        raise WhyboxError(
            "missing_data",
            f"For {origin}, the predictions' classes ({first_few(names.values())}) are none of the labels' "
            f"({first_few(label_ids)}). Give them the same names.{encoding_hint(*label_ids, *names.values())}",
        )
    used, index_in_used = np.unique(boxes.class_id, return_inverse=True)
    first_free = max(max(label_names), dataset.truth.class_id.max(initial=0)) + 1
    new_ids = [label_ids.get(names.get(key, ""), first_free + rank) for rank, key in enumerate(used.tolist())]
    return replace(boxes, class_id=np.array(new_ids, int)[index_in_used])


def _check_field_order(inputs: Inputs, boxes: Boxes, paths: Sequence[str], place: Path) -> None:
    """Files with the confidence last look valid, but their boxes lie on labels only when read that way."""
    from whybox_evaluation.readers.yolo import read_boxes

    labels = inputs.dataset.truth
    step = 1 + len(labels) // _MOST_TRIED
    tried = labels.take(stable_order(labels.image)[::step])

    def labels_under(predictions: Boxes) -> int:
        pairs = overlaps(_in_label_units(inputs, predictions), tried, len(paths))
        matching = (pairs.iou >= 0.5) & ~tried.flag("crowd")[pairs.true]
        return len(np.unique(pairs.true[matching]))

    possible = min(len(boxes), len(labels)) / step
    as_written = labels_under(boxes)
    if 2 * as_written >= possible:
        return
    try:
        with_score_last = labels_under(read_boxes(paths, [], scored=True, score_last=True))
    except WhyboxError:
        return
    if with_score_last <= 2 * as_written or 4 * with_score_last < possible:
        return
    problem = Message(
        f"The predictions in {place} seem to have the confidence last, as YOLO's option save-conf writes it: read that "
        f"way they lie on {with_score_last} of {len(tried)} labels tried, and otherwise on {as_written}.",
        Remedy("Move it to the second field, or run `whybox predict`.", action="move_confidence"),
    )
    if with_score_last >= _BEYOND_CHANCE:
        raise WhyboxError("missing_data", problem)
    inputs.warnings.append(problem)
