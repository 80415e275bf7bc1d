"""Named regions, where the study plugin is installed."""

from __future__ import annotations

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

import whybox_study
from whybox_workbench.replies import Json
from whybox_workbench.session import Current

router = APIRouter(prefix="/api")

_FLIPS = {(False, False): "none", (True, False): "v", (False, True): "h", (True, True): "vh"}
"""By whether a source is flipped vertically, and horizontally."""


class Named(BaseModel):
    name: str
    video: str | None = None
    event: str | None = None


class Drawn(Named):
    on: str
    """The source that it was drawn on."""
    kind: Literal["target", "others", "arena"]
    polygon: list[tuple[float, float]] | None = None
    ring: tuple[float, float, float, float] | None = None


@router.get("/regions")
def regions(session: Current, video: str | None = None) -> Json:
    """Those that hold on a video, and then those of single events: of that video, or of any."""
    events = {name for name, event in session.project().events.items() if video in (None, event.source_id)}
    everywhere = whybox_study.list_regions(session.root, video=video) if video else []
    of_events = [region for region in whybox_study.list_regions(session.root) if region.event in events]
    return Json([region.to_json() for region in (*everywhere, *of_events)])


@router.post("/regions")
def add(session: Current, drawn: Drawn) -> None:
    """The flips are those that it was drawn with, so it is mirrored on a video that has others."""
    source = session.source(drawn.on)
    flips = None if drawn.event else _FLIPS[source.v_flip, source.h_flip]
    whybox_study.add_region(session.root, **drawn.model_dump(exclude={"on"}), flips=flips)


@router.post("/regions/remove")
def remove(session: Current, named: Named) -> None:
    whybox_study.remove_region(session.root, **named.model_dump())


@router.get("/runs/{run_id}/events/{event_id}/regions")
def measured(session: Current, run_id: str, event_id: str) -> Json:
    found = whybox_study.region_results(session.run(run_id), event_id).regions
    facts = ("name", "missing", "lost", "control_lost", "kept", "shapley")
    return Json([{key: getattr(region, key) for key in facts} for region in found])
