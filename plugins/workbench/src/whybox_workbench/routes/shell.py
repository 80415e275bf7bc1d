"""What every screen asks for: the project in brief, jobs, and the folders to pick a path from."""

from __future__ import annotations

import asyncio
import os
import string
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter

from whybox.errors import reading
from whybox.installing import install_line
from whybox.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from whybox.store.records import ModelRecord, SourceRecord
from whybox_workbench.paths import pasted_path
from whybox_workbench.replies import Json
from whybox_workbench.session import Current

router = APIRouter(prefix="/api")

_KINDS = {
    **dict.fromkeys(VIDEO_SUFFIXES, "video"),
    **dict.fromkeys(IMAGE_SUFFIXES, "image"),
    **dict.fromkeys((".pt", ".pth", ".onnx"), "model"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "table"),
    **dict.fromkeys((".yaml", ".yml"), "config"),
}
_OF_SCREENS = ("evaluation", "saliency", "study")
"""The plugins that some screen needs."""
_WAITS = 30
"""Of 10 ms each, for a job to get on."""
_SOURCE_FACTS = ("width", "height", "fps", "frame_count", "levels", "unit_id", "group")


@router.get("/project")
def project(session: Current) -> Json:
    opened = session.project()
    events = Counter(event.source_id for event in opened.events.values())
    return Json(
        {
            "name": opened.name,
            "root": opened.root,
            "events": len(opened.events),
            "sources": [_source_json(source, events[source.source_id]) for source in opened.sources.values()],
            "models": [_model_json(model) for model in opened.models.values()],
            "plugins": [name for name in session.registry.plugins if session.has(name)],
            "install_lines": {name: install_line(name) for name in _OF_SCREENS if not session.has(name)},
        }
    )


def _source_json(source: SourceRecord, events: int) -> dict[str, Any]:
    return {
        "id": source.source_id,
        **{key: getattr(source, key) for key in ("name", "path", "kind", "v_flip", "h_flip")},
        **{key: source.get(key) for key in _SOURCE_FACTS},
        "missing": not source.present,
        "seeking": (source.get("seek_check") or {}).get("status"),
        "left_out": source.left_out,
        "tables": len(source.tables),
        "events": events,
    }


def _model_json(model: ModelRecord) -> dict[str, Any]:
    return {
        "id": model.model_id,
        **{key: getattr(model, key) for key in ("name", "path", "adapter", "sha256")},
        "classes": model.get("class_names") or [],
        "options": model.load_options(),
        "missing": not model.present,
        "left_out": model.left_out,
    }


@router.get("/jobs")
def jobs(session: Current) -> Json:
    """The jobs that are not over."""
    return Json([job.to_json() for job in session.jobs.all() if not job.over])


@router.get("/jobs/{job_id}")
async def job(session: Current, job_id: int, until: Literal["result", "over"] | None = None) -> Json:
    """With `until`, the answer waits a little for that, so the page learns of it at once without asking often."""
    found = session.jobs.get(job_id)
    for _ in range(_WAITS if until else 0):
        if found.over or (until == "result" and found.result is not None):
            break
        await asyncio.sleep(0.01)
    return Json(found.to_json())


@router.post("/jobs/{job_id}/cancel")
def cancel(session: Current, job_id: int) -> None:
    session.jobs.get(job_id).cancel()


@router.get("/folder")
def folder(session: Current, path: str = "") -> Json:
    """The names in a folder, or beside a file. No content is given."""
    nearest = next(place for place in (session.root, *session.root.parents) if place.is_dir())
    shown = pasted_path(path, session.root) if path else nearest
    with reading(shown):
        shown = shown.parent if shown.is_file() else shown
        with os.scandir(shown) as listing:
            kinds = {entry.name: _kind(entry) for entry in listing if not entry.name.startswith(".")}
    names = sorted(kinds, key=lambda name: (kinds[name] != "folder", name.casefold()))
    places = {"Project": nearest, "Home": Path.home(), **{drive: drive for drive in _drives()}}
    entries = [{"name": name, "path": shown / name, "kind": kinds[name]} for name in names]
    return Json({"path": shown, "parent": shown.parent, "places": places, "entries": entries})


def _kind(entry: os.DirEntry[str]) -> str:
    if os.path.isdir(entry):  # noqa: PTH112 - never raises
        return "folder"
    return _KINDS.get(Path(entry).suffix.lower(), "other")


def _drives() -> list[str]:
    possible = [f"{letter}:\\" for letter in string.ascii_uppercase] if os.name == "nt" else ["/"]
    return list(filter(os.path.isdir, possible))
