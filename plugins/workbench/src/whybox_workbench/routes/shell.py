"""What every screen asks for: whether anything has changed, jobs, and the folders to pick a path from."""

from __future__ import annotations

import dataclasses
import os
import string
import time
from pathlib import Path
from typing import TypedDict

from whybox.errors import reading
from whybox.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from whybox_workbench.jobs import JobState
from whybox_workbench.paths import pasted_path
from whybox_workbench.replies import Router
from whybox_workbench.session import Current

router = Router(prefix="/api")

_KINDS = {
    **dict.fromkeys(VIDEO_SUFFIXES, "video"),
    **dict.fromkeys(IMAGE_SUFFIXES, "image"),
    **dict.fromkeys((".pt", ".pth", ".onnx"), "model"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "table"),
    **dict.fromkeys((".yaml", ".yml"), "config"),
}
_WAITS = 30
"""Of 10 ms each, for a job to get on."""
_JOBS_OVER = 10
"""So many of the last are listed, for a page to tell how they ended."""


class Pulse(TypedDict):
    revision: int
    jobs: list[JobState[None]]


class FolderEntry(TypedDict):
    name: str
    path: Path
    kind: str


class FolderListing(TypedDict):
    path: Path
    parent: Path
    places: dict[str, Path]
    entries: list[FolderEntry]


@router.get("/pulse")
def pulse(session: Current) -> Pulse:
    """A page asks for this all the time. When `revision` changes, it asks again for whatever it shows."""
    jobs = [job for job in session.jobs.all() if job.lane in ("tasks", "runs")]
    listed = [job for job in jobs if job.over][-_JOBS_OVER:] + [job for job in jobs if not job.over]
    states = [dataclasses.replace(job.snapshot(), result=None) for job in listed]
    return Pulse(revision=session.changes.revision(), jobs=states)


@router.get("/jobs/{job_id}")
def job(session: Current, job_id: int, seen: int | None = None) -> JobState[object]:
    """If the page says how many results it has `seen`, the answer waits a little for the next, or for the end."""
    found = session.jobs.get(job_id)
    for _ in range(0 if seen is None else _WAITS):
        if found.over or (seen is not None and found.results > seen):
            break
        time.sleep(0.01)
    return found.snapshot()


@router.post("/jobs/{job_id}/cancel")
def cancel(session: Current, job_id: int) -> None:
    session.jobs.get(job_id).cancel()


@router.get("/folder")
def folder(session: Current, path: str = "") -> FolderListing:
    """The names in a folder, or beside a file. No content is given."""
    nearest = next(place for place in (session.root, *session.root.parents) if place.is_dir())
    shown = pasted_path(path, session.root) if path else nearest
    with reading(shown):
        shown = shown.parent if shown.is_file() else shown
        with os.scandir(shown) as listing:
            kinds = {entry.name: _kind(entry) for entry in listing if not entry.name.startswith(".")}
    names = sorted(kinds, key=lambda name: (kinds[name] != "folder", name.casefold()))
    places = {"Project": nearest, "Home": Path.home(), **{drive: Path(drive) for drive in _drives()}}
    entries = [FolderEntry(name=name, path=shown / name, kind=kinds[name]) for name in names]
    return FolderListing(path=shown, parent=shown.parent, places=places, entries=entries)


def _kind(entry: os.DirEntry[str]) -> str:
    if os.path.isdir(entry):  # noqa: PTH112 - never raises
        return "folder"
    return _KINDS.get(Path(entry).suffix.lower(), "other")


def _drives() -> list[str]:
    possible = [f"{letter}:\\" for letter in string.ascii_uppercase] if os.name == "nt" else ["/"]
    return list(filter(os.path.isdir, possible))
