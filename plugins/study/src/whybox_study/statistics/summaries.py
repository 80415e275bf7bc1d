"""From events to animals, videos and groups."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import TypeVar

import numpy as np

from whybox.arrays import Array
from whybox.study.animals import MIN_ANIMALS, too_few
from whybox.study.inference import all_alike, binomial_interval, holm, outliers, sign_flip_test, t_interval, very_skewed
from whybox_study.statistics.ranges import UNLIMITED, Ranges
from whybox_study.statistics.result import (
    ALIKE,
    ALL,
    BINOMIAL,
    SKEWED,
    AnimalMean,
    Comparison,
    EventValue,
    GroupMean,
    VideoMean,
)

_Key = TypeVar("_Key", bound=Hashable)
_Row = TypeVar("_Row")
_Test = TypeVar("_Test", GroupMean, Comparison)


def group_by(rows: Iterable[_Row], key: Callable[[_Row], _Key]) -> dict[_Key, list[_Row]]:
    """The rows that have each key, in their order."""
    parts: dict[_Key, list[_Row]] = defaultdict(list)
    for row in rows:
        parts[key(row)].append(row)
    return dict(parts)


def animal_means(events: Iterable[EventValue]) -> list[AnimalMean]:
    """The mean of each animal's events, for each class, region and measure."""
    parts = group_by(events, lambda row: (row.unit_id, row.group, row.class_name, row.region, row.measure))
    return [AnimalMean(*key, len(rows), fmean(row.value for row in rows)) for key, rows in parts.items()]


def mean_scores(events: Iterable[EventValue]) -> dict[str, float]:
    """For each class, the mean of the animals' mean scores."""
    one_row_each = {row.event_id: row for row in events}.values()
    scores = {}
    for class_name, of_class in group_by(one_row_each, lambda row: row.class_name).items():
        animals = group_by(of_class, lambda row: row.unit_id).values()
        animal_scores = [fmean(row.score for row in rows) for rows in animals]
        scores[class_name] = fmean(animal_scores)
    return scores


def by_animal(rows: Iterable[AnimalMean]) -> dict[str, float]:
    """One mean for each animal, also if it was tested in several groups. Sorted, so that a seed gives one answer."""
    parts = group_by(rows, lambda row: row.unit_id)
    return {name: fmean(row.mean for row in parts[name]) for name in sorted(parts)}


def group_means(
    animals: Sequence[AnimalMean], tested: str, unit: str, seed: int, ranges: Ranges = UNLIMITED
) -> list[GroupMean]:
    """The measure `tested` is tested against 0. The tests of all animals are one family, and the groups' another."""

    def means_of(group: str, members: Sequence[AnimalMean]) -> list[GroupMean]:
        cells = group_by(members, lambda row: (row.class_name, row.region, row.measure))
        return [_group_mean(group, rows, tested, unit, seed, ranges) for rows in cells.values()]

    groups = group_by(animals, lambda row: row.group)
    of_groups = []
    for group in sorted(groups.keys() - {"", ALL}):
        of_groups += means_of(group, groups[group])
    return [*corrected(means_of(ALL, animals)), *corrected(of_groups)]


def _group_mean(group: str, rows: Sequence[AnimalMean], tested: str, unit: str, seed: int, ranges: Ranges) -> GroupMean:
    means = np.array(list(by_animal(rows).values()))
    row = GroupMean(
        group=group,
        class_name=rows[0].class_name,
        region=rows[0].region,
        measure=rows[0].measure,
        n_animals=len(means),
        n_events=sum(animal.n_events for animal in rows),
        mean=float(means.mean()),
        sd=float(means.std(ddof=1)) if len(means) > 1 else None,
    )
    if len(means) < MIN_ANIMALS:
        return row._replace(note=too_few(len(means), unit))
    if row.measure in ranges.shares_of_events and all_alike(means):
        low, high = binomial_interval(row.mean, len(means))
        note = BINOMIAL
    else:
        low, high = ranges[row.measure].clip(t_interval(means))
        note = shape_note(means)
    p_value = sign_flip_test(means, seed) if row.measure == tested else None
    return row._replace(low=low, high=high, p_value=p_value, note=note)


def shape_note(*samples: Array) -> str:
    """What a reader must know of the values behind a t interval."""
    if all(map(all_alike, samples)):
        return ALIKE
    return SKEWED if any(map(very_skewed, samples)) else ""


def corrected(family: Sequence[_Test]) -> list[_Test]:
    """The rows with `p_adjusted` filled in, by Holm's method."""
    adjusted = holm([row.p_value for row in family])
    return [row._replace(p_adjusted=p) for row, p in zip(family, adjusted, strict=True)]


def video_means(events: Iterable[EventValue], judged: str, relevant: float) -> list[VideoMean]:
    """In the measure `judged`, each video is held against the others of its group. Small groups are pooled."""
    found: list[VideoMean] = []
    cells = group_by(events, lambda row: (row.class_name, row.region, row.measure))
    for (_, _, measure), rows in cells.items():
        videos = group_by(rows, lambda row: row.video)
        means = {name: _video_mean(of_video) for name, of_video in videos.items()}
        if measure == judged:
            for peers in _peer_sets(videos):
                means |= _held_against_each_other([means[name] for name in peers], relevant)
        found += means.values()
    return found


def _video_mean(rows: Sequence[EventValue]) -> VideoMean:
    """A recording that is made of several files has no `video_id`."""
    first = rows[0]
    is_one_file = all(row.video_id == first.video_id for row in rows)
    return VideoMean(
        video_id=first.video_id if is_one_file else "",
        video=first.video,
        class_name=first.class_name,
        region=first.region,
        measure=first.measure,
        n_events=len(rows),
        mean=fmean(row.value for row in rows),
        typical=None,
        stands_out=False,
    )


def _peer_sets(videos: Mapping[str, Sequence[EventValue]]) -> list[list[str]]:
    """All videos, and then those of each group, where they are enough. A later set overrules an earlier one."""
    groups = group_by(videos, lambda name: frozenset(row.group for row in videos[name]))
    return [peers for peers in (list(videos), *groups.values()) if len(peers) >= MIN_ANIMALS]


def _held_against_each_other(peers: Sequence[VideoMean], relevant: float) -> dict[str, VideoMean]:
    means = [row.mean for row in peers]
    typical = median(means)
    standing_out = outliers(np.array(means), relevant)
    return {
        row.video: row._replace(typical=typical, stands_out=bool(is_outlier))
        for row, is_outlier in zip(peers, standing_out, strict=True)
    }
