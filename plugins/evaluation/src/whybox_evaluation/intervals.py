"""95% intervals from a jackknife over whole animals or videos, whose frames are not independent."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array
from whybox.progress import Progress
from whybox.study.animals import MIN_ANIMALS
from whybox_evaluation.ap import average_precision, headline
from whybox_evaluation.conventions import AT_50, AT_75
from whybox_evaluation.scores import Scoring

TITLES = {"map": "mAP .50:.95", "ap50": "AP .50", "ap75": "AP .75", "precision": "precision", "recall": "recall"}
FIGURES = tuple(TITLES)
METHOD = "bias-corrected jackknife with Student's t, on the logit scale"
Interval = list[float] | None
Intervals = dict[str, Interval]
_TAIL = 0.025
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Estimate:
    """A figure from 0 to 1, or NaN if it does not exist.

    One that rests on too few groups has no interval. Nor has one that is the same whichever group is left out: its
    interval would have no width, as if it were certain.
    """

    value: float
    sizes: Array
    """For each group, how many of the labels, or of the predictions, that it is a share of."""
    shifts: Array
    """How it changes without each group, scaled so that the squares add up to its variance."""
    bias: float
    """As the jackknife estimates it. The AP of a small sample tends to be too high."""

    @property
    def count(self) -> int:
        """How many groups it rests on."""
        return int(np.count_nonzero(self.sizes))

    def interval(self) -> Interval:
        """On the logit scale, by the delta method, so that it stays within 0 to 1.

        At exactly 0 or 1 the groups do not differ at all. The interval is then the exact binomial one, over groups.
        """
        if self.count < MIN_ANIMALS:
            return None
        from scipy.special import expit, logit  # an evaluation without intervals starts sooner without SciPy

        value = self.value
        if value < _ROUNDING:
            return [0.0, 1 - math.pow(_TAIL, 1 / self.count)]
        if value > 1 - _ROUNDING:
            return [math.pow(_TAIL, 1 / self.count), 1.0]
        # Groups of unequal size tell less than as many equal ones. This is Kish's effective number of them.
        effective = self.sizes.sum() ** 2 / (self.sizes @ self.sizes)
        margin = _margin(self.shifts, max(effective - 1, 1))
        if margin < _ROUNDING:
            return None
        low, high = expit(logit(value) + (np.array([-margin, margin]) - self.bias) / (value * (1 - value)))
        return [min(float(low), value), max(float(high), value)]

    def minus(self, other: Estimate) -> Interval:
        """The interval of a difference. It is paired if the two share groups, and otherwise Welch's."""
        if min(self.count, other.count) < MIN_ANIMALS:
            return None
        shifts = self.shifts - other.shifts
        if np.abs(shifts).max() < _ROUNDING:
            return self._from_exact_intervals(other) if np.abs(self.shifts).max() < _ROUNDING else None
        margin = _margin(shifts, self._freedom(other))
        difference = self.value - other.value
        return [max(difference - margin, -1.0), min(difference + margin, 1.0)]

    def p_value(self, other: Estimate) -> float | None:
        """Of the test that goes with `minus`. For two figures of exactly 0 or 1, it is Fisher's over the groups."""
        if self.minus(other) is None:
            return None
        from scipy.special import stdtr

        difference = abs(self.value - other.value)
        shifts = self.shifts - other.shifts
        if np.abs(shifts).max() >= _ROUNDING:
            return float(2 * stdtr(self._freedom(other), -difference / np.linalg.norm(shifts)))
        return 1.0 if difference < _ROUNDING else 2 / math.comb(self.count + other.count, self.count)

    def _freedom(self, other: Estimate) -> float:
        if (self.shifts * other.shifts).any():
            return min(self.count, other.count) - 1
        variances = np.array([self.shifts @ self.shifts, other.shifts @ other.shifts])
        return float(variances.sum() ** 2 / (variances**2 @ [1 / (self.count - 1), 1 / (other.count - 1)]))

    def _from_exact_intervals(self, other: Estimate) -> Interval:
        """Two figures of exactly 0 or 1 have exact intervals, which are combined as by Newcombe (1998)."""
        ours = self.interval()
        theirs = other.interval()
        if not (ours and theirs):
            return None
        difference = self.value - other.value
        below = math.hypot(self.value - ours[0], theirs[1] - other.value)
        above = math.hypot(ours[1] - self.value, other.value - theirs[0])
        return [difference - below, difference + above]


