"""A project's events: listing them, and drawing new ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypedDict

from fastapi.responses import Response
from pydantic import BaseModel

import whybox
from whybox import Chosen, Event, Project, Selection, WhyboxError
from whybox.errors import Message
from whybox.study.units import project_animals
from whybox.text import counted
from whybox_workbench.forms import FormField, declared, fields, validated
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.replies import Router, download_table
from whybox_workbench.routes.project import ProjectNews
from whybox_workbench.session import Current, Session

router = Router(prefix="/api")

_LISTED_REJECTIONS = 5
_COLUMNS = (
    *("event_id", "video", "unit_id", "group", "frame_index", "timestamp_ms", "track_id", "class_name", "score"),
    *("x1", "y1", "x2", "y2", "model", "purpose", "note"),
)


class ProjectEvent(TypedDict):
    id: str
    source: str
    frame: int
    ms: float | None
    track: int | None
    class_name: str
    score: float
    model: str | None
    origin: str
    purpose: Literal["drawn", "chosen", "error"]
    note: str | None
    box: list[float]


class EventDraw(BaseModel):
    model: str | None = None
    video: str | None = None
    settings: dict[str, Any] = {}
    """Those of `Selection`, and for a pick `scan`."""


def _in_study(project: Project) -> list[Event]:
    return [event for event in project.events.values() if not project.is_left_out(event)]


@router.get("/events")
def events(session: Current, source: str | None = None) -> list[ProjectEvent]:
    return [_row(event) for event in _in_study(session.project()) if source in (None, event.source_id)]


def _row(event: Event) -> ProjectEvent:
    return ProjectEvent(
        id=event.event_id,
        source=event.source_id,
        frame=event.frame_index,
        ms=event.timestamp_ms,
        track=event.track_id,
        class_name=event.detection.class_name,
        score=event.detection.score,
        model=event.model_id,
        origin=event.origin,
        purpose=event.purpose,
        note=event.note,
        box=list(event.detection.box),
    )


@router.get("/events.csv")
def event_table(session: Current) -> Response:
    """The events with the names of their videos, animals and models, which the project's own table has as ids."""
    project = session.project()
    animals = project_animals(project)
    rows = []
    for event in _in_study(project):
        of_source = animals.get(event.source_id)
        names = (of_source and of_source.of_track(event.track_id)) or {}
        model = event.model_id and project.shown_name(event.model_id)
        rows.append({**event.cells(), **names, "video": project.shown_name(event.source_id), "model": model})
    return download_table(_COLUMNS, rows, f"{project.name} events.csv")


@router.get("/events/settings")
def draw_settings(session: Current) -> list[FormField]:
    return fields(Selection, session.registry)


@router.post("/events/{how}")
def draw(session: Current, how: Literal["pick", "import"], asked: EventDraw) -> JobState[ProjectNews]:
    """What can be refused at once is, so that the form can stay open."""
    settings = _declared(how, asked.settings)
    scan = settings.get("scan", 1)
    if not isinstance(scan, int) or scan < 1:
        raise WhyboxError("invalid_config", "Give the frames to scan as a whole number, of 1 or more.")
    validated(settings, Selection)
    if not session.project().sources:
        raise WhyboxError("missing_data", "There is no video to draw events from. Add one.")
    model = asked.model and session.model_record(asked.model).model_id
    video = asked.video and session.source(asked.video).source_id
    order = _draw(how=how, model=model or None, video=video or None, settings=settings)
    return order.queue(session, f"{how.title()}ing events")


def _declared(how: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    return declared(settings, Selection, also=["scan"] if how == "pick" else [])


@job_kind("events")
def _draw(
    session: Session, job: Job, *, how: str, model: str | None, video: str | None, settings: dict[str, Any]
) -> ProjectNews:
    choose = whybox.pick_events if how == "pick" else whybox.import_events
    model_id = model and session.model_record(model).model_id
    chosen = choose(session.root, model=model_id, video=video or (), progress=job.progress, **_declared(how, settings))
    summary = f"Drew {counted(len(chosen.events), 'event')} from {counted(chosen.eligible, 'detection')}."
    if known := len(chosen.events) - chosen.new:
        summary += f" The project had {known:,} of them already."
    return ProjectNews(summary=summary, notes=list(_notes(chosen)), failures=[])


def _notes(chosen: Chosen) -> Iterator[str]:
    yield from chosen.notes
    for table in chosen.tables:
        for note in _table_notes(table):
            yield Message(note).after(f"{table['path'].name}:")


def _table_notes(table: Mapping[str, Any]) -> Iterator[str]:
    """What became of the rows of one detection table."""
    rejected = sum(table["rejected"].values())
    if rejected > _LISTED_REJECTIONS:
        for reason, count in table["rejected"].items():
            yield f"{count} of {rejected} rejected rows: {reason}."
    else:
        for row in table["rejected_rows"]:
            yield f"line {row['line']} was rejected, as {row['reason']}."
    for what, count in table["skipped"].items():
        yield f"skipped {count} {what}."
    yield from table["notes"]
