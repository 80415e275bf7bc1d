"""Differences between classes, between groups and between runs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from whybox.study.animals import MIN_ANIMALS, too_few
from whybox_study.statistics import inference
from whybox_study.statistics.ranges import UNLIMITED, Ranges
from whybox_study.statistics.result import AnimalMean, Comparison
from whybox_study.statistics.summaries import by_animal, corrected, shape_note, split

_Labelled = Iterable[tuple[str, AnimalMean]]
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
    cells = split(labelled, lambda it: ("" if between == "classes" else it[1].class_name, it[1].region, it[1].measure))
    for cell, rows in cells.items():
        sides = {name: by_animal(row for _, row in part) for name, part in split(rows, lambda it: it[0]).items()}
        for first, second in itertools.combinations(sides, 2):
            blank = Comparison(between, first, second, *cell, "", 0, 0, None, None, None, None, None, "")
            yield _difference(blank, sides[first], sides[second], unit, seed, ranges)


def _difference(
    row: Comparison, first: Mapping[str, float], second: Mapping[str, float], unit: str, seed: int, ranges: Ranges
) -> Comparison:
    """Paired over the animals on both sides or, if those on one side alone make a larger sample, over these."""
    both = [name for name in first if name in second]
    ours = np.array([value for name, value in first.items() if name not in second])
    theirs = np.array([value for name, value in second.items() if name not in first])
    if max(len(both), min(len(ours), len(theirs))) < MIN_ANIMALS:
        counts = f"{len(both)} on both sides, {len(ours)} and {len(theirs)} on one"
        counts = counts if both else f"{len(ours)} and {len(theirs)}"
        return row._replace(
            n_first=len(first),
            n_second=len(second),
            difference=fmean(first.values()) - fmean(second.values()),
            note=too_few(counts if len(ours) + len(theirs) else len(both), unit),
        )
    if len(both) >= min(len(ours), len(theirs)):
        samples = [np.array([first[name] - second[name] for name in both])]
        row = row._replace(design="paired", n_first=len(both), n_second=len(both))
        row = row._replace(difference=fmean(samples[0]), p_value=inference.sign_flip_test(samples[0], seed))
        left_out, side = len(ours) + len(theirs), "one side only"
    else:
        samples = [ours, theirs]
        row = row._replace(design="unpaired", n_first=len(ours), n_second=len(theirs))
        row = row._replace(difference=fmean(ours) - fmean(theirs), p_value=inference.shuffle_test(ours, theirs, seed))
        left_out, side = len(both), "both sides"
    notes = [f"left out, as they are on {side}: {left_out}"] if left_out else []
    if row.measure in ranges.shares_of_events and all(map(inference.all_alike, samples)):
        notes.append("all values are equal, so there is no interval")
    else:
        low, high = ranges[row.measure].of_a_difference.clip(inference.t_interval(*samples))
        row = row._replace(low=low, high=high)
        notes.append(shape_note(*samples))
    return row._replace(note="; ".join(filter(None, notes)))
