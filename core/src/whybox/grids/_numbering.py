"""The grids of a one-stage detector, the order of the candidates on them, and where their boxes can lie."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array


@dataclass(frozen=True)
class Level:
    """One grid: its stride in input pixels, the layer that feeds its head, and its candidates per cell."""

    stride: int
    layer: str
    anchors: int = 1


@dataclass(frozen=True)
class Reach:
    """What a family's decoding guarantees of the box that a cell predicts.

    With `centred`, the box's centre lies within `slack` cells of the cell's centre. Without, the box
    contains the cell's centre. `largest` is the greatest width and height on each level, in input pixels, and
    `farthest` the most cells from the cell's centre to a side of a box that contains it.
    """

    centred: bool = False
    slack: float = 0.0
    largest: Sequence[tuple[float, float]] | None = None
    farthest: float = math.inf


@dataclass(frozen=True)
class Cells:
    """Where some candidates sit. Each field has one whole number per candidate."""

    index: Array
    level: Array
    anchor: Array
    y: Array
    x: Array


class Numbering:
    """The order of the candidates, on grids of given shapes: level by level, then as the family has it.

    Args:
        levels: The grids.
        shapes: The rows and columns of each.
        anchors_first: Whether a level's order is anchor, y, x, and not y, x, anchor.
    """

    def __init__(self, levels: Sequence[Level], shapes: Sequence[tuple[int, int]], anchors_first: bool) -> None:
        self.shapes = list(shapes)
        self._anchors = np.array([level.anchors for level in levels])
        self._heights, self._widths = np.array(shapes).T
        self._starts = np.cumsum([0, *(self._anchors * self._heights * self._widths)])
        self._anchors_first = anchors_first
        self.count = int(self._starts[-1])
        self._places: dict[int, tuple[int, ...]] = {}

    def place(self, index: int) -> tuple[int, ...]:
        """One candidate's level, anchor, y and x. The same few are asked for on every edit."""
        if index not in self._places:
            cells = self.cells(np.array(index))
            self._places[index] = tuple(map(int, (cells.level, cells.anchor, cells.y, cells.x)))
        return self._places[index]

    def index(self, level: int, anchor: Array, y: Array, x: Array) -> Array:
        """The numbers of the candidates at these places of a level."""
        height, width = self.shapes[level]
        cell = y * width + x
        within = anchor * (height * width) + cell if self._anchors_first else cell * self._anchors[level] + anchor
        return np.asarray(self._starts[level] + within)

    def cells(self, index: Array) -> Cells:
        """Where the candidates with these numbers sit."""
        level = self._starts.searchsorted(index, side="right") - 1
        within = index - self._starts[level]
        widths = self._widths[level]
        if self._anchors_first:
            anchor, cell = np.divmod(within, self._heights[level] * widths)
        else:
            cell, anchor = np.divmod(within, self._anchors[level])
        return Cells(index, level, anchor, *np.divmod(cell, widths))
