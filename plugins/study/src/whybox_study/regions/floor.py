"""Bare floor: other light on it, and a place on it for each region's control."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import cv2
import numpy as np

from whybox.arena import difference
from whybox.arrays import Array, Image
from whybox_study.regions.shapes import bounds

_LIKE_FLOOR = 16
"""Grey levels by which even a perfectly plain floor may vary."""
_LIKE_DISTANCE = 0.1

LIGHT_STEP = 24
"""Grey levels, about a tenth of the range."""
_BRIGHTNESS = {"lighter": (1, 1, 1), "darker": (-1, -1, -1)}
LIGHTS = {**_BRIGHTNESS, "redder": (-1, 0, 1), "bluer": (1, 0, -1), "greener": (0, 1, 0), "less green": (0, -1, 0)}
"""For each light, the steps that it adds to blue, green and red."""
_GREY = 4
"""Grey levels by which the channels of a grey frame may differ."""


class Control(NamedTuple):
    """A patch of bare floor to compare a region with, and how well it could be made to `match` the region."""

    match: Literal["same shape", "same area", "no room"]
    mask: Array


def other_lights(frame: Image) -> Iterator[tuple[str, Image]]:
    """The whole frame changes, so there is no new edge. A grey frame has no colour that could be a cue."""
    is_grey = np.ptp(frame[::4, ::4], axis=2).max() <= _GREY
    lights = _BRIGHTNESS if is_grey else LIGHTS
    for name, steps in lights.items():
        yield name, with_levels_added(frame, LIGHT_STEP * np.array(steps))


def with_levels_added(frame: Image, levels: Array) -> Image:
    """`levels` has a number for each channel."""
    table = np.clip(np.arange(256)[:, None, None] + np.rint(levels), 0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(frame, table), np.uint8)


def bare_floor(frame: Image, colour: Array, unclaimed: Array) -> Array:
    """The unclaimed pixels that look like floor. A control on a mark that nobody named would hide a true effect."""
    if not unclaimed.any():
        return unclaimed
    unlike = difference(np.asarray(cv2.blur(frame, (5, 5)), np.uint8), colour)
    marked = unlike > max(_LIKE_FLOOR, 3 * np.quantile(unlike[unclaimed], 0.4))
    far_from_marks = cv2.dilate(marked.view(np.uint8), np.ones((5, 5), np.uint8)) == 0
    return np.asarray(unclaimed & far_from_marks)


def control_for(region: Array, bare: Array, centre: Array, random: np.random.Generator) -> Control:
    """A mask with the region's area on bare floor, as nearly as can be at the region's distance from `centre`."""
    room = bare & ~region
    if np.count_nonzero(room) < np.count_nonzero(region):
        return Control("no room", np.zeros_like(region))
    copy = _same_shape(region, room, centre, random)
    if copy is not None:
        return Control("same shape", copy)
    return Control("same area", _same_area(region, room, centre, random))


def _same_shape(region: Array, room: Array, centre: Array, random: np.random.Generator) -> Array | None:
    """The region moved into the `room`, if it fits anywhere."""
    x0, y0, x1, y1 = bounds(region)
    shape = region[y0:y1, x0:x1]
    blocked = cv2.matchTemplate((~room).astype(np.float32), shape.astype(np.float32), cv2.TM_CCORR)
    tops, lefts = np.nonzero(blocked < 0.5)
    if not len(tops):
        return None
    down, across = np.argwhere(shape).mean(axis=0) + 0.5
    distances = np.hypot(lefts + across - centre[0], tops + down - centre[1])
    chosen = _at_distance(distances, mean_distance(region, centre), random)
    left, top = lefts[chosen], tops[chosen]
    mask = np.zeros_like(region)
    mask[top : top + y1 - y0, left : left + x1 - x0] = shape
    return mask


def _same_area(region: Array, room: Array, centre: Array, random: np.random.Generator) -> Array:
    """A patch of the `room` that grows around the target more readily than away from it."""
    rows, columns = np.nonzero(room)
    wanted = mean_distance(region, centre)
    distances = np.hypot(columns + 0.5 - centre[0], rows + 0.5 - centre[1])
    start = _at_distance(distances, wanted, random)
    cost = np.hypot(columns - columns[start], rows - rows[start]) + 3 * np.abs(distances - wanted)
    cheapest = np.argsort(cost, kind="stable")[: np.count_nonzero(region)]
    mask = np.zeros_like(region)
    mask[rows[cheapest], columns[cheapest]] = True
    return mask


def _at_distance(distances: Array, wanted: float, random: np.random.Generator) -> int:
    """The index of one of the distances that are about as wanted."""
    errors = np.abs(distances - wanted)
    return int(random.choice(np.flatnonzero(errors <= errors.min() + _LIKE_DISTANCE * wanted)))


def mean_distance(mask: Array, centre: Array) -> float:
    """Of the mask's pixels from `centre`. It is NaN for an empty mask."""
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return math.nan
    return float(np.hypot(columns + 0.5 - centre[0], rows + 0.5 - centre[1]).mean())
