"""Exploring a video: a frame's detections, hiding a rectangle, and explaining a click."""

from __future__ import annotations

import base64
import contextlib
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

import whybox
from whybox import Detection, WhyboxError
from whybox.geometry import as_rotated, corners
from whybox.settings import DEFAULT_BASELINE
from whybox_workbench import click_maps
from whybox_workbench.jobs import Job
from whybox_workbench.replies import Json, png
from whybox_workbench.session import Current, Session

router = APIRouter(prefix="/api/explore")


class Place(BaseModel):
    """A frame, and the model that looks at it."""

    source: str
    frame: int
    model: str


class Click(Place):
    detection: int = Field(ge=0)
    baseline: str = DEFAULT_BASELINE


class HiddenRect(Click):
    rect: tuple[float, float, float, float]


@router.get("/baselines")
def baselines(session: Current) -> dict[str, str]:
    """Those that need nothing but the frame."""
    offered = session.registry.all("baselines")
    return {name: baseline.description for name, baseline in offered.items() if not baseline.gather}


@router.get("/detections")
def detections(session: Current, place: Annotated[Place, Query()]) -> Json:
    found = _detections(session, place)
    if found:
        pixels = session.frame(place.source, place.frame).pixels
        session.cache.get(("warm", place.model), lambda: click_maps.warm_up(session, place.model, pixels, found[0]))
    return Json([_detection_json(detection) for detection in found])


def _detection_json(detection: Detection) -> dict[str, Any]:
    return {
        "class_id": detection.class_id,
        "class_name": detection.class_name,
        "score": detection.score,
        "box": detection.box,
        "outline": corners(as_rotated(detection)),
    }


def _detections(session: Session, place: Place) -> list[Detection]:
    model = session.model(place.model)
    frame = session.frame(place.source, place.frame)
    found: list[Detection] = session.cache.get((place.model, frame.sha1), lambda: model.detect(frame.pixels))
    return found


def _clicked(session: Session, click: Click) -> Detection:
    found = _detections(session, click)
    if click.detection >= len(found):
        raise WhyboxError("invalid_config", f"Frame {click.frame} has no detection {click.detection}. Reload the page.")
    return found[click.detection]


@router.post("/hide")
def hide(session: Current, asked: HiddenRect) -> Json:
    """`pixels` are those that the detector was shown."""
    model = session.model(asked.model)
    pixels = session.frame(asked.source, asked.frame).pixels
    hidden = whybox.score_hidden(model, pixels, _clicked(session, asked), asked.rect, baseline=asked.baseline)
    fill = hidden.edit.pixels
    picture = f"data:image/png;base64,{base64.b64encode(png(fill).body).decode()}" if fill.size else None
    return Json(
        {
            "before": hidden.before,
            "after": hidden.after,
            "detected": hidden.detected,
            "rect": hidden.rect,
            "pixels": picture,
        }
    )


@router.post("/explain")
def explain(session: Current, click: Click) -> Json:
    """The job's result is first a quick map, and then the measured one."""
    target = _clicked(session, click)
    pixels = session.frame(click.source, click.frame).pixels
    return session.jobs.start(
        "Measuring the occlusion map",
        lambda job: click_maps.explain(session, job, click.model, pixels, target, click.baseline),
        "clicks",
    )


@router.post("/keep")
def keep(session: Current, click: Click) -> Json:
    target = _clicked(session, click)
    place = click.model_dump(exclude={"detection"})
    return session.jobs.start("Keeping the detection", lambda job: click_maps.save(session, job, target, **place))


@router.post("/index/{source_id}")
def index(session: Current, source_id: str) -> Json:
    """Read a video to its end, after which every reader can seek in it. A video that has been read takes one seek."""
    source = session.source(source_id)

    def work(job: Job) -> None:
        # What is wrong with the video is told when one of its frames is asked for.
        with contextlib.suppress(WhyboxError), session.project().open_source(source) as media:
            media.read(max(0, media.frame_count - 1), lambda done, total: job.progress("frames", done, total))

    for job in session.jobs.all():
        if job.subject == source_id and job.wanted:
            return Json(job.to_json())
    return session.jobs.start(f"Reading {source.name} once, for quick jumps", work, "indexing", subject=source_id)
