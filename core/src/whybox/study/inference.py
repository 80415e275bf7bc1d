"""Intervals and tests. Every number that comes in is one animal's mean, never a frame's.

This module needs SciPy, which the core does not install. A plugin that imports it lists SciPy itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # it loads `scipy.stats`, which takes long, only when that is used

from whybox.arrays import Array

__all__ = [
    "DRAWS",
    "VERY_SKEWED",
    "Limits",
    "all_alike",
    "binomial_interval",
    "holm",
    "outliers",
    "shuffle_test",
    "sign_flip_test",
    "t_interval",
    "very_skewed",
]

DRAWS = 9999
"""Random permutations of a test. Where there are no more than this in all, each is taken once."""
VERY_SKEWED = 2
"""The sample skewness, to either side, beyond which an interval is marked."""
_LEVEL = 0.95
_PERMUTATIONS_AT_ONCE = 1000
_FAR_OUT = 3
"""Tukey's outer fences lie so many interquartile ranges beyond the quartiles."""


class Limits(NamedTuple):
    """The smallest and the largest value that a measure can have."""

    low: float = -math.inf
    high: float = math.inf

    @property
    def of_a_difference(self) -> Limits:
        return Limits(self.low - self.high, self.high - self.low)

    def clip(self, interval: tuple[float, float]) -> tuple[float, float]:
        return max(interval[0], self.low), min(interval[1], self.high)


def all_alike(values: Array) -> bool:
    """Whether they differ by no more than rounding."""
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def t_interval(*samples: Array, among: int = 1) -> tuple[float, float]:
    """Student's interval for the mean of one sample, or Welch's for the first sample's mean minus the second's.

    It is widened by Bonferroni's rule if it is one `among` several that are all to hold at once.
    """
    centre = float(samples[0].mean() - sum(sample.mean() for sample in samples[1:]))
    if all(map(all_alike, samples)):
        return centre, centre
    sizes = np.array([len(sample) for sample in samples])
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes
    freedom = 1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum()
    low, high = scipy.stats.t.interval(1 - (1 - _LEVEL) / among, freedom, loc=centre, scale=math.sqrt(variances.sum()))
    return float(low), float(high)


def binomial_interval(share: float, animals: int) -> tuple[float, float]:
    """Clopper and Pearson's interval, with each animal as one trial. A part of an animal widens it."""
    count = round(share * animals, 9)
    low = scipy.stats.binomtest(math.floor(count), animals).proportion_ci(_LEVEL).low
    high = scipy.stats.binomtest(math.ceil(count), animals).proportion_ci(_LEVEL).high
    return float(low), float(high)


def very_skewed(values: Array) -> bool:
    # Without the mean, SciPy does not warn of lost precision for values that are nearly equal.
    return not all_alike(values) and bool(abs(scipy.stats.skew(values - values.mean(), bias=False)) > VERY_SKEWED)


def sign_flip_test(differences: Array, seed: int) -> float:
    """The two-sided p of a paired test: each animal's difference might as well have the other sign."""
    return _permutation_test([differences], np.mean, "samples", seed) if differences.any() else 1.0


def shuffle_test(first: Array, second: Array, seed: int) -> float:
    """The two-sided p of shuffling animals between two groups. Welch's t allows for unequal spreads."""
    pooled = np.concatenate([first, second])
    if all_alike(pooled):
        return 1.0
    least_variance = 1e-12 * pooled.var()  # so that t is finite where neither group has any spread

    def welch_t(ours: Array, theirs: Array, axis: int) -> Array:
        variance = sum(side.var(axis, ddof=1) / side.shape[axis] for side in (ours, theirs))
        return np.asarray((ours.mean(axis) - theirs.mean(axis)) / np.sqrt(np.maximum(variance, least_variance)))

    return _permutation_test([first, second], welch_t, "independent", seed)


def _permutation_test(samples: Sequence[Array], statistic: Callable[..., Array], kind: str, seed: int) -> float:
    result = scipy.stats.permutation_test(
        samples,
        statistic,
        permutation_type=kind,
        vectorized=True,
        n_resamples=DRAWS,
        batch=_PERMUTATIONS_AT_ONCE,
        random_state=np.random.default_rng(seed),
    )
    return float(result.pvalue)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction, over those that are not None."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, index) in enumerate(ranked):
        scaled = min(1.0, p * (len(ranked) - rank))
        largest = max(largest, scaled)
        adjusted[index] = largest
    return adjusted


def outliers(means: Array, relevant: float) -> Array:
    """Which means are at least `relevant` from their median, and beyond Tukey's outer fences.

    The fences are also drawn on a scale that is logarithmic for changes that matter. Otherwise the long tail of
    a skewed study would stand out more often than not.
    """
    is_far = np.abs(means - np.median(means)) >= relevant
    on_log_scale = np.arcsinh(2 * means / relevant)
    return np.asarray(is_far & _beyond_the_fences(means) & _beyond_the_fences(on_log_scale))


def _beyond_the_fences(values: Array) -> Array:
    low, high = np.quantile(values, [0.25, 0.75])
    reach = _FAR_OUT * (high - low)
    return np.asarray((values < low - reach) | (values > high + reach))
