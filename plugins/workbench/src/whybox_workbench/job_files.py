"""Jobs that are not over, kept in the project: a file for each, and a lock by which a workbench holds it."""

from __future__ import annotations

import contextlib
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import filelock
from pydantic import BaseModel, Field, ValidationError

from whybox import WhyboxError
from whybox.files import write_atomically
from whybox.progress import warn

_FOLDER = ".jobs"
_MOST_STARTS = 3


class JobRecord(BaseModel):
    """What is needed to start a job again."""

    version: Literal[1] = 1
    kind: str
    arguments: dict[str, Any]
    title: str
    subject: str | None
    place: str = ""
    """The computer and the folder where it was asked for. A copy of the project does not start it."""
    memo: dict[str, Any] = Field(default_factory=dict)
    open_starts: int = 0
    """How often it was begun and did not come to an orderly end."""


class JobFile:
    """One job's file. Where it cannot be written, as in a read-only project, the job is only in memory."""

    def __init__(self, path: Path, record: JobRecord) -> None:
        self.record = record
        self._path = path
        self._lock_path = path.with_suffix(".lock")
        self._lock = filelock.FileLock(self._lock_path, timeout=0, thread_local=False)
        self._turn = threading.Lock()
        self._removed = False
        self._started = False

    @classmethod
    def new(cls, root: Path, record: JobRecord) -> JobFile:
        """Nothing is written before `save`. The names sort in the order of the queue."""
        name = f"{time.time_ns():020}-{secrets.token_hex(4)}.json"
        return cls(root / _FOLDER / name, record.model_copy(update={"place": _place(root)}))

    @classmethod
    def left_in(cls, root: Path) -> Iterator[JobFile]:
        """Those that were asked for here, and that no running workbench holds. They are held from now on."""
        for path in sorted((root / _FOLDER).glob("[0-9]*.json")):
            try:
                file = cls(path, JobRecord.model_validate_json(path.read_bytes()))
            except (OSError, ValidationError):
                warn(f"The waiting job in {path} cannot be read, and is not started. You may remove the file.")
                continue
            if file.record.place == _place(root) and file._hold():
                yield file

    def _hold(self) -> bool:
        with contextlib.suppress(OSError):  # a lock that another has is a TimeoutError
            self._lock.acquire()
        return self._lock.is_locked and self._path.exists()

    def save(self) -> None:
        with self._turn, contextlib.suppress(OSError, WhyboxError):
            if self._removed or not (self._path.parents[1] / "project.json").exists():
                return
            self._path.parent.mkdir(exist_ok=True)
            self._lock.acquire()
            write_atomically({self._path: self.record.model_dump_json().encode()})

    def note_start(self) -> None:
        """Refuse a job that may be what ends the workbench, as by taking all its memory."""
        if self.record.open_starts >= _MOST_STARTS:
            raise WhyboxError(
                "internal_error",
                f"The workbench has ended {_MOST_STARTS} times during “{self.record.title}”, which is therefore not "
                "started again. It may need more memory than there is.",
            )
        self._started = True
        self.record.open_starts += 1
        self.save()

    def release(self) -> None:
        """Leave it for the next start."""
        if self._started:
            self.record.open_starts -= 1
            self.save()
        self._lock.release(force=True)

    def remove(self) -> None:
        with self._turn, contextlib.suppress(OSError):
            self._removed = True
            self._path.unlink(missing_ok=True)
            self._lock.release(force=True)
            self._lock_path.unlink(missing_ok=True)


def _place(root: Path) -> str:
    return ascii(f"{socket.gethostname()}:{root}")
