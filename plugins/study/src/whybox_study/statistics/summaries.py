"""From events to animals, videos and groups."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean, median
from typing import TypeVar

import numpy as np

from whybox_study.statistics import inference
from whybox_study.statistics.inference import MIN_ANIMALS
from whybox_study.statistics.result import ALL, AnimalMean, Comparison, EventValue, GroupMean, VideoMean

_Key = TypeVar("_Key", bound=Hashable)
_Row = TypeVar("_Row")
_Test = TypeVar("_Test", GroupMean, Comparison)


def split(rows: Iterable[_Row], key: Callable[[_Row], _Key]) -> dict[_Key, list[_Row]]:
    parts: dict[_Key, list[_Row]] = defaultdict(list)
    for row in rows:
        parts[key(row)].append(row)
    return dict(parts)


def too_few(count: int | str, unit: str) -> str:
    return f"too few {unit}s for an interval: {count}, and it takes {MIN_ANIMALS}"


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


def group_means(animals: Sequence[AnimalMean], tested: str, unit: str, seed: int) -> list[GroupMean]:
    """The measure `tested` is tested against 0. The tests of all animals are one family, and the groups' another."""
    groups, found = split(animals, lambda row: row.group), []
    for group, members in ((ALL, animals), *((it, groups[it]) for it in sorted(groups) if it not in ("", ALL))):
        for key, rows in split(members, lambda row: (row.class_name, row.region, row.measure)).items():
            means = np.array(list(by_animal(rows).values()))
            estimate = inference.Estimate(means) if len(means) >= MIN_ANIMALS else None
            low, high = estimate.interval if estimate else (None, None)
            found.append(
                GroupMean(
                    group,
                    *key,
                    n_animals=len(means),
                    n_events=sum(row.n_events for row in rows),
                    mean=float(means.mean()),
                    sd=float(means.std(ddof=1)) if len(means) > 1 else None,
                    low=low,
                    high=high,
                    p_value=estimate.p_value(seed) if estimate and key[2] == tested else None,
                    p_adjusted=None,
                    note="" if estimate else too_few(len(means), unit),
                )
            )
    return [row for family in split(found, lambda row: row.group == ALL).values() for row in corrected(family)]


def corrected(family: Sequence[_Test]) -> list[_Test]:
    adjusted = inference.holm([row.p_value for row in family])
    return [row._replace(p_adjusted=p) for row, p in zip(family, adjusted, strict=True)]


def video_means(events: Iterable[EventValue], judged: str, relevant: float) -> list[VideoMean]:
    """In the measure `judged`, each video is held against the others of its group. Small groups are pooled."""
    cells = split(events, lambda row: (row.class_name, row.region, row.measure))
    found, families = [], sum(measure == judged for *_, measure in cells)
    for key, rows in cells.items():
        videos = split(rows, lambda row: row.video)
        values = {name: np.array([row.value for row in part]) for name, part in videos.items()}
        means = {name: float(part.mean()) for name, part in values.items()}
        typical: dict[str, float] = {}
        odd: dict[str, bool] = {}
        groups = split(videos, lambda name: frozenset(row.group for row in videos[name]))  # noqa: B023
        for peers in [list(videos), *groups.values()] if key[2] == judged else ():
            if len(peers) >= MIN_ANIMALS:
                share = max(1, round(families * len(videos) / len(peers)))
                odd.update(zip(peers, inference.outliers([values[it] for it in peers], relevant, share), strict=True))
                typical |= dict.fromkeys(peers, median(means[name] for name in peers))
        for name, part in videos.items():
            ids = {row.video_id for row in part}
            video_id = ids.pop() if len(ids) == 1 else ""
            found.append(
                VideoMean(video_id, name, *key, len(part), means[name], typical.get(name), bool(odd.get(name)))
            )
    return found
