"""Sets of cells of a map. A rectangle is x0, y0, x1, y1."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from whybox.arrays import Array
from whybox.torchkit._engine.kernels import ROWS_AT_ONCE
from whybox.torchkit._engine.rules import Taps

NEARLY_ALL = 0.78
"""Of a rectangle's cells. Then all are computed, which costs less than picking them out."""


def padded(count: int) -> int:
    """Rounded up to four leading bits: every new size of matrix costs a compilation."""
    unit = ROWS_AT_ONCE << max(0, (count // ROWS_AT_ONCE).bit_length() - 4)
    return -(-count // unit) * unit


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells of one step, for a batch of edits: edit by edit, row by row. The last may be repeated as padding."""

    count: int
    edit: Array
    y: Array
    x: Array

    def of(self, first: int, stop: int) -> tuple[Cells, slice]:
        """Those of some edits, numbered from 0, and their places among these."""
        places = slice(*self.edit[: self.count].searchsorted([first, stop]).tolist())
        return Cells(places.stop - places.start, self.edit[places] - first, self.y[places], self.x[places]), places


def windows(ys: Array, xs: Array) -> Cells:
    """For each edit, every cell in its rows `ys` and columns `xs`."""
    edit, y, x = (
        part.ravel() for part in np.broadcast_arrays(np.arange(len(ys))[:, None, None], ys[:, :, None], xs[:, None, :])
    )
    return Cells(len(edit), edit, y, x)


class Need:
    """The cells of a map that are read. They are the same for every edit."""

    def __init__(self, mask: Array) -> None:
        self.mask = mask

    @cached_property
    def bounds(self) -> Array:
        rows = np.flatnonzero(self.mask.any(axis=1))
        columns = np.flatnonzero(self.mask.any(axis=0))
        return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])

    def filled(self, share: float) -> Need:
        """Every cell within the bounds, if at least this share of them is needed anyway."""
        x0, y0, x1, y1 = self.bounds
        count = np.count_nonzero(self.mask)
        within = (x1 - x0) * (y1 - y0)
        if count >= max(share, NEARLY_ALL) * self.mask.size:
            return everything(self.mask.shape)
        if count == within or count < share * within:
            return self
        mask = np.zeros_like(self.mask)
        mask[y0:y1, x0:x1] = True
        return Need(mask)

    def clip(self, rects: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(rects, self.bounds[[0, 1, 0, 1]]), self.bounds[[2, 3, 2, 3]]))

    def rounded(self, rects: Array) -> Array:
        """Rectangles that hold nearly all the needed cells, as just those: edits then share their indices."""
        return np.where(area(self.clip(rects))[:, None] >= NEARLY_ALL * area(self.bounds[None]), self.bounds, rects)

    def within(self, rects: Array) -> Cells:
        """The needed cells inside each edit's rectangle, which lies within `bounds`."""
        x0, y0, x1, y1 = rects.T[:, :, None]
        ys = y0 + np.arange(max(0, (y1 - y0).max()))
        xs = x0 + np.arange(max(0, (x1 - x0).max()))
        chosen = (ys < y1)[:, :, None] & (xs < x1)[:, None, :]
        chosen &= self.mask.ravel().take((ys * self.mask.shape[1])[:, :, None] + xs[:, None, :], mode="clip")
        flat = np.flatnonzero(chosen)
        count = len(flat)
        if count < len(rects) * area(self.bounds[None])[0]:
            flat = np.concatenate([flat, flat[-1:].repeat(padded(count) - count)])
        row = flat // max(1, xs.shape[1])
        edit = row // max(1, ys.shape[1])
        return Cells(count, edit, ys.ravel()[row], flat - row * xs.shape[1] + x0[:, 0][edit])

    def through(self, taps: tuple[Taps, Taps]) -> Need:
        """What must be read to compute these cells."""
        mask = self.mask
        for axis in taps:
            spread = np.zeros((axis.size + 1, mask.shape[1]), bool)
            used = np.flatnonzero(mask.any(axis=1))
            for places in axis.places[:, used]:
                _or_rows(spread, places, mask[used])
            mask = np.ascontiguousarray(spread[:-1].T)
        return Need(mask)


@lru_cache(maxsize=32)
def everything(shape: tuple[int, ...]) -> Need:
    """Every cell of a map of H×W."""
    return Need(np.ones(shape, bool))


def _or_rows(target: Array, places: Array, rows: Array) -> None:
    if (places[1:] > places[:-1]).all():
        target[places] |= rows
    else:  # several rows go to one place
        for place, row in zip(places.tolist(), rows, strict=True):
            target[place] |= row


def area(rects: Array) -> Array:
    return np.asarray(np.maximum(rects[:, 2] - rects[:, 0], 0) * np.maximum(rects[:, 3] - rects[:, 1], 0))
