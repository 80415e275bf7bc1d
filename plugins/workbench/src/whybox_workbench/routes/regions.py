"""Named regions, where the study plugin is installed. They are removed and brought back as all items are."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, Literal, TypedDict

from fastapi import Response
from pydantic import BaseModel

import whybox_study
from whybox import Project, WhyboxError
from whybox_study import Region
from whybox_workbench.replies import AlreadyThere, Router, download
from whybox_workbench.session import Current, Session

router = Router(prefix="/api")

_FILE = "regions.json"
_Kind = Literal["target", "others", "arena"]
_FLIPS = {(False, False): "none", (True, False): "v", (False, True): "h", (True, True): "vh"}
"""By whether a source is flipped vertically, and horizontally."""


class RegionShape(BaseModel):
    """One of these, in the pixels of a frame as it is shown."""

    polygon: list[tuple[float, float]] | None = None
    circle: tuple[float, float, float] | None = None
    ring: tuple[float, float, float, float] | None = None


class RegionRow(TypedDict):
    id: str
    name: str
    kind: _Kind
    video: str | None
    event: str | None
    frame: int | None
    stranded: bool
    """Whether its event is gone, so that no run uses it."""
    form: str
    shape: RegionShape | None
    """None if it is a mask, or moves with the animal."""


class SavedRegion(BaseModel):
    id: str | None = None
    """Of the region that is changed. Without it, one is added."""
    name: str
    kind: _Kind
    video: str | None = None
    event: str | None = None
    shape: RegionShape | None = None
    on: str
    """The source on which the shape was drawn."""
    replace: bool = False


class RegionMeasures(TypedDict):
    name: str
    missing: str | None
    lost: float | None
    control_lost: float | None
    kept: float | None
    shapley: float | None


@router.get("/regions")
def regions(session: Current, video: str | None = None) -> list[RegionRow]:
    """All of them; or those for a video and its events, as they lie on its frames."""
    if not (session.root / _FILE).exists():
        return []
    project = session.project()
    rows = [_row(project, region) for region in whybox_study.list_regions(session.root)]
    if video is None:
        return rows
    on_video = [_row(project, region) for region in whybox_study.list_regions(session.root, video=video)]
    return on_video + [row for row in rows if row["event"] and row["video"] == video]


def _row(project: Project, region: Region) -> RegionRow:
    event = project.events.get(region.event or "")
    if event and region.frame not in (None, event.frame_index):  # its id was given to another event
        event = None
    shape = RegionShape(polygon=region.polygon, circle=region.circle, ring=region.ring)
    return RegionRow(
        id=region.item_id,
        name=region.name,
        kind=region.kind,
        video=event.source_id if event else region.video,
        event=region.event,
        frame=event.frame_index if event else region.frame,
        stranded=bool(region.event) and event is None,
        form=region.shape,
        shape=shape if region.in_frame_pixels else None,
    )


@router.get("/regions/file")
def file(session: Current) -> Response:
    return download(session.root / _FILE, _FILE)


@router.post("/regions")
def save(session: Current, saved: SavedRegion) -> str:
    """The answer is the region's id, which changes with its name and its owner."""
    keys = _keys(session, saved)
    with _asking_before_replacing():
        if saved.id:
            region = whybox_study.change_region(session.root, saved.id, replace=saved.replace, **keys)
        else:
            region = whybox_study.add_region(session.root, replace=saved.replace, **keys)
    return region.item_id


def _keys(session: Session, saved: SavedRegion) -> dict[str, Any]:
    """A shape has the flips that it was drawn with, so it is mirrored on a video that has others."""
    keys = saved.model_dump(include={"name", "kind", "video", "event"})
    if saved.kind != "arena":
        keys["over_boxes"] = None
    if saved.shape:
        keys |= saved.shape.model_dump()
        source = session.source(saved.on)
        keys["flips"] = None if saved.event else _FLIPS[source.v_flip, source.h_flip]
    return keys


@contextlib.contextmanager
def _asking_before_replacing() -> Iterator[None]:
    try:
        yield
    except WhyboxError as error:
        if error.remedy and error.remedy.action == "replace_region":
            raise AlreadyThere(f"{error.message.cause} If you replace it, its shape is lost.") from error
        raise


@router.get("/runs/{run_id}/events/{event_id}/regions")
def measured(session: Current, run_id: str, event_id: str) -> list[RegionMeasures]:
    return [
        RegionMeasures(
            name=region.name,
            missing=region.missing,
            lost=region.lost,
            control_lost=region.control_lost,
            kept=region.kept,
            shapley=region.shapley,
        )
        for region in whybox_study.region_results(session.run(run_id), event_id).regions
    ]
