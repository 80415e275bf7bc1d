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

# Costs on the fast engine with YOLOv5n, where an edit of the whole frame costs 1.
_BACKDROP_COST = 2.0
_SMALLEST_EDIT_COST = 0.16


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
        gains = worth[without + (1 << player)] - worth[without]
        sizes = members[without].sum(axis=1)
        values.append(weights[sizes] @ gains)
    return np.array(values)


class Hider:
    """Hides regions of the subject's frame, whose pixels `labels` gives, with those of `fill`."""

    def __init__(self, subject: Subject, labels: Array, fill: Image, changed: Array) -> None:
        self._subject = subject
        self._labels = labels
        self._fill = fill
        rects = {label: bounds((labels == label) & changed) for label in range(int(labels.max()) + 1)}
        self._rects = {1 << label: rect for label, rect in rects.items() if rect[0] < rect[2]}
        self.effective = sum(self._rects)
        """The regions whose hiding changes any pixel. No pass is spent on the others."""

    def score(self, sets: Collection[int], count_one: Callable[[], None]) -> dict[int, Outcome]:
        """The outcome with each set hidden.

        The regions are divided into those near the target and those far from it. Sets that share their far regions
        are small edits of one backdrop, on which those are hidden. That is cheaper if there are enough of them.
        """
        near = min(self._near_sets(), key=lambda near: self._total_cost(sets, near))
        on_frame = []
        on_backdrops = {}
        for far, group in _by_far_regions(sets, near).items():
            if far and self._cost_on_backdrop(group, near) < len(group):
                on_backdrops[far] = group
            else:
                on_frame += group
        edits = self._edits(self._subject.frame, on_frame, count_one)
        outcomes = dict(zip(on_frame, self._subject.scorer_on()(edits), strict=True))
        for far, group in on_backdrops.items():
            outcomes |= self._score_on_backdrop(far, group, count_one)
        return outcomes

    def rect(self, regions: int) -> Rect:
        """Around the pixels that change when this set is hidden."""
        return _around([rect for bit, rect in self._rects.items() if regions & bit])

    def _score_on_backdrop(self, far: int, group: Sequence[int], count_one: Callable[[], None]) -> dict[int, Outcome]:
        frame = self._subject.frame
        backdrop = self._edit(frame, far).apply(frame)
        scorer = self._subject.scorer_on(backdrop)
        edited = [regions for regions in group if regions != far]
        edits = self._edits(backdrop, (regions & ~far for regions in edited), count_one)
        outcomes = dict(zip(edited, scorer(edits), strict=True))
        if far in group:
            outcomes[far] = scorer.reference
            count_one()
        return outcomes

    def _edit(self, image: Image, regions: int) -> Edit:
        rect = self.rect(regions)
        x0, y0, x1, y1 = rect
        window = np.s_[y0:y1, x0:x1]
        pixels = image[window].copy()
        if pixels.size:
            # A table with a 1 for each label in the set, and a 0 for the rest of the 256.
            is_hidden = np.unpackbits(np.frombuffer(regions.to_bytes(32, "little"), np.uint8), bitorder="little")
            cv2.copyTo(self._fill[window], cv2.LUT(self._labels[window], is_hidden), pixels)
        return Edit(rect, pixels)

    def _edits(self, image: Image, sets: Iterable[int], count_one: Callable[[], None]) -> Iterator[Edit]:
        for regions in sets:
            yield self._edit(image, regions)
            count_one()

    def _near_sets(self) -> Iterator[int]:
        """Ever larger sets of regions, each the most compact around the target."""
        near = 0
        remaining = dict(self._rects)
        reach = pixel_rect(self._subject.target.box, self._labels.shape)
        yield near
        while remaining:
            _, bit = min((_area(_around([reach, rect])), bit) for bit, rect in remaining.items())
            near |= bit
            reach = _around([reach, remaining.pop(bit)])
            yield near

    def _total_cost(self, sets: Collection[int], near: int) -> float:
        costs = []
        for far, group in _by_far_regions(sets, near).items():
            on_backdrop = self._cost_on_backdrop(group, near)
            if not far:
                on_backdrop -= _BACKDROP_COST  # the frame itself is their backdrop
            costs.append(min(len(group), on_backdrop))
        return sum(costs)

    def _cost_on_backdrop(self, group: Sequence[int], near: int) -> float:
        share = _area(self.rect(near)) / self._labels.size
        edit_cost = _SMALLEST_EDIT_COST + (1 - _SMALLEST_EDIT_COST) * math.pow(share, 0.75)
        return _BACKDROP_COST + len(group) * edit_cost


def _by_far_regions(sets: Collection[int], near: int) -> dict[int, list[int]]:
    groups = defaultdict(list)
    for regions in sorted(sets):
        groups[regions & ~near].append(regions)
    return groups


def _around(rects: Sequence[Rect]) -> Rect:
    if not rects:
        return 0, 0, 0, 0
    x0, y0, x1, y1 = zip(*rects, strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def _area(rect: Rect) -> int:
    return (rect[2] - rect[0]) * (rect[3] - rect[1])
