"""The frames of the project's videos and images."""

from __future__ import annotations

from fastapi import APIRouter, Response

from whybox_workbench.replies import jpeg
from whybox_workbench.session import Current

router = APIRouter(prefix="/api")


@router.get("/sources/{source_id}/frames/{index}")
def frame(session: Current, source_id: str, index: int) -> Response:
    return jpeg(session.frame(source_id, index).pixels)
