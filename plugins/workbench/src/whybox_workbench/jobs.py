"""Work in the background, with progress, the time left and a way to cancel."""

from __future__ import annotations

import itertools
import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, get_args

import click

from whybox import WhyboxError
from whybox.progress import Progress, listening
from whybox_workbench.job_counts import Count, JobCount
from whybox_workbench.job_files import JobFile
from whybox_workbench.replies import Failure, as_failure

log = logging.getLogger("whybox")

_R = TypeVar("_R")

Lane = Literal["tasks", "runs", "clicks", "indexing"]
"""Each lane does one job at a time. Those in `runs` may take hours."""
_SUPERSEDING = ("clicks", "indexing")
"""In these lanes, a new job cancels those before it. They change nothing that a page shows."""
_KEPT = 100
"""So many jobs that are over can still be asked for."""
_WARNING = "Warning:"
"""How a listener tells what `whybox.progress.warn` says from what `say` does."""


@dataclass(frozen=True)
class JobState(Generic[_R]):
    """A job as the page sees it. `counts` has the outermost thing that is being counted first."""

    id: int
    title: str
    lane: Lane
    kind: str | None
    subject: str | None
    state: Literal["waiting", "running", "stopping", "done", "failed", "cancelled"]
    stage: str
    counts: list[JobCount]
    warnings: list[str]
    results: int
    result: _R | None
    error: Failure | None


class Job:
    """Give `progress` to the function that does the work. The next `progress` after `cancel` stops it.

    Args:
        title: What the page calls it.
        lane: Where it waits.
        subject: What it works on, by which it can be found again.
        file: What keeps it for the next start, if it is of a declared kind.
    """

    def __init__(self, title: str, lane: Lane, subject: str | None = None, file: JobFile | None = None) -> None:
        self.job_id = 0
        self.title = title
        self.lane = lane
        self.subject = subject
        self.kind = file.record.kind if file else None
        self.arguments = file.record.arguments if file else {}
        self.memo = file.record.memo if file else {}
        """What `remember` was given, also before a restart."""
        self.state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
        self.stage = ""
        """What it is doing now, if its count starts from zero more than once."""
        self.results = 0
        """How often `result` has been set."""
        self.error: Failure | None = None
        self.warnings: list[str] = []
        self._result: Any = None
        self._file = file
        self._counts: dict[str, Count] = {}
        self._stopped = threading.Event()

    @property
    def result(self) -> Any:
        """What the work returned. It may set this earlier, to show a part."""
        return self._result

    @result.setter
    def result(self, value: Any) -> None:
        self._result = value
        self.results += 1

    def progress(self, what: str, done: int, total: int) -> None:
        self.stop_if_cancelled()
        count = self._counts.get(what)
        if count is None or done < count.done:
            count = Count(what, done)
            self._counts[what] = count
        count.update(done, total)
        if done >= total:
            del self._counts[what]

    def in_stages(self, stages: Mapping[str, str]) -> Progress:
        """A `progress` that also sets the `stage`. `stages` has one for each thing whose counting begins it."""

        def progress(what: str, done: int, total: int) -> None:
            self.stage = stages.get(what, self.stage)
            self.progress(what, done, total)

        return progress

    def remember(self, **values: Any) -> None:
        """Put JSON values in `memo`, where the work finds them if it is started again."""
        self.memo.update(values)
        if self._file:
            self._file.save()

    def cancel(self) -> None:
        """Stop it for good."""
        if self._file:
            self._file.remove()
        self.suspend()

    def suspend(self) -> None:
        """Stop it. If it is of a declared kind, it goes on at the next start."""
        self._stopped.set()
        if self.state == "waiting":
            self.state = "cancelled"

    def stop_if_cancelled(self) -> None:
        """Stop as Ctrl-C would, which every writer in whybox is ready for."""
        if self._stopped.is_set():
            raise KeyboardInterrupt

    @property
    def over(self) -> bool:
        return self.state not in ("waiting", "running")

    @property
    def wanted(self) -> bool:
        return not (self.over or self._stopped.is_set())

    def repeats(self, other: Job) -> bool:
        """Whether it would do the same work."""
        if self.kind:
            return (self.kind, self.arguments) == (other.kind, other.arguments)
        return self.subject is not None and (self.title, self.subject) == (other.title, other.subject)

    def run(self, work: Callable[[Job], Any], on_change: Callable[[], None]) -> None:
        state = self._attempt(work)
        if self._file and state == "cancelled":
            self._file.release()
        elif self._file:
            self._file.remove()
        self.state = state
        if self.lane not in _SUPERSEDING:
            on_change()

    def _attempt(self, work: Callable[[Job], Any]) -> Literal["done", "failed", "cancelled"]:
        try:
            self.stop_if_cancelled()
            self.state = "running"
            if self._file:
                self._file.note_start()
            with listening(self._hear):
                self.result = work(self)
        except KeyboardInterrupt:
            return "cancelled"
        except BaseException as error:
            if isinstance(error, WhyboxError) and error.code == "cancelled":  # the workbench closed under it
                return "cancelled"
            if not isinstance(error, WhyboxError):
                log.exception("%s failed", self.title)
            self.error = as_failure(error)
            return "failed"
        return "done"

    def _hear(self, sentence: str) -> None:
        """Keep a warning for the page. The terminal gets it too, as no page may be open."""
        if sentence.startswith(_WARNING) and sentence not in self.warnings:
            self.warnings.append(sentence)
            click.echo(sentence, err=True)

    def snapshot(self) -> JobState[Any]:
        stopping = self._stopped.is_set() and not self.over
        return JobState(
            id=self.job_id,
            title=self.title,
            lane=self.lane,
            kind=self.kind,
            subject=self.subject,
            state="stopping" if stopping else self.state,
            stage=self.stage,
            counts=[count.to_json() for count in list(self._counts.values())],
            warnings=list(self.warnings),
            results=self.results,
            result=self.result,
            error=self.error,
        )


