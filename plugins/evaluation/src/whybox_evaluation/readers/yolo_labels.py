"""YOLO labels of any task. A pose or a polygon gives its box.

The lines do not say what they are: nine numbers may be a rotated box, a polygon, or a box with two keypoints.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from whybox.arrays import Array
from whybox.errors import Remedy
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.readers.yolo import Lines, label_boxes, read_content

_MOST_FIELDS = 100_000
_LAYOUT = "`class cx cy w h`, with any keypoints after it, or `class x1 y1 x2 y2 …`"
_IN_WORDS = {"rotated": "a rotated box", "polygon": "a polygon", "pose": "a box with keypoints"}


def read_labels(
    paths: Sequence[str | None],
    warnings: list[str],
    *,
    shape: str | None = None,
    keypoints: tuple[int, int] | None = None,
    may_be_pose: bool = True,
) -> Boxes:
    """The boxes in one file for each image. `shape` or `keypoints` say what the lines with over five fields are."""
    lines = Lines(paths, (read_content(path) if path else b"" for path in paths), _LAYOUT, _MOST_FIELDS)
    fields = lines.fields
    wrong_count = "has the wrong number of fields"
    lines.refuse((fields < 5) | (fields == 6), f"{wrong_count}. Write {_LAYOUT}")
    long = fields > 5
    if keypoints and shape in (None, "pose"):
        expected = 5 + keypoints[0] * keypoints[1]
        lines.refuse(long & (fields != expected), f"{wrong_count}. With the dataset's kpt_shape, a line has {expected}")
        shape = "pose"
    if not long.any():
        return label_boxes(lines, long, warnings)
    shape = shape or _shape_of(lines, long, may_be_pose)
    lines.refuse(long & ~_has_length_of(shape, fields), f"{wrong_count} for {_IN_WORDS[shape]}. Write {_LAYOUT}")
    if shape == "polygon":
        _put_boxes_in_place(lines, long)
    return label_boxes(lines, long & (shape == "rotated"), warnings)


def _has_length_of(shape: str, fields: Array) -> Array:
    if shape == "rotated":
        return np.asarray(fields == 9)
    return np.asarray((fields % 2 == 1) | ((shape == "pose") & (fields % 3 == 2)))


def _shape_of(lines: Lines, long: Array, may_be_pose: bool) -> str:
    """The one reading that fits all long lines. Corners that form boxes are rotated boxes, as YORU writes them."""
    fields = lines.fields[long]
    first = int(long.argmax())
    lines.refuse(long & ~_has_length_of("pose", lines.fields), f"has the wrong number of fields. Write {_LAYOUT}")
    if (fields != fields[0]).any():
        return "polygon"
    numbers = lines.values[lines.starts[long, None] + np.arange(1, fields[0])]
    readings = []
    if fields[0] == 9:
        no_box = _is_no_box(numbers.reshape(-1, 4, 2))
        if 2 * no_box.sum() < len(no_box):
            return "rotated"
        first = int(np.flatnonzero(long)[no_box.argmax()])
        readings.append("rotated")
    if fields[0] % 2 and not (_has_visibility(numbers) and numbers[:, 6::3].max() == 2):
        readings.append("polygon")
    if _has_visibility(numbers) or (may_be_pose and _has_keypoints_in_box(numbers)):
        readings.append("pose")
    if len(readings) == 1:
        return readings[0]
    if not readings:
        raise lines.error(first, f"the line has the wrong number of fields. Write {_LAYOUT}")
    could_be = " or ".join(_IN_WORDS[reading] for reading in readings)
    remedy = Remedy("Say which with {--label-shape}, or with kpt_shape or task in a data.yaml.", action="say_shape")
    raise lines.error(first, f"its {fields[0]} fields could be {could_be}, and these give different boxes", remedy)


def _is_no_box(points: Array) -> Array:
    """Whether opposite sides differ much, and not because the image's edge has held a corner back."""
    gap = points[:, 0] + points[:, 2] - points[:, 1] - points[:, 3]
    held = (points == 1).astype(int) - (points == 0)
    closes_gap = (held * np.array([1, -1, 1, -1])[:, None] * gap[:, None] < 0).any(axis=1)
    size = np.ptp(points, axis=1).max(axis=1, keepdims=True)
    return np.asarray(((np.abs(gap) > 0.1 * size) & ~closes_gap).any(axis=1))


def _has_visibility(numbers: Array) -> bool:
    """Whether every third number after the box is 0, 1 or 2."""
    return numbers.shape[1] % 3 == 1 and bool(np.isin(numbers[:, 6::3], (0, 1, 2)).all())


def _has_keypoints_in_box(numbers: Array) -> bool:
    """Whether some line would make sense as a pose. A keypoint that is not seen is written as 0 0."""
    if numbers.shape[1] % 2:
        return False
    points = numbers[:, 4:].reshape(len(numbers), -1, 2)
    is_near = (np.abs(points - numbers[:, None, :2]) <= numbers[:, None, 2:4]).all(axis=2)
    return bool((is_near | (points <= 0).all(axis=2)).all(axis=1).any())


def _put_boxes_in_place(lines: Lines, polygons: Array) -> None:
    """Overwrite each polygon's first four numbers with the centre and the size of its box."""
    starts = lines.starts[polygons] + 1
    counts = lines.fields[polygons] // 2
    firsts = np.cumsum(counts) - counts
    xs = np.repeat(starts - 2 * firsts, counts) + 2 * np.arange(counts.sum())
    points = np.column_stack([lines.values[xs], lines.values[xs + 1]])
    low = np.minimum.reduceat(points, firsts)
    high = np.maximum.reduceat(points, firsts)
    far = np.zeros_like(polygons)
    far[polygons] = ((low < -0.5) | (high > 1.5)).any(axis=1)
    lines.refuse(far, "is no polygon in fractions of the image. Divide x by the image's width, and y by its height")
    lines.values[starts[:, None] + np.arange(4)] = np.column_stack([(low + high) / 2, high - low])