def _margin(shifts: Array, freedom: float) -> float:
    """The standard error times Student's t."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - _TAIL) * np.linalg.norm(shifts))


class Jackknife:
    """One model's `FIGURES`, of all classes and of each, and what they are without each group in turn.

    `group` numbers the group of each image, from 0. `among` marks the images that count, by default all.
    """

    def __init__(self, scoring: Scoring, group: Array, progress: Progress, among: Array | None = None) -> None:
        self._rows = {name: slot + 1 for slot, name in enumerate(scoring.names)}
        among = np.ones(len(group), bool) if among is None else among
        self._values = figures_of(scoring, among.astype(int))
        self._sizes = _sizes(scoring, group, among)
        present = np.unique(group[among])
        self.draws = len(present) if len(present) >= MIN_ANIMALS else 0
        """How many groups were left out: none, if there are too few."""
        without = np.empty((self.draws, *self._values.shape))
        for done in range(self.draws):
            without[done] = figures_of(scoring, (among & (group != present[done])).astype(int))
            progress("draws", done + 1, self.draws)
        lost = np.isnan(without[:, 1:, 0]) & ~np.isnan(self._values[1:, 0])
        self.lacking_a_class = int(lost[:, scoring.listed].any(axis=1).sum())
        """How many of those held all labels of some class."""
        self._shifts = np.zeros((int(group.max(initial=0)) + 1, *self._values.shape))
        self._bias = np.zeros_like(self._values)
        if self.draws:
            self._bias = (self.draws - 1) * (without.mean(axis=0) - self._values)
            self._shifts[present] = (without - without.mean(axis=0)) * math.sqrt(1 - 1 / self.draws)

    def estimates(self, class_name: str | None = None) -> dict[str, Estimate]:
        """The `FIGURES` of one class, or of all."""
        if class_name is not None and class_name not in self._rows:
            return dict.fromkeys(FIGURES, Estimate(math.nan, np.empty(0), np.empty(0), 0))
        row = 0 if class_name is None else self._rows[class_name]
        return {
            name: Estimate(
                float(self._values[row, place]),
                self._sizes[name][row],
                self._shifts[:, row, place],
                float(self._bias[row, place]),
            )
            for place, name in enumerate(FIGURES)
        }

    def intervals(self, class_name: str | None = None) -> Intervals:
        return {name: estimate.interval() for name, estimate in self.estimates(class_name).items()}

    def differences(self, other: Jackknife, class_name: str | None = None) -> Intervals:
        """Of these figures minus those of another model, or of other images. Both have the same `group`."""
        theirs = other.estimates(class_name)
        return {name: ours.minus(theirs[name]) for name, ours in self.estimates(class_name).items()}


def _sizes(scoring: Scoring, group: Array, among: Array) -> dict[str, Array]:
    """For each figure, how many boxes it rests on: in the rows of `figures_of`, with a column for each group."""
    matcher = scoring.matcher
    shape = (len(scoring.names), int(group.max(initial=0)) + 1)

    def boxes(image: Array, slot: Array, counted: Array) -> Array:
        cells = (slot * shape[1] + group[image])[counted & among[image]]
        return np.bincount(cells, minlength=math.prod(shape)).reshape(shape).astype(float)

    labels = boxes(matcher.truth.image, matcher.true_slot, matcher.regular)
    predictions = boxes(matcher.found.image, matcher.slot, scoring.at_50.counted)
    sizes = dict.fromkeys(FIGURES, np.vstack([labels[scoring.listed].sum(axis=0), labels]))
    sizes["recall"] = np.vstack([labels.sum(axis=0), labels])
    sizes["precision"] = np.vstack([predictions.sum(axis=0), predictions])
    return sizes


def figures_of(scoring: Scoring, copies: Array) -> Array:
    """`FIGURES` if each image counted so many times: a row for all classes, and then one for each."""
    matcher = scoring.matcher
    ap = average_precision(matcher, scoring.matches, matcher.regular, copies=copies)

    def total(slot: Array, weight: Array) -> Array:
        of_classes = np.bincount(slot, weight, len(scoring.names))
        return np.append(of_classes.sum(), of_classes)

    weight = copies[matcher.found.image]
    correct = total(matcher.slot, weight * scoring.at_50.hit)
    predictions = total(matcher.slot, weight * scoring.at_50.counted)
    labels = total(matcher.true_slot, copies[matcher.truth.image] * matcher.regular)
    means = np.array([*headline(ap[:, scoring.listed]).values()], float)
    aps = np.vstack([means, np.column_stack([ap.mean(axis=0), ap[AT_50], ap[AT_75]])])
    precision = correct / np.where(predictions, predictions, np.nan)
    recall = correct / np.where(labels, labels, np.nan)
    return np.column_stack([aps, precision, recall])
