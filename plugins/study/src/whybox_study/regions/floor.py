"""Bare floor: other light on it, and a place on it for each region's control."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Literal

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
_GREY = 4


def other_lights(frame: Image) -> Iterator[tuple[str, Image]]:
    """The whole frame changes, so there is no new edge. A grey frame has no colour that could be a cue."""
    is_grey = np.ptp(frame[::4, ::4], axis=2).max() <= _GREY
    for name, way in (_BRIGHTNESS if is_grey else LIGHTS).items():
        yield name, with_levels_added(frame, LIGHT_STEP * np.array(way))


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
    return np.asarray(unclaimed & (cv2.dilate(marked.view(np.uint8), np.ones((5, 5), np.uint8)) == 0))


def control_for(
    region: Array, bare: Array, centre: Array, random: np.random.Generator
) -> tuple[Literal["same shape", "same area", "no room"], Array]:
    """A mask with the region's area on bare floor, as nearly as can be at the region's distance from `centre`."""
    room, control = bare & ~region, np.zeros_like(region)
    area = int(np.count_nonzero(region))
    if np.count_nonzero(room) < area:
        return "no room", control
    x0, y0, x1, y1 = bounds(region)
    piece, distance = region[y0:y1, x0:x1], mean_distance(region, centre)
    blocked = cv2.matchTemplate((~room).astype(np.float32), piece.astype(np.float32), cv2.TM_CCORR)
    rows, columns = np.nonzero(blocked < 0.5)
    if len(rows):
        down, across = np.argwhere(piece).mean(axis=0) + 0.5
        chosen = _at_distance(np.hypot(columns + across - centre[0], rows + down - centre[1]), distance, random)
        control[rows[chosen] : rows[chosen] + y1 - y0, columns[chosen] : columns[chosen] + x1 - x0] = piece
        return "same shape", control
    rows, columns = np.nonzero(room)
    far = np.hypot(columns + 0.5 - centre[0], rows + 0.5 - centre[1])
    seed = _at_distance(far, distance, random)
    # A patch that grows around the target more readily than away from it.
    cost = np.hypot(columns - columns[seed], rows - rows[seed]) + 3 * np.abs(far - distance)
    nearest = np.argsort(cost, kind="stable")[:area]
    control[rows[nearest], columns[nearest]] = True
    return "same area", control


def _at_distance(distances: Array, wanted: float, random: np.random.Generator) -> int:
    off = np.abs(distances - wanted)
    return int(random.choice(np.flatnonzero(off <= off.min() + _LIKE_DISTANCE * wanted)))


def mean_distance(mask: Array, centre: Array) -> float:
    rows, columns = np.nonzero(mask)
    return float(np.hypot(columns + 0.5 - centre[0], rows + 0.5 - centre[1]).mean()) if len(rows) else math.nan
