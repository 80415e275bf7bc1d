"""Scores with sets of regions hidden, and Shapley values from them. A set is an integer with a bit for each region."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import cv2
import numpy as np

from whybox import Edit, Outcome, Subject
from whybox.arrays import Array, Image, Rect
from whybox.geometry import pixel_rect
from whybox_study.regions.shapes import bounds

# On the fast engine with YOLOv5n, in edits of the whole frame: a change of backdrop, and the smallest edit.
_BACKDROP, _LEAST = 2.0, 0.16


def coalitions(players: Sequence[int]) -> list[int]:
    """The union of each choice among `players`. Bit i of a place in the list says whether player i is in it."""
    unions = [0]
    for player in players:
        unions += [union | player for union in unions]
    return unions


def shapley_values(worth: Array) -> Array:
    """Exact values, from the worth of each coalition in the order of `coalitions`."""
    count = len(worth).bit_length() - 1
    members = (np.arange(len(worth))[:, None] >> np.arange(count)) & 1
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    values = []
    for player in range(count):
        without = np.flatnonzero(members[:, player] == 0)
        values.append(weights[members[without].sum(axis=1)] @ (worth[without + (1 << player)] - worth[without]))
    return np.array(values)


class Hider:
    """Hides regions of the subject's frame, whose pixels `labels` gives, with those of `fill`."""

    def __init__(self, subject: Subject, labels: Array, fill: Image, changed: Array) -> None:
        self._subject, self._labels, self._fill = subject, labels, fill
        rects = {label: bounds((labels == label) & changed) for label in range(int(labels.max()) + 1)}
        self._rects = {1 << label: rect for label, rect in rects.items() if rect[0] < rect[2]}
        self.effective = sum(self._rects)
        """The regions whose hiding changes any pixel. No pass is spent on the others."""

    def score(self, sets: Collection[int], tick: Callable[[], None]) -> dict[int, Outcome]:
        """Sets that differ only in regions near the target are small edits of one backdrop, which is cheap."""
        near = min(self._nested(), key=lambda near: self._cost(sets, near))
        groups = _grouped(sets, near)
        own = {far: group for far, group in groups.items() if far and self._on_backdrop(group, near) < len(group)}
        direct = [each for far, group in groups.items() if far not in own for each in group]
        frame = self._subject.frame
        outcomes = dict(zip(direct, self._subject.scorer_on()(self._edits(frame, direct, tick)), strict=True))
        for far, group in own.items():
            backdrop = self.edit(frame, far).apply(frame)
            scorer, rest = self._subject.scorer_on(backdrop), [each for each in group if each != far]
            outcomes.update(zip(rest, scorer(self._edits(backdrop, (each & near for each in rest), tick)), strict=True))
            if far in group:
                outcomes[far] = scorer.reference
                tick()
        return outcomes

    def edit(self, image: Image, regions: int) -> Edit:
        x0, y0, x1, y1 = rect = self.rect(regions)
        window = slice(y0, y1), slice(x0, x1)
        pixels = image[window].copy()
        if pixels.size:
            chosen = np.unpackbits(np.frombuffer(regions.to_bytes(32, "little"), np.uint8), bitorder="little")
            cv2.copyTo(self._fill[window], cv2.LUT(self._labels[window], chosen), pixels)
        return Edit(rect, pixels)

    def rect(self, regions: int) -> Rect:
        return _around([rect for bit, rect in self._rects.items() if regions & bit])

    def _edits(self, image: Image, sets: Iterable[int], tick: Callable[[], None]) -> Iterator[Edit]:
        for regions in sets:
            yield self.edit(image, regions)
            tick()

    def _nested(self) -> Iterator[int]:
        """Ever larger sets of regions, each the most compact around the target."""
        near, left = 0, dict(self._rects)
        reach = pixel_rect(self._subject.target.box, self._labels.shape)
        yield near
        while left:
            _, bit = min((_area(_around([reach, rect])), bit) for bit, rect in left.items())
            near, reach = near | bit, _around([reach, left.pop(bit)])
            yield near

    def _cost(self, sets: Collection[int], near: int) -> float:
        groups = _grouped(sets, near)
        return sum(
            min(len(group), self._on_backdrop(group, near) - _BACKDROP * (not far)) for far, group in groups.items()
        )

    def _on_backdrop(self, group: Sequence[int], near: int) -> float:
        share = _area(self.rect(near)) / self._labels.size
        return _BACKDROP + len(group) * (_LEAST + (1 - _LEAST) * math.pow(share, 0.75))


def _grouped(sets: Collection[int], near: int) -> dict[int, list[int]]:
    groups = defaultdict(list)
    for regions in sorted(sets):
        groups[regions & ~near].append(regions)
    return groups


def _around(rects: Sequence[Rect]) -> Rect:
    x0, y0, x1, y1 = zip(*(rects or [(0, 0, 0, 0)]), strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def _area(rect: Rect) -> int:
    return (rect[2] - rect[0]) * (rect[3] - rect[1])
