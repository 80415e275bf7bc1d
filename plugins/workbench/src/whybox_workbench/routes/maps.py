"""One explanation's pictures and values, in the core's colour scale."""

from __future__ import annotations

from typing import Annotated

from fastapi import Depends, Response

from whybox_workbench.map_views import MapDescription, MapView, find
from whybox_workbench.replies import Router, jpeg, png
from whybox_workbench.session import Current

router = Router(prefix="/api/maps/{run_id}/{event_id}")


def _view(session: Current, run_id: str, event_id: str) -> MapView:
    return find(session, run_id, event_id)


Asked = Annotated[MapView, Depends(_view)]


@router.get("")
def description(view: Asked) -> MapDescription:
    return view.describe()


@router.get("/frame")
def frame(view: Asked) -> Response:
    return jpeg(view.frame)


@router.get("/map")
def painted(view: Asked) -> Response:
    return png(view.with_stripes(view.scale.paint(view.levels)))


@router.get("/overlay")
def overlay(view: Asked) -> Response:
    return jpeg(view.with_stripes(view.scale.overlay(view.levels, view.frame)))


@router.get("/value")
def value(view: Asked, x: int, y: int) -> float | None:
    """The map's own number at a pixel; null where nothing was measured."""
    values = view.measured()
    return float(values[y, x]) if 0 <= y < values.shape[0] and 0 <= x < values.shape[1] else None
