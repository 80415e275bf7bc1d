"""Telling the user how long the rest of a run will take."""

from __future__ import annotations

import time
from collections.abc import Callable

from whybox.progress import say

_QUIET_S = 60


def duration(seconds: float) -> str:
    """A time in round words, such as `40 s` or `1 h 05 min`."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


class Pace:
    """Estimates after the first computed event, after the tenth, and then once a minute.

    Copies from the cache and failures take no time to speak of, so they enter no estimate.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._computed = 0
        self._first_answer_at = 0.0
        self._said_at = 0.0

    def computed(self, seconds: float, *, done: int, total: int, left: int, workers: int) -> None:
        """An event took `seconds` on one of `workers`, and `left` of those not `done` need computing."""
        now = self._clock()
        self._computed += 1
        if self._computed == 1:
            self._first_answer_at = now
        if left and (self._computed in (1, 10) or now - self._said_at >= _QUIET_S):
            # Workers answer in bursts, so the clock tells the pace only once each has answered twice.
            steady = self._computed > 2 * workers
            each = (now - self._first_answer_at) / (self._computed - 1) if steady else seconds / workers
            self._said_at = now
            say(f"{done} of {total} done, {each:.2f} s each. The rest will take about {duration(each * left)}.")
