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
from whybox_workbench import click_maps as clicking
from whybox_workbench.jobs import Job
from whybox_workbench.replies import Json, png
from whybox_workbench.session import Current, Session

router = APIRouter(prefix="/api/explore")


class Place(BaseModel):
    source: str
    frame: int
    model: str


class Click(Place):
    detection: int = Field(ge=0)
    baseline: str = DEFAULT_BASELINE


class Hiding(Click):
    rect: tuple[float, float, float, float]


@router.get("/baselines")
def baselines(session: Current) -> dict[str, str]:
    """Those that need nothing but the frame."""
    return {name: it.description for name, it in session.registry.all("baselines").items() if not it.gather}


@router.get("/detections")
def detections(session: Current, place: Annotated[Place, Query()]) -> Json:
    found, pixels = _detections(session, place), session.frame(place.source, place.frame).pixels
    if found:
        session.trifles.get(("warm", place.model), lambda: clicking.warm_up(session, place.model, pixels, found[0]))
    facts = ("class_id", "class_name", "score", "box")
    return Json([{**{key: getattr(it, key) for key in facts}, "outline": corners(as_rotated(it))} for it in found])


def _detections(session: Session, place: Place) -> list[Detection]:
    model, frame = session.model(place.model), session.frame(place.source, place.frame)
    found: list[Detection] = session.trifles.get((place.model, frame.sha1), lambda: model.detect(frame.pixels))
    return found


def _clicked(session: Session, click: Click) -> Detection:
    found = _detections(session, click)
    if click.detection >= len(found):
        raise WhyboxError("invalid_config", f"Frame {click.frame} has no detection {click.detection}. Reload the page.")
    return found[click.detection]


@router.post("/hide")
def hide(session: Current, hiding: Hiding) -> Json:
    """`pixels` are those that the detector was shown."""
    model, pixels = session.model(hiding.model), session.frame(hiding.source, hiding.frame).pixels
    hidden = whybox.score_hidden(model, pixels, _clicked(session, hiding), hiding.rect, baseline=hiding.baseline)
    fill = hidden.edit.pixels
    picture = f"data:image/png;base64,{base64.b64encode(png(fill).body).decode()}" if fill.size else None
    return Json({**{key: getattr(hidden, key) for key in ("before", "after", "detected", "rect")}, "pixels": picture})


@router.post("/explain")
def explain(session: Current, click: Click) -> dict[str, Any]:
    """The job's result is first a quick map, and then the measured one."""
    target, pixels = _clicked(session, click), session.frame(click.source, click.frame).pixels
    return session.jobs.start(
        "Measuring the occlusion map",
        lambda job: clicking.explain(session, job, click.model, pixels, target, click.baseline),
        "clicks",
    )


@router.post("/keep")
def keep(session: Current, click: Click) -> dict[str, Any]:
    target, place = _clicked(session, click), click.model_dump(exclude={"detection"})
    return session.jobs.start("Keeping the detection", lambda job: clicking.save(session, job, target, **place))


@router.post("/index/{source_id}")
def index(session: Current, source_id: str) -> dict[str, Any]:
    """Read a video to its end, after which every reader can seek in it. A video that has been read takes one seek."""
    source = session.source(source_id)

    def work(job: Job) -> None:
        # What is wrong with the video is told when one of its frames is asked for.
        with contextlib.suppress(WhyboxError), session.project().open_source(source) as media:
            media.read(max(0, media.frame_count - 1), lambda done, total: job.progress("frames", done, total))

    going = (job.to_json() for job in session.jobs.all() if job.about == source_id and job.wanted)
    title = f"Reading {source.name} once, for quick jumps"
    return next(going, None) or session.jobs.start(title, work, "indexing", about=source_id)
