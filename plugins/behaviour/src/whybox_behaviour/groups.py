"""The read-outs of groups, and the differences between them. Each animal counts once."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox.study.animals import MIN_ANIMALS, too_few
from whybox.study.inference import Limits, all_alike, holm, shuffle_test, sign_flip_test, t_interval, very_skewed
from whybox.text import counted
from whybox_behaviour.animals import Animal
from whybox_behaviour.bouts import ReadOuts
from whybox_behaviour.latency import Latencies, excess_of_starts, log_rank

ALL = "(all)"
LATENCY = "latency_s"
READ_OUTS = {
    "share": "share of time",
    "bouts_per_min": "bouts per minute",
    "mean_bout_s": "mean bout length",
    LATENCY: "latency",
}
"""Those that are summed up and compared, with their names in words."""
SHARES = Limits(0, 1)
_SEED = 0


class GroupValue(NamedTuple):
    """The mean over a group's animals with its 95% interval. For the latency, it is Kaplan and Meier's median."""

    group: str
    read_out: str
    n_animals: int
    value: float | None
    low: float | None = None
    high: float | None = None
    n_censored: int | None = None
    note: str = ""


class Comparison(NamedTuple):
    """The first group minus the second. For the latency, it is the difference of the restricted means."""

    first: str
    second: str
    read_out: str
    n_first: int
    n_second: int
    design: str = ""
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    conclusion: str = "unknown"
    """The first is `higher` or `lower`; the difference is `unclear`; or it is `unknown`, for too few animals.

    It allows for the number of comparisons, by Bonferroni's rule. The interval does not.
    """
    note: str = ""


def limits_of(read_out: str) -> Limits:
    return SHARES if read_out == "share" else Limits(0, math.inf)


def members(animals: Mapping[Animal, ReadOuts], group: str, read_out: str) -> dict[str, ReadOuts]:
    """Those of a group that have this read-out, by name. An animal without bouts has no mean length."""
    return {
        animal.unit_id: values
        for animal, values in sorted(animals.items())
        if group in (ALL, animal.group) and (read_out == LATENCY or getattr(values, read_out) is not None)
    }


def groups_of(animals: Mapping[Animal, object]) -> list[str]:
    return sorted({animal.group for animal in animals} - {""})


def group_values(animals: Mapping[Animal, ReadOuts], unit: str) -> list[GroupValue]:
    """Of each group or, where there are no groups, of all animals."""
    return [
        _group_value(group, read_out, list(members(animals, group, read_out).values()), unit)
        for group in groups_of(animals) or [ALL]
        for read_out in READ_OUTS
    ]


def _group_value(group: str, read_out: str, animals: list[ReadOuts], unit: str) -> GroupValue:
    note = too_few(len(animals), unit) if len(animals) < MIN_ANIMALS else ""
    row = GroupValue(group, read_out, len(animals), None, note=note)
    if read_out == LATENCY:
        latencies = Latencies.of(animals)
        low, high = (None, None) if note else latencies.median_interval()
        return row._replace(value=latencies.median(), low=low, high=high, n_censored=int((1 - latencies.started).sum()))
    if not animals:
        return row
    values = np.array([getattr(animal, read_out) for animal in animals])
    row = row._replace(value=float(values.mean()))
    if note or all_alike(values):
        return row._replace(note=note or _shape(values))
    low, high = limits_of(read_out).clip(t_interval(values))
    return row._replace(low=low, high=high, note=_shape(values))


def _shape(*samples: Array) -> str:
    if all(map(all_alike, samples)):
        return "the values do not vary, so there is no interval"
    return "very skewed, so the interval may be too short" if any(map(very_skewed, samples)) else ""


class Design(NamedTuple):
    """The animals on each side of a comparison. If it is `paired`, they are the same."""

    first: list[str]
    second: list[str]
    name: str
    note: str

    @classmethod
    def of(cls, first: Mapping[str, object], second: Mapping[str, object], unit: str) -> Design:
        """Paired over the animals on both sides or, if those on one side alone are more, over these."""
        both = [name for name in first if name in second]
        only_first = [name for name in first if name not in second]
        only_second = [name for name in second if name not in first]
        unpaired = min(len(only_first), len(only_second))
        if max(len(both), unpaired) < MIN_ANIMALS:
            return cls(list(first), list(second), "", too_few(f"{len(first)} and {len(second)}", unit))
        if len(both) >= unpaired:
            others = len(only_first) + len(only_second)
            note = f"without {counted(others, unit)} with a value in only one of the groups" if others else ""
            return cls(both, both, "paired", note)
        note = f"without {counted(len(both), unit)} with a value in both groups" if both else ""
        return cls(only_first, only_second, "unpaired", note)

    def samples(self, first: Mapping[str, float], second: Mapping[str, float]) -> list[Array]:
        """What `t_interval` takes: the two sides, or their differences."""
        ours = np.array([first[name] for name in self.first])
        theirs = np.array([second[name] for name in self.second])
        return [ours - theirs] if self.name == "paired" else [ours, theirs]

    def blank(self, first: str, second: str, read_out: str) -> Comparison:
        return Comparison(first, second, read_out, len(self.first), len(self.second), self.name, note=self.note)


def conclusion_of(low: float, high: float) -> str:
    return "higher" if low > 1e-12 else "lower" if high < -1e-12 else "unclear"


def allowing_for(row: Comparison, among: int, is_clear: bool) -> Comparison:
    """A row that is clear by itself stays so only if it `is_clear` as one `among` so many comparisons."""
    if is_clear or row.conclusion == "unclear":
        return row
    note = f"that could be chance, as one of {among} comparisons"
    return row._replace(conclusion="unclear", note="; ".join(filter(None, [note, row.note])))


def comparisons(animals: Mapping[Animal, ReadOuts], unit: str, *, tests: bool = True) -> list[Comparison]:
    """Each pair of groups in each read-out. Without `tests`, only the latency has a p value, which is much quicker."""
    planned = []
    for first, second in itertools.combinations(groups_of(animals), 2):
        for read_out in READ_OUTS:
            ours = members(animals, first, read_out)
            theirs = members(animals, second, read_out)
            design = Design.of(ours, theirs, unit)
            planned.append((design.blank(first, second, read_out), design, ours, theirs))
    among = max(sum(bool(row.design) for row, *_ in planned), 1)
    rows = []
    for row, design, ours, theirs in planned:
        if row.read_out == LATENCY:
            row = _of_latencies(row, [ours[it] for it in design.first], [theirs[it] for it in design.second])
            rows.append(allowing_for(row, among, (row.p_value or 0) < 0.05 / among))
        else:
            sides = [{name: getattr(it, row.read_out) for name, it in side.items()} for side in (ours, theirs)]
            rows.append(of_means(row, design.samples(*sides), tests=tests, among=among))
    adjusted = holm([row.p_value for row in rows]) if tests else [None] * len(rows)
    return [row._replace(p_adjusted=p) for row, p in zip(rows, adjusted, strict=True)]


def of_means(row: Comparison, samples: list[Array], *, tests: bool, among: int = 1) -> Comparison:
    if not all(map(len, samples)):
        return row
    row = row._replace(difference=float(samples[0].mean() - sum(sample.mean() for sample in samples[1:])))
    if not row.design:
        return row
    low, high = t_interval(*samples)
    row = row._replace(conclusion=conclusion_of(low, high))
    if row.conclusion != "unclear":
        row = allowing_for(row, among, conclusion_of(*t_interval(*samples, among=among)) != "unclear")
    if low < high:
        low, high = limits_of(row.read_out).of_a_difference.clip((low, high))
        row = row._replace(low=low, high=high)
    if not tests:
        return row
    p = sign_flip_test(samples[0], _SEED) if row.design == "paired" else shuffle_test(samples[0], samples[1], _SEED)
    return row._replace(p_value=p, note="; ".join(filter(None, [row.note, _shape(*samples)])))


def _of_latencies(row: Comparison, first: list[ReadOuts], second: list[ReadOuts]) -> Comparison:
    limit = min(max(animal.watched_s for animal in side) for side in (first, second))
    ours = Latencies.of(first)
    theirs = Latencies.of(second)
    difference = ours.restricted_mean(limit) - theirs.restricted_mean(limit)
    row = row._replace(difference=difference)
    if not row.design:
        return row
    paired = row.design == "paired"
    p = log_rank(ours, theirs, paired=paired)
    if p >= 0.05:
        return row._replace(p_value=p, conclusion="unclear")
    # One very late animal can turn the means around, so the direction is the test's own.
    excess = excess_of_starts(ours, theirs, paired=paired)
    contrary = "the restricted means differ the other way" if excess * difference > 0 else ""
    note = "; ".join(filter(None, [row.note, contrary]))
    return row._replace(p_value=p, conclusion="lower" if excess > 0 else "higher", note=note)
