"""Shapes and the boxes of animals as masks. A pixel belongs to a shape that holds its centre."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import shapely

from whybox.arrays import Array
from whybox.detections import Detection
from whybox.geometry import as_rotated, corners

Shape: TypeAlias = Any
"""A shapely geometry, in frame pixels."""

MARGIN = 0.1
"""Around an animal's box, in mean sides of the box: legs and wing tips stick out of it."""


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


def box_of(animal: Detection, *, scale: float = 1, margin: float = 0) -> Shape:
    """Its rotated box if it has one, else the upright one."""
    x, y, width, height, angle = as_rotated(animal)
    extra = 2 * margin * math.sqrt(abs(width * height))
    return shapely.Polygon(corners((x, y, width * scale + extra, height * scale + extra, angle)))


def boxes_mask(animals: Sequence[Detection], size: tuple[int, ...], margin: float = 0) -> Array:
    return rasterise(shapely.union_all([box_of(animal, margin=margin) for animal in animals]), size)
