"""Differences between classes, between groups and between runs."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from whybox.arrays import Array
from whybox.study.animals import MIN_ANIMALS, too_few
from whybox.study.inference import all_alike, shuffle_test, sign_flip_test, t_interval
from whybox_study.statistics.ranges import UNLIMITED, Ranges
from whybox_study.statistics.result import AnimalMean, Comparison
from whybox_study.statistics.summaries import by_animal, corrected, shape_note

_Labelled = Iterable[tuple[str, AnimalMean]]
"""Animals' means, each with the name of the class, group or run on whose side it is."""
RunPair = Mapping[str, Sequence[AnimalMean]]
"""The animals' means in two runs, by the runs' names."""


def compare(
    animals: Sequence[AnimalMean],
    run_pairs: Sequence[RunPair],
    measure: str,
    unit: str,
    seed: int,
    ranges: Ranges = UNLIMITED,
) -> list[Comparison]:
    """Every pair of classes and of groups, and the `run_pairs`, in each region. Each is one family of tests."""

    def differences(between: str, labelled: _Labelled) -> list[Comparison]:
        wanted = [(name, row) for name, row in labelled if row.measure == measure]
        return list(_pairs(between, wanted, unit, seed, ranges))

    classes = differences("classes", sorted((row.class_name, row) for row in animals))
    groups = differences("groups", sorted((row.group, row) for row in animals if row.group))
    runs = []
    for pair in run_pairs:
        runs += differences("runs", [(name, row) for name, rows in pair.items() for row in rows])
    return [*corrected(classes), *corrected(groups), *corrected(runs)]


def _pairs(between: str, labelled: _Labelled, unit: str, seed: int, ranges: Ranges) -> Iterator[Comparison]:
    """Each pair of sides, for each class, region and measure."""
    cells: dict[tuple[str, str, str], dict[str, list[AnimalMean]]] = defaultdict(dict)
    for side, row in labelled:
        class_name = "" if between == "classes" else row.class_name
        cells[class_name, row.region, row.measure].setdefault(side, []).append(row)
    for (class_name, region, measure), sides in cells.items():
        means = {side: by_animal(rows) for side, rows in sides.items()}
        for first, second in itertools.combinations(means, 2):
            blank = Comparison(between, first, second, class_name, region, measure)
            yield _difference(blank, means[first], means[second], unit, seed, ranges)


def _difference(
    row: Comparison, first: Mapping[str, float], second: Mapping[str, float], unit: str, seed: int, ranges: Ranges
) -> Comparison:
    """Paired over the animals on both sides or, if those on one side alone make a larger sample, over these."""
    paired = np.array([value - second[name] for name, value in first.items() if name in second])
    only_first = np.array([value for name, value in first.items() if name not in second])
    only_second = np.array([value for name, value in second.items() if name not in first])
    unpaired_size = min(len(only_first), len(only_second))

    if max(len(paired), unpaired_size) < MIN_ANIMALS:
        return row._replace(
            n_first=len(first),
            n_second=len(second),
            difference=fmean(first.values()) - fmean(second.values()),
            note=too_few(_counts(len(paired), len(only_first), len(only_second)), unit),
        )
    if len(paired) >= unpaired_size:
        row = row._replace(
            design="paired",
            n_first=len(paired),
            n_second=len(paired),
            difference=fmean(paired),
            p_value=sign_flip_test(paired, seed),
            note=_left_out_note(len(only_first) + len(only_second), "one side only"),
        )
        return _with_interval(row, [paired], ranges)
    row = row._replace(
        design="unpaired",
        n_first=len(only_first),
        n_second=len(only_second),
        difference=fmean(only_first) - fmean(only_second),
        p_value=shuffle_test(only_first, only_second, seed),
        note=_left_out_note(len(paired), "both sides"),
    )
    return _with_interval(row, [only_first, only_second], ranges)


def _counts(paired: int, only_first: int, only_second: int) -> int | str:
    if not only_first and not only_second:
        return paired
    if not paired:
        return f"{only_first} and {only_second}"
    return f"{paired} on both sides, {only_first} and {only_second} on one"


def _left_out_note(count: int, where: str) -> str:
    return f"left out, as they are on {where}: {count}" if count else ""


def _with_interval(row: Comparison, samples: Sequence[Array], ranges: Ranges) -> Comparison:
    if row.measure in ranges.shares_of_events and all(map(all_alike, samples)):
        note = "all values are equal, so there is no interval"
    else:
        low, high = ranges[row.measure].of_a_difference.clip(t_interval(*samples))
        row = row._replace(low=low, high=high)
        note = shape_note(*samples)
    return row._replace(note="; ".join(filter(None, [row.note, note])))
