"""95% intervals from a jackknife over whole animals or videos, whose frames are not independent."""

from __future__ import annotations

import math

import numpy as np

from whybox.arrays import Array
from whybox.progress import Progress
from whybox.study.animals import MIN_ANIMALS
from whybox_evaluation.ap import average_precision, headline
from whybox_evaluation.scores import Scoring

TITLES = {"map": "mAP .50:.95", "ap50": "AP .50", "ap75": "AP .75", "precision": "precision", "recall": "recall"}
FIGURES = tuple(TITLES)
METHOD = "jackknife with Student's t, on the logit scale"
Intervals = dict[str, list[float] | None]
_TAIL = 0.025
_ROUNDING = 1e-12


class Jackknife:
    """One model's `FIGURES`, and what they are without each group in turn.

    `group` numbers the group of each image, from 0. A figure that rests on too few groups has no interval. Nor has
    one that is the same whichever group is left out: its interval would have no width, as if it were certain.
    """

    def __init__(self, scoring: Scoring, group: Array, progress: Progress) -> None:
        self.figures = figures_of(scoring, np.ones_like(group))[0]
        matcher = scoring.matcher
        labelled = group[matcher.truth.image[matcher.regular]]
        listed = scoring.listed[matcher.true_slot[matcher.regular]]
        sources = dict.fromkeys(FIGURES, labelled[listed])
        sources["precision"] = group[matcher.found.image[scoring.at_50.counted]]
        sources["recall"] = labelled
        self.counts = {name: len(np.unique(groups)) for name, groups in sources.items()}
        """How many groups have the labels, or the predictions, that each figure is a share of."""
        count = int(group.max(initial=0)) + 1
        self.without = np.empty((count if count >= MIN_ANIMALS else 0, len(FIGURES)))
        """A row of `FIGURES` for each group that is left out. It has no rows if there are too few groups."""
        self.lacking_a_class = 0
        """How many of those rows lack all labels of some class."""
        for left_out in range(len(self.without)):
            figures, has_every_class = figures_of(scoring, (group != left_out).astype(int))
            self.without[left_out] = figures
            if not has_every_class:
                self.lacking_a_class += 1
            progress("draws", left_out + 1, count)

    def intervals(self) -> Intervals:
        intervals: Intervals = dict.fromkeys(FIGURES)
        for place, name in enumerate(FIGURES):
            if self.counts[name] >= MIN_ANIMALS:
                margin = _margin(self.without[:, place], self.counts[name])
                intervals[name] = _around_share(float(self.figures[place]), margin, self.counts[name])
        return intervals

    def differences(self, other: Jackknife) -> Intervals:
        """Of these figures minus another model's, on the same groups."""
        intervals: Intervals = dict.fromkeys(FIGURES)
        for place, name in enumerate(FIGURES):
            count = min(self.counts[name], other.counts[name])
            if count >= MIN_ANIMALS:
                difference = float(self.figures[place] - other.figures[place])
                margin = _margin(self.without[:, place] - other.without[:, place], count)
                ends = [max(difference - margin, -1.0), min(difference + margin, 1.0)]
                intervals[name] = None if margin < _ROUNDING else ends
        return intervals


def _margin(without: Array, count: int) -> float:
    """The jackknife's standard error times Student's t for `count` groups."""
    from scipy.special import stdtrit  # an evaluation without intervals starts sooner without SciPy

    return float(stdtrit(count - 1, 1 - _TAIL) * np.sqrt((len(without) - 1) * without.var()))


def _around_share(value: float, margin: float, count: int) -> list[float] | None:
    """On the logit scale, by the delta method, so that the interval stays within 0 to 1.

    At exactly 0 or 1 the groups do not differ at all. The interval is then the exact binomial one, over groups.
    """
    from scipy.special import expit, logit

    if value < _ROUNDING:
        return [0.0, 1 - math.pow(_TAIL, 1 / count)]
    if value > 1 - _ROUNDING:
        return [math.pow(_TAIL, 1 / count), 1.0]
    if margin < _ROUNDING:
        return None
    logit_margin = margin / (value * (1 - value))
    return [float(expit(logit(value) - logit_margin)), float(expit(logit(value) + logit_margin))]


def figures_of(scoring: Scoring, copies: Array) -> tuple[Array, bool]:
    """`FIGURES` if each image counted so many times, and whether every class with labels still has some."""
    matcher = scoring.matcher
    ap = average_precision(matcher, scoring.matches, matcher.regular, copies=copies)
    weight = copies[matcher.found.image]
    correct = weight @ scoring.at_50.hit
    labels = copies[matcher.truth.image] @ matcher.regular
    precision = correct / max(weight @ scoring.at_50.counted, 1)
    recall = correct / labels if labels else None
    has_every_class = not np.isnan(ap[0, scoring.labelled_slots]).any()
    return np.array([*headline(ap[:, scoring.listed]).values(), precision, recall], float), has_every_class
