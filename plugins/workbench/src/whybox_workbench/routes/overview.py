"""The project in brief, which every screen is given."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TypedDict

from whybox import Project
from whybox.installing import install_line
from whybox.store.records import ModelRecord, SourceRecord
from whybox_workbench.replies import Router
from whybox_workbench.session import Current

router = Router(prefix="/api")

_OF_SCREENS = ("behaviour", "evaluation", "saliency", "study")
"""The plugins that some screen needs."""


class SourceRow(TypedDict):
    id: str
    name: str
    path: str
    kind: str
    v_flip: bool
    h_flip: bool
    width: float | None
    height: float | None
    fps: float | None
    frame_count: float | None
    levels: list[int] | None
    unit_id: str | int | None
    group: str | int | None
    named_tracks: int
    """How many of its tracks have an animal or a group of their own."""
    missing: bool
    seeking: str | None
    tables: int
    events: int


class ModelRow(TypedDict):
    id: str
    name: str
    path: str
    adapter: str | None
    sha256: str | None
    classes: list[str]
    options: dict[str, object]
    missing: bool


class ProjectOverview(TypedDict):
    name: str
    root: Path
    events: int
    sources: list[SourceRow]
    models: list[ModelRow]
    plugins: list[str]
    install_lines: dict[str, str]
    """For each plugin that a screen needs and that is not installed."""


@router.get("/project")
def project(session: Current) -> ProjectOverview:
    opened = session.project()
    events = Counter(event.source_id for event in opened.events.values() if not opened.is_left_out(event))
    return ProjectOverview(
        name=opened.name,
        root=opened.root,
        events=events.total(),
        sources=[_source_row(opened, source, events[source.source_id]) for source in opened.sources.values()],
        models=[_model_row(opened, model) for model in opened.models.values()],
        plugins=[name for name in session.registry.plugins if session.has(name)],
        install_lines={name: install_line(name) for name in _OF_SCREENS if not session.has(name)},
    )


def _source_row(opened: Project, source: SourceRecord, events: int) -> SourceRow:
    return SourceRow(
        id=source.source_id,
        name=opened.shown_name(source.source_id),
        path=source.path,
        kind=source.kind,
        v_flip=source.v_flip,
        h_flip=source.h_flip,
        width=source.width,
        height=source.height,
        fps=source.fps,
        frame_count=source.frame_count,
        levels=source.levels,
        unit_id=source.unit_id,
        group=source.group,
        named_tracks=len((source.tracks or {}).get("named", ())),
        missing=not source.present,
        seeking=(source.get("seek_check") or {}).get("status"),
        tables=len(source.tables),
        events=events,
    )


def _model_row(opened: Project, model: ModelRecord) -> ModelRow:
    return ModelRow(
        id=model.model_id,
        name=opened.shown_name(model.model_id),
        path=model.path,
        adapter=model.adapter,
        sha256=model.sha256,
        classes=model.get("class_names") or [],
        options=model.load_options(),
        missing=not model.present,
    )
