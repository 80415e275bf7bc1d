"""One explanation's pictures and values, in the core's colour scale."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from whybox_workbench.map_views import Shown, find
from whybox_workbench.replies import Json, jpeg, png
from whybox_workbench.session import Current

router = APIRouter(prefix="/api/maps/{run_id}/{event_id}")


def _shown(session: Current, run_id: str, event_id: str) -> Shown:
    return find(session, run_id, event_id)


Asked = Annotated[Shown, Depends(_shown)]


@router.get("")
def about(shown: Asked) -> Json:
    return Json(shown.to_json())


@router.get("/frame")
def frame(shown: Asked) -> Response:
    return jpeg(shown.frame)


@router.get("/map")
def painted(shown: Asked) -> Response:
    return png(shown.scale.paint(shown.levels))


@router.get("/overlay")
def overlay(shown: Asked) -> Response:
    return jpeg(shown.scale.overlay(shown.levels, shown.frame))


@router.get("/scale")
def scale(shown: Asked) -> Response:
    return png(shown.scale.bar(255))


@router.get("/value")
def value(shown: Asked, x: int, y: int) -> Json:
    """The map's own number at a pixel; null where nothing was measured."""
    values = shown.measured()
    return Json(values[y, x] if 0 <= y < values.shape[0] and 0 <= x < values.shape[1] else None)
