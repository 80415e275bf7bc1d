"""The folders of labelled images that the project remembers. No other is read or written."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, TypedDict

from fastapi import Depends, Response
from pydantic import BaseModel

import whybox_evaluation
from whybox import WhyboxError
from whybox_evaluation import LabelFolder, ProjectFolder
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.paths import pasted_path
from whybox_workbench.recent import Recent
from whybox_workbench.replies import Router, download
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/evaluate")

_opened: Recent[LabelFolder] = Recent(16)


class LabelledFolderRow(TypedDict):
    key: str
    name: str
    path: Path
    images: int
    labelled: int
    problem: str | None
    is_own: bool
    is_for_training: bool


class FolderImage(TypedDict):
    image: str
    boxes: int | None
    """None if it is not labelled."""
    rotated: bool
    problem: str | None


class FolderImages(TypedDict):
    images: list[FolderImage]
    classes: list[str]


class FolderToAdd(BaseModel):
    path: str


class FolderToForget(BaseModel):
    key: str


def listed_folder(session: Current, folder: str) -> ProjectFolder:
    for listed in whybox_evaluation.labelled_folders(session.root):
        if listed.key == folder:
            return listed
    raise WhyboxError("missing_data", f"The project does not list the folder {folder}. Open it first.")


Listed = Annotated[ProjectFolder, Depends(listed_folder)]


def _path(listed: Listed) -> Path:
    return listed.path


FolderPath = Annotated[Path, Depends(_path)]


def labels_in(path: FolderPath) -> LabelFolder:
    return _opened.get(path, lambda: LabelFolder(path))


Labels = Annotated[LabelFolder, Depends(labels_in)]


@router.get("/folders")
def folders(session: Current) -> list[LabelledFolderRow]:
    """The one for training is listed once it has frames."""
    rows = [_row(session, listed) for listed in whybox_evaluation.labelled_folders(session.root)]
    return [row for row in rows if row["images"] or not row["is_for_training"]]


def _row(session: Session, listed: ProjectFolder) -> LabelledFolderRow:
    counts = (0, 0)
    problem = None
    try:
        counts = listed.counts()
    except WhyboxError as error:
        problem = error.message
    session.changes.watch(listed.path.parent if listed.path.is_file() else listed.path)
    return LabelledFolderRow(
        key=listed.key,
        name=listed.name,
        path=listed.path,
        images=counts[0],
        labelled=counts[1],
        problem=problem,
        is_own=listed.is_own,
        is_for_training=listed.is_for_training,
    )


@job_kind("labelled_folder")
def _add_folder(session: Session, job: Job, *, path: str) -> str:
    return whybox_evaluation.add_labelled_folder(session.root, path, progress=job.progress).key


@router.post("/folders")
def add(session: Current, asked: FolderToAdd) -> JobState[str]:
    """The job's result is the folder's key."""
    return _add_folder(path=str(pasted_path(asked.path, session.root))).queue(session, "Opening the folder")


@router.post("/folders/forget")
def forget(session: Current, asked: FolderToForget) -> None:
    whybox_evaluation.forget_labelled_folder(session.root, listed_folder(session, asked.key).key)


@router.get("/folder")
def content(listed: Listed) -> FolderImages:
    if listed.is_own and not listed.path.exists():
        return FolderImages(images=[], classes=[])
    labels = labels_in(listed.path)
    images = [
        FolderImage(image=it.image, boxes=it.boxes, rotated=it.rotated, problem=it.problem) for it in labels.images()
    ]
    return FolderImages(images=images, classes=labels.classes())


@router.get("/folder/download")
def all_files(listed: Listed) -> Response:
    """A folder that the user has opened may hold anything, and the user has it already."""
    if not listed.is_own:
        raise WhyboxError("invalid_config", f"These images and labels are in your own folder, {listed.path}.")
    return download(listed.path, listed.path.name)
