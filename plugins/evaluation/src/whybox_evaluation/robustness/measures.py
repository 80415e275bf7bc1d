"""What can be measured on frames without labels: their brightness, their sharpness and the animals' size."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

import whybox
from whybox.arrays import Array, Image

_SMOOTHING = 1.5
_REBLUR = 3.0
"""Standard deviations in px. The first takes away the noise."""
_STEEPEST = 0.002
"""The share of the pixels that count as edges."""
ZOOMS = (1 / 2, 2**-0.5, 1, 2**0.5, 2, 2**1.5)
_AT_EDGE = 2
"""A box within so many px of a view's edge may be of a part of an animal."""


def edge_blur(frame: Image, long_side: int) -> float:
    """The variance in px² of the blur of the steepest edges, at a size with this `long_side`. NaN if there are none.

    It follows from how much flatter a known further blur makes them (Zhuo and Sim 2011), whatever their contrast.
    """
    scale = long_side / max(frame.shape)
    way = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    size = [max(round(side * scale), 1) for side in frame.shape[1::-1]]
    grey = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype(np.float32), size, interpolation=way)
    fine, coarse = (float(np.quantile(_slopes(grey, sigma), 1 - _STEEPEST)) for sigma in (_SMOOTHING, _REBLUR))
    if not fine > coarse > 0.01:
        return math.nan
    ratio = (fine / coarse) ** 2
    return (_REBLUR**2 - ratio * _SMOOTHING**2) / (ratio - 1)


def _slopes(grey: Array, sigma: float) -> Array:
    smooth = cv2.GaussianBlur(grey, (0, 0), sigma)
    return np.asarray(cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)))


def size_of(detection: whybox.Detection) -> float:
    """The diagonal of its box, which changes least when an animal turns."""
    x1, y1, x2, y2 = detection.box
    return math.hypot(*detection.obb[2:4]) if detection.obb else math.hypot(x2 - x1, y2 - y1)


def best_at_each_zoom(
    model: whybox.Model, frames: Sequence[Image], size: tuple[int, int]
) -> dict[float, list[whybox.Detection]]:
    """For each of the `ZOOMS`, the best detection of each frame that has any. The model sees views of this `size`."""
    best: dict[float, dict[int, whybox.Detection]] = defaultdict(dict)
    origins = []

    def views() -> Iterator[Image]:
        for (place, frame), zoom in itertools.product(enumerate(frames), ZOOMS):
            for view in _views(frame, zoom, size):
                origins.append((zoom, place))
                yield view

    for number, detections in enumerate(model.detect_each(views())):
        zoom, place = origins[number]
        for detection in detections:
            margins = (*detection.box[:2], *np.subtract(size, detection.box[2:]))
            if min(margins) > _AT_EDGE and detection.score > getattr(best[zoom].get(place), "score", 0):
                best[zoom][place] = detection
    return {zoom: list(best[zoom].values()) for zoom in ZOOMS}


def _views(frame: Image, zoom: float, size: tuple[int, int]) -> Iterator[Image]:
    """They cover the magnified frame."""
    way = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    zoomed = cv2.resize(frame, [max(round(side * zoom), 1) for side in frame.shape[1::-1]], interpolation=way)
    width, height = size
    right, bottom = np.maximum(np.subtract(size, zoomed.shape[1::-1]), 0).tolist()
    colour = np.median(zoomed[::8, ::8], axis=(0, 1)).tolist()
    sides = (bottom // 2, bottom - bottom // 2, right // 2, right - right // 2)
    zoomed = cv2.copyMakeBorder(zoomed, *sides, cv2.BORDER_CONSTANT, value=colour)
    for top, left in itertools.product(_starts(len(zoomed), height), _starts(zoomed.shape[1], width)):
        yield zoomed[top : top + height, left : left + width]


def _starts(length: int, window: int) -> list[int]:
    return list(np.linspace(0, length - window, math.ceil(length / window)).astype(int).tolist())
