"""A part of the frame at the size of a panel."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from whybox.arrays import Array, Box, Image, Obb, Rect
from whybox.geometry import corners as rotated_corners


def corners(box: Box, obb: Obb | None = None) -> Array:
    """The 4×2 corners of the rotated box if there is one, else of the upright one."""
    if obb is not None:
        return rotated_corners(obb)
    x1, y1, x2, y2 = box
    return np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], float)


def zoom_area(focus: Rect | None, whole: Rect) -> Rect:
    """What a close-up shows: the focus with a margin, made roughly square; the whole frame if that is hardly larger.

    Args:
        focus: What must be in it, as x0, y0, x1, y1. None stands for the whole frame.
        whole: The frame, as 0, 0, width, height.
    """
    if focus is None:
        return whole
    frame = np.array(whole[2:])
    start = np.clip(focus[:2], 0, frame)
    end = np.clip(focus[2:], 0, frame)
    sides = end - start
    squarer = np.maximum(sides, 0.8 * max(sides))
    size = np.minimum(np.ceil(squarer * 1.08), frame)
    if min(sides) <= 0 or size.prod() > 0.6 * frame.prod():
        return whole
    x, y = np.clip((start + end - size) // 2, 0, frame - size)
    return int(x), int(y), int(x + size[0]), int(y + size[1])


@dataclass(frozen=True)
class View:
    """Shows `area` of the frame in `width` × `height` pixels."""

    area: Rect
    width: int
    height: int

    @classmethod
    def fit(cls, area: Rect, width: float, height: float) -> View:
        """The largest view of `area` that keeps its shape, and fits in `width` × `height` pixels."""
        area_width = area[2] - area[0]
        area_height = area[3] - area[1]
        zoom = min(width / area_width, height / area_height)
        return cls(area, max(1, round(area_width * zoom)), max(1, round(area_height * zoom)))

    def picture(self, frame: Image) -> Image:
        """The view of a whole `frame`, as a new picture."""
        part = self._crop(frame)
        while part.shape[1] >= 2 * self.width and part.shape[0] >= 2 * self.height:
            # Halving is as smooth as INTER_AREA, and several times faster.
            part = cv2.resize(part, (part.shape[1] // 2, part.shape[0] // 2))
        blocky = self.width > 6 * part.shape[1]
        method = cv2.INTER_NEAREST_EXACT if blocky else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(part, (self.width, self.height), interpolation=method), np.uint8)

    def values(self, values: Array) -> Array:
        """The view of a whole map. Each pixel takes the strongest of the `values` under it, so no peak is lost."""
        high = self._pooled(values, np.fmax)
        low = self._pooled(values, np.fmin)
        return np.where(high >= -low, high, low)

    def outline(self, panel: Image, points: Array, colour: tuple[int, int, int], thickness: int) -> None:
        """Draw a polygon.

        Args:
            panel: A picture of this view, which is drawn on.
            points: The N×2 corners, in frame pixels.
            colour: Blue, green and red.
            thickness: Of the line, in the panel's pixels.
        """
        x0, y0, x1, y1 = self.area
        points = (points - (x0, y0)) * (self.width / (x1 - x0), self.height / (y1 - y0))
        polygon = np.clip(np.nan_to_num(points), -30000, 30000).astype(np.int32)
        upright = (polygon[0] == polygon[1]).any()
        cv2.polylines(panel, [polygon], True, colour, thickness, cv2.LINE_8 if upright else cv2.LINE_AA)

    def _pooled(self, values: Array, pick: np.ufunc) -> Array:
        rows = _pool(self._crop(values), self.height, pick, axis=0)
        return _pool(rows, self.width, pick, axis=1)

    def _crop(self, array: Array) -> Array:
        x0, y0, x1, y1 = self.area
        return array[y0:y1, x0:x1]


def _pool(values: Array, size: int, pick: np.ufunc, *, axis: int) -> Array:
    """Resize one axis. Where several values fall on one pixel, `pick` chooses among them."""
    length = values.shape[axis]
    if size >= length:
        nearest = (2 * np.arange(size) + 1) * length // (2 * size)
        return np.asarray(values.take(nearest, axis))
    edges = np.arange(size + 1) * length // size
    first = edges[:-1]
    last = edges[1:] - 1
    pooled: Array = values.take(first, axis)
    for offset in range(1, math.ceil(length / size)):
        pick(pooled, values.take(np.minimum(first + offset, last), axis), out=pooled)
    return pooled
