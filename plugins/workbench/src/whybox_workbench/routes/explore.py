"""Exploring a video: hiding a rectangle, explaining a click, and keeping it."""

from __future__ import annotations

from typing import Annotated, TypedDict

from fastapi import Query
from pydantic import BaseModel, Field

import whybox
from whybox import Detection, WhyboxError
from whybox.settings import DEFAULT_BASELINE
from whybox_workbench import click_maps
from whybox_workbench.click_maps import ClickMap
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.map_views import MapId
from whybox_workbench.parts import data_address
from whybox_workbench.replies import Router, png
from whybox_workbench.session import Current, Session

router = Router(prefix="/api/explore")

_KEPT_NOTE = "kept in Explore"


class Place(BaseModel):
    """A frame, and the model that looks at it."""

    source: str
    frame: int
    model: str


class Click(Place):
    detection: int = Field(ge=0)
    baseline: str = DEFAULT_BASELINE


class HiddenRect(Click):
    rect: list[float] = Field(min_length=4, max_length=4)


class HiddenScore(TypedDict):
    before: float
    after: float | None
    detected: bool
    rect: tuple[int, int, int, int]
    pixels: str | None
    """The address of those that the detector was shown there."""


@router.get("/baselines")
def baselines(session: Current) -> dict[str, str]:
    """Those that need nothing but the frame, with their descriptions. The default is first."""
    offered = session.registry.all("baselines")
    names = sorted(offered, key=lambda name: name != DEFAULT_BASELINE)
    return {name: offered[name].description for name in names if not offered[name].gather}


def _clicked(session: Session, click: Click) -> Detection:
    found = session.detections(click.model, session.frame(click.source, click.frame))
    if click.detection >= len(found):
        raise WhyboxError("invalid_config", f"Frame {click.frame} has no detection {click.detection}. Reload the page.")
    return found[click.detection]


@router.get("/hide")
def hide(session: Current, asked: Annotated[HiddenRect, Query()]) -> HiddenScore:
    model = session.model(asked.model)
    pixels = session.frame(asked.source, asked.frame).pixels
    x0, y0, x1, y1 = asked.rect
    hidden = whybox.score_hidden(model, pixels, _clicked(session, asked), (x0, y0, x1, y1), baseline=asked.baseline)
    fill = hidden.edit.pixels
    return HiddenScore(
        before=hidden.before,
        after=hidden.after,
        detected=hidden.detected,
        rect=hidden.rect,
        pixels=data_address(png(fill).body, "png") if fill.size else None,
    )


@router.post("/warm")
def warm(session: Current, place: Place) -> JobState[None]:
    """Get the model ready for a click. A click that is being explained does that too, and is not disturbed."""
    for job in session.jobs.all():
        if job.lane == "clicks" and job.wanted and job.subject is None:
            return job.snapshot()
    return session.jobs.start(
        "Warming the model up",
        lambda job: click_maps.warm_up(session, job, place.model, place.source, place.frame),
        "clicks",
        subject=place.model,
    )


@router.post("/explain")
def explain(session: Current, click: Click) -> JobState[ClickMap]:
    target = _clicked(session, click)
    pixels = session.frame(click.source, click.frame).pixels
    return session.jobs.start(
        "Measuring the occlusion map",
        lambda job: click_maps.explain(session, job, click.model, pixels, target, click.baseline),
        "clicks",
    )


@router.post("/keep")
def keep(session: Current, click: Click) -> JobState[MapId]:
    """Make an event of the detection, which is chosen by hand and so not in the sample, and a run of its map."""
    target = _clicked(session, click)
    path = session.source(click.source).path
    model = session.model(click.model)
    (event_id,) = whybox.add_detections(model, session.root, path, click.frame, [target], _KEPT_NOTE, purpose="chosen")
    order = _explain_kept(event=event_id, model=click.model, baseline=click.baseline)
    return order.queue(session, f"Keeping the map of {event_id}")


@job_kind("keep")
def _explain_kept(session: Session, job: Job, *, event: str, model: str, baseline: str) -> MapId:
    loaded = session.model(model, "tasks")
    job.stop_if_cancelled()
    run = whybox.run(session.root, events=event, model=loaded, baseline=baseline, progress=job.progress)
    run.result(event)  # raises what the event failed with
    return MapId(run=run.run_id, event=event)
