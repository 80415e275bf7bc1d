"""Mean maps, read one event at a time. Each animal counts once, and a cell without a value does not count."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from whybox.arrays import Array
from whybox_study.figures.alignment import Pose
from whybox_study.statistics.result import ALL

_ARENA_CELLS = 128
_SPIKES = 8
"""So many of an event's strongest cells do not set the colour scale. Gradient maps have lone spikes."""


class Whose(NamedTuple):
    class_name: str
    unit_id: str
    group: str


class Mean:
    """A running mean of arrays of one shape, in which NaN is left out cell by cell."""

    def __init__(self) -> None:
        self.members = self.events = 0
        self._total: Array = np.zeros(())
        self.count: Array = np.zeros((), np.int32)
        """For each cell, the members that have a value there."""

    def add(self, values: Array, events: int = 1) -> None:
        measured = np.isfinite(values)
        self._total = self._total + np.where(measured, values, 0)
        self.count = self.count + measured
        self.members, self.events = self.members + 1, self.events + events

    def add_mean(self, other: Mean) -> None:
        if other.members:
            self.add(other.values, other.events)

    @property
    def values(self) -> Array:
        return np.asarray(self._total / np.where(self.count, self.count, np.nan))

    @property
    def shown(self) -> Array:
        """Without the cells that fewer than half of the members have, where a few would pass for all."""
        return np.where(2 * self.count >= self.members, self.values, np.nan)


@dataclass
class Means:
    """By place (`body` or `arena`), class and group. Their members are animals."""

    maps: dict[tuple[str, str, str], Mean] = field(default_factory=dict)
    peaks: list[float] = field(default_factory=list)
    """The greatest magnitude in each event's map, but for spikes."""
    unread: set[str] = field(default_factory=set)


def on_body(values: Array, pose: Pose, alignment: str) -> Array:
    """An axis has no head end, so its map is averaged with itself turned by 180°."""
    cut = pose.cut(values)
    if alignment != "axis":
        return cut
    both = Mean()
    both.add(cut)
    both.add(cut[::-1, ::-1])
    return both.values


def shrunk(array: Array, cells: int = _ARENA_CELLS) -> Array:
    """A whole map at the nearest pixels, or a whole picture smoothly, with so many cells along its longer side."""
    size = [max(1, round(side * cells / max(array.shape[:2]))) for side in array.shape[1::-1]]
    smooth = cv2.INTER_AREA if cells < max(array.shape[:2]) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(array, size, interpolation=smooth if array.ndim == 3 else cv2.INTER_NEAREST_EXACT))


def average(events: Iterable[tuple[Whose, str, dict[str, Array] | None]]) -> Means:
    """Of events in the order of `Whose`, each with its id and its map in the places where it has one."""
    means = Means()
    for (class_name, _), of_animal in itertools.groupby(events, lambda event: event[0][:2]):
        animal: dict[str, Mean] = {}
        for whose, of_group in itertools.groupby(of_animal, lambda event: event[0]):
            own: dict[str, Mean] = {}
            for _, event_id, maps in of_group:
                if maps is None:
                    means.unread.add(event_id)
                    continue
                means.peaks.append(_peak(list(maps.values())))
                for place, values in maps.items():
                    own.setdefault(place, Mean()).add(values)
            for place, mean in own.items():
                animal.setdefault(place, Mean()).add_mean(mean)
                if whose.group not in ("", ALL):
                    means.maps.setdefault((place, class_name, whose.group), Mean()).add_mean(mean)
        for place, mean in animal.items():
            means.maps.setdefault((place, class_name, ALL), Mean()).add_mean(mean)
    return means


def _peak(maps: Sequence[Array]) -> float:
    sizes = np.abs(np.concatenate([[0], *(values[np.isfinite(values)] for values in maps)]))
    return float(np.sort(sizes)[-min(_SPIKES, len(sizes))] or sizes.max())
