"""What runs have found: the gallery's rows and thumbnails, and all about one event."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from whybox import Run, Standing, WhyboxError
from whybox_workbench.map_views import stored
from whybox_workbench.replies import Json, document_within, jpeg
from whybox_workbench.session import Current, Session

router = APIRouter(prefix="/api")

_PRODUCTS = ("checks", "stats", "figures", "report.html")
_COLUMNS = {
    "event": "event_id",
    "source": "video_id",
    "frame": "frame_index",
    "class": "behavior_class",
    "score": "stored_score",
    "drop": "delta_score",
    "status": "status",
}


@router.get("/runs/{run_id}/events")
def gallery(session: Current, run_id: str) -> Json:
    def brief(row: Mapping[str, Any]) -> dict[str, Any]:
        failure = {} if row["status"] == "ok" else {"reason": row["message"] or row["error_code"]}
        return {**{key: row[column] for key, column in _COLUMNS.items()}, **failure}

    return Json([brief(row) for row in session.run(run_id).results if row["status"] != "cancelled"])


@router.get("/runs/{run_id}/events/{event_id}")
def event(session: Current, run_id: str, event_id: str) -> Json:
    """Its row, whether or not it was explained, and the runs that were asked for it too."""
    run = session.run(run_id)
    row = next((row for row in run.results if row["event_id"] == event_id), None) or run.result(event_id)
    standing = session.standing(run_id)
    in_project = standing.state(event_id) == "present"
    return Json(
        {
            "row": row,
            "others": _other_runs(session, standing, event_id),
            "check": run.manifest.get("identity_check"),
            "note": session.project().events[event_id].note if in_project else None,
        }
    )


def _other_runs(session: Session, standing: Standing, event_id: str) -> list[str]:
    """The ids of those that were asked for the same event, newest first."""
    found = []
    for other in reversed(Run.all(session.root)):
        with contextlib.suppress(WhyboxError):  # the list of runs shows that one as damaged
            asked = other.run_id != standing.run.run_id and event_id in other.config.get("events", ())
            if asked and standing.shares(event_id, session.standing(other.run_id)):
                found.append(other.run_id)
    return found


@router.get("/runs/{run_id}/events/{event_id}/thumbnail")
def thumbnail(session: Current, run_id: str, event_id: str) -> Response:
    key = "thumbnail", run_id, event_id
    content = session.cache.get(key, lambda: jpeg(stored(session, run_id, event_id).thumbnail()).body)
    return Response(content, media_type="image/jpeg")


@router.get("/runs/{run_id}/events/{event_id}/preview")
def preview(session: Current, run_id: str, event_id: str) -> Response:
    """The picture that the run saved, which needs no video."""
    run = session.run(run_id)
    path = run.preview(event_id)
    name = path.name if path else ""
    return document_within(session.root, f"runs/{run.run_id}/previews/{name}")


@router.get("/files/{name:path}")
def product(session: Current, name: str) -> Response:
    """A file that a check, the statistics, the figures or the report has put in the project."""
    if name.partition("/")[0] not in _PRODUCTS:
        raise HTTPException(404, f"There is no file {name}.")
    return document_within(session.root, name)
