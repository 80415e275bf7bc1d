"""Tests of robustness: starting one, its curves, and one frame under changes that the user sets."""

from __future__ import annotations

from typing import Annotated, Literal, TypedDict

import cv2
from fastapi import Query
from pydantic import BaseModel, Field

import whybox_evaluation
from whybox import WhyboxError
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.parts import data_address
from whybox_workbench.paths import pasted_path
from whybox_workbench.replies import Router
from whybox_workbench.routes.frames import FrameDetection, described
from whybox_workbench.routes.kept import opened
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/robustness")

_Status = Literal["holds", "fails", "unclear"]


class ChangeRow(TypedDict):
    name: str
    title: str
    unit: str
    form: str
    """How a strength is written, with {} in its place. It is empty for a change that is either made or not."""
    neutral: float | None
    strengths: list[float]
    span: tuple[float, float]


@router.get("/changes")
def changes() -> list[ChangeRow]:
    return [
        ChangeRow(
            name=change.name,
            title=change.title,
            unit=change.unit,
            form=change.amount("{}"),
            neutral=change.neutral,
            strengths=list(change.strengths),
            span=change.span,
        )
        for change in whybox_evaluation.built_in_changes()
    ]


def _check_built_in(names: list[str]) -> None:
    """The library also takes the path of a Python file as a change, and runs it. A page may not ask for that."""
    known = {change.name for change in whybox_evaluation.built_in_changes()}
    if unknown := set(names) - known:
        raise WhyboxError("invalid_config", f"There is no change {min(unknown)!r}. Reload the page.")


_STAGES = {
    "frames": "Detecting on the changed frames",
    "scores": "Scoring each change",
    "new videos": "Looking at the other set-up",
}


class NewRobustnessTest(BaseModel):
    model: str
    changes: list[str] = Field(min_length=1)
    folder: str | None = None
    """The key of a labelled folder. Without one, the project's videos are used, and no labels."""
    frames: int | None = Field(None, ge=1)
    new: str | None = None
    """A video of another set-up, or their folder."""


@job_kind("robustness", lane="runs")
def _test(
    session: Session,
    job: Job,
    *,
    model: str,
    changes: list[str],
    folder: str | None,
    frames: int | None,
    new: str | None,
) -> str:
    _check_built_in(changes)  # again, as a waiting job is read from the project's folder
    result = whybox_evaluation.measure_robustness(
        _labelled_folder(session, folder) if folder else session.root,
        session.model(model, job.lane),
        changes=changes,
        labels=bool(folder),
        skip_unlabelled=bool(folder),
        frames=frames,
        new=new,
        project=session.root,
        progress=job.in_stages(_STAGES),
    )
    assert result.kept
    return result.kept.result_id


def _labelled_folder(session: Session, key: str) -> str:
    for folder in whybox_evaluation.labelled_folders(session.root):
        if folder.key == key:
            return str(folder.path)
    raise WhyboxError("missing_data", f"The project does not list the folder {key}. Reload the page.")


@router.post("/tests")
def start(session: Current, asked: NewRobustnessTest) -> JobState[str]:
    """The job's result is the id of the kept result."""
    session.model_record(asked.model)
    _check_built_in(asked.changes)
    if asked.folder:
        _labelled_folder(session, asked.folder)
    new = str(pasted_path(asked.new, session.root)) if asked.new else None
    order = _test(model=asked.model, changes=asked.changes, folder=asked.folder, frames=asked.frames, new=new)
    return order.queue(session, f"Testing {session.project().shown_name(asked.model)} in other set-ups")


class RobustnessFigures(BaseModel):
    precision: float
    recall: float
    labels: int
    predictions: int
    intervals: dict[str, tuple[float, float] | None]
    status: _Status | None


class RobustnessPoint(RobustnessFigures):
    change: str
    strength: float | None
    classes: dict[str, RobustnessFigures]


class RobustnessFinding(BaseModel):
    change: str
    title: str
    class_name: str | None
    status: _Status
    text: str


class RobustnessCurves(BaseModel):
    answer: list[str]
    against: Literal["labels", "unchanged_detections"]
    origin: str
    frames: int
    unit: str
    unchanged: RobustnessPoint
    results: list[RobustnessPoint]
    findings: list[RobustnessFinding]
    methods: str
    warnings: list[str]


@router.get("/tests/{result_id}")
def curves(session: Current, result_id: str) -> RobustnessCurves:
    return opened(session, result_id, "robustness", RobustnessCurves)


class ChangedView(TypedDict):
    picture: str
    detections: list[FrameDetection]


@router.get("/frames/{source_id}/{index}")
def changed_frame(
    session: Current,
    source_id: str,
    index: int,
    model: str,
    change: Annotated[list[str], Query()] = [],  # noqa: B006 - FastAPI copies it
    strength: Annotated[list[float], Query()] = [],  # noqa: B006
) -> ChangedView:
    """A frame after each `change` in turn, and what the model finds in those very pixels."""
    if len(change) != len(strength) or len(set(change)) < len(change):
        raise WhyboxError("invalid_config", "Give each change once, with one strength.")
    pixels = session.frame(source_id, index).pixels
    for name, amount in zip(change, strength, strict=True):
        pixels = whybox_evaluation.change_frame(pixels, name, amount).pixels
    detections = [described(detection) for detection in session.model(model).detect(pixels)]
    picture = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
    return ChangedView(picture=data_address(picture.tobytes(), "jpeg"), detections=detections)
