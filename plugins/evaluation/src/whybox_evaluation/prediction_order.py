"""Decides for each file of boxes whether its confidence is the second field, as in YORU's, or the last.

Every such line is valid in both orders. A file's name says which to expect. Two things can speak against that: read in
the wrong order, boxes stick out of the image or are no rectangles, and they do not lie on the labels.
"""

from __future__ import annotations

from collections.abc import Sequence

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

    def files_with(rows: Array) -> Array:
        return np.bincount(lines.image[rows], minlength=len(paths)) > 0

    def found(boxes: Boxes, files: Array, iou: float = 0.5) -> Array:
        rows = np.flatnonzero(files[lines.image])
        return labels_found(inputs, in_label_units(inputs, boxes.take(rows)), iou=iou)

    none = np.zeros(len(paths), bool)
    has_lines = files_with(np.arange(len(named)))
    other_valid = has_lines & ~files_with(_is_faulty(other))
    if not other_valid.any():
        return none
    named_valid = has_lines & ~files_with(_is_faulty(named))
    named_shaped = named_valid & ~files_with(_is_misshapen(lines, named))
    other_shaped = other_valid & ~files_with(_is_misshapen(lines, other))
    by_shape = other_shaped.astype(int) - named_shaped
    other_found = found(other, other_valid & (by_shape >= 0))
    if not (other_found.any() or (by_shape > 0).any()):
        return none

    named_found = found(named, named_valid)
    by_labels = np.sign(other_found - named_found)
    for_other = by_shape + by_labels > 0
    for_named = has_lines & ((by_shape + by_labels < 0) | ~other_valid)
    beyond_doubt = for_other & (found(other, for_other, _EXACT) > 0)
    beyond_doubt |= for_other & (by_shape > 0) & files_with(lines.fields == ROTATED)
    # A file in the other order finds nothing as it is named. By chance, few of such files find something.
    unexplained = np.count_nonzero(has_lines & (named_found == 0) & ~for_named | for_other)
    if not beyond_doubt.any():
        if 4 * for_other.sum() < unexplained or not for_other.any():
            return none
        if (for_other & (by_labels > 0)).sum() < _SEVERAL and for_named.any():
            beyond_doubt = for_other & (by_shape > 0) & (by_labels > 0)
            if for_named.sum() >= _MANY and not beyond_doubt.any():
                names = _names(paths, for_other)
                cause = f"The fields of {names} may be in another order than in the other files. They are read alike."
                inputs.warnings.append(Message(cause, _PREDICT_AGAIN))
                return none
    if not for_named.any():
        return has_lines
    differ = files_with((named.score != other.score) | (named.xywh != other.xywh).any(axis=1))
    if undecided := _names(paths, differ & ~for_named & ~for_other):
        raise WhyboxError(
            "missing_data",
            f"The predictions are in two orders: {_names(paths, for_other)} must be read in another than "
            f"{_names(paths, for_named)}. Nothing shows whether the confidence is second or last in {undecided}.",
            _PREDICT_AGAIN,
        )
    return np.asarray(for_other)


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
    return first_few(paths[image] for image in np.flatnonzero(files))