class Jobs:
    """The jobs of a session, and a thread for each lane. `on_change` is called when one may have changed something."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._lanes = {lane: ThreadPoolExecutor(1, f"whybox-{lane}") for lane in get_args(Lane)}
        self._jobs: dict[int, Job] = {}
        self._ids = itertools.count(1)
        self._lock = threading.Lock()

    def start(
        self, title: str, work: Callable[[Job], _R], lane: Lane = "tasks", *, subject: str | None = None
    ) -> JobState[_R]:
        """Queue `work(job)` in memory. A route returns what this does, for the page's `follow`."""
        return self.add(Job(title, lane, subject), work)

    def add(self, job: Job, work: Callable[[Job], _R]) -> JobState[_R]:
        """Queue a job. If an earlier one is about to do the same, the answer is that one."""
        with self._lock:
            for earlier in self.all():
                if earlier.wanted and job.repeats(earlier):
                    return earlier.snapshot()
            for earlier in self.all():
                if job.lane == earlier.lane and job.lane in _SUPERSEDING:
                    earlier.cancel()
            over = [earlier for earlier in self.all() if earlier.over]
            for old in over[:-_KEPT]:
                del self._jobs[old.job_id]
            job.job_id = next(self._ids)
            job.remember()
            self._jobs[job.job_id] = job
            self._lanes[job.lane].submit(job.run, work, self._on_change)
        return job.snapshot()

    def all(self) -> list[Job]:
        return list(self._jobs.values())

    def get(self, job_id: int) -> Job:
        if job_id not in self._jobs:
            raise WhyboxError("missing_data", "That job is long over. Reload the page.")
        return self._jobs[job_id]

    def close(self) -> None:
        """Stop every job, and wait until each has put its files in order."""
        for job in reversed(self.all()):  # none that waits is to begin meanwhile
            job.suspend()
        for lane in self._lanes.values():
            lane.shutdown()
