"""Making a project, and adding videos, images, models and tables to it. No file is copied."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.errors import Message, Remedy, WhyboxError
from whybox.media import GivenLevels, Media, open_media
from whybox.media._levels import parse_levels
from whybox.progress import Progress, silent
from whybox.store._detection_csv import is_detection_table
from whybox.store._project import ModelRecord, Project, SourceRecord
from whybox.store.animal_table import Animals
from whybox.store.records import source_facts
from whybox.store.yoru_config import read_yoru_config
from whybox.study._given_events import tell_recorded_levels
from whybox.study._given_paths import expand_folders, kind_of
from whybox.study._moved_files import follow_moves
from whybox.study._table_frames import place_table
from whybox.study.lookup import PathLike, current_sources, full_path, named_paths
from whybox.study.units import animals_of, checked_name, project_animals, read_units, set_animals
from whybox.text import counted, encoding_hint


class AddedTable(TypedDict):
    """A detection table that was added: the ids of its sources, and the numbers of its good and rejected rows."""

    path: Path
    layout: str
    sources: list[str]
    detections: int
    rejected: int


@dataclass(frozen=True)
class Added:
    """What was added to a project, or was there already.

    Args:
        root: The project's folder.
        sources: The records of the videos and images.
        models: The records of the models.
        tables: A summary of each detection table.
        notes: Sentences for the user.
        failures: A sentence for each file of a folder that could not be added.
        new: The ids of those sources and models, and the paths of those tables, that the project did not have yet.
    """

    root: Path
    sources: list[SourceRecord] = field(default_factory=list)
    models: list[ModelRecord] = field(default_factory=list)
    tables: list[AddedTable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


def init_project(folder: PathLike, *, yoru: PathLike | None = None, **options: Any) -> Added:
    """Make a project. One that is there already loses nothing.

    Args:
        folder: The project's folder. It is made if it does not exist.
        yoru: A YORU project's `config.yaml`, whose trained model is then added.
        options: Those of `load_model` for that model, such as `conf`.
    """
    if options and yoru is None:
        remedy = Remedy("{name} is for the model of a {--yoru} project. Leave it out.", name=next(iter(options)))
        raise WhyboxError("invalid_config", "", remedy)
    notes = []
    if (full_path(folder) / "project.json").is_file():
        notes.append("The project was there already, and has lost nothing.")
    model = None if yoru is None else _yoru_model(yoru, options, notes)
    with Project.editing(folder) as project:
        known = set(project.models)
        models = [_add_model(project, model)] if model else []
        return Added(project.root, models=models, notes=notes, new=sorted(project.models.keys() - known))


def _yoru_model(path: PathLike, options: dict[str, Any], notes: list[str]) -> Model | None:
    """The trained model of a YORU project, if it has exactly one."""
    config = read_yoru_config(path)
    weights = config.trained_weights()
    if not weights:
        remedy = Remedy("Add the weights with `whybox add`.", action="add_files")
        notes.append(Message(f"There is no best.pt in {config.path.parent}.", remedy))
        return None
    if len(weights) > 1:
        remedy = Remedy("Add one with `whybox add`:", action="add_files")
        notes.append(Message("The YORU project has several trained models.", remedy))
        notes.extend(map(str, weights))
        return None
    model = load_model(weights[0], **options)
    if config.class_names and config.class_names != model.class_names:
        theirs = ", ".join(config.class_names.values())
        note = f"{config.path.name} has other classes ({theirs}) than the model, whose names are used."
        notes.append(note + encoding_hint(theirs))
    notes.append(_introduction(model, model.name))
    return model


def add_files(
    project: PathLike,
    files: PathLike | Iterable[PathLike] = (),
    *,
    v_flip: bool | None = None,
    h_flip: bool | None = None,
    levels: GivenLevels = None,
    unit: str | None = None,
    group: str | None = None,
    units: PathLike | None = None,
    video: str | None = None,
    recursive: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Added:
    """Add videos, images, weights and detection tables to a project. No file is copied.

    The flips, `levels`, `unit` and `group` are set for these videos and images, also if the project has them already.
    A file of the project that has moved is not added twice: its new place is recorded.

    Args:
        project: The project's folder.
        files: Files and folders. A folder gives its videos, images and tables. A `*` matches any part of a name.
        v_flip: Whether the frames are flipped top to bottom before detection. None keeps what is recorded.
        h_flip: Whether they are flipped left to right. None keeps what is recorded.
        levels: For files of more than 8 bits, as in `open_media`. None keeps what is recorded.
        unit: The animal, or other experimental unit, in these videos and images.
        group: Their group, such as a genotype.
        units: A table of `video`, `unit_id` and `group`, and perhaps `track`, for any videos of the project.
        video: The video that these detection tables belong to, if their names do not show it.
        recursive: Search the subfolders too.
        progress: Is called with what is being counted, how many are done, and of how many.
        options: Those of `load_model` for these weights, such as `conf`.

    Raises:
        WhyboxError: If a file that is named itself cannot be added. Nothing is added then.
    """
    before = Project.open(project)
    added = Added(before.root)
    is_named = expand_folders(named_paths(files), recursive, added.notes)
    if not is_named and units is None:
        raise WhyboxError("invalid_config", "", Remedy("Name the files or folders to add, or give {--units}."))
    of_kind: dict[str, list[Path]] = {"video or image": [], "model": [], "table": []}
    for path in is_named:
        of_kind[kind_of(path)].append(path)
    animals = _given_animals(unit, group)
    has_options = {
        "video or image": any(value is not None for value in (v_flip, h_flip, levels, unit, group)),
        "model": bool(options),
        "table": bool(video),
    }
    for kind, paths in of_kind.items():
        if has_options[kind] and not paths:
            raise WhyboxError("invalid_config", f"An option is for a {kind}, but none is being added. Name its file.")

    # The slow steps come before other writers are shut out.
    models = [load_model(path, **options) for path in of_kind["model"]]
    if moved := follow_moves(before, list(is_named)):
        files = counted(len({state.path for state in moved}), "file")
        added.notes.append(f"The project had {files} of these in another place, and has recorded the new one.")
        before = Project.open(project)
    inspected = _inspect_all(before, of_kind["video or image"], is_named, levels, added.failures, progress)

    with Project.editing(project) as edited:
        known = _ids_and_tables(edited)
        added.models.extend(_add_model(edited, model) for model in models)
        for model, record in zip(models, added.models, strict=True):
            added.notes.append(_introduction(model, edited.shown_name(record.model_id)))
        ids = _add_sources(edited, inspected, v_flip, h_flip, animals)
        if units is not None:
            ids += _apply_units(edited, full_path(units), added.notes)
        for path in of_kind["table"]:
            _add_table(edited, path, video, added, named=is_named[path])
        added.sources.extend(edited.sources[source_id] for source_id in dict.fromkeys(ids))
        added.new.extend(sorted(_ids_and_tables(edited) - known))
        added.notes.extend(_notes_on_sources(edited, added.sources))
    return added


def _ids_and_tables(project: Project) -> set[str]:
    tables = (path for source in project.sources.values() for path in source.tables)
    return {*project.sources, *project.models, *tables}


def _given_animals(unit: str | None, group: str | None) -> Animals:
    given = {"unit_id": unit, "group": group}
    return Animals({key: checked_name(name) for key, name in given.items() if name is not None})


def _inspect_all(
    project: Project,
    paths: Sequence[Path],
    is_named: dict[Path, bool],
    levels: GivenLevels,
    failures: list[str],
    progress: Progress,
) -> list[dict[str, Any]]:
    """The facts of each video or image. One that came with its folder and cannot be opened joins the `failures`."""
    parse_levels(levels)
    recorded = {source.path: source for source in current_sources(project)} if levels is None else {}
    inspected = []
    for done, path in enumerate(paths, 1):
        try:
            record = recorded.get(str(path))
            if record and record.verify() == "ok":
                media = record.open(project.index_folder, flipped=False)
                tell_recorded_levels(record, media)
            else:
                media = open_media(
                    path, index_folder=project.index_folder, levels=levels, whole_folder=not is_named[path]
                )
            inspected.append(_inspect(media, progress))
        except WhyboxError as error:
            if is_named[path]:
                raise
            failures.append(error.message)
        progress("files", done, len(paths))
    return inspected


def _add_sources(
    project: Project, inspected: Sequence[dict[str, Any]], v_flip: bool | None, h_flip: bool | None, animals: Animals
) -> list[str]:
    """Add videos and images, or change those that the project has, and give their ids."""
    known = {(source.path, source.quick_id): source for source in reversed(project.sources.values())}
    ids = []
    for facts in inspected:
        source = known.get((facts["path"], facts["quick_id"])) or project.add_source(facts)
        project.adopt(source.source_id)
        project.set_flips(
            source.source_id,
            source.v_flip if v_flip is None else v_flip,
            source.h_flip if h_flip is None else h_flip,
        )
        project.set_levels(source.source_id, facts.get("levels"))
        if "bits" in facts:
            project.update(source.source_id, bits=facts["bits"])
        project.update(source.source_id, seek_check=facts["seek_check"], frame_count=facts["frame_count"])
        set_animals(project, source.source_id, animals_of(source).overridden_by(animals))
        ids.append(source.source_id)
    return ids


def _apply_units(project: Project, path: Path, notes: list[str]) -> list[str]:
    """Record the animals of a table, and give the ids of the sources that it lists."""
    listed, warnings = read_units(project, path)
    notes.extend(warnings)
    for source_id, animals in listed.items():
        set_animals(project, source_id, animals)
    return list(listed)


def _inspect(media: Media, progress: Progress) -> dict[str, Any]:
    with media:
        check = media.check_seeking(functools.partial(progress, "frames"))
    return {**source_facts(media), "seek_check": check}


def _introduction(model: Model, name: str) -> str:
    remedy = Remedy(
        "{name} ({family}) allows the methods {methods}.",
        action="list_methods",
        name=name,
        family=model.adapter.family,
        methods=", ".join(model.methods),
    )
    return Message("", remedy)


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
    rows = table.rows
    added.tables.append(
        AddedTable(
            path=path,
            layout=rows.layout,
            sources=table.source_ids,
            detections=len(rows),
            rejected=rows.rejected.total(),
        )
    )


def _notes_on_sources(project: Project, sources: Sequence[SourceRecord]) -> Iterator[str]:
    """Sentences on copies, on files that were added again after a change, and on missing units."""
    current = current_sources(project)
    records_of_path = Counter(source.path for source in project.sources.values())
    first_with_hash = {source.quick_id: source for source in reversed(current)}
    for source in sources:
        original = first_with_hash.get(source.quick_id, source)
        if original.path != source.path:
            yield f"{source.name} ({source.source_id}) is a copy of {original.path} ({original.source_id})."
        elif records_of_path[source.path] > 1:
            yield f"The project has an earlier record of {source.name}, whose events stay with that record."
    animals = project_animals(project)
    lacking = [source.name for source in current if not animals[source.source_id].unit_ids]
    if 0 < len(lacking) < len(current):
        yield f"{len(lacking)} of {len(current)} videos and images have no animal, such as {lacking[0]}."
