"""Making a project, and adding videos, images, models and tables to it. No file is copied."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.errors import Message, Remedy, WhyboxError, reading
from whybox.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES, list_images, list_videos, open_media
from whybox.progress import Progress, silent
from whybox.store._detection_csv import is_detection_table
from whybox.store._project import ModelRecord, Project, SourceRecord
from whybox.store.animal_table import Animals
from whybox.store.records import source_facts
from whybox.store.tables import NO_VALUE, as_name
from whybox.store.yoru_config import read_yoru_config
from whybox.study._table_frames import place_table
from whybox.study.lookup import PathLike, contents, current_sources, full_path, named_paths
from whybox.study.units import animals_of, project_animals, read_units, set_animals
from whybox.text import encoding_hint

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}


@dataclass(frozen=True)
class Added:
    """What was added, or was there already. `failures` are the files of a folder that could not be added."""

    root: Path
    sources: list[SourceRecord] = field(default_factory=list)
    models: list[ModelRecord] = field(default_factory=list)
    tables: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def init_project(folder: PathLike, *, yoru: PathLike | None = None, **options: Any) -> Added:
    """Make a project. With a YORU project's `config.yaml`, add its trained model, loaded with `options`."""
    if options and yoru is None:
        raise WhyboxError(
            "invalid_config",
            "",
            Remedy("{name} is for the model of a {--yoru} project. Drop it.", name=next(iter(options))),
        )
    existed = (full_path(folder) / "project.json").is_file()
    models, notes = [], ["The project was there already, and has lost nothing."] if existed else []
    if yoru is not None:
        config = read_yoru_config(yoru)
        weights = config.trained_weights()
        if len(weights) == 1:
            models.append(load_model(weights[0], **options))
            if config.class_names and config.class_names != models[0].class_names:
                theirs = ", ".join(config.class_names.values())
                note = f"{config.path.name} has other classes ({theirs}) than the model, whose names are used."
                notes.append(note + encoding_hint(theirs))
            notes.append(_introduction(models[0]))
        elif weights:
            notes += [
                Message(
                    "The YORU project has several trained models.",
                    Remedy("Add one with `whybox add`:", action="add_files"),
                ),
                *map(str, weights),
            ]
        else:
            notes.append(
                Message(
                    f"There is no best.pt in {config.path.parent}.",
                    Remedy("Add the weights with `whybox add`.", action="add_files"),
                )
            )
    with Project.editing(folder) as project:
        return Added(project.root, models=[_add_model(project, model) for model in models], notes=notes)


