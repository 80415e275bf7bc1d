"""The regression estimator of a share, which is also called prediction-powered inference (PPI++).

A line through the marked frames gives the chance of the behaviour from a frame's score. The estimate is that line's
mean over all frames, plus the mean by which the marks lie above it. It is valid however bad the detector is.
"""

from __future__ import annotations

import bisect
import functools
from dataclasses import dataclass

import numpy as np
import scipy

from whybox.arrays import Array

MIN_MARKS = 10
UNSEEN_ERRORS = 1.5
"""With 1, the interval holds a rare behaviour's share only 86% of the time at some sizes of the sample."""
_STEEPEST = 2
"""A steeper line would come from a few frames with nearly one score."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Each array has an entry for each marked frame.

    Attributes:
        shows: 1 if the frame shows the behaviour, and else 0.
        scores: The detector's.
        chances: That the frame was to be drawn.
        weights: The frame's part in the share. Those of all frames, marked or not, add up to 1.
        mean_score: Over all frames, with those weights.
    """

    shows: Array
    scores: Array
    chances: Array
    weights: Array
    mean_score: float

    @functools.cached_property
    def _stands_for(self) -> Array:
        """The part of all frames that each marked one stands for."""
        parts = self.weights / self.chances
        return np.asarray(parts / parts.sum())

    @functools.cached_property
    def slope(self) -> float:
        if np.ptp(self.scores) == 0:
            return 0.0
        centred = self.scores - self._stands_for @ self.scores
        return float(np.clip((self._stands_for * centred) @ self.shows / (self._stands_for @ centred**2), 0, _STEEPEST))

    def line(self, scores: Array) -> Array:
        return np.asarray(self._stands_for @ self.shows + self.slope * (scores - self._stands_for @ self.scores))

    @property
    def corrections(self) -> Array:
        """What each marked frame adds to the line's mean. Together they add nothing, as the line is fitted to them."""
        return np.asarray(self._stands_for * (self.shows - self.line(self.scores)))

    @property
    def share(self) -> float:
        return float(np.clip(self.line(np.array(self.mean_score)), 0, 1))

    def variance(self, times: float = 1) -> float:
        """Of the estimate, or of one from so many `times` as many frames. It is 0 once all frames are marked."""
        count = len(self.shows) * times
        return float(np.maximum(1 / times - self.chances, 0) @ self.corrections**2 * count / (count - 2))

    def unseen(self, times: float = 1) -> tuple[float, float]:
        """The variance that `UNSEEN_ERRORS` more false detections would add, and that of as many more misses.

        A sample with few errors or none, as of a rare behaviour, would otherwise give far too short an interval.
        """
        sway = np.maximum(1 - times * self.chances, 0) * (self._stands_for / times) ** 2
        expected = np.clip(self.line(self.scores), 0, 1)
        false, missed = (np.average(sway * size**2, weights=size + 1e-9) for size in (expected, 1 - expected))
        return UNSEEN_ERRORS * float(false), UNSEEN_ERRORS * float(missed)

    def reach(self, times: float = 1) -> tuple[float, float]:
        """How far the 95% interval reaches below the share, and how far above."""
        quantile = scipy.stats.t.ppf(0.975, len(self.shows) * times - 2)
        below, above = quantile * np.sqrt(self.variance(times) + np.array(self.unseen(times)))
        return float(below), float(above)

    def interval(self) -> tuple[float, float]:
        below, above = self.reach()
        return max(self.share - below, 0.0), min(self.share + above, 1.0)

    def more_needed(self, precision: float, n_frames: int) -> int:
        """How many more of the `n_frames` would bring both limits within `precision` of the share."""
        marked = len(self.shows)

        def is_enough(more: int) -> bool:
            below, above = self.reach(1 + more / marked)
            return max(min(below, self.share), min(above, 1 - self.share)) <= precision

        return 0 if is_enough(0) else bisect.bisect_left(range(n_frames - marked), True, key=is_enough)
