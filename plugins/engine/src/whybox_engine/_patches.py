"""What edits of a frame change in the network's input."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from whybox.arrays import Array, Image
from whybox.detections import Edit
from whybox.transform import Transform
from whybox_engine._cells import area
from whybox_engine._host import Host


class Patches:
    """The patches of one frame's edits. A rectangle is x0, y0, x1, y1 in the input's pixels."""

    def __init__(self, host: Host, frame: Image) -> None:
        self._host = host
        self._frame = frame
        self._transform = host.transform
        self._canvases: dict[int, Image] = {}

    def changed(self, edits: Sequence[Edit]) -> Array:
        """The rectangle that each edit changes."""
        return np.array([self._changed(edit) for edit in edits], np.int64).reshape(-1, 4)

    def _changed(self, edit: Edit) -> tuple[int, ...]:
        if np.array_equal(edit.pixels, self._frame[edit.window]):
            return 0, 0, 0, 0
        x0, y0, x1, y1 = edit.rect
        top, bottom = _reach(self._transform, 0, y0, y1)
        left, right = _reach(self._transform, 1, x0, x1)
        return left, top, right, bottom

    def rows(self, edits: Sequence[Edit], changed: Array, parts: Array, worker: int = 0) -> Array:
        """The fitted pixels in a part of what each edit has `changed`, a pixel to a row.

        The whole frame is resized, so that the pixels are exact. Edits that lie apart share one resizing.
        """
        if worker not in self._canvases:
            self._canvases[worker] = self._frame.copy()
        canvas = self._canvases[worker]
        found = {}
        for together in _apart(changed, np.flatnonzero(area(parts))):
            try:
                for place in together:
                    canvas[edits[place].window] = edits[place].pixels
                fitted = self._host.fit(canvas)
                for place, (x0, y0, x1, y1) in zip(together, parts[together].tolist(), strict=True):
                    found[place] = fitted[y0:y1, x0:x1].copy().reshape(-1, 3)
            finally:
                for place in together:
                    canvas[edits[place].window] = self._frame[edits[place].window]
        return np.concatenate([found[place] for place in sorted(found)])


def _apart(rects: Array, places: Array) -> list[list[int]]:
    """These places of `rects`, in groups within which no two rectangles overlap."""
    x0, y0, x1, y1 = rects.T
    overlapping = (x0[:, None] < x1) & (x1[:, None] > x0) & (y0[:, None] < y1) & (y1[:, None] > y0)
    blocked = np.zeros((len(rects), len(rects)), bool)  # for each rectangle, the groups that it cannot join
    groups: dict[int, list[int]] = {}
    for place in places.tolist():
        group = int(blocked[place].argmin())
        groups.setdefault(group, []).append(place)
        blocked[:, group] |= overlapping[place]
    return list(groups.values())


def _reach(transform: Transform, axis: int, low: int, high: int) -> tuple[int, int]:
    """The input pixels, along one axis, that bilinear resizing makes from the frame's `low` up to `high`."""
    size = transform.resized_shape[axis]
    before = (transform.pad_top, transform.pad_left)[axis]
    if size != transform.frame_shape[axis]:
        gain = size / transform.frame_shape[axis]
        rounding = 0.01
        low = max(0, math.ceil((low - 0.5) * gain - 0.5 - rounding))
        high = min(size, math.floor((high + 0.5) * gain - 0.5 + rounding) + 1)
    return low + before, high + before
