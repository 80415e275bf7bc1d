"""Work in the background, with progress, the time left and a way to cancel."""

from __future__ import annotations

import itertools
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, get_args

import click

from whybox import WhyboxError
from whybox.progress import listening
from whybox_workbench.replies import Failure, Json, as_failure

log = logging.getLogger("whybox")

Lane = Literal["tasks", "runs", "clicks", "indexing"]
"""Each lane does one job at a time. Those in `runs` may take hours."""
_SUPERSEDING = ("clicks", "indexing")
"""In these lanes, a new job cancels those before it."""
_KEPT = 100
"""So many jobs that are over can still be asked for."""
_WARNING = "Warning:"
"""How a listener tells what `whybox.progress.warn` says from what `say` does."""


class Job:
    """Give `progress` to the function that does the work. The next `progress` after `cancel` stops it."""

    def __init__(self, job_id: int, title: str, lane: Lane, subject: str | None = None) -> None:
        self.job_id = job_id
        self.title = title
        self.lane = lane
        self.subject = subject
        """What it works on, by which it can be found again."""
        self.runs_before: set[str] | None = None
        """If it makes a run: the ids of those that were there when it began."""
        self.state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
        self.result: Any = None
        """What the work returned. It may set this earlier, to show a part."""
        self.error: Failure | None = None
        self.warnings: list[str] = []
        self._counts: dict[str, _Count] = {}
        self._cancelled = threading.Event()

    def progress(self, what: str, done: int, total: int) -> None:
        self.stop_if_cancelled()
        count = self._counts.get(what)
        if count is None or done < count.done:
            count = _Count(what, done)
            self._counts[what] = count
        count.update(done, total)
        if done >= total:
            del self._counts[what]

    def cancel(self) -> None:
        self._cancelled.set()
        if self.state == "waiting":
            self.state = "cancelled"

    def stop_if_cancelled(self) -> None:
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
            self.stop_if_cancelled()
            self.state = "running"
            with listening(self._hear):
                self.result = work(self)
            self.state = "done"
        except KeyboardInterrupt:
            self.state = "cancelled"
        except BaseException as error:
            if not isinstance(error, WhyboxError):
                log.exception("%s failed", self.title)
            self.error = as_failure(error)
            self.state = "failed"

    def _hear(self, sentence: str) -> None:
        """Keep a warning for the page. The terminal gets it too, as the page may not be following this job."""
        if sentence.startswith(_WARNING) and sentence not in self.warnings:
            self.warnings.append(sentence)
            click.echo(sentence, err=True)

    def to_json(self) -> dict[str, Any]:
        """`counts` has the outermost thing that is being counted first."""
        stopping = self._cancelled.is_set() and not self.over
        return {
            "id": self.job_id,
            "title": self.title,
            "lane": self.lane,
            "subject": self.subject,
            "state": "stopping" if stopping else self.state,
            "counts": [count.to_json() for count in list(self._counts.values())],
            "warnings": list(self.warnings),
            "result": self.result,
            "error": self.error,
        }


class _Count:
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

    def to_json(self) -> dict[str, Any]:
        return {"what": self.what, "done": self.done, "total": self.total, "seconds_left": self._seconds_left()}

    def _seconds_left(self) -> float | None:
        steps = self.done - self._done_at_first
        if not steps:
            return None
        seconds_each = (self._updated - self._began) / steps
        return seconds_each * (self.total - self.done)


class Jobs:
    """The jobs of a session, and a thread for each lane."""

    def __init__(self) -> None:
        self._lanes = {lane: ThreadPoolExecutor(1, f"whybox-{lane}") for lane in get_args(Lane)}
        self._jobs: dict[int, Job] = {}
        self._ids = itertools.count(1)
        self._lock = threading.Lock()

    def start(
        self, title: str, work: Callable[[Job], Any], lane: Lane = "tasks", *, subject: str | None = None
    ) -> Json:
        """Queue `work(job)`, whose result must suit JSON. A route returns what this does, for the page's `follow`."""
        with self._lock:
            for earlier in self.all():
                if lane == earlier.lane and lane in _SUPERSEDING:
                    earlier.cancel()
            over = [job for job in self.all() if job.over]
            for old in over[:-_KEPT]:
                del self._jobs[old.job_id]
            job = Job(next(self._ids), title, lane, subject)
            self._jobs[job.job_id] = job
            self._lanes[lane].submit(job.run, work)
        return Json(job.to_json())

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
