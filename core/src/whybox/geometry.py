"""Overlaps and masks of upright and rotated boxes. IoU is continuous: no pixel is added to a side."""

from __future__ import annotations

import math

import numpy as np

from whybox.arrays import Array, Box, Obb, Rect
from whybox.detections import Detection

_UNIT_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def xyxy_from_centres(cxcywh: Array) -> Array:
    """Rows of cx, cy, w, h as rows of x1, y1, x2, y2."""
    half = cxcywh[..., 2:4] / 2
    return np.concatenate([cxcywh[..., :2] - half, cxcywh[..., :2] + half], axis=-1)


def box_iou(first: Array | Box, second: Array | Box) -> Array:
    """IoU of upright boxes along the last axis, broadcast over the others. No area gives 0."""
    a, b = np.asarray(first, np.float64), np.asarray(second, np.float64)
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    shared = sides[..., 0] * sides[..., 1]
    union = _area(a) + _area(b) - shared
    return np.asarray(shared / np.where(union > 0, union, np.inf))


def _area(boxes: Array) -> Array:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def corners(obbs: Array | Obb) -> Array:
    """The four corners of each rotated box, as ...×4×2."""
    boxes = np.asarray(obbs, np.float64)[..., None, :]
    along, across = _UNIT_CORNERS[:, 0] * boxes[..., 2], _UNIT_CORNERS[:, 1] * boxes[..., 3]
    cos, sin = np.cos(boxes[..., 4]), np.sin(boxes[..., 4])
    return np.stack([boxes[..., 0] + along * cos - across * sin, boxes[..., 1] + along * sin + across * cos], axis=-1)


def enclosing_boxes(obbs: Array | Obb) -> Array:
    """The upright box around each rotated one."""
    points = corners(obbs)
    return np.concatenate([points.min(axis=-2), points.max(axis=-2)], axis=-1)


def as_rotated(detection: Detection) -> Obb:
    """A detection's rotated box, or its upright one at angle 0."""
    x1, y1, x2, y2 = detection.box
    return detection.obb or ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, 0.0)


def polygon_iou(first: Obb, second: Obb) -> float:
    """The exact IoU of two rotated boxes."""
    import shapely

    shared = shapely.intersection(shapely.Polygon(corners(first)), shapely.Polygon(corners(second))).area
    union = first[2] * first[3] + second[2] * second[3] - shared
    return min(float(shared / union), 1.0) if union > 0 else 0.0


def iou(first: Detection, second: Detection) -> float:
    """Polygon IoU if both detections are rotated, otherwise that of their upright boxes."""
    upright = float(box_iou(first.box, second.box))
    if upright > 0 and first.obb is not None and second.obb is not None:
        return polygon_iou(first.obb, second.obb)
    return upright


def pixel_rect(box: Box, frame_shape: tuple[int, ...]) -> Rect:
    """The pixels of the frame that a box touches."""
    x1, y1, x2, y2 = np.clip(box, 0, [frame_shape[1], frame_shape[0]] * 2)
    return math.floor(x1), math.floor(y1), math.ceil(x2), math.ceil(y2)


def inside_mask(detection: Detection, frame_shape: tuple[int, ...]) -> Array:
    """The pixels that an upright box touches, or those whose centres lie in or on a rotated one."""
    mask = np.zeros(frame_shape[:2], bool)
    x0, y0, x1, y1 = pixel_rect(detection.box, frame_shape)
    if detection.obb is None:
        mask[y0:y1, x0:x1] = True
        return mask
    cx, cy, width, height, angle = detection.obb
    dx, dy = np.arange(x0, x1) + 0.5 - cx, np.arange(y0, y1)[:, None] + 0.5 - cy
    cos, sin = math.cos(angle), math.sin(angle)
    rounding = 1e-9
    mask[y0:y1, x0:x1] = (np.abs(dx * cos + dy * sin) <= width / 2 + rounding) & (
        np.abs(dy * cos - dx * sin) <= height / 2 + rounding
    )
    return mask
