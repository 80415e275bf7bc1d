"""Sets of cells of a map. A rectangle is x0, y0, x1, y1."""

from __future__ import annotations

from functools import cached_property, lru_cache

import numpy as np

from whybox.arrays import Array
from whybox_engine._steps import Taps


class Need:
    """The cells of a map that are read. They are the same for every edit."""

    def __init__(self, mask: Array) -> None:
        self.mask = mask

    @cached_property
    def bounds(self) -> Array:
        rows = np.flatnonzero(self.mask.any(axis=1))
        columns = np.flatnonzero(self.mask.any(axis=0))
        return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])

    def clip(self, rects: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(rects, self.bounds[[0, 1, 0, 1]]), self.bounds[[2, 3, 2, 3]]))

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
    return np.asarray(np.maximum(rects[..., 2] - rects[..., 0], 0) * np.maximum(rects[..., 3] - rects[..., 1], 0))
