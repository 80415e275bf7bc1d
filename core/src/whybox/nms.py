"""How detections are selected from candidates: by non-maximum suppression, or as the best few."""

from __future__ import annotations

import cv2
import numpy as np

from whybox.arrays import Array

__all__ = ["nms", "probabilistic_iou", "rotated_nms", "top_pairs"]

_TINY = 1e-7
_ROWS_AT_ONCE = 128  # keeps memory small when a low threshold lets every candidate in


def nms(boxes: Array, scores: Array, classes: Array, iou_threshold: float) -> Array:
    """The rows that greedy suppression within each class keeps, by falling score (ties: first row).

    A box goes if a kept box of its class overlaps it by more than the threshold.

    Args:
        boxes: Rows of x1, y1, x2, y2.
        scores: Each row's score.
        classes: Each row's class id.
        iou_threshold: The overlap above which the weaker box goes.
    """
    if len(boxes) < 2:
        return np.arange(len(boxes))
    xywh = boxes.astype(np.float64)
    xywh[:, 2:] -= xywh[:, :2]
    # Each class gets a strip of the plane to itself. So does each box without area, which overlaps
    # nothing, and which OpenCV would take for a copy of any other such box.
    flat = np.flatnonzero((xywh[:, 2:] <= 0).any(axis=1))
    xywh[flat, :2] = boxes.min()
    xywh[flat, 2:] = 1
    strips = classes.astype(np.float64)
    strips[flat] = -1 - np.arange(len(flat))
    xywh[:, 0] += strips * (np.ptp(boxes) + 2.0)
    kept = cv2.dnn.NMSBoxes(xywh, scores, 0.0, iou_threshold)  # type: ignore[arg-type]
    return np.asarray(kept, np.intp).ravel()


def probabilistic_iou(first: Array, second: Array) -> Array:
    """The overlap of rotated boxes (cx, cy, w, h, angle) along the last axis, broadcast over the others.

    It is one minus the Hellinger distance between Gaussians with the boxes' means and covariances
    (Llerena et al. 2021), with Ultralytics' guards against boxes that have no area.
    """
    one = np.asarray(first, np.float64)
    other = np.asarray(second, np.float64)
    xx, yy, xy = (a + b for a, b in zip(_covariance(one), _covariance(other), strict=True))
    dx = one[..., 0] - other[..., 0]
    dy = one[..., 1] - other[..., 1]
    joint = xx * yy - xy**2
    separate = np.abs(one[..., 2] * one[..., 3] * other[..., 2] * other[..., 3]) / 36
    apart = (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2) / (joint + _TINY) / 4
    unlike = np.log(np.maximum(joint, 0) / (separate + _TINY) + _TINY) / 2
    return np.asarray(1 - np.sqrt(1 - np.exp(-np.clip(apart + unlike, _TINY, 100)) + _TINY))


def _covariance(obbs: Array) -> tuple[Array, Array, Array]:
    along = obbs[..., 2] ** 2 / 12
    across = obbs[..., 3] ** 2 / 12
    cos = np.cos(obbs[..., 4])
    sin = np.sin(obbs[..., 4])
    return along * cos**2 + across * sin**2, along * sin**2 + across * cos**2, (along - across) * cos * sin


def rotated_nms(obbs: Array, scores: Array, classes: Array, iou_threshold: float) -> Array:
    """The rows that suppression by probabilistic IoU within each class keeps, by falling score (ties: first row).

    It is not greedy: a box goes if any better box of its class overlaps it by more than the threshold,
    even one that goes itself.

    Args:
        obbs: Rows of cx, cy, w, h, angle.
        scores: Each row's score.
        classes: Each row's class id.
        iou_threshold: The overlap above which the weaker box goes.
    """
    order = np.argsort(-scores, kind="stable")
    obbs = obbs[order]
    classes = classes[order]
    rank = np.arange(len(order))
    beaten = np.zeros(len(order), bool)
    for start in range(0, len(order), _ROWS_AT_ONCE):
        these = slice(start, start + _ROWS_AT_ONCE)
        better = slice(start + _ROWS_AT_ONCE)
        rivals = (rank[these, None] > rank[better]) & (classes[these, None] == classes[better])
        beaten[these] = (rivals & (probabilistic_iou(obbs[these, None], obbs[better]) > iou_threshold)).any(axis=1)
    return np.asarray(order[~beaten])


def top_pairs(confidence: Array, floor: float, limit: int) -> tuple[Array, Array]:
    """The rows and classes of the `limit` best scores above `floor`, by falling score (ties: first row).

    This is all the selection that an end-to-end detector does. One row may come under several classes.

    Args:
        confidence: A row for each candidate, and a column for each class.
        floor: The score that a pair must exceed.
        limit: The most pairs to give.
    """
    rows, classes = np.nonzero(confidence > floor)
    best = np.argsort(-confidence[rows, classes], kind="stable")[:limit]
    return rows[best], classes[best]
