"""Decides what the lines of text predictions hold: boxes, poses or outlines, with or without a confidence.

A trainer's files do not say. Ten fields are a rotated box, a box with two keypoints, or an outline of four points.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.inputs import Inputs
from whybox_evaluation.prediction_evidence import far_more, in_label_units, labels_found
from whybox_evaluation.prediction_order import are_rectangles, read_in_order
from whybox_evaluation.readers import scored_lines as scored
from whybox_evaluation.readers.scored_lines import BOX, ROTATED
from whybox_evaluation.readers.yolo import Lines

_SAVE_CONF = "Predict again with save_conf=True, or with --save-conf in YOLOv5"
_NO_CONFIDENCE = f"has no confidence, so the predictions cannot be ranked. {_SAVE_CONF}"
_USE_JSON = "give the predictions.json that the trainer's `val` writes with save_json"
_AS_GOOD = 0.15
"""Two readings of keypoints fit alike if the shares of them that lie at their box differ by less."""
_BEYOND_CHANCE = 10
"""Steps from one line to the next that do not all go the same way by luck."""


def read_lines(inputs: Inputs, lines: Lines, paths: Sequence[str | None], of_trainer: Array) -> Boxes:
    """The predictions, in fractions of the image. `of_trainer` says which images' files are named as a trainer's."""
    named_last = of_trainer[lines.image]
    last = scored.last_fields(lines)
    has_track_id = named_last & (lines.fields == BOX + 1) & (last >= 1) & (last == np.floor(last))
    is_box = (lines.fields == BOX) | (lines.fields == ROTATED) | has_track_id
    lines.refuse(~named_last & ~is_box, f"has the wrong number of fields. Write {scored.YORU_LAYOUT}, or predict again")
    lines.refuse(lines.fields == BOX - 1, _NO_CONFIDENCE)
    lines.refuse(lines.fields < BOX, f"has too few fields for a box or an outline. Predict again, or {_USE_JSON}")
    if is_box.all() and (not named_last.all() or _are_boxes(lines)):
        return read_in_order(inputs, lines, paths, of_trainer)
    lines.refuse(~named_last, "is in YORU's layout, and other files hold keypoints or outlines. Keep the models apart")
    return scored.checked(lines, _poses_or_outlines(inputs, lines))


def _are_boxes(lines: Lines) -> bool:
    """Whether each line of ten fields has the corners of a box, with the confidence before or after them."""
    starts = lines.starts[lines.fields == ROTATED, None]
    readings = (lines.values[starts + first + np.arange(8)].reshape(-1, 4, 2) for first in (1, 2))
    return bool(np.logical_or(*map(are_rectangles, readings)).all())


def _poses_or_outlines(inputs: Inputs, lines: Lines) -> Boxes:
    def found(boxes: Boxes) -> int:
        possible = np.flatnonzero((boxes.xywh[:, 2:] >= 0).all(axis=1))
        return int(labels_found(inputs, in_label_units(inputs, boxes.take(possible))).sum())

    poses = scored.as_poses(lines)
    outlines = scored.as_outlines(lines)
    as_poses = found(poses)
    as_outlines = found(outlines)
    other_length = lines.fields != lines.fields[0]
    if far_more(as_poses, as_outlines):
        lines.refuse(other_length, "has another number of fields than the first line. Keep the models' files apart")
        _check_pose_confidence(lines, poses)
        return poses
    if not (other_length.any() or far_more(as_outlines, as_poses)):
        raise lines.error(
            0,
            "this may be a box with keypoints or the outline of a mask, and the labels do not show which. "
            f"Check that the predictions are of these images, or {_USE_JSON}",
        )
    lines.refuse(lines.fields % 2 == 1, _NO_CONFIDENCE)
    lines.refuse(lines.fields == BOX, f"is a box, and other lines are outlines. Keep the models apart, or {_USE_JSON}")
    if (lines.fields == ROTATED).all() and inputs.dataset.truth.corners is not None:
        return scored.as_boxes(lines, np.ones(len(outlines), bool))  # rotated boxes, cut off at the image's edge
    inputs.warnings.append(
        "The predictions are outlines of masks, so the box around each is scored. "
        f"For the model's own boxes, {_USE_JSON}."
    )
    return outlines


def _check_pose_confidence(lines: Lines, poses: Boxes) -> None:
    """Without save_conf a line ends with a keypoint's place or visibility, which looks like a confidence."""
    after_box = int(lines.fields[0]) - 5
    fits = {size: _share_at_box(lines, poses, size) for size in (2, 3) if after_box >= size and after_box % size < 2}
    best = max(fits.values(), default=0)
    has_confidence = {after_box % size == 1 for size, fit in fits.items() if fit > best - _AS_GOOD}
    if has_confidence == {True} or (True in has_confidence and _is_ranked(poses)):
        return
    if True not in has_confidence:
        raise lines.error(0, f"this pose {_NO_CONFIDENCE}")
    raise lines.error(0, f"the last field may be the confidence or belong to a keypoint. {_SAVE_CONF}, or {_USE_JSON}")


def _share_at_box(lines: Lines, poses: Boxes, size: int) -> float:
    """Of the keypoints, if each has `size` fields. Some trainers put one that is not seen at 0, 0."""
    places = lines.starts[:, None] + np.arange(5, lines.fields[0] - size + 1, size)
    points = np.stack([lines.values[places], lines.values[places + 1]], axis=-1)
    sizes = poses.xywh[:, None, 2:]
    at_box = (np.abs(points - poses.xywh[:, None, :2] - sizes / 2) <= 0.75 * sizes).all(axis=-1)
    return float((at_box | (points == 0).all(axis=-1)).mean())


def _is_ranked(boxes: Boxes) -> bool:
    """Whether the lines of every file are in the order of their scores, as Ultralytics writes them."""
    steps = np.diff(boxes.score)[np.diff(boxes.image) == 0]
    return bool((steps <= 0).all() and np.count_nonzero(steps) >= _BEYOND_CHANCE)
