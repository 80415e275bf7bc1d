"""Intervals and tests. Every number that comes in is one animal's mean, never a frame's."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import stdtrit

from whybox.arrays import Array

MIN_ANIMALS = 5
"""With fewer there is no interval and no test."""
DRAWS = 9999
"""Random permutations of a test. Where there are no more than this in all, each is taken once."""
_BLOCK = 1000
_FREEDOM = 0.6
"""Degrees of freedom for each video, of a spread that is taken from the quartiles. Chosen by simulation."""


def interval(first: Array, second: Array | None = None) -> tuple[float, float]:
    """The 95% interval of a mean, or of the difference between two independent means.

    It is Student's or Welch's. That alone covers a skewed mean too seldom, so the side of the long tail is
    lengthened by the skewness terms of the t statistic's Cornish-Fisher expansion.
    """
    samples = [first] if second is None else [first, -second]
    centre = sum(float(sample.mean()) for sample in samples)
    variances = [float(sample.var(ddof=1)) / len(sample) for sample in samples]
    error = math.sqrt(sum(variances))
    if error <= 1e-12 * max(abs(centre), 1e-12):
        return centre, centre
    freedom = 1 / sum((part / error**2) ** 2 / (len(it) - 1) for part, it in zip(variances, samples, strict=True))
    t = float(stdtrit(freedom, 0.975))
    skew = sum(
        float((((it - it.mean()) / error) ** 3).sum()) / (len(it) * (len(it) - 1) * (len(it) - 2)) for it in samples
    )
    longer = t + abs(skew) * (2 * t**2 + 1) / 6 + 5 / 72 * skew**2 * t * (4 * t**2 - 1)
    below, above = (t, longer) if skew > 0 else (longer, t)
    return centre - below * error, centre + above * error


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

    It must be far on the scale of square roots too, so that the long tail of a skewed study raises few alarms.
    The limit is Bonferroni's, for all the videos of so many `families`.
    """
    limit = stdtrit(_FREEDOM * len(videos), 1 - 0.025 / (len(videos) * families))
    distance, error = _from_the_median(videos)
    root_distance, root_error = _from_the_median([np.sign(video) * np.sqrt(np.abs(video)) for video in videos])
    return np.asarray((distance >= relevant) & (distance > limit * error) & (root_distance > limit * root_error))


def _from_the_median(videos: Sequence[Array]) -> tuple[Array, Array]:
    """Each mean's distance, and the standard deviation that it would have in an ordinary video with as many events."""
    means, counts = np.array([video.mean() for video in videos]), np.array([len(video) for video in videos])
    low, median, high = np.quantile(means, [0.25, 0.5, 0.75])
    within = sum(video.var() * len(video) for video in videos) / max(1, counts.sum() - len(videos))
    extra = within * np.maximum(1 / counts - 1 / np.median(counts), 0)
    return np.abs(means - median), np.sqrt(((high - low) / 1.349) ** 2 + extra)
