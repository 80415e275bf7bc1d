"""The ways in which a line of predictions can be read. `whybox_evaluation.prediction_layout` chooses among them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.dataset import Boxes, upright_corners
from whybox_evaluation.readers.yolo import Lines
from whybox_evaluation.rows import spans

BOX = 6
ROTATED = 10
"""Fields of a line, with its class and its confidence."""
MOST_FIELDS = 100_000
"""Of the outline of a mask."""
YORU_LAYOUT = "`class confidence cx cy w h` or `class confidence x1 y1 … x4 y4`"
TRAINER_LAYOUT = "`class cx cy w h confidence`, as a trainer does with save_txt and save_conf"
FARTHEST = 4
"""In image widths. A prediction may reach past the edge."""


def scored_lines(paths: Sequence[str | None], contents: Iterable[bytes], *, of_trainer: bool) -> Lines:
    """The lines of one file for each image. Only a trainer's may hold keypoints or outlines."""
    layout = TRAINER_LAYOUT if of_trainer else YORU_LAYOUT
    lines = Lines(paths, contents, layout, MOST_FIELDS if of_trainer else ROTATED)
    class_id = lines.values[lines.starts]
    is_no_id = (class_id < 0) | (class_id >= 2**31) | (class_id != np.floor(class_id))
    lines.refuse(is_no_id, f"does not start with a class id, a whole number from 0. Write {layout}")
    return lines


def last_fields(lines: Lines) -> Array:
    return np.asarray(lines.values[lines.starts + lines.fields - 1])


def as_boxes(lines: Lines, score_last: Array) -> Boxes:
    """Lines of upright and rotated boxes. Each has its confidence last if `score_last` says so, or else second."""
    rotated = lines.fields == ROTATED
    score = lines.values[lines.starts + np.where(score_last, np.where(rotated, ROTATED, BOX) - 1, 1)]
    firsts = lines.starts + np.where(score_last, 1, 2)
    xywh = _centred(lines, firsts)
    corners = None
    if rotated.any():
        points = lines.values[firsts[rotated, None] + np.arange(8)].reshape(-1, 4, 2)
        low = points.min(axis=1)
        xywh[rotated] = np.column_stack([low, points.max(axis=1) - low])
        corners = upright_corners(xywh)
        corners[rotated] = points
    return _boxes(lines, xywh, score, corners)


def as_poses(lines: Lines) -> Boxes:
    """Lines of a box, its keypoints and the confidence."""
    return _boxes(lines, _centred(lines, lines.starts + 1), last_fields(lines))


def as_outlines(lines: Lines) -> Boxes:
    """Lines of a mask's outline and the confidence. Each gives the upright box around it."""
    points = (lines.fields - 1) // 2
    firsts = np.cumsum(points) - points
    xy = lines.values[spans(lines.starts + 1, 2 * points)].reshape(-1, 2)
    low = np.minimum.reduceat(xy, firsts)
    return _boxes(lines, np.column_stack([low, np.maximum.reduceat(xy, firsts) - low]), last_fields(lines))


def faults(boxes: Boxes) -> dict[str, Array]:
    """For each thing that no prediction can have, the lines that have it."""
    sizes = boxes.xywh[:, 2:]
    far = np.maximum(np.abs(boxes.xywh[:, :2] + sizes / 2), np.abs(sizes)) > FARTHEST
    return {
        "seems to be in pixel units. Divide x by the image's width, and y by its height": far[:, 0] | far[:, 1],
        "has a confidence outside 0 to 1. Correct it": (boxes.score < 0) | (boxes.score > 1),
        "has a negative width or height. Correct it": (sizes[:, 0] < 0) | (sizes[:, 1] < 0),
    }


def checked(lines: Lines, boxes: Boxes) -> Boxes:
    """A reading of the lines, unless it has a fault."""
    for problem, wrong in faults(boxes).items():
        lines.refuse(wrong, problem)
    return boxes


def _centred(lines: Lines, firsts: Array) -> Array:
    xywh = np.column_stack([lines.values[firsts + place] for place in range(4)])
    xywh[:, :2] -= xywh[:, 2:] / 2  # from the centre to the corner
    return xywh


def _boxes(lines: Lines, xywh: Array, score: Array, corners: Array | None = None) -> Boxes:
    return Boxes(lines.image, lines.values[lines.starts].astype(np.int64), xywh, lines.number, corners, score)