def add_files(
    project: PathLike,
    files: PathLike | Iterable[PathLike] = (),
    *,
    v_flip: bool | None = None,
    h_flip: bool | None = None,
    unit: str | None = None,
    group: str | None = None,
    units: PathLike | None = None,
    video: str | None = None,
    recursive: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Added:
    """Add videos, images, weights and detection tables, and the videos, images and tables of folders.

    The flips, `unit` and `group` are set for these videos and images, also if the project has them already.
    `units` is a table of `video`, `unit_id` and `group`, and perhaps `track`. `video` says which one the detection
    tables are of, and `options` are those of `load_model`. If a file that is named cannot be added, nothing is.
    """
    before = Project.open(project)
    added = Added(before.root)
    paths = _expand(named_paths(files), recursive, added.notes)
    if not paths and units is None:
        raise WhyboxError("invalid_config", "", Remedy("Name the files or folders to add, or give {--units}."))
    kinds = {path: _kind(path) for path in paths}
    labels = {key: as_name(value) for key, value in (("unit_id", unit), ("group", group)) if value is not None}
    if missing := next((name for name in labels.values() if NO_VALUE.fullmatch(name)), None):
        raise WhyboxError("invalid_config", f"{missing} stands for a missing value. Give the animal or group a name.")
    for_media = labels or v_flip is not None or h_flip is not None
    for kind, given in (("video or image", for_media), ("model", options), ("table", video)):
        if given and kind not in kinds.values():
            raise WhyboxError("invalid_config", f"An option is for a {kind}, but none is being added. Name its file.")
    models = [load_model(path, **options) for path in paths if kinds[path] == "model"]
    added.notes.extend(map(_introduction, models))
    opened: list[dict[str, Any]] = []
    pictures = [path for path in paths if kinds[path] == "video or image"]
    for done, path in enumerate(pictures, 1):
        try:
            opened.append(_probe(before, path, progress))
        except WhyboxError as error:
            if paths[path]:
                raise
            added.failures.append(error.message)
        progress("files", done, len(pictures))
    with Project.editing(project) as edited:
        added.models.extend(_add_model(edited, model) for model in models)
        known = {(source.path, source.quick_id): source for source in reversed(edited.sources.values())}
        ids = []
        for facts in opened:
            source = known.get((facts["path"], facts["quick_id"])) or edited.add_source(facts)
            edited.adopt(source.source_id)
            flips = (source.v_flip if v_flip is None else v_flip, source.h_flip if h_flip is None else h_flip)
            edited.set_flips(source.source_id, *flips)
            edited.update(source.source_id, seek_check=facts["seek_check"])
            set_animals(edited, source.source_id, animals_of(source).overridden_by(Animals(labels)))
            ids.append(source.source_id)
        listed, warnings = read_units(edited, full_path(units)) if units is not None else ({}, [])
        added.notes.extend(warnings)
        for source_id, animals in listed.items():
            set_animals(edited, source_id, animals)
            ids.append(source_id)
        for path in (path for path in paths if kinds[path] == "table"):
            _add_table(edited, path, video, added, named=paths[path])
        added.sources.extend(edited.sources[source_id] for source_id in dict.fromkeys(ids))
        added.notes.extend(_remarks(edited, added.sources))
    return added


def tables_in(folder: Path) -> list[Path]:
    """The detection tables directly in a folder."""
    with reading(folder):
        files = [path for path in contents(folder)[1] if path.is_file() and not path.name.startswith((".", "~$"))]
        return [path for path in files if path.suffix.lower() in _TABLE_SUFFIXES and is_detection_table(path)]


def _expand(given: Sequence[Path], recursive: bool, notes: list[str]) -> dict[Path, bool]:
    """Each file, and whether it was named itself."""
    paths: dict[Path, bool] = {}
    for path in given:
        if path.is_dir():
            for file in _files_of_folder(path, recursive, notes):
                paths.setdefault(file, False)
        else:
            paths[path] = True
    return paths


def _files_of_folder(top: Path, recursive: bool, notes: list[str]) -> list[Path]:
    folders = [top]
    if recursive:
        for folder in folders:  # the list grows meanwhile
            folders += contents(folder).folders
    found = []
    for folder in sorted(folders, key=lambda folder: folder.parts):
        found += [*list_videos(folder), *list_images(folder), *tables_in(folder)]
    skips_subfolders = not recursive and contents(top).folders
    if not found:
        cause = f"There is no video, image or detection table in {top}."
        if skips_subfolders:
            remedy = Remedy("Search its subfolders with {--recursive}.", action="include_subfolders")
            raise WhyboxError("missing_data", cause, remedy)
        raise WhyboxError("missing_data", f"{cause} Name another folder.")
    if skips_subfolders:
        remedy = Remedy("{--recursive} takes them too.", action="include_subfolders")
        notes.append(Message(f"The subfolders of {top.name} were left out.", remedy))
    return found


def _kind(path: Path) -> str:
    suffix = path.suffix.lower()
    with reading(path):
        path.stat()
    unusable = f"{path} is no video, image, model or CSV table."
    if suffix == ".yaml":
        remedy = Remedy("Give it to `whybox init --yoru`.", action="init_from_yoru")
        raise WhyboxError("invalid_config", unusable, remedy)
    if suffix in (".xlsx", ".xls", ".ods"):
        raise WhyboxError("invalid_config", f"{unusable} Save it as CSV UTF-8.")
    if suffix in _TABLE_SUFFIXES:
        return "table"
    return "video or image" if suffix in IMAGE_SUFFIXES | VIDEO_SUFFIXES else "model"


def _probe(project: Project, path: Path, progress: Progress) -> dict[str, Any]:
    with open_media(path, index_folder=project.index_folder) as media:
        check = media.check_seeking(functools.partial(progress, "frames"))
    return {**source_facts(media), "seek_check": check}


def _introduction(model: Model) -> str:
    return f"{model.name} ({model.adapter.family}) allows the methods {', '.join(model.methods)}."


def _add_model(project: Project, model: Model) -> ModelRecord:
    model_id = project.add_model(model).model_id
    project.update(model_id, class_names=list(model.class_names.values()))
    return project.models[model_id]


def _add_table(project: Project, path: Path, video: str | None, added: Added, *, named: bool) -> None:
    try:
        table = place_table(project, path, video)
        if not table.sources:
            hint = encoding_hint(*table.rows.texts)
            raise WhyboxError("missing_data", f"The project has none of the images in {path}. Add them first.{hint}")
    except WhyboxError as error:
        if not named:
            added.notes.append(error.message.after("Left out:"))
            return
        if is_detection_table(path):
            raise
        remedy = Remedy("A table of animals or groups goes after {--units}.", action="table_is_for_animals")
        raise WhyboxError(error.code, error.message, remedy) from None
    table.attach(project)
    counts = {"detections": len(table.rows), "rejected": table.rows.rejected.total()}
    added.tables.append(
        {"path": path, "layout": table.rows.layout, "sources": [it.source_id for it in table.sources], **counts}
    )


def _remarks(project: Project, sources: Sequence[SourceRecord]) -> Iterable[str]:
    current = current_sources(project)
    paths, first = Counter(source.path for source in project.sources.values()), dict[str | None, SourceRecord]()
    for source in current:
        first.setdefault(source.quick_id, source)
    for source in sources:
        twin = first.get(source.quick_id, source)
        if twin.path != source.path:
            yield f"{source.name} ({source.source_id}) is a copy of {twin.path} ({twin.source_id})."
        elif paths[source.path] > 1:
            yield f"The project has an earlier record of {source.name}, whose events stay with that record."
    animals = project_animals(project)
    lacking = [source.name for source in current if not animals[source.source_id].unit_ids]
    if 0 < len(lacking) < len(current):
        yield f"{len(lacking)} of {len(current)} sources have no unit, such as {lacking[0]}."
