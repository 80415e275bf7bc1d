"""How the boxes of a frame's tiles become the frame's detections, by the rules that SAHI has as its defaults.

The strongest box takes the weaker ones of its class that overlap it enough, and then the strongest that is left does
the same. A detection keeps the score and the candidate of its strongest box.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from whybox.arrays import Array
from whybox.detections import Detection

SAME_ANIMAL = 0.5
"""The overlap from which two boxes of a class are taken to be of one animal."""
LOW_CONF = 0.1
"""Under this threshold there are so many stray boxes that joining them would swell every detection."""


def merged(found: Sequence[Detection], frame_shape: tuple[int, int], conf: float) -> list[Detection]:
    """The frame's detections, by falling score.

    Overlap is the intersection over the smaller box, and a detection's box encloses all that it took. Under
    `LOW_CONF`, overlap is IoU and no box grows. A rotated box never grows, and is compared by its upright one.

    Args:
        found: The detections of all tiles, in frame pixels.
        frame_shape: The frame's height and width.
        conf: The model's lowest score of a detection.
    """
    boxes = np.array([each.box for each in found], np.float64).reshape(-1, 4)
    rotated = np.array([each.obb is not None for each in found], bool)
    boxes[rotated] = boxes[rotated].clip(0, frame_shape[::-1] * 2)

    # SAHI ranks and groups in float32, which decides what ties.
    rounded = boxes.astype(np.float32)
    scores = np.array([each.score for each in found], np.float32)
    x1, y1, x2, y2 = rounded.T
    order = np.lexsort((y2, x2, y1, x1, -scores))
    has_area = (boxes[order, :2] < boxes[order, 2:]).all(axis=1)
    order = order[has_area]
    classes = np.array([each.class_id for each in found], int)

    by_iou = conf < LOW_CONF
    detections = []
    for strongest, taken in _groups(rounded[order], classes[order], by_iou=by_iou):
        row = order[strongest]
        if by_iou or rotated[row] or not len(taken):
            detections.append(found[row])
        else:
            box = _grown(boxes[row], boxes[order[taken]])
            detections.append(replace(found[row], box=tuple(box.tolist())))
    return detections


def _groups(boxes: Array, classes: Array, *, by_iou: bool) -> Iterator[tuple[int, Array]]:
    """Each row that no earlier one has taken, with the later rows that it takes."""
    import shapely  # here, so that a model without tiles does not wait for it

    shapes = shapely.box(*boxes.T)
    index = shapely.STRtree(shapes)
    free = np.ones(len(boxes), bool)
    for row in range(len(boxes)):
        if not free[row]:
            continue
        free[row] = False
        near = np.sort(index.query(shapes[row]))
        near = near[free[near] & (classes[near] == classes[row])]
        taken = near[_overlap(boxes[row], boxes[near], by_iou=by_iou) >= SAME_ANIMAL]
        free[taken] = False
        yield row, taken


def _grown(box: Array, taken: Array) -> Array:
    """A box around those that it took. One that no longer overlaps enough, once the box has grown, is dropped."""
    for other in taken:
        if _overlap(box, other, by_iou=False) >= SAME_ANIMAL:
            box = np.concatenate([np.minimum(box[:2], other[:2]), np.maximum(box[2:], other[2:])])
    return box


def _overlap(box: Array, others: Array, *, by_iou: bool) -> Array:
    sides = np.minimum(box[2:], others[..., 2:]) - np.maximum(box[:2], others[..., :2])
    shared = np.maximum(sides, 0).prod(axis=-1)
    whole = _area(box) + _area(others) - shared if by_iou else np.minimum(_area(box), _area(others))
    return np.asarray(shared / np.where(whole > 0, whole, np.inf))


def _area(boxes: Array) -> Array:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1))
