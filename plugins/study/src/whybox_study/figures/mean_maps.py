"""Mean maps, read one event at a time. Each animal counts once, and a cell without a value does not count."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import cv2
import numpy as np

from whybox.arrays import Array
from whybox_study.figures.alignment import Pose
from whybox_study.statistics.result import ALL

_ARENA_CELLS = 128
_SPIKES = 8
"""So many of an event's strongest cells do not set the colour scale. Gradient maps have lone spikes."""


Place = Literal["body", "arena"]
"""What a mean map is laid on: a square around the animal, or the whole frame."""


class Membership(NamedTuple):
    """The class, the animal and the group that an event belongs to."""

    class_name: str
    unit_id: str
    group: str


class EventMaps(NamedTuple):
    """An event's map in each place where it has one. `maps` is None if its file cannot be read."""

    membership: Membership
    event_id: str
    maps: dict[Place, Array] | None


class RunningMean:
    """A running mean of arrays of one shape, in which NaN is left out cell by cell."""

    def __init__(self) -> None:
        self.members = 0
        self.events = 0
        self._total: Array = np.zeros(())
        self.count: Array = np.zeros((), np.int32)
        """For each cell, the members that have a value there."""

    def add(self, values: Array, events: int = 1) -> None:
        measured = np.isfinite(values)
        self._total = self._total + np.where(measured, values, 0)
        self.count = self.count + measured
        self.members += 1
        self.events += events

    def add_mean(self, other: RunningMean) -> None:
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
class MeanMaps:
    """Mean maps by place, class and group. Their members are animals."""

    maps: dict[tuple[Place, str, str], RunningMean] = field(default_factory=dict)
    peaks: list[float] = field(default_factory=list)
    """The greatest magnitude in each event's map, but for spikes."""
    unread: set[str] = field(default_factory=set)

    def of_place(self, place: Place) -> dict[tuple[str, str], RunningMean]:
        """The maps of one place, by class and group."""
        return {(name, group): mean for (where, name, group), mean in self.maps.items() if where == place}

    def add_animal(self, class_name: str, group: str, animal: Mapping[Place, RunningMean]) -> None:
        for place, mean in animal.items():
            self.maps.setdefault((place, class_name, group), RunningMean()).add_mean(mean)


def on_body(values: Array, pose: Pose, alignment: str) -> Array:
    """An axis has no head end, so its map is averaged with itself turned by 180°."""
    cut = pose.cut(values)
    if alignment != "axis":
        return cut
    both = RunningMean()
    both.add(cut)
    both.add(cut[::-1, ::-1])
    return both.values


def shrunk(array: Array, cells: int = _ARENA_CELLS) -> Array:
    """A whole map at the nearest pixels, or a whole picture smoothly, with so many cells along its longer side."""
    height, width = array.shape[:2]
    longer = max(height, width)
    size = [max(1, round(side * cells / longer)) for side in (width, height)]
    if array.ndim == 2:
        method = cv2.INTER_NEAREST_EXACT
    elif cells < longer:
        method = cv2.INTER_AREA
    else:
        method = cv2.INTER_LINEAR
    return np.asarray(cv2.resize(array, size, interpolation=method))


def zoom_between(original: Array, resized: Array) -> Array:
    """The factors for x and y that take a point from one picture to the other."""
    return np.asarray(np.divide(resized.shape[1::-1], original.shape[1::-1]))


def average(events: Iterable[EventMaps]) -> MeanMaps:
    """The events must be sorted by their `membership`. An animal that was in several groups counts once in `ALL`."""
    means = MeanMaps()
    by_animal = itertools.groupby(events, lambda event: (event.membership.class_name, event.membership.unit_id))
    for (class_name, _), of_animal in by_animal:
        in_all_groups: dict[Place, RunningMean] = defaultdict(RunningMean)
        for group, of_group in itertools.groupby(of_animal, lambda event: event.membership.group):
            in_group = _mean_of_events(of_group, means)
            for place, mean in in_group.items():
                in_all_groups[place].add_mean(mean)
            if group not in ("", ALL):
                means.add_animal(class_name, group, in_group)
        means.add_animal(class_name, ALL, in_all_groups)
    return means


def _mean_of_events(events: Iterable[EventMaps], means: MeanMaps) -> dict[Place, RunningMean]:
    """Each event is also noted in the `peaks` or the `unread` of `means`."""
    by_place: dict[Place, RunningMean] = defaultdict(RunningMean)
    for event in events:
        if event.maps is None:
            means.unread.add(event.event_id)
            continue
        means.peaks.append(_peak(event.maps.values()))
        for place, values in event.maps.items():
            by_place[place].add(values)
    return by_place


def _peak(maps: Iterable[Array]) -> float:
    measured = [values[np.isfinite(values)] for values in maps]
    sizes = np.sort(np.abs(np.concatenate([[0], *measured])))
    without_spikes = sizes[-min(_SPIKES, len(sizes))]
    return float(without_spikes or sizes[-1])
