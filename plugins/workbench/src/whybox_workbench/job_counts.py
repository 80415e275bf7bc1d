"""How far a job has got, and the time that is left."""

from __future__ import annotations

import time
from typing import TypedDict


class JobCount(TypedDict):
    what: str
    done: int
    total: int
    seconds_left: float | None


class Count:
    """The progress of one thing that a job counts. The pace is that since the count began, even if not at 0."""

    def __init__(self, what: str, done: int) -> None:
        self.what = what
        self.done = done
        self.total = 0
        self._done_at_first = done
        self._began = time.monotonic()
        self._updated = self._began

    def update(self, done: int, total: int) -> None:
        self.done = done
        self.total = total
        self._updated = time.monotonic()

    def to_json(self) -> JobCount:
        return JobCount(what=self.what, done=self.done, total=self.total, seconds_left=self._seconds_left())

    def _seconds_left(self) -> float | None:
        steps = self.done - self._done_at_first
        if not steps:
            return None
        seconds_each = (self._updated - self._began) / steps
        return seconds_each * (self.total - self.done)
