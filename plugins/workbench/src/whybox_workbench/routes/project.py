"""Setting a project up: its files and its events."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel

import whybox
from whybox import Added, Chosen, Event, Project, Selection
from whybox.errors import Message
from whybox.request import Request
from whybox.study.lookup import current_sources
from whybox_workbench.forms import declared, fields
from whybox_workbench.jobs import Job
from whybox_workbench.paths import pasted_path
from whybox_workbench.replies import Json
from whybox_workbench.sample import purpose
from whybox_workbench.session import Current, Session
from whybox_workbench.wording import MODEL_SETTINGS

router = APIRouter(prefix="/api")

_SOURCE_OPTIONS = ("unit", "group", "v_flip", "h_flip", "levels", "recursive")
_LISTED_REJECTIONS = 5


class File(BaseModel):
    path: str
    options: dict[str, Any] = {}


class Draw(BaseModel):
    model: str | None = None
    video: str | None = None
    settings: dict[str, Any] = {}


class Use(BaseModel):
    id: str
    left_out: bool


class Search(BaseModel):
    path: str | None = None


class Removal(BaseModel):
    ids: list[str]


@router.get("/forms")
def forms(session: Current) -> Json:
    model = [field for field in fields(whybox.ModelOptions, session.registry) if field["name"] in MODEL_SETTINGS]
    return Json({"model": model, "draw": fields(Selection, session.registry)})


@router.post("/project/add")
def add(session: Current, file: File) -> Json:
    """Add a video, an image, a folder, a model, a detection table or a YORU project; or change a source."""
    path = pasted_path(file.path, session.root)
    options = declared(file.options, whybox.ModelOptions, also=_SOURCE_OPTIONS)

    def work(job: Job) -> dict[str, Any]:
        if path.suffix.lower() in (".yaml", ".yml"):
            return _added(whybox.init_project(session.root, yoru=path, **options))
        whybox.init_project(session.root)
        return _added(whybox.add_files(session.root, path, progress=job.progress, **options))

    return session.jobs.start(f"Adding {path.name}", work)


@router.post("/project/units")
def units(session: Current, file: File) -> Json:
    added = whybox.add_files(session.root, units=pasted_path(file.path, session.root))
    return Json(_added(added))


def _added(added: Added) -> dict[str, Any]:
    left_out = [record.name for record in (*added.sources, *added.models) if record.left_out]
    return {
        "sources": len(added.sources),
        "models": len(added.models),
        "tables": len(added.tables),
        "notes": [*added.notes, *(f"{name} is still left out." for name in left_out)],
        "failures": added.failures,
    }


@router.post("/project/use")
def use(session: Current, use: Use) -> None:
    """Leave a source or a model out, or take it back. Its events and its results stay."""
    if use.id not in session.project().models:
        session.source(use.id)  # refuses an unknown id
    with whybox.Project.editing(session.root) as project:
        project.update(use.id, left_out=use.left_out)


@router.get("/models/{model_id}")
def model(session: Current, model_id: str) -> Json:
    """What is known only once it is loaded. `methods` has None for each that it allows, and else the reason."""
    loaded = session.model(model_id)
    methods: dict[str, str | None] = {}
    for name in session.registry.all("explainers"):
        try:
            Request.create(session.registry, name, {}).for_model(loaded)
            methods[name] = None
        except whybox.WhyboxError as error:
            methods[name] = error.message
    facts = {name: getattr(loaded.adapter, name) for name in ("family", "channel_order", "device", "notes")}
    return Json({**facts, "methods": methods})


@router.post("/project/relink")
def relink(session: Current, search: Search) -> Json:
    """Check every file by its hash, and look for those that have moved: nearby, and in the folder that is given."""
    folders = [pasted_path(search.path, session.root)] if search.path else []
    return session.jobs.start(
        "Checking the files",
        lambda _: [{"path": file.path, "status": file.status} for file in whybox.relink(session.root, folders)],
    )


@router.get("/events")
def events(session: Current, source: str | None = None) -> Json:
    project = session.project()
    listed = [event for event in project.events.values() if source in (None, event.source_id)]
    return Json([_event_json(project, event, with_box=bool(source)) for event in listed])


def _event_json(project: Project, event: Event, *, with_box: bool) -> dict[str, Any]:
    facts = {
        "id": event.event_id,
        "source": event.source_id,
        "frame": event.frame_index,
        "ms": event.timestamp_ms,
        "track": event.track_id,
        "class": event.detection.class_name,
        "score": event.detection.score,
        "model": event.model_id,
        "origin": event.origin,
        "purpose": purpose(project, event),
        "note": event.note,
    }
    return {**facts, "box": event.detection.box} if with_box else facts


@router.post("/events/remove")
def remove(session: Current, removal: Removal) -> int:
    return len(whybox.remove_events(session.root, removal.ids))


@router.post("/events/{how}")
def draw(session: Current, how: Literal["pick", "import"], asked: Draw) -> Json:
    settings = declared(asked.settings, Selection, also=["scan"] if how == "pick" else [])
    if not isinstance(settings.get("scan", 1), int):
        raise whybox.WhyboxError("invalid_config", "Give the frames to scan as a whole number.")
    model = asked.model and session.model_record(asked.model).model_id
    video = _videos_to_draw_from(session, how, asked.video)

    def work(job: Job) -> dict[str, Any]:
        choose = whybox.pick_events if how == "pick" else whybox.import_events
        chosen = choose(session.root, model=model, video=video, progress=job.progress, **settings)
        counts = {"events": len(chosen.events), "new": chosen.new, "eligible": chosen.eligible}
        return {**counts, "notes": list(_notes(chosen))}

    return session.jobs.start(f"{how.title()}ing events", work)


def _videos_to_draw_from(session: Session, how: str, video: str | None) -> list[str]:
    if video:
        return [session.source(video).source_id]
    in_use = [source.source_id for source in current_sources(session.project()) if not source.left_out]
    if not in_use:
        raise whybox.WhyboxError("missing_data", "There is no video to draw events from. Add one.")
    return in_use if how == "import" else []  # a pick skips what is left out by itself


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
