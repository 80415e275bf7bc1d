"""Setting a project up: its videos, models and tables."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Any, TypedDict

from fastapi.responses import Response
from pydantic import BaseModel

import whybox
from whybox import Added, Project, WhyboxError
from whybox.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from whybox.request import Request
from whybox.study.units import name_animal
from whybox.text import counted, listed
from whybox_workbench.forms import FormField, declared, fields, validated
from whybox_workbench.job_kinds import job_kind
from whybox_workbench.jobs import Job, JobState
from whybox_workbench.paths import pasted_path
from whybox_workbench.replies import Router, download_table
from whybox_workbench.session import Current, Session
from whybox_workbench.wording import MODEL_SETTINGS

router = Router(prefix="/api")


class FileToAdd(BaseModel):
    path: str
    recursive: bool = False
    options: dict[str, Any] = {}
    """Those of a model."""
    only_videos: bool = False
    """Whether a file must be a video or an image."""


class ProjectNews(TypedDict):
    """What a change to the project has to say."""

    summary: str
    notes: list[str]
    failures: list[str]


class SourceChange(BaseModel):
    """What is None stays as it is. An empty `unit` or `group` takes the name away."""

    id: str
    unit: str | None = None
    group: str | None = None
    v_flip: bool | None = None
    h_flip: bool | None = None
    levels: str | None = None


class SourceChanges(BaseModel):
    changes: list[SourceChange]


class AnimalTablePath(BaseModel):
    path: str


class FolderToSearch(BaseModel):
    path: str | None = None


class CheckedFile(TypedDict):
    path: str
    status: str


class DetectionTableRow(TypedDict):
    id: str
    name: str
    detail: str
    missing: bool


class ModelFacts(TypedDict):
    """What is known only once a model is loaded."""

    family: str
    channel_order: str
    device: str
    notes: list[str]
    methods: dict[str, str | None]
    """None for each method that the model allows, and else the reason."""


@router.get("/project/model-settings")
def model_settings(session: Current) -> list[FormField]:
    return [field for field in fields(whybox.ModelOptions, session.registry) if field["name"] in MODEL_SETTINGS]


@router.post("/project/add")
def add(session: Current, file: FileToAdd) -> JobState[ProjectNews]:
    """Add a video, an image, a folder, a model, a detection table or a YORU project."""
    path = pasted_path(file.path, session.root)
    if file.only_videos and os.path.isfile(path) and path.suffix.lower() not in VIDEO_SUFFIXES | IMAGE_SUFFIXES:  # noqa: PTH113
        advice = "Choose a file such as an .mp4, .avi or .png, or a folder of them."
        raise WhyboxError("invalid_config", f"{path.name} is not a video or an image. {advice}")
    options = declared(file.options, also=MODEL_SETTINGS)
    validated(options, whybox.ModelOptions)
    return _add(path=str(path), recursive=file.recursive, options=options).queue(session, f"Adding {path.name}")


@job_kind("add")
def _add(session: Session, job: Job, *, path: str, recursive: bool, options: dict[str, Any]) -> ProjectNews:
    options = declared(options, also=MODEL_SETTINGS)  # they may have been read back from a file
    if Path(path).suffix.lower() in (".yaml", ".yml"):
        added = whybox.init_project(session.root, yoru=path, **options)
    else:
        whybox.init_project(session.root)
        added = whybox.add_files(session.root, path, recursive=recursive, progress=job.progress, **options)
    return ProjectNews(summary=_summary(added), notes=added.notes, failures=added.failures)


def _summary(added: Added) -> str:
    kinds = {source.source_id: source.kind for source in added.sources}
    kinds |= {model.model_id: "model" for model in added.models}
    kinds |= {str(table["path"]): "detection table" for table in added.tables}
    new_ids = set(added.new)
    new = Counter(kind for name, kind in kinds.items() if name in new_ids)
    known = Counter(kinds.values()) - new
    said = [f"Added {_in_words(new)}." if new else "Nothing was added."]
    if known:
        said.append(f"The project had {_in_words(known)} already.")
    return " ".join(said)


def _in_words(counts: Counter[str]) -> str:
    return listed([counted(count, kind) for kind, count in counts.items()])


@router.post("/project/sources")
def change_sources(session: Current, asked: SourceChanges) -> None:
    """All the changes are made, or none."""
    with Project.editing(Project.open(session.root).root) as project:
        for change in asked.changes:
            _change(project, change)


def _change(project: Project, change: SourceChange) -> None:
    source = project.sources.get(change.id)
    if source is None:
        raise WhyboxError("missing_data", f"{project.shown_name(change.id)} is no longer in the project.")
    name_animal(project, change.id, unit=change.unit, group=change.group)
    v_flip = source.v_flip if change.v_flip is None else change.v_flip
    h_flip = source.h_flip if change.h_flip is None else change.h_flip
    project.set_flips(change.id, v_flip, h_flip)
    if change.levels is None:
        return
    if problem := source.problem(source.verify()):
        raise problem
    with whybox.open_media(source.path, index_folder=project.index_folder, levels=change.levels or "auto") as media:
        project.set_levels(change.id, list(media.levels) if media.levels else None)
        if media.levels:
            project.update(change.id, bits=media.bits)


@router.post("/project/animals")
def read_animals(session: Current, table: AnimalTablePath) -> ProjectNews:
    added = whybox.add_files(session.root, units=pasted_path(table.path, session.root))
    summary = f"Read the animals and groups of {counted(len(added.sources), 'video')}."
    return ProjectNews(summary=summary, notes=added.notes, failures=added.failures)


@router.get("/project/animals.csv")
def animal_table(session: Current) -> Response:
    """It can be filled in, and read again."""
    project = session.project()
    rows = [
        {"video": project.shown_name(source_id), "unit_id": source.unit_id, "group": source.group}
        for source_id, source in project.sources.items()
    ]
    return download_table(("video", "unit_id", "group"), rows, f"{project.name} animals.csv")


@router.get("/project/tables")
def tables(session: Current) -> list[DetectionTableRow]:
    if not any(source.tables for source in session.project().sources.values()):
        return []
    return [
        DetectionTableRow(id=item.id, name=item.name, detail=item.detail, missing=not os.path.isfile(item.id))  # noqa: PTH113
        for item in whybox.list_items(session.root, "table")
    ]


@router.post("/project/relink")
def relink(session: Current, search: FolderToSearch) -> JobState[list[CheckedFile]]:
    """Check every file by its hash, and look for those that have moved: nearby, and in the folder that is given."""
    folders = [pasted_path(search.path, session.root)] if search.path else []

    def work(job: Job) -> list[CheckedFile]:
        return [CheckedFile(path=file.path, status=file.status) for file in whybox.relink(session.root, folders)]

    return session.jobs.start("Checking the files", work, subject=search.path)


@router.get("/models/{model_id}")
def model(session: Current, model_id: str) -> ModelFacts:
    loaded = session.model(model_id)
    methods: dict[str, str | None] = {}
    for name in session.registry.all("explainers"):
        try:
            Request.create(session.registry, name, {}).for_model(loaded)
            methods[name] = None
        except WhyboxError as error:
            methods[name] = error.message
    adapter = loaded.adapter
    return ModelFacts(
        family=adapter.family,
        channel_order=adapter.channel_order,
        device=adapter.device,
        notes=list(adapter.notes),
        methods=methods,
    )
