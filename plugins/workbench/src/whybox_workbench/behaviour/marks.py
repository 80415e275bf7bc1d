"""Frames to mark yes or no. No reply tells their video or their score, which would sway the person."""

from __future__ import annotations

from typing import TypedDict

from fastapi import Response
from pydantic import BaseModel

from whybox import WhyboxError
from whybox_behaviour import Sample, draw_sample, project_sample
from whybox_workbench.behaviour.held import load
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.replies import Router, jpeg
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/behaviour/marks")


class FramesToMark(TypedDict):
    item: str
    """Its id for removing."""
    draw: str
    """It tells this draw from another, so that an answer never lands on a frame that was drawn since."""
    answers: list[bool | None]
    """For the frames numbered from 1."""


def _draw_of(sample: Sample) -> str:
    return sample.record.made_from


@router.get("")
def marks(session: Current, class_name: str) -> FramesToMark | None:
    sample = project_sample(session.root, class_name)
    if sample is None:
        return None
    item = sample.folder.relative_to(session.root).as_posix()
    return FramesToMark(item=item, draw=_draw_of(sample), answers=[frame.answer for frame in sample.frames])


def _sample(session: Session, class_name: str, draw: str, number: int) -> Sample:
    sample = project_sample(session.root, class_name)
    if sample is None or _draw_of(sample) != draw or not 1 <= number <= len(sample.frames):
        raise WhyboxError("missing_data", "That frame is no longer among those to mark. Reload the page.")
    return sample


@router.get("/{draw}/{number}")
def picture(session: Current, class_name: str, draw: str, number: int) -> Response:
    frame = _sample(session, class_name, draw, number).frames[number - 1]
    return jpeg(session.image(frame.picture) if frame.picture else session.frame(frame.video_id, frame.frame).pixels)


class NewMark(BaseModel):
    class_name: str
    answer: bool | None


@router.post("/{draw}/{number}")
def mark(session: Current, draw: str, number: int, asked: NewMark) -> None:
    _sample(session, asked.class_name, draw, number).mark(number, asked.answer)


class NewDraw(BaseModel):
    model: str
    class_name: str
    count: int
    """Of all frames, with those that are there."""


@job_kind("frames to mark")
def _draw(session: Session, job: Job, *, model: str, class_name: str, count: int) -> None:
    draw_sample(load(session, model, job), class_name, count, progress=job.progress)


@router.post("")
def draw(session: Current, asked: NewDraw) -> JobState[None]:
    order = _draw(model=asked.model, class_name=asked.class_name, count=asked.count)
    return order.queue(session, "Drawing frames to mark")
