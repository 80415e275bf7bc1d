"""The intervals and the comparisons of an evaluation, with the reason wherever there is none."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.progress import Progress
from whybox.study.animals import MIN_ANIMALS, too_few
from whybox_evaluation.intervals import FIGURES, METHOD, TITLES, Intervals, Jackknife
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.groups import Grouping
from whybox_evaluation.scores import Scoring


def uncertainty(
    scoring: Scoring,
    others: Mapping[str, Scoring],
    grouping: Grouping,
    *,
    draws: int,
    seed: int,
    progress: Progress,
    warnings: list[str],
) -> dict[str, Any]:
    """The keys `intervals`, and `comparisons` with each of the `others`, of an evaluation's JSON."""
    group = np.array(grouping.numbers, int)
    count = len(set(grouping.numbers))
    blocks = _blocks(group, count, max(draws, MIN_ANIMALS), seed)
    ours = Jackknife(scoring, blocks, progress)
    intervals = ours.intervals()
    extras: dict[str, Any] = {
        "intervals": {
            "unit": grouping.unit,
            "groups": count,
            "method": METHOD,
            "draws": len(ours.without),
            "seed": seed,
            "draws_lacking_a_class": ours.lacking_a_class,
            "note": _note(ours.counts, count, grouping.unit, intervals, "figure"),
            **intervals,
        }
    }
    rare = _rare_classes(scoring, group) if intervals["map"] else []
    if rare:
        warnings.append(
            f"Fewer than {MIN_ANIMALS} {grouping.unit}s have labels of {first_few(rare)}, so the intervals of AP may "
            f"be too narrow. Label more {grouping.unit}s of each class."
        )
    comparisons = []
    for name, other in others.items():
        theirs = Jackknife(other, blocks, progress)
        counts = {figure: min(ours.counts[figure], theirs.counts[figure]) for figure in FIGURES}
        note = _note(counts, count, grouping.unit, ours.differences(theirs), "difference")
        comparisons.append({"other": name, "note": note, **_compared(ours, theirs)})
    if comparisons:
        extras["comparisons"] = comparisons
    if len(comparisons) == 1:
        extras["comparison"] = comparisons[0]
    return extras


def _blocks(group: Array, count: int, most: int, seed: int) -> Array:
    """More groups than `most` are dealt at random into so many blocks, which are then left out in turn."""
    if count <= most:
        return group
    return np.asarray(np.random.default_rng(seed).permutation(count)[group] % most)


def _note(counts: Mapping[str, int], groups: int, unit: str, intervals: Intervals, what: str) -> str:
    """Why some figures have no interval. Empty if all have one."""
    if groups < MIN_ANIMALS:
        return f"There are {too_few(groups, unit)}."
    notes = []
    rest_on = (("map", "AP", "labels"), ("recall", "recall", "labels"), ("precision", "precision", "predictions"))
    for name, title, boxes in rest_on:
        if counts[name] < MIN_ANIMALS:
            notes.append(f"For {title}, there are {too_few(f'{counts[name]} with {boxes}', unit)}.")
    if unvarying := [TITLES[name] for name in FIGURES if counts[name] >= MIN_ANIMALS and intervals[name] is None]:
        notes.append(
            f"There is no interval for {', '.join(unvarying)}: the {what} is the same whichever {unit} is left out, so "
            f"these {unit}s cannot show how uncertain it is."
        )
    return " ".join(notes)


def _rare_classes(scoring: Scoring, group: Array) -> list[str]:
    """The classes that have labels in too few groups."""
    matcher = scoring.matcher
    pairs = np.column_stack([matcher.true_slot, group[matcher.truth.image]])[matcher.regular]
    slots, groups = np.unique(np.unique(pairs, axis=0)[:, 0], return_counts=True)
    return [scoring.names[slot] for slot in slots[groups < MIN_ANIMALS].tolist() if scoring.listed[slot]]


def _compared(ours: Jackknife, theirs: Jackknife) -> dict[str, Any]:
    intervals = ours.differences(theirs)
    return {
        name: {"this": this, "other": other, "difference": this - other, "interval": intervals[name]}
        for name, this, other in zip(FIGURES, ours.figures.tolist(), theirs.figures.tolist(), strict=True)
        if not np.isnan(this - other)
    }
