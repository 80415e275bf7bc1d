"""Named regions, where the study plugin is installed."""

from __future__ import annotations

from fastapi import APIRouter
from pydantic import BaseModel

import whybox_study
from whybox_workbench.replies import Json
from whybox_workbench.session import Current

router = APIRouter(prefix="/api")


class Named(BaseModel):
    name: str
    video: str | None = None


class Drawn(Named):
    polygon: list[tuple[float, float]]


@router.get("/regions")
def regions(session: Current, video: str) -> Json:
    return Json([region.to_json() for region in whybox_study.list_regions(session.root, video=video)])


@router.post("/regions")
def add(session: Current, drawn: Drawn) -> None:
    whybox_study.add_region(session.root, drawn.name, polygon=drawn.polygon, video=drawn.video, kind="arena")


@router.post("/regions/remove")
def remove(session: Current, named: Named) -> None:
    whybox_study.remove_region(session.root, named.name, video=named.video)


@router.get("/runs/{run_id}/events/{event_id}/regions")
def measured(session: Current, run_id: str, event_id: str) -> Json:
    found = whybox_study.region_results(session.run(run_id), event_id).regions
    facts = ("name", "missing", "lost", "control_lost", "kept", "shapley")
    return Json([{key: getattr(region, key) for key in facts} for region in found])
