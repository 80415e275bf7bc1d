"""Differences between classes, between groups and between two runs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from whybox_study.statistics import inference
from whybox_study.statistics.inference import MIN_ANIMALS
from whybox_study.statistics.result import AnimalMean, Comparison
from whybox_study.statistics.summaries import by_animal, corrected, split, too_few

_Labelled = Iterable[tuple[str, AnimalMean]]


def compare(
    animals: Sequence[AnimalMean], runs: Mapping[str, Sequence[AnimalMean]], measure: str, unit: str, seed: int
) -> list[Comparison]:
    """Every pair of classes, of groups and of `runs`, in each region. Each of the three is one family of tests."""
    families: dict[str, _Labelled] = {
        "classes": sorted((row.class_name, row) for row in animals if row.measure == measure),
        "groups": sorted((row.group, row) for row in animals if row.measure == measure and row.group),
        "runs": [(name, row) for name, rows in runs.items() for row in rows if row.measure == measure],
    }
    return [row for name, rows in families.items() for row in corrected(list(_pairs(name, rows, unit, seed)))]


def _pairs(between: str, labelled: _Labelled, unit: str, seed: int) -> Iterator[Comparison]:
    cells = split(labelled, lambda it: ("" if between == "classes" else it[1].class_name, it[1].region, it[1].measure))
    for cell, rows in cells.items():
        sides = {name: by_animal(row for _, row in part) for name, part in split(rows, lambda it: it[0]).items()}
        for first, second in itertools.combinations(sides, 2):
            blank = Comparison(between, first, second, *cell, "", 0, 0, None, None, None, None, None, "")
            yield _difference(blank, sides[first], sides[second], unit, seed)


def _difference(
    row: Comparison, first: Mapping[str, float], second: Mapping[str, float], unit: str, seed: int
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
        row = row._replace(design="paired", n_first=len(both), n_second=len(both))
        estimate = inference.Estimate(np.array([first[name] - second[name] for name in both]))
        left_out, side = len(ours) + len(theirs), "one side only"
    else:
        row = row._replace(design="unpaired", n_first=len(ours), n_second=len(theirs))
        estimate, left_out, side = inference.Estimate(ours, theirs), len(both), "both sides"
    low, high = estimate.interval
    note = f"left out, as they are on {side}: {left_out}" if left_out else ""
    return row._replace(difference=estimate.mean, low=low, high=high, p_value=estimate.p_value(seed), note=note)
