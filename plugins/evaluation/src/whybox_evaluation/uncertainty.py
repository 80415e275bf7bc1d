"""The intervals of an evaluation, with the reason wherever there is none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.progress import Progress
from whybox.study.animals import MIN_ANIMALS, too_few
from whybox_evaluation.intervals import METHOD, TITLES, Intervals, Jackknife
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.groups import Grouping
from whybox_evaluation.scores import Scoring


class Resampling:
    """How the images of an evaluation are left out: by animal, or else in random blocks of animals."""

    def __init__(self, grouping: Grouping, *, draws: int, seed: int, progress: Progress) -> None:
        self.unit = grouping.unit
        self.animal_of = np.array(grouping.numbers, int)
        self.animals = len(set(grouping.numbers))
        self._seed = seed
        self._progress = progress
        self._block_of = self.animal_of
        most = max(draws, MIN_ANIMALS)
        if self.animals > most:
            self._block_of = np.random.default_rng(seed).permutation(self.animals)[self.animal_of] % most

    def jackknife(self, scoring: Scoring, among: Array | None = None) -> Jackknife:
        return Jackknife(scoring, self._block_of, self._progress, among)

    def intervals(self, scoring: Scoring, jackknife: Jackknife) -> dict[str, Any]:
        """The key `intervals` of an evaluation's JSON."""
        intervals = jackknife.intervals()
        return {
            "unit": self.unit,
            "groups": self.animals,
            "method": METHOD,
            "draws": jackknife.draws,
            "seed": self._seed,
            "draws_lacking_a_class": jackknife.lacking_a_class,
            "note": self.note(intervals, "figure", jackknife),
            **intervals,
            "classes": {name: jackknife.intervals(name) for name in scoring.listed_names},
        }

    def note(self, intervals: Intervals, what: str, *jackknives: Jackknife) -> str:
        """Why some figures, or differences, have no interval. Empty if all have one."""
        unit = self.unit
        if self.animals < MIN_ANIMALS:
            return f"There are {too_few(self.animals, unit)}."
        counts: Mapping[str, int] = {name: min(it.estimates()[name].count for it in jackknives) for name in TITLES}
        notes = []
        rest_on = (("map", "AP", "labels"), ("recall", "recall", "labels"), ("precision", "precision", "predictions"))
        for name, title, boxes in rest_on:
            if counts[name] < MIN_ANIMALS:
                notes.append(f"For {title}, there are {too_few(f'{counts[name]} with {boxes}', unit)}.")
        if unvarying := [TITLES[name] for name in TITLES if counts[name] >= MIN_ANIMALS and intervals[name] is None]:
            notes.append(
                f"There is no interval for {', '.join(unvarying)}: the {what} is the same whichever {unit} is left "
                f"out, so these {unit}s cannot show how uncertain it is."
            )
        return " ".join(notes)

    def warnings(self, scoring: Scoring, jackknife: Jackknife) -> list[str]:
        """Of the classes that have labels in too few animals."""
        rare = [name for name in scoring.listed_names if 0 < jackknife.estimates(name)["map"].count < MIN_ANIMALS]
        if not (rare and jackknife.intervals()["map"]):
            return []
        return [
            f"Fewer than {MIN_ANIMALS} {self.unit}s have labels of {first_few(rare)}, so the intervals of AP may "
            f"be too narrow. Label more {self.unit}s of each class."
        ]


def figures_with_intervals(jackknife: Jackknife, class_name: str | None = None) -> dict[str, Any]:
    """By the name of each figure that exists: its `value` and its `interval`."""
    return {
        name: {"value": estimate.value, "interval": estimate.interval()}
        for name, estimate in jackknife.estimates(class_name).items()
        if not np.isnan(estimate.value)
    }


def differences(ours: Jackknife, theirs: Jackknife, class_name: str | None = None) -> dict[str, Any]:
    """By the name of each figure that both have: `this`, `other`, their `difference`, its `interval`, a `p_value`."""
    others = theirs.estimates(class_name)
    found = {}
    for name, this in ours.estimates(class_name).items():
        other = others[name]
        difference = this.value - other.value
        if not np.isnan(difference):
            found[name] = {
                "this": this.value,
                "other": other.value,
                "difference": difference,
                "interval": this.minus(other),
                "p_value": this.p_value(other),
            }
    return found


def allow_for_each_other(rows: Sequence[dict[str, Any]]) -> None:
    """Give each of some `differences` its `p_adjusted`, by Holm's method. An answer is drawn only from these."""
    from whybox.study.inference import holm

    for row, adjusted in zip(rows, holm([row["p_value"] for row in rows]), strict=True):
        row["p_adjusted"] = adjusted
