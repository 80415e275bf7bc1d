"""Overlaps and masks of upright and rotated boxes. IoU is continuous: no pixel is added to a side."""

from __future__ import annotations

import math

import numpy as np

from whybox.arrays import Array, Box, Obb, Rect
from whybox.detections import Detection

__all__ = [
    "as_rotated",
    "box_iou",
    "corners",
    "enclosing_boxes",
    "inside_mask",
    "iou",
    "pixel_rect",
    "polygon_iou",
    "shared_areas",
    "xyxy_from_centres",
]

_UNIT_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_NEXT = np.array([1, 2, 3, 0])
_IN_CACHE = 1024
"""Pairs of quadrilaterals that are worked on at a time."""


def xyxy_from_centres(cxcywh: Array) -> Array:
    """Rows of cx, cy, w, h as rows of x1, y1, x2, y2."""
    half = cxcywh[..., 2:4] / 2
    return np.concatenate([cxcywh[..., :2] - half, cxcywh[..., :2] + half], axis=-1)


def box_iou(first: Array | Box, second: Array | Box) -> Array:
    """IoU of upright boxes along the last axis, broadcast over the others. No area gives 0."""
    a = np.asarray(first, np.float64)
    b = np.asarray(second, np.float64)
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    shared = sides[..., 0] * sides[..., 1]
    union = _area(a) + _area(b) - shared
    return np.asarray(shared / np.where(union > 0, union, np.inf))


def _area(boxes: Array) -> Array:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def corners(obbs: Array | Obb) -> Array:
    """The four corners of each rotated box, as ...×4×2."""
    boxes = np.asarray(obbs, np.float64)[..., None, :]
    along = _UNIT_CORNERS[:, 0] * boxes[..., 2]
    across = _UNIT_CORNERS[:, 1] * boxes[..., 3]
    cos = np.cos(boxes[..., 4])
    sin = np.sin(boxes[..., 4])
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
    """The IoU of two rotated boxes, to 12 decimals: so it is exactly 0 if they are apart, and 1 if they are equal."""
    rings = corners(np.array([first, second]))
    areas = (first[2] * first[3], second[2] * second[3])
    shared = min(float(shared_areas(rings[:1], rings[1:])[0]), *areas)
    return round(shared / (sum(areas) - shared), 12) if shared > 0 else 0.0


def shared_areas(first: Array, second: Array) -> Array:
    """The area that each two quadrilaterals share. Both are N×4×2, with corners that turn the same way.

    A polygon is the signed sum of the trapezoids under its edges, so the shared area is a signed sum over pairs of
    edges of the area between them. It is continuous in the corners: shared edges and points need no special case.
    """
    areas = np.empty(len(first))
    for start in range(0, len(first), _IN_CACHE):
        rows = slice(start, start + _IN_CACHE)
        x0, y0, slope0, left0, right0, sign0 = (part[:, None] for part in _sides(first[rows]))
        x1, y1, slope1, left1, right1, sign1 = _sides(second[rows])
        left = np.maximum(left0, left1)
        right = np.minimum(right0, right1)
        near, far = (y0 + slope0 * (x - x0) - y1 - slope1 * (x - x1) for x in (left, right))
        span = np.abs(near) + np.abs(far)
        gap = span + 2 * np.minimum(near * far, 0) / np.where(span > 0, span, 1)  # less where the edges cross
        areas[rows] = (sign0 * sign1 * np.maximum(right - left, 0) * gap).sum(axis=(0, 1)) / -4
    return areas


def _sides(rings: Array) -> tuple[Array, ...]:
    """Each edge's start, slope, ends in x and direction, as 4×N."""
    x, y = np.ascontiguousarray(rings.T)
    x_next = x[_NEXT]
    y_next = y[_NEXT]
    run = x_next - x
    slope = (y_next - y) / np.where(np.abs(run) > 1e-100, run, 1)  # a steeper edge has no area under it
    return x, y, slope, np.minimum(x, x_next), np.maximum(x, x_next), np.sign(run)


def iou(first: Detection, second: Detection) -> float:
    """Polygon IoU if both detections are rotated, otherwise that of their upright boxes."""
    upright = float(box_iou(first.box, second.box))
    if upright > 0 and first.obb is not None and second.obb is not None:
        return polygon_iou(first.obb, second.obb)
    return upright


def pixel_rect(box: Box, frame_shape: tuple[int, ...]) -> Rect:
    """The whole pixels that `box` touches, cut to a frame whose height and width are `frame_shape`."""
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
    dx = np.arange(x0, x1) + 0.5 - cx
    dy = np.arange(y0, y1)[:, None] + 0.5 - cy
    cos = math.cos(angle)
    sin = math.sin(angle)
    rounding = 1e-9
    mask[y0:y1, x0:x1] = (np.abs(dx * cos + dy * sin) <= width / 2 + rounding) & (
        np.abs(dy * cos - dx * sin) <= height / 2 + rounding
    )
    return mask
