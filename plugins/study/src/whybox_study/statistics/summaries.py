"""From events to animals, videos and groups."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean, median
from typing import TypeVar

import numpy as np

from whybox.arrays import Array
from whybox.study.animals import MIN_ANIMALS, too_few
from whybox_study.statistics import inference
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


def split(rows: Iterable[_Row], key: Callable[[_Row], _Key]) -> dict[_Key, list[_Row]]:
    parts: dict[_Key, list[_Row]] = defaultdict(list)
    for row in rows:
        parts[key(row)].append(row)
    return dict(parts)


def animal_means(events: Iterable[EventValue]) -> list[AnimalMean]:
    parts = split(events, lambda row: (row.unit_id, row.group, row.class_name, row.region, row.measure))
    return [AnimalMean(*key, len(rows), fmean(row.value for row in rows)) for key, rows in parts.items()]


def mean_scores(events: Iterable[EventValue]) -> dict[str, float]:
    """For each class, the mean of the animals' mean scores."""
    classes = split({row.event_id: row for row in events}.values(), lambda row: row.class_name)
    return {
        name: fmean(fmean(row.score for row in part) for part in split(rows, lambda row: row.unit_id).values())
        for name, rows in classes.items()
    }


def by_animal(rows: Iterable[AnimalMean]) -> dict[str, float]:
    """One mean for each animal, also if it was tested in several groups. Sorted, so that a seed gives one answer."""
    parts = split(rows, lambda row: row.unit_id)
    return {name: fmean(row.mean for row in parts[name]) for name in sorted(parts)}


def group_means(
    animals: Sequence[AnimalMean], tested: str, unit: str, seed: int, ranges: Ranges = UNLIMITED
) -> list[GroupMean]:
    """The measure `tested` is tested against 0. The tests of all animals are one family, and the groups' another."""
    groups = split(animals, lambda row: row.group)
    members = {ALL: animals, **{name: groups[name] for name in sorted(groups) if name not in ("", ALL)}}
    found = [
        _group_mean(group, rows, tested, unit, seed, ranges)
        for group, part in members.items()
        for rows in split(part, lambda row: (row.class_name, row.region, row.measure)).values()
    ]
    return [row for family in split(found, lambda row: row.group == ALL).values() for row in corrected(family)]


def _group_mean(group: str, rows: Sequence[AnimalMean], tested: str, unit: str, seed: int, ranges: Ranges) -> GroupMean:
    means = np.array(list(by_animal(rows).values()))
    row = GroupMean(
        group=group,
        class_name=rows[0].class_name,
        region=rows[0].region,
        measure=rows[0].measure,
        n_animals=len(means),
        n_events=sum(it.n_events for it in rows),
        mean=float(means.mean()),
        sd=float(means.std(ddof=1)) if len(means) > 1 else None,
        low=None,
        high=None,
        p_value=None,
        p_adjusted=None,
        note="",
    )
    if len(means) < MIN_ANIMALS:
        return row._replace(note=too_few(len(means), unit))
    if row.measure in ranges.shares_of_events and inference.all_alike(means):
        low, high = inference.binomial_interval(row.mean, len(means))
        note = BINOMIAL
    else:
        low, high = ranges[row.measure].clip(inference.t_interval(means))
        note = shape_note(means)
    p_value = inference.sign_flip_test(means, seed) if row.measure == tested else None
    return row._replace(low=low, high=high, p_value=p_value, note=note)


def shape_note(*samples: Array) -> str:
    """What a reader must know of the values behind a t interval."""
    if all(map(inference.all_alike, samples)):
        return ALIKE
    return SKEWED if any(map(inference.very_skewed, samples)) else ""


def corrected(family: Sequence[_Test]) -> list[_Test]:
    adjusted = inference.holm([row.p_value for row in family])
    return [row._replace(p_adjusted=p) for row, p in zip(family, adjusted, strict=True)]


def video_means(events: Iterable[EventValue], judged: str, relevant: float) -> list[VideoMean]:
    """In the measure `judged`, each video is held against the others of its group. Small groups are pooled."""
    found = []
    for key, rows in split(events, lambda row: (row.class_name, row.region, row.measure)).items():
        videos = split(rows, lambda row: row.video)
        means = {name: fmean(row.value for row in part) for name, part in videos.items()}
        typical: dict[str, float] = {}
        odd: dict[str, bool] = {}
        groups = split(videos, lambda name: frozenset(row.group for row in videos[name]))  # noqa: B023
        for peers in [list(videos), *groups.values()] if key[2] == judged else ():
            if len(peers) >= MIN_ANIMALS:
                stand_out = inference.outliers(np.array([means[name] for name in peers]), relevant)
                odd.update(zip(peers, stand_out, strict=True))
                typical |= dict.fromkeys(peers, median(means[name] for name in peers))
        for name, part in videos.items():
            ids = {row.video_id for row in part}
            video_id = ids.pop() if len(ids) == 1 else ""
            found.append(
                VideoMean(video_id, name, *key, len(part), means[name], typical.get(name), bool(odd.get(name)))
            )
    return found
