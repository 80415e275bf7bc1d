"""The frames of the project's videos and images, and what a model detects in them."""

from __future__ import annotations

import contextlib
from typing import TypedDict

from fastapi import Response

from whybox import Detection, WhyboxError
from whybox.geometry import as_rotated, corners
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.replies import Router, jpeg
from whybox_workbench.session import Current

router = Router(prefix="/api/sources/{source_id}")


class FrameDetection(TypedDict):
    class_id: int
    class_name: str
    score: float
    box: tuple[float, float, float, float]
    outline: list[tuple[float, float]]


@router.get("/frames/{index}")
def frame(session: Current, source_id: str, index: int) -> Response:
    return jpeg(session.frame(source_id, index).pixels)


@router.get("/frames/{index}/detections")
def detections(session: Current, source_id: str, index: int, model: str) -> list[FrameDetection]:
    return [described(detection) for detection in session.detections(model, session.frame(source_id, index))]


def described(detection: Detection) -> FrameDetection:
    return FrameDetection(
        class_id=detection.class_id,
        class_name=detection.class_name,
        score=detection.score,
        box=detection.box,
        outline=corners(as_rotated(detection)).tolist(),
    )


@router.post("/index")
def index(session: Current, source_id: str) -> JobState[None]:
    """Read a video to its end, after which every reader can seek in it. A video that has been read takes one seek."""
    source = session.source(source_id)

    def work(job: Job) -> None:
        # What is wrong with the video is told when one of its frames is asked for.
        with contextlib.suppress(WhyboxError), session.project().open_source(source) as media:
            media.read(max(0, media.frame_count - 1), lambda done, total: job.progress("frames", done, total))

    return session.jobs.start(f"Reading {source.name} once, for quick jumps", work, "indexing", subject=source_id)
