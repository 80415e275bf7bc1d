"""Non-maximum suppression, for every family that uses it."""

from __future__ import annotations

import cv2
import numpy as np

from whybox.arrays import Array


def nms(boxes: Array, scores: Array, classes: Array, iou_threshold: float) -> Array:
    """The rows that greedy suppression within each class keeps, by falling score (ties: first row).

    A box goes if a kept box of its class overlaps it by more than the threshold.
    """
    if len(boxes) < 2:
        return np.arange(len(boxes))
    xywh = boxes.astype(np.float64)
    xywh[:, 2:] -= xywh[:, :2]
    kept = cv2.dnn.NMSBoxesBatched(xywh, scores, classes.astype(np.int32), 0.0, iou_threshold)  # type: ignore[arg-type]
    return np.asarray(kept, np.intp).ravel()
