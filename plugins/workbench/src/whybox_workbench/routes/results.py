"""What runs have found: the gallery's tiles, and all about one event."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypedDict

from fastapi import HTTPException, Response

import whybox
from whybox import Run, Standing, WhyboxError
from whybox.geometry import box_iou
from whybox_workbench.map_views import MapId, own_score, stored
from whybox_workbench.replies import Router, document_within, jpeg
from whybox_workbench.session import Current, Session

router = Router(prefix="/api")

_PRODUCTS = ("checks", "stats", "figures", "reports", "report.html")
_ALL_RUNS = "all"
_SAME_ANIMAL_IOU = 0.5
_DETECTOR_CHECKS = {"failed": "failed", "not_applicable": "not possible"}


class Tile(TypedDict):
    run: str
    event: str
    source: str | None
    frame: int | None
    class_name: str | None
    score: float | None
    """What the run's own model gives the detection. None if it did not find it."""
    drop: float | None
    reason: str | None
    """Why it was not explained."""


class EventResult(TypedDict):
    tile: Tile
    method: str | None
    score_type: str | None
    explained_score: float | None
    share_in_box: float | None
    baseline: str | None
    note: str | None
    has_picture: bool
    found_at_iou: float | None
    change_on_unchanged_frame: float | None
    detector_check: str
    others: list[MapId]
    """The same animal on the same frame in other runs, also those of other models. The newest comes first."""


@router.get("/current-run")
def current_run(session: Current, view: Literal["checks", "statistics"]) -> str:
    """The id of the run that the commands would take for a view of the results."""
    if view == "checks" and session.has("saliency"):
        from whybox_saliency import why_no_check

        return whybox.current_run(session.root, suits=lambda run: why_no_check(run) is None).run_id
    if session.has("study"):
        from whybox_study.statistics.run_choice import choose_run

        return choose_run(session.root).run_id
    return whybox.current_run(session.root).run_id


@router.get("/runs/{run_id}/events")
def gallery(session: Current, run_id: str) -> list[Tile]:
    """Of one run, or of `all` that can be read."""
    runs = _readable_runs(session) if run_id == _ALL_RUNS else [session.run(run_id)]
    return [_tile(run, row) for run in runs for row in run.results if row["status"] != "cancelled"]


def _readable_runs(session: Session) -> Iterator[Run]:
    """Newest first. The list of runs shows the others as damaged."""
    for listed in reversed(Run.all(session.root)):
        with contextlib.suppress(WhyboxError):
            run = session.run(listed.run_id)
            if run.results and run.config:
                yield run


def _tile(run: Run, row: Mapping[str, Any]) -> Tile:
    is_explained = row["status"] == "ok"
    return Tile(
        run=run.run_id,
        event=row["event_id"],
        source=row["video_id"],
        frame=row["frame_index"],
        class_name=row["behavior_class"],
        score=own_score(run, row) if is_explained else None,
        drop=row["delta_score"],
        reason=None if is_explained else row["message"] or "The run was stopped before this event.",
    )


@router.get("/runs/{run_id}/events/{event_id}")
def event(session: Current, run_id: str, event_id: str) -> EventResult:
    """It need not have been explained."""
    run = session.run(run_id)
    row = next((row for row in run.results if row["event_id"] == event_id), None) or run.result(event_id)
    standing = session.standing(run_id)
    in_project = standing.present.get(event_id)
    return EventResult(
        tile=_tile(run, row),
        method=row["method"],
        score_type=row["score_type"],
        explained_score=row["original_score"],
        share_in_box=row["cam_in_box_fraction"],
        baseline=row["baseline"],
        note=in_project.note if in_project else None,
        has_picture=bool(row["preview_file"]),
        found_at_iou=row["reproduction_iou"],
        change_on_unchanged_frame=row["noop_delta"],
        detector_check=_detector_check(run.manifest.get("identity_check")),
        others=list(_in_other_runs(session, standing, row)),
    )


def _detector_check(check: Mapping[str, Any] | None) -> str:
    if not check:
        return "not made"
    if check["status"] == "passed":
        return f"agrees with {check['reference']}"
    return f"{_DETECTOR_CHECKS.get(check['status'], 'undecided')}: {check['reason']}"


def _in_other_runs(session: Session, standing: Standing, ours: Mapping[str, Any]) -> Iterator[MapId]:
    if ours["status"] != "ok":
        return

    def overlap(row: Mapping[str, Any]) -> tuple[float, bool]:
        return float(box_iou(_box(ours), _box(row))), row["event_id"] == ours["event_id"]

    for other in _readable_runs(session):
        on_frame = [row for row in other.results if row["status"] == "ok" and _place(row) == _place(ours)]
        nearest = max(on_frame, key=overlap, default=None)
        if other.run_id != standing.run.run_id and nearest and overlap(nearest)[0] >= _SAME_ANIMAL_IOU:
            yield MapId(run=other.run_id, event=nearest["event_id"])


def _place(row: Mapping[str, Any]) -> tuple[Any, ...]:
    return row["video_id"], row["frame_index"], row["frame_sha1"]


def _box(row: Mapping[str, Any]) -> Any:
    return row["x1"], row["y1"], row["x2"], row["y2"]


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
    """A file that a check, the statistics, the figures or a report has put in the project."""
    if name.partition("/")[0] not in _PRODUCTS:
        raise HTTPException(404, f"There is no file {name}.")
    return document_within(session.root, name)
