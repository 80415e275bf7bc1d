"""Saving frames to label."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

import whybox_evaluation
from whybox.files import new_folder
from whybox_workbench.evaluation.folders import OWN, FolderPath, labels_in
from whybox_workbench.jobs import Job
from whybox_workbench.replies import Json
from whybox_workbench.session import Current, Session

router = APIRouter(prefix="/api/evaluate")


class OneFrame(BaseModel):
    source: str
    index: int


class ManyFrames(BaseModel):
    source: str
    count: int
    method: str
    start: float
    stop: float
    seed: int


def _name(session: Session, source_id: str) -> str:
    """The start of the images' names. Of videos that share a name, the later ones get their ids too."""
    stems = {key: Path(source.path).stem for key, source in session.project().sources.items()}
    stem = Path(session.source(source_id).path).stem
    first = next(key for key in stems if stems[key].casefold() == stem.casefold())
    return stem if first == source_id else f"{stem}-{source_id}"


@contextlib.contextmanager
def _destination(session: Session, path: Path) -> Iterator[whybox_evaluation.LabelFolder]:
    with new_folder(path) if path == session.root / OWN else contextlib.nullcontext():
        yield labels_in(path)


@router.get("/grab/name")
def name(session: Current, source: str) -> str:
    return _name(session, source)


@router.post("/grab/frame")
def one(session: Current, path: FolderPath, asked: OneFrame) -> str:
    pixels = session.frame(asked.source, asked.index).pixels
    with _destination(session, path) as labels:
        return labels.add_frame(_name(session, asked.source), asked.index, pixels)


@router.post("/grab")
def pick(session: Current, path: FolderPath, asked: ManyFrames) -> Json:
    record = session.source(asked.source)
    options = asked.model_dump(exclude={"source"})

    def work(job: Job) -> dict[str, Any]:
        with session.project().open_source(record) as media, _destination(session, path) as labels:
            name = _name(session, asked.source)
            grabbed = whybox_evaluation.grab(media, labels.image_folder, name=name, progress=job.progress, **options)
        return {"frames": grabbed.frames, "warnings": grabbed.warnings}

    return session.jobs.start("Grabbing frames", work)
