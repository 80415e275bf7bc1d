"""Setting a project up: its files and its events."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel

import whybox
from whybox.study.adding import Added
from whybox.study.events import Chosen
from whybox.study.sampling import Selection
from whybox_workbench.forms import declared, fields
from whybox_workbench.jobs import Job
from whybox_workbench.paths import pasted_path
from whybox_workbench.replies import Json
from whybox_workbench.session import Current

router = APIRouter(prefix="/api")

_SOURCE_OPTIONS = ("unit", "group", "v_flip", "h_flip", "recursive")


class File(BaseModel):
    path: str
    options: dict[str, Any] = {}


class Draw(BaseModel):
    model: str | None = None
    video: str | None = None
    settings: dict[str, Any] = {}


class Removal(BaseModel):
    ids: list[str]


@router.get("/forms")
def forms(session: Current) -> Json:
    model = [it for it in fields(whybox.ModelOptions, session.registry) if it["name"] in ("conf", "iou", "rgb")]
    return Json({"model": model, "draw": fields(Selection, session.registry)})


@router.post("/project/add")
def add(session: Current, file: File) -> dict[str, Any]:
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
def units(session: Current, file: File) -> dict[str, Any]:
    return _added(whybox.add_files(session.root, units=pasted_path(file.path, session.root)))


def _added(added: Added) -> dict[str, Any]:
    counts = {kind: len(getattr(added, kind)) for kind in ("sources", "models", "tables")}
    return {**counts, "notes": added.notes, "failures": added.failures}


@router.post("/project/relink")
def relink(session: Current, file: File) -> dict[str, Any]:
    folder = pasted_path(file.path, session.root)
    return session.jobs.start(
        f"Searching {folder.name}", lambda _: [state.status for state in whybox.relink(session.root, folder)]
    )


@router.get("/events")
def events(session: Current) -> Json:
    return Json(
        [
            {
                "id": event.event_id,
                "source": event.source_id,
                "frame": event.frame_index,
                "class": event.detection.class_name,
                "score": event.detection.score,
                "model": event.model_id,
                "origin": event.origin,
                "note": event.note,
            }
            for event in session.project().events.values()
        ]
    )


@router.post("/events/remove")
def remove(session: Current, removal: Removal) -> int:
    return len(whybox.remove_events(session.root, removal.ids))


@router.post("/events/{how}")
def draw(session: Current, how: Literal["pick", "import"], asked: Draw) -> dict[str, Any]:
    settings = declared(asked.settings, Selection, also=["scan"] if how == "pick" else [])
    if not isinstance(settings.get("scan", 1), int):
        raise whybox.WhyboxError("invalid_config", "Give the frames to scan as a whole number.")
    model = asked.model and session.model_record(asked.model).model_id
    video = [session.source(asked.video).source_id] if asked.video else []

    def work(job: Job) -> dict[str, Any]:
        choose = whybox.pick_events if how == "pick" else whybox.import_events
        chosen = choose(session.root, model=model, video=video, progress=job.progress, **settings)
        counts = {"events": len(chosen.events), "new": chosen.new, "eligible": chosen.eligible}
        return {**counts, "notes": list(_notes(chosen))}

    return session.jobs.start(f"{how.title()}ing events", work)


def _notes(chosen: Chosen) -> Iterator[str]:
    yield from chosen.notes
    for table in chosen.tables:
        rejected = [f"{count} rows were rejected, as {why}" for why, count in table["rejected"].items()]
        skipped = [f"skipped {count} {what}" for what, count in table["skipped"].items()]
        yield from (f"{table['path'].name}: {note}" for note in (*rejected, *skipped, *table["notes"]))
