"""Scores of the frame with a set of square cells shown alone, or hidden."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from whybox import Edit, Subject
from whybox.arrays import Array, Image, Rect
from whybox_saliency.faithfulness import scores_of


@dataclass(frozen=True)
class Grid:
    """Squares of `side` pixels from the frame's corner, numbered row by row. Those at the far edges may be cut."""

    side: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return math.ceil(self.height / self.side), math.ceil(self.width / self.side)

    @property
    def count(self) -> int:
        return self.shape[0] * self.shape[1]

    def rect(self, cell: int) -> Rect:
        row, column = divmod(cell, self.shape[1])
        x, y = column * self.side, row * self.side
        return x, y, min(x + self.side, self.width), min(y + self.side, self.height)

    def spread(self, values: Array, side: int = 1) -> Array:
        """A value for each cell, as one for each pixel or smaller cell, in two dimensions."""
        rows, columns = Grid(side, self.height, self.width).shape
        times = self.side // side
        widened = values.reshape(self.shape).repeat(times, axis=1)[:, :columns]
        return np.ascontiguousarray(widened.repeat(times, axis=0)[:rows])

    def sums(self, pixels: Array) -> Array:
        """The sum over each cell of a frame-sized array."""
        rows = np.add.reduceat(pixels, np.arange(0, self.height, self.side), axis=0, dtype=np.float64)
        return np.add.reduceat(rows, np.arange(0, self.width, self.side), axis=1).ravel()

    def around(self, chosen: Array) -> Array:
        """The cells that touch the chosen ones."""
        grown = cv2.dilate(chosen.reshape(self.shape).astype(np.uint8), np.ones((3, 3), np.uint8))
        return np.flatnonzero(grown.ravel() > chosen)


class CellScorer:
    """Scores as shares of the target's own, and at least 0. A set of cells is a flat boolean array.

    With `alone`, only the set is shown; without, only the set is hidden.
    """

    def __init__(self, subject: Subject, hidden: Image) -> None:
        self._subject = subject
        self._hidden = hidden
        self._backdrop = subject.frame
        self._scorer = subject.scorer_on()
        self.reference = self._scorer.reference
        self.original = self._scorer.reference_score
        self.contrast = cv2.absdiff(subject.frame, hidden).sum(axis=2, dtype=np.uint16)
        """How much hiding changes each pixel."""
        self.count = 0
        """How many frames have been scored."""

    def effects(self, grid: Grid, chosen: Array, cells: Array, *, alone: bool) -> tuple[float, Array]:
        """The set's score, and its score with each of `cells` taken out of it or put into it."""
        outside, inside = self._layers(alone)
        self._start_from(self._image(grid, chosen, alone))
        edits = (_cut(outside if chosen[cell] else inside, grid.rect(cell)) for cell in cells.tolist())
        now = max(0.0, scores_of([self._scorer.reference])[0] / self.original)
        self.count += 1
        return now, self._shares(edits)

    def scores(self, grid: Grid, sets: Iterable[Array], *, alone: bool) -> Array:
        """Of whole sets. It is quickest for those that are like the last one given to `effects`."""
        return self._shares(self._change_to(self._image(grid, chosen, alone)) for chosen in sets)

    def growing(self, grid: Grid, sets: Iterable[Array], *, alone: bool) -> Array:
        """The same, where the sets are small."""
        self._start_from(self._layers(alone)[0])
        return self.scores(grid, sets, alone=alone)

    def _start_from(self, backdrop: Image) -> None:
        self._backdrop = backdrop
        self._scorer = self._subject.scorer_on(backdrop)

    def _layers(self, alone: bool) -> tuple[Image, Image]:
        """The pixels outside a set, and those inside it."""
        return (self._hidden, self._subject.frame) if alone else (self._subject.frame, self._hidden)

    def _image(self, grid: Grid, chosen: Array, alone: bool) -> Image:
        outside, inside = self._layers(alone)
        return np.asarray(cv2.copyTo(inside, grid.spread(chosen).view(np.uint8), outside.copy()), np.uint8)

    def _change_to(self, image: Image) -> Edit:
        """The smallest edit that makes `image` of the backdrop."""
        channels_side_by_side = cv2.absdiff(image, self._backdrop).reshape(len(image), -1)
        left, top, width, height = cv2.boundingRect(channels_side_by_side)
        return _cut(image, (left // 3, top, math.ceil((left + width) / 3), top + height))

    def _shares(self, edits: Iterable[Edit]) -> Array:
        scores = scores_of(self._scorer(edits))
        self.count += len(scores)
        return np.asarray(np.maximum(scores / self.original, 0))


def _cut(image: Image, rect: Rect) -> Edit:
    x0, y0, x1, y1 = rect
    return Edit(rect, image[y0:y1, x0:x1])
