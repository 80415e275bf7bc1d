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
    """The H×W mask of a shape.

    Args:
        shape: A polygon, or any collection of them. It may have holes, and may reach beyond the frame.
        size: The frame's shape. Only its height and width are used.
    """
    height, width = size[:2]
    # Each edge turns the rest of the rows that it crosses inside out.
    turns = np.zeros((height, width + 1), np.uint8)
    for ring in shapely.get_rings(shapely.get_parts(shapely.get_parts(shape))):
        np.bitwise_xor.at(turns, _crossings(ring, height, width), 1)
    touched = turns.any(axis=1)
    turns[touched] = np.bitwise_xor.accumulate(turns[touched], axis=1)
    return turns[:, :width].astype(bool)


def _crossings(ring: Shape, height: int, width: int) -> tuple[Array, Array]:
    """Wherever the ring crosses the middle of a row: that row, and the first column to the right."""
    x, y = (shapely.get_coordinates(ring) - 0.5).T
    corner_rows = np.clip(np.ceil(y), 0, height).astype(int)
    rows_per_edge = np.abs(np.diff(corner_rows))
    # From here on, each array has one entry for each crossing.
    edge = np.repeat(np.arange(len(rows_per_edge)), rows_per_edge)
    earlier_crossings = (rows_per_edge.cumsum() - rows_per_edge)[edge]
    top_row = np.minimum(corner_rows[edge], corner_rows[edge + 1])
    rows = top_row + np.arange(len(edge)) - earlier_crossings
    share_of_edge = (rows - y[edge]) / (y[edge + 1] - y[edge])
    across = x[edge] + share_of_edge * (x[edge + 1] - x[edge])
    return rows, np.clip(np.ceil(across), 0, width).astype(int)


def box_of(animal: Detection, *, scale: float = 1, margin: float = 0) -> Shape:
    """An animal's box as a polygon.

    Args:
        animal: Its rotated box is used if it has one, else the upright one.
        scale: Multiplies the box's sides, about its centre.
        margin: Added on every side, in mean sides of the box.
    """
    x, y, width, height, angle = as_rotated(animal)
    extra = 2 * margin * math.sqrt(abs(width * height))
    return shapely.Polygon(corners((x, y, width * scale + extra, height * scale + extra, angle)))


def boxes_mask(animals: Sequence[Detection], size: tuple[int, ...], margin: float = 0) -> Array:
    """The H×W mask of the pixels in any animal's box.

    Args:
        animals: The detections, with rotated or upright boxes.
        size: The frame's shape. Only its height and width are used.
        margin: Added on every side of each box, in mean sides of that box.
    """
    return rasterise(shapely.union_all([box_of(animal, margin=margin) for animal in animals]), size)
