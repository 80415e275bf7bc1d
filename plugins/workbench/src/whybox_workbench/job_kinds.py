"""Jobs that are declared by a name, and so can be started again after the workbench has ended."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from whybox.progress import warn
from whybox.store.documents import plain
from whybox_workbench.job_files import JobFile, JobRecord
from whybox_workbench.jobs import Job, JobState, Lane
from whybox_workbench.session import Session

_P = ParamSpec("_P")
_R = TypeVar("_R")

_kinds: dict[str, tuple[Callable[..., Any], Lane]] = {}


@dataclass(frozen=True)
class Order(Generic[_R]):
    """A kind of job with its arguments."""

    kind: str
    arguments: dict[str, Any]

    def queue(self, session: Session, title: str, *, subject: str | None = None) -> JobState[_R]:
        """Start it when its turn comes. If the same order is waiting or running, the answer is that job."""
        record = JobRecord(kind=self.kind, arguments=self.arguments, title=title, subject=subject)
        return _queue(session, JobFile.new(session.root, record))


def job_kind(
    name: str, *, lane: Lane = "tasks"
) -> Callable[[Callable[Concatenate[Session, Job, _P], _R]], Callable[_P, Order[_R]]]:
    """Declare `work(session, job, *, ...)`. Calling it with the keywords, which are JSON values, gives an `Order`."""

    def declare(work: Callable[Concatenate[Session, Job, _P], _R]) -> Callable[_P, Order[_R]]:
        def order(*positional: _P.args, **arguments: _P.kwargs) -> Order[_R]:
            assert not positional, "a job's arguments are stored by name"
            return Order(name, plain(arguments))

        assert name not in _kinds, f"two kinds of job are called {name}"
        _kinds[name] = work, lane
        return order

    return declare


def resume_jobs(session: Session) -> None:
    """Queue those that were not over when a workbench on this project last ended."""
    for file in JobFile.left_in(session.root):
        if file.record.kind in _kinds:
            _queue(session, file)
        else:
            warn(f"“{file.record.title}” was waiting, but needs a plugin that is not installed.")
            file.release()


def _queue(session: Session, file: JobFile) -> JobState[Any]:
    record = file.record
    work, lane = _kinds[record.kind]
    job = Job(record.title, lane, record.subject, file)
    queued = session.jobs.add(job, lambda job: work(session, job, **record.arguments))
    if queued.id != job.job_id:
        file.remove()
    return queued
