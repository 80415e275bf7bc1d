"""Between shapes and pixels. A pixel belongs to a shape that holds its centre."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
import shapely

from whybox import Detection
from whybox.arrays import Array, Rect
from whybox.geometry import as_rotated, corners

Shape: TypeAlias = Any
"""A shapely geometry, in frame pixels."""

MARGIN = 0.1
"""Around an animal's box, in mean sides of the box: legs and wing tips stick out of it."""

_SAME_ANIMAL = 0.7
_RINGS_KEPT = 40


def rasterise(shape: Shape, size: tuple[int, ...]) -> Array:
    """The H×W mask of a shape. Each edge turns the rest of the rows that it crosses inside out."""
    height, width = size[:2]
    turns = np.zeros((height, width + 1), np.uint8)
    for ring in shapely.get_rings(shapely.get_parts(shapely.get_parts(shape))):
        x, y = (shapely.get_coordinates(ring) - 0.5).T
        levels = np.clip(np.ceil(y), 0, height).astype(int)
        counts = np.abs(np.diff(levels))
        edge = np.repeat(np.arange(len(counts)), counts)
        rows = np.minimum(levels[edge], levels[edge + 1]) + np.arange(len(edge)) - (counts.cumsum() - counts)[edge]
        across = x[edge] + (rows - y[edge]) / (y[edge + 1] - y[edge]) * (x[edge + 1] - x[edge])
        np.bitwise_xor.at(turns, (rows, np.clip(np.ceil(across), 0, width).astype(int)), 1)
    touched = turns.any(axis=1)
    turns[touched] = np.bitwise_xor.accumulate(turns[touched], axis=1)
    return turns[:, :width].astype(bool)


def bounds(mask: Array) -> Rect:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return x, y, x + width, y + height


def outline(mask: Array) -> list[list[list[float]]]:
    """The longest rings around a mask, through its outermost pixels and simplified, for drawing."""
    rings = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    longest = sorted(rings, key=lambda ring: -cv2.arcLength(ring, True))[:_RINGS_KEPT]
    return [(cv2.approxPolyDP(ring, 0.8, True)[:, 0] + 0.5).tolist() for ring in longest]


def disc(x: float, y: float, radius: float) -> Shape:
    return shapely.Point(x, y).buffer(radius, quad_segs=64)


def box_of(animal: Detection, *, scale: float = 1, margin: float = 0) -> Shape:
    """Its rotated box if it has one, else the upright one."""
    x, y, width, height, angle = as_rotated(animal)
    extra = 2 * margin * math.sqrt(abs(width * height))
    return shapely.Polygon(corners((x, y, width * scale + extra, height * scale + extra, angle)))


def boxes_mask(animals: Sequence[Detection], size: tuple[int, ...], margin: float = 0) -> Array:
    return rasterise(shapely.union_all([box_of(animal, margin=margin) for animal in animals]), size)


def centre_of(animal: Detection) -> Array:
    return np.array(as_rotated(animal)[:2])


def overlap(first: Detection, second: Detection) -> float:
    """The share of the smaller box that lies in the other."""
    one, other = box_of(first), box_of(second)
    smaller = min(one.area, other.area)
    return float(one.intersection(other).area / smaller) if smaller > 0 else 0.0


def other_animals(target: Detection, detections: Sequence[Detection]) -> list[Detection]:
    """A detector may box one animal twice, as `fly` and as `wing extension`. That is no other animal."""
    return [found for found in detections if box_of(found).area > 0 and overlap(target, found) < _SAME_ANIMAL]
