"""Work in the background, with progress, the time left and a way to cancel."""

from __future__ import annotations

import itertools
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, get_args

from whybox import WhyboxError
from whybox_workbench.replies import as_failure

log = logging.getLogger("whybox")

Lane = Literal["tasks", "runs", "clicks", "indexing"]
"""Each lane does one job at a time. Those in `runs` may take hours."""
_SUPERSEDING = ("clicks", "indexing")
"""In these lanes, a new job cancels those before it."""
_KEPT = 100


class Job:
    """Give `progress` to the function that does the work. The next `progress` after `cancel` stops it."""

    def __init__(self, job_id: int, title: str, lane: Lane, about: str | None = None) -> None:
        self.job_id, self.title, self.lane = job_id, title, lane
        self.about = about
        """What it works on, by which it can be found again."""
        self.runs_before: set[str] | None = None
        """If it makes a run: the ids of those that were there when it began."""
        self.state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
        self.result: Any = None
        """What the work returned. It may set this earlier, to show a part."""
        self.error: dict[str, str] | None = None
        self._counts: dict[str, _Count] = {}
        self._cancelled = threading.Event()

    def progress(self, what: str, done: int, total: int) -> None:
        self.heed()
        count = self._counts.get(what)
        if count is None or done < count.done:
            count = self._counts[what] = _Count(what, done)
        count.done, count.total, count.updated = done, total, time.monotonic()
        if done >= total:
            del self._counts[what]

    def cancel(self) -> None:
        self._cancelled.set()
        if self.state == "waiting":
            self.state = "cancelled"

    def heed(self) -> None:
        """Stop as Ctrl-C would, which every writer in whybox is ready for."""
        if self._cancelled.is_set():
            raise KeyboardInterrupt

    @property
    def over(self) -> bool:
        return self.state not in ("waiting", "running")

    @property
    def wanted(self) -> bool:
        return not (self.over or self._cancelled.is_set())

    def run(self, work: Callable[[Job], Any]) -> None:
        try:
            self.heed()
            self.state = "running"
            self.result, self.state = work(self), "done"
        except KeyboardInterrupt:
            self.state = "cancelled"
        except BaseException as error:
            if not isinstance(error, WhyboxError):
                log.exception("%s failed", self.title)
            self.error, self.state = as_failure(error), "failed"

    def to_json(self) -> dict[str, Any]:
        """`counts` has the outermost thing that is being counted first."""
        state = "stopping" if self._cancelled.is_set() and not self.over else self.state
        counts = [count.to_json() for count in list(self._counts.values())]
        about = {"id": self.job_id, "title": self.title, "lane": self.lane, "state": state, "counts": counts}
        return {**about, "about": self.about, "result": self.result, "error": self.error}


class _Count:
    def __init__(self, what: str, done: int) -> None:
        self.what, self.done, self.total = what, done, 0
        self._first, self._began = done, time.monotonic()
        self.updated = self._began

    def to_json(self) -> dict[str, Any]:
        steps = self.done - self._first
        left = (self.updated - self._began) / steps * (self.total - self.done) if steps else None
        return {"what": self.what, "done": self.done, "total": self.total, "seconds_left": left}


class Jobs:
    def __init__(self) -> None:
        self._lanes = {lane: ThreadPoolExecutor(1, f"whybox-{lane}") for lane in get_args(Lane)}
        self._jobs: dict[int, Job] = {}
        self._ids, self._lock = itertools.count(1), threading.Lock()

    def start(
        self, title: str, work: Callable[[Job], Any], lane: Lane = "tasks", *, about: str | None = None
    ) -> dict[str, Any]:
        """Queue `work(job)`, whose result must suit JSON. A route returns what this does, for the page's `follow`."""
        with self._lock:
            for earlier in self.all():
                if lane == earlier.lane and lane in _SUPERSEDING:
                    earlier.cancel()
            for old in [job for job in self.all() if job.over][:-_KEPT]:
                del self._jobs[old.job_id]
            job = Job(next(self._ids), title, lane, about)
            self._jobs[job.job_id] = job
            self._lanes[lane].submit(job.run, work)
        return job.to_json()

    def all(self) -> list[Job]:
        return list(self._jobs.values())

    def get(self, job_id: int) -> Job:
        if job_id not in self._jobs:
            raise WhyboxError("missing_data", "That job is long over. Reload the page.")
        return self._jobs[job_id]

    def close(self) -> None:
        """Cancel every job, and wait until each has put its files in order."""
        for job in self.all():
            job.cancel()
        for lane in self._lanes.values():
            lane.shutdown()
