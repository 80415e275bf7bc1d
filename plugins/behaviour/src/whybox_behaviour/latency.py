"""Latencies, of which some are censored: the behaviour never started. The methods are those of statsmodels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox_behaviour.bouts import ReadOuts

if TYPE_CHECKING:
    from statsmodels.duration.survfunc import SurvfuncRight


class Latencies(NamedTuple):
    """For each animal, its latency or the end of its time, and whether the behaviour started."""

    seconds: Array
    started: Array

    @classmethod
    def of(cls, animals: Sequence[ReadOuts]) -> Latencies:
        seconds = np.array([animal.latency_or_end_s for animal in animals], float)
        return cls(seconds.round(6), np.array([not animal.censored for animal in animals], int))

    def _estimate(self) -> SurvfuncRight:
        from statsmodels.duration.survfunc import SurvfuncRight  # slow to load, and a kept result does not need it

        with np.errstate(all="ignore"):
            return SurvfuncRight(self.seconds, self.started)

    def curve(self) -> tuple[Array, Array]:
        """Kaplan and Meier's estimate: the times from 0, and the share of animals that have not started after each."""
        if not self.started.any():
            return np.zeros(1), np.ones(1)
        estimate = self._estimate()
        return np.append(0, estimate.surv_times), np.append(1, estimate.surv_prob)

    def median(self) -> float | None:
        """The time by which half of the animals have started, or None if fewer ever do.

        Where the curve stays at one half, it is the middle of that stretch, as for uncensored values.
        """
        times, waiting = self.curve()
        reached = np.flatnonzero(waiting <= 0.5 + 1e-9)
        if not len(reached):
            return None
        first = reached[0]
        stays = waiting[first] > 0.5 - 1e-9 and first + 1 < len(times)
        return float(times[first : first + 1 + stays].mean())

    def median_interval(self) -> tuple[float | None, float | None]:
        """Brookmeyer and Crowley's 95% interval. A limit is None if it lies beyond the time that was watched."""
        if not self.started.any():
            return None, None
        with np.errstate(all="ignore"):
            low, high = self._estimate().quantile_ci(0.5)
        return (float(low) if np.isfinite(low) else None, float(high) if np.isfinite(high) else None)

    def restricted_mean(self, limit: float) -> float:
        """The area under the curve: the mean latency, if none counts for more than `limit` seconds."""
        times, waiting = self.curve()
        return float(np.diff(np.minimum(times, limit), append=limit) @ waiting)


def log_rank(first: Latencies, second: Latencies, *, paired: bool) -> float:
    """The p of the log-rank test. If both have the same animals in the same order, it is stratified by animal."""
    from statsmodels.duration.survfunc import survdiff

    seconds = np.concatenate([first.seconds, second.seconds])
    started = np.concatenate([first.started, second.started])
    side = np.repeat([0, 1], [len(first.seconds), len(second.seconds)])
    strata = np.tile(np.arange(len(first.seconds)), 2) if paired else None
    try:
        with np.errstate(all="ignore"):
            _, p = survdiff(seconds, started, side, strata=strata)
    except np.linalg.LinAlgError:  # no start tells the sides apart, as when all animals start at once, or none does
        return 1.0
    return float(p) if np.isfinite(p) else 1.0


def excess_of_starts(first: Latencies, second: Latencies, *, paired: bool) -> float:
    """The log-rank test's observed minus expected starts in `first`. It is over 0 if that side starts sooner."""
    if paired:
        ours = first.started @ (first.seconds <= second.seconds)
        theirs = second.started @ (second.seconds <= first.seconds)
        return float(ours - theirs) / 2
    starts = np.concatenate([side.seconds[side.started == 1] for side in (first, second)])
    waiting = [len(side.seconds) - np.searchsorted(np.sort(side.seconds), starts) for side in (first, second)]
    return float(first.started.sum() - (waiting[0] / (waiting[0] + waiting[1])).sum())
