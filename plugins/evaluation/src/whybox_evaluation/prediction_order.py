"""Decides for each file of boxes whether its confidence is the second field, as in YORU's, or the last.

Every such line is valid in both orders. A file's name says which to expect. Two things can speak against that: read in
the wrong order, boxes stick out of the image or are no rectangles, and they do not lie on the labels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array
from whybox.errors import Message, Remedy, WhyboxError
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.inputs import Inputs
from whybox_evaluation.prediction_evidence import in_label_units, labels_found
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.scored_lines import ROTATED, as_boxes, checked, faults
from whybox_evaluation.readers.yolo import Lines

_OVERHANG = 0.05
"""How far past the image's edge an upright box may reach, as a share of the image. Most detectors clip theirs."""
_EXACT = 0.9
"""An IoU that a wrong reading does not reach by chance."""
_CLOSE = 0.7
_LARGE = 0.3
"""By chance, it reaches this IoU only with boxes that are larger than this share of the image."""
_SEVERAL = 3
_MANY = 10
"""Files. One or two may fit the other order by chance, but only among many that fit their own."""
_PREDICT_AGAIN = Remedy("Predict again into an empty folder, or use {--model}.", action="predict_afresh")


def read_in_order(inputs: Inputs, lines: Lines, paths: Sequence[str | None], named_last: Array) -> Boxes:
    """Lines of boxes, each in the order of its file. `named_last` is what the name of each image's file suggests."""
    named = as_boxes(lines, named_last[lines.image])
    other = as_boxes(lines, ~named_last[lines.image])
    swapped = _swapped_files(inputs, lines, paths, named, other)
    if not swapped.any():
        return checked(lines, named)
    for last, place in ((True, "last"), (False, "second")):
        if names := _names(paths, swapped & (named_last != last)):
            inputs.warnings.append(f"The confidence is read from the {place} field of {names}, as the boxes show.")
    return checked(lines, as_boxes(lines, (named_last ^ swapped)[lines.image]))


def are_rectangles(corners: Array) -> Array:
    """Whether opposite sides are alike. The angles say nothing, as x and y are fractions of different lengths."""
    gap = np.abs(corners[:, 0] + corners[:, 2] - corners[:, 1] - corners[:, 3]).max(axis=1)
    return np.asarray(gap <= 0.02 * np.ptp(corners, axis=1).max(axis=1) + 1e-4)


def _swapped_files(inputs: Inputs, lines: Lines, paths: Sequence[str | None], named: Boxes, other: Boxes) -> Array:
    """For each image, whether its file has the other order. Files that could have either are refused."""
    none = np.zeros(len(paths), bool)
    signs = _signs(inputs, lines, named, other)
    if signs is None or not signs.for_other.any():
        return none
    doubtful = _names(paths, signs.for_other)
    if not signs.is_certain:
        if signs.is_chance:
            return none
        if signs.for_named.sum() >= _MANY and not signs.is_strong:
            cause = f"The fields of {doubtful} may be in another order than in the other files. They are read alike."
            inputs.warnings.append(Message(cause, _PREDICT_AGAIN))
            return none
    if signs.for_other.sum() >= _SEVERAL and not signs.for_named.any():
        return _files_with(inputs, lines, np.arange(len(named)))
    differ = _files_with(inputs, lines, (named.score != other.score) | (named.xywh != other.xywh).any(axis=1))
    if undecided := _names(paths, differ & ~signs.for_named & ~signs.for_other):
        raise WhyboxError(
            "missing_data",
            f"The predictions may be in two orders, as {doubtful} must be read in another than the name suggests. "
            f"Nothing shows whether the confidence is second or last in {undecided}.",
            _PREDICT_AGAIN,
        )
    return signs.for_other


@dataclass(frozen=True)
class _Signs:
    """For each image, whether its file speaks for the order of its name or for the other. Many do neither."""

    for_named: Array
    for_other: Array
    is_certain: bool
    """Some file has the other order beyond doubt."""
    is_strong: bool
    """The labels speak for the other order in several files, or in one whose boxes are small."""
    is_chance: bool
    """No more speaks for the other order than in any folder."""


def _signs(inputs: Inputs, lines: Lines, named: Boxes, other: Boxes) -> _Signs | None:
    """None if nothing speaks for the other order, which is usual and is seen quickly."""

    def files_with(rows: Array) -> Array:
        return _files_with(inputs, lines, rows)

    def found(boxes: Boxes, files: Array, iou: float = 0.5) -> Array:
        rows = np.flatnonzero(files[lines.image])
        return labels_found(inputs, in_label_units(inputs, boxes.take(rows)), iou=iou)

    has_lines = files_with(np.arange(len(named)))
    named_valid = has_lines & ~files_with(_is_faulty(named))
    other_valid = has_lines & ~files_with(_is_faulty(other))
    named_shaped = named_valid & ~files_with(_is_misshapen(lines, named))
    other_shaped = other_valid & ~files_with(_is_misshapen(lines, other))
    by_shape = other_shaped.astype(int) - named_shaped
    other_found = found(other, other_valid & (by_shape >= 0))
    if not (other_found.any() or (by_shape > 0).any()):
        return None

    named_found = found(named, named_valid)
    by_labels = np.sign(other_found - named_found)
    for_other = by_shape + by_labels > 0
    for_named = has_lines & ((by_shape + by_labels < 0) | ~other_valid)
    shapes_agree = for_other & (by_shape > 0)
    labels_agree = for_other & (by_labels > 0)
    is_clipped = not (for_named & ~named_shaped).any()
    # By chance, few of the files that could have the other order lie on a label in it.
    could_be_other = for_other | (has_lines & ~for_named & (named_found == 0))
    is_hit_by_chance = (for_named & (other_found > 0)).any()
    small = labels_agree & ~files_with(other.xywh[:, 2:].max(axis=1) > _LARGE)
    telling = small & (shapes_agree | (found(other, small, _CLOSE) > 0))
    is_unusual = (is_clipped and shapes_agree.any()) or (not is_hit_by_chance and labels_agree.any())
    certain = (found(other, for_other, _EXACT) > 0) | (shapes_agree & files_with(lines.fields == ROTATED))
    return _Signs(
        for_named,
        for_other,
        is_certain=bool(certain.any()),
        is_strong=labels_agree.sum() >= _SEVERAL or telling.any(),
        is_chance=4 * for_other.sum() < could_be_other.sum() and not is_unusual,
    )


def _files_with(inputs: Inputs, lines: Lines, rows: Array) -> Array:
    return np.bincount(lines.image[rows], minlength=len(inputs.dataset.images)) > 0


def _is_faulty(boxes: Boxes) -> Array:
    return np.asarray(np.logical_or.reduce(list(faults(boxes).values())))


def _is_misshapen(lines: Lines, boxes: Boxes) -> Array:
    x, y, width, height = boxes.xywh.T
    misshapen = (np.minimum(x, y) < -_OVERHANG) | (np.maximum(x + width, y + height) > 1 + _OVERHANG)
    if boxes.corners is not None:
        rotated = lines.fields == ROTATED
        misshapen[rotated] = ~are_rectangles(boxes.corners[rotated])
    return np.asarray(misshapen)


def _names(paths: Sequence[str | None], files: Array) -> str:
    return first_few(paths[image] for image in np.flatnonzero(files).tolist())
