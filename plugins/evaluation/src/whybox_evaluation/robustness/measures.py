"""What can be measured on frames without labels: their brightness, their sharpness and the animals' size."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

import whybox
from whybox.arrays import Array, Image
from whybox.geometry import pixel_rect
from whybox_evaluation.robustness import effects

_SMOOTHING = 1.5
_REBLUR = 3.0
"""Standard deviations in px. The first takes away the noise."""
_STEEPEST = 0.002
"""The share of the pixels that count as edges."""
RADII = (0, 2, 4, 8, 16)
ZOOMS = (1 / 2, 2**-0.5, 1, 2**0.5, 2, 2**1.5)
_LEAST_CONTRAST = 5
_OF_THE_BODY = 0.6
"""The share of the body's contrast with the floor that a pixel of it has. Wings and shadows have less."""
_AT_EDGE = 2
"""A box within so many px of a view's edge may be of a part of an animal."""


def edge_blur(frame: Image) -> float:
    """The variance in px² of the blur of the steepest edges. NaN if there are none.

    It follows from how much flatter a known further blur makes them (Zhuo and Sim 2011), whatever their contrast.
    """
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype(np.float32)
    fine, coarse = (float(np.quantile(_slopes(grey, sigma), 1 - _STEEPEST)) for sigma in (_SMOOTHING, _REBLUR))
    if not fine > coarse > 0.01:
        return math.nan
    ratio = (fine / coarse) ** 2
    return (_REBLUR**2 - ratio * _SMOOTHING**2) / (ratio - 1)


def blur_ladder(frame: Image) -> list[float]:
    """`edge_blur` of the frame under a defocus of each of the `RADII`."""
    return [edge_blur(effects.defocus(frame, radius)) for radius in RADII]


def defocus_like(blur: float, ladder: Sequence[float]) -> float:
    """The radius that gives this `edge_blur`. Blurs add up by their squares."""
    if math.isnan(blur) or math.isnan(ladder[0]):
        return math.nan
    return math.sqrt(np.interp(blur, np.fmax.accumulate(ladder), np.square(RADII)))


def _slopes(grey: Array, sigma: float) -> Array:
    smooth = cv2.GaussianBlur(grey, (0, 0), sigma)
    return np.asarray(cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)))


class Sighting(NamedTuple):
    """A frame's best detection: its score, and the animal's width in the frame's px."""

    score: float
    width: float


def body_width(frame: Image, detection: whybox.Detection) -> float:
    """The diameter of the largest circle within the dark or light body in a box. NaN if nothing stands out there.

    The box itself is no measure, since a detector draws boxes of the size that it was trained on. The width depends
    little on how the animal is turned, or on whether it touches another.
    """
    left, top, right, bottom = pixel_rect(detection.box, frame.shape)
    margin = max((right - left + bottom - top) // 20, 2)
    crop = frame[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]
    if not crop.size:
        return math.nan
    grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(np.float32)
    above_floor = grey - np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    body = max(np.quantile(above_floor, (0.03, 0.97)).tolist(), key=abs)
    if abs(body) < _LEAST_CONTRAST:
        return math.nan
    inside = np.pad(above_floor / body > _OF_THE_BODY, 1).astype(np.uint8)
    return 2 * float(cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE).max())


def sightings(
    model: whybox.Model, frames: Iterable[Image], size: tuple[int, int], zooms: Sequence[float]
) -> list[Sighting]:
    """One for each frame that has a detection at any of the `zooms`. The model sees views of this `size`."""
    best: dict[int, Sighting] = {}
    waiting: deque[tuple[int, float, Image]] = deque()

    def views() -> Iterator[Image]:
        for place, frame in enumerate(frames):
            for zoom in zooms:
                for view in _views(frame, zoom, size):
                    waiting.append((place, zoom, view))
                    yield view

    for detections in model.detect_each(views()):
        place, zoom, view = waiting.popleft()
        whole = [each for each in detections if min(*each.box[:2], *np.subtract(size, each.box[2:])) > _AT_EDGE]
        top = max(whole, key=lambda detection: detection.score, default=None)
        if top and (place not in best or top.score > best[place].score):
            best[place] = Sighting(top.score, body_width(view, top) / zoom)
    return list(best.values())


def _views(frame: Image, zoom: float, size: tuple[int, int]) -> Iterator[Image]:
    """They cover the magnified frame, and overlap."""
    zoomed = effects.resized(frame, zoom)
    width, height = size
    right, bottom = np.maximum(np.subtract(size, zoomed.shape[1::-1]), 0).tolist()
    colour = np.median(zoomed[::8, ::8], axis=(0, 1)).tolist()
    sides = (bottom // 2, bottom - bottom // 2, right // 2, right - right // 2)
    padded: Array = cv2.copyMakeBorder(zoomed, *sides, cv2.BORDER_CONSTANT, value=colour)
    for top, left in itertools.product(_starts(len(padded), height), _starts(padded.shape[1], width)):
        yield padded[top : top + height, left : left + width]


def _starts(length: int, window: int) -> list[int]:
    count = length // window + (length > window)
    return list(np.linspace(0, length - window, count).astype(int).tolist())
