"""Brings predictions of any format to the images, classes and units of the labels.

The readers of folders load OpenCV, so they are imported only for YOLO predictions.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whybox.errors import Remedy, WhyboxError
from whybox_evaluation.class_names import Names, tidied
from whybox_evaluation.dataset import Boxes, Predictions
from whybox_evaluation.inputs import Inputs, Source, existing_path
from whybox_evaluation.prediction_evidence import in_label_units, labels_found
from whybox_evaluation.prediction_numbering import first_class_id, with_right_images
from whybox_evaluation.readers import coco, first_few


def load_predictions(inputs: Inputs, source: Source | Predictions | None) -> Boxes:
    """From memory, from a JSON file, from a folder of text files, or by default from beside the images."""
    if isinstance(source, Predictions):
        return _from_memory(inputs, source)
    if source is None:
        if not inputs.folder:
            raise WhyboxError("invalid_config", "", Remedy("{--truth} needs {--predictions}, or the folder of images."))
        return _from_folder(inputs, [inputs.folder.images, inputs.folder.labels])
    path = existing_path(source)
    if not path.is_dir():
        return _from_coco(inputs, path)
    from whybox_evaluation.prediction_files import json_of_run

    saved = json_of_run(path)
    of_split = [path / inputs.folder.split] if inputs.folder and inputs.folder.split else []
    return _from_coco(inputs, saved) if saved else _from_folder(inputs, [path, *of_split])


def load_rival(inputs: Inputs, source: Source | Predictions) -> Boxes:
    """As `load_predictions`, for another model, which may have its classes in an order of its own."""
    if isinstance(source, Predictions) and source.class_names:
        return _from_memory(inputs, source, tidied(source.class_names))
    return load_predictions(inputs, source)


def _from_coco(inputs: Inputs, path: Path) -> Boxes:
    """A prediction must have its image, so the file is read with the frames that were set aside."""
    if not inputs.with_chosen_frames:
        return _read_coco(inputs, path)
    whole = copy.copy(inputs)
    whole.dataset, kept = inputs.with_chosen_frames
    return _read_coco(whole, path).on_images(kept)


def _read_coco(inputs: Inputs, path: Path) -> Boxes:
    listed = with_right_images(inputs, coco.read_predictions(path, inputs.dataset))
    boxes = listed.boxes
    if not inputs.dataset.in_pixels:
        boxes = boxes.scaled(1 / inputs.needed_sizes())

    def counted_from(first: int) -> Boxes:
        numbered = replace(boxes, class_id=boxes.class_id - first)
        return inputs.in_label_classes(numbered, None, path)

    def found(first: int) -> int:
        return int(labels_found(inputs, counted_from(first), same_class=True).sum())

    first = first_class_id(inputs, listed, path, found)
    boxes = inputs.in_label_classes(boxes, listed.names, path) if first is None else counted_from(first)
    inputs.warn_of_unlisted(boxes, path)
    return boxes


def _from_memory(inputs: Inputs, held: Predictions, names: Names | None = None) -> Boxes:
    from whybox_evaluation.prediction_files import stems_in
    from whybox_evaluation.readers.scored_lines import as_boxes, checked, scored_lines

    stems = stems_in(inputs.dataset, held.contents)
    unseen = [name for name, stem in zip(inputs.dataset.images, stems, strict=True) if stem not in held.images]
    if unseen:
        raise WhyboxError(
            "missing_data",
            f"{held.model} has not seen the labelled images {first_few(unseen)}. "
            "Give the folder that contains them all.",
        )
    origins = [f"The predictions of {held.model} on {held.images[stem]}" for stem in stems]
    lines = scored_lines(origins, (held.contents[stem] for stem in stems), of_trainer=False)
    boxes = checked(lines, as_boxes(lines, score_last=np.zeros(len(lines.starts), bool)))
    return _from_yolo(inputs, boxes, origins, held.model, names)


def _from_folder(inputs: Inputs, places: Sequence[Path]) -> Boxes:
    from whybox_evaluation.folder_swap import refuse_unfinished, unreplaced
    from whybox_evaluation.prediction_files import find_files, refusing_repeats
    from whybox_evaluation.prediction_layout import read_lines
    from whybox_evaluation.readers.scored_lines import scored_lines
    from whybox_evaluation.readers.yolo import read_content

    refuse_unfinished(places[0])
    files = find_files(inputs, places)
    contents = refusing_repeats(files, (read_content(path) if path else b"" for path in files.paths))
    with unreplaced(Path(next(filter(None, files.paths)))):
        lines = scored_lines(files.paths, contents, of_trainer=any(files.of_trainer))
    boxes = read_lines(inputs, lines, files.paths, np.array(files.of_trainer))
    return _from_yolo(inputs, boxes, files.paths, files.place)


def _from_yolo(
    inputs: Inputs, boxes: Boxes, paths: Sequence[str | None], origin: Path | str, names: Names | None = None
) -> Boxes:
    """YOLO's numbered classes and fractions, in the classes and units of the labels."""
    boxes = inputs.in_label_classes(boxes, names, origin)
    inputs.warn_of_unlisted(boxes, paths)
    return in_label_units(inputs, boxes)
