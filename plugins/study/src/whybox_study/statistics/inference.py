"""Intervals and tests. Every number that comes in is one animal's mean, never a frame's."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from whybox.arrays import Array

MIN_ANIMALS = 5
"""With fewer there is no interval and no test."""
DRAWS = 9999
"""Random permutations of a test. Where there are no more than this in all, each is taken once."""
_BLOCK = 1000
_FREEDOM = 0.6
"""Degrees of freedom for each video, of a spread that is taken from the quartiles. Chosen by simulation."""


class Estimate:
    """The mean of a sample, or the difference between the means of two independent ones.

    Its interval is Student's or Welch's. That alone covers a skewed mean too seldom, so the side of the long tail
    is lengthened by the skewness terms of the t statistic's Cornish-Fisher expansion. A small sample
    understates its skew, so that is taken 1 + 10/n times, and at most twice. The factor was chosen by simulation.
    """

    def __init__(self, first: Array, second: Array | None = None) -> None:
        self._first, self._second = first, second
        samples = [first] if second is None else [first, -second]
        self.mean = sum(float(it.mean()) for it in samples)
        variances = np.array([it.var(ddof=1) / len(it) for it in samples])
        self._error, self._freedom, self._skew = math.sqrt(variances.sum()), 1.0, 0.0
        if self._error > 0:
            sizes = np.array([float(len(it)) for it in samples])
            cubes = np.array([(((it - it.mean()) / self._error) ** 3).sum() for it in samples])
            self._freedom = float(1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum())
            understated = np.minimum(1 + 10 / sizes, 2)
            self._skew = float((understated * cubes / (sizes * (sizes - 1) * (sizes - 2))).sum())

    def _lengthened(self, t: float) -> float:
        return t + abs(self._skew) * (2 * t**2 + 1) / 6 + 5 / 72 * self._skew**2 * t * (4 * t**2 - 1)

    @property
    def interval(self) -> tuple[float, float]:
        t = float(stdtrit(self._freedom, 0.975))
        below, above = (t, self._lengthened(t)) if self._skew > 0 else (self._lengthened(t), t)
        return self.mean - below * self._error, self.mean + above * self._error

    def p_value(self, seed: int) -> float:
        """That of a permutation test against 0, or that at which the interval reaches 0, whichever is larger.

        Permutations alone raise twice too many alarms where the differences are skewed.
        """
        first, second = self._first, self._second
        permuted = sign_flip_test(first, seed) if second is None else shuffle_test(first, second, seed)
        if self._error == 0:
            return permuted
        t = distance = min(abs(self.mean) / self._error, 1e6)
        if self.mean * self._skew < 0:
            t = brentq(lambda it: self._lengthened(it) - distance, 0, distance + 1) if self._lengthened(0) < t else 0
        return max(permuted, 2 * float(stdtr(self._freedom, -t)))


def sign_flip_test(differences: Array, seed: int) -> float:
    """The two-sided p of a paired test: each animal's difference might as well have the other sign."""
    n, rng = len(differences), np.random.default_rng(seed)
    if exact := 2**n <= DRAWS:
        flips = iter([np.arange(2**n)[:, None] >> np.arange(n) & 1])
    else:
        flips = (rng.integers(2, size=(size, n), dtype=np.int8) for size in _blocks())
    total = differences.sum()
    sums = np.concatenate([total - 2 * (flip @ differences) for flip in flips])
    return _p_value(sums, total, float(np.abs(differences).sum()), exact)


def shuffle_test(first: Array, second: Array, seed: int) -> float:
    """The two-sided p of shuffling animals between two groups. Welch's t allows for unequal spreads."""
    pooled, rng = np.concatenate([first, second]), np.random.default_rng(seed)
    if np.ptp(pooled) == 0:
        return 1.0
    pooled, n = (pooled - pooled.mean()) / pooled.std(), len(first)
    if exact := math.comb(len(pooled), n) <= DRAWS:
        chosen = iter([np.array(list(itertools.combinations(pooled, n)))])
    else:
        chosen = (rng.permuted(np.tile(pooled, (size, 1)), axis=1)[:, :n] for size in _blocks())

    def welch(values: Array) -> Array:
        """From the first group alone, as all the values have mean 0 and variance 1."""
        total, squares, m = values.sum(axis=-1), (values**2).sum(axis=-1), len(second)
        variance = (squares - total**2 / n) / (n * (n - 1)) + (n + m - squares - total**2 / m) / (m * (m - 1))
        return np.asarray(total * (1 / n + 1 / m) / np.sqrt(np.maximum(variance, 1e-12)))

    observed = float(welch(pooled[:n]))
    return _p_value(np.concatenate([welch(block) for block in chosen]), observed, 1 + abs(observed), exact)


def _blocks() -> Iterator[int]:
    return (min(_BLOCK, DRAWS - start) for start in range(0, DRAWS, _BLOCK))


def _p_value(permuted: Array, observed: float, scale: float, exact: bool) -> float:
    """A random test counts the observed arrangement too, so that p is never 0. Rounding breaks no tie."""
    extreme, own = int((np.abs(permuted) >= abs(observed) - 1e-10 * scale).sum()), int(not exact)
    return (extreme + own) / (len(permuted) + own)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction, over those that are not None."""
    ranked = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    scaled = itertools.accumulate((min(1.0, p * (len(ranked) - rank)) for rank, (p, _) in enumerate(ranked)), max)
    adjusted = {place: p for (_, place), p in zip(ranked, scaled, strict=True)}
    return [adjusted.get(place) for place in range(len(p_values))]


def outliers(videos: Sequence[Array], relevant: float, families: int) -> Array:
    """Which of the videos, each given as its events' values, have a mean that is far from the median of the means.

    It must be far on two more scales, so that the long tail of a skewed study raises few alarms: that of cube roots,
    and one that is logarithmic for changes that matter.
    The limit is Bonferroni's, for all the videos of so many `families`.
    """
    limit = stdtrit(_FREEDOM * len(videos), 1 - 0.025 / (len(videos) * families))
    distance, error = _from_the_median(videos)
    odd = (distance >= relevant) & (distance > limit * error)
    small = relevant / 50  # roots would magnify the noise around 0
    roots = [np.sign(video) * (np.cbrt(np.abs(video) + small) - np.cbrt(small)) for video in videos]
    for scaled in (roots, [np.arcsinh(2 * video / relevant) for video in videos]):
        distance, error = _from_the_median(scaled)
        odd &= distance > limit * error
    return np.asarray(odd)


def _from_the_median(videos: Sequence[Array]) -> tuple[Array, Array]:
    """Each mean's distance, and the standard deviation that it would have in an ordinary video with as many events."""
    means, counts = np.array([video.mean() for video in videos]), np.array([len(video) for video in videos])
    low, median, high = np.quantile(means, [0.25, 0.5, 0.75])
    within = sum(video.var() * len(video) for video in videos) / max(1, counts.sum() - len(videos))
    extra = within * np.maximum(1 / counts - 1 / np.median(counts), 0)
    return np.abs(means - median), np.sqrt(((high - low) / 1.349) ** 2 + extra)
