"""The sources and the model of a project that a user means."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, TypeAlias

from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path as full_path
from whybox.settings import ModelOptions
from whybox.store._project import NO_FILE, Project, SourceRecord, load_recorded_model
from whybox.store.tables import as_name

__all__ = ["SourceNames", "as_list", "current_sources", "folded", "named_paths", "project_model"]

PathLike: TypeAlias = str | os.PathLike[str]


def as_list(items: PathLike | Iterable[PathLike] | None) -> list[str]:
    """One name or path, several or none."""
    return [os.fspath(item) for item in ([items] if isinstance(items, str | os.PathLike) else items or ())]


def named_paths(names: PathLike | Iterable[PathLike] | None) -> list[Path]:
    """Full paths. A `*` matches any part of a name, as Windows' shells leave patterns to the program."""
    paths = []
    for path in map(full_path, as_list(names)):
        pattern = "*".join(map(glob.escape, str(path).split("*")))
        matches = [] if os.path.exists(path) else sorted(glob.glob(pattern))  # noqa: PTH110, PTH207
        paths += [*map(full_path, matches)] or [path]
    return paths


class Contents(NamedTuple):
    """What is directly in a folder."""

    folders: list[Path]
    files: list[Path]


def contents(folder: Path) -> Contents:
    """A folder's subfolders and files, in one order on every system.

    Left out are hidden folders, Windows' recycle bin, links to folders, and what a project has made.
    """
    _, folders, files = next(os.walk(folder), ("", [], []))
    skipped = {"System Volume Information"}
    if "project.json" in files:
        skipped |= {"runs", "index", "excel"}
    visible = [folder / name for name in sorted(folders) if not name.startswith((".", "$")) and name not in skipped]
    subfolders = [path for path in visible if not os.path.islink(path)]  # noqa: PTH114 - never raises
    return Contents(subfolders, [folder / name for name in sorted(files)])


def folded(name: str) -> str:
    """macOS stores ガ as two characters, and Windows ignores case."""
    return as_name(name).casefold().replace("\\", "/")


def current_sources(project: Project) -> list[SourceRecord]:
    """A record for each file. One that was added again after a change is known by its new record."""
    by_path: dict[str, SourceRecord] = {}
    for source in project.sources.values():
        if source.path not in by_path or by_path[source.path].quick_id != source.quick_id:
            by_path[source.path] = source
    return list(by_path.values())


def sources_to_draw_from(project: Project) -> list[SourceRecord]:
    """Not those that are left out. Those that only came with an event are used if the project has no others."""
    sources = [source for source in current_sources(project) if not source.left_out]
    return [source for source in sources if not project.is_incidental(source.source_id)] or sources


class SourceNames:
    """Finds sources by id, by name with or without its extension, or by the end of their path."""

    def __init__(self, project: Project, kind: str | None = None) -> None:
        self._project = project
        self._named: dict[str, list[SourceRecord]] = {}
        for source in current_sources(project):
            path = PureWindowsPath(folded(source.path))
            ends = [path.as_posix(), *("/".join(path.parts[start:]) for start in range(1, len(path.parts)))]
            for name in {*ends, *(end.removesuffix(path.suffix) for end in ends)}:
                if kind in (None, source.kind):
                    self._named.setdefault(name, []).append(source)

    def all(self, name: str) -> list[SourceRecord]:
        return self._named.get(folded(name), [])

    def one(self, name: str, where: str = "") -> SourceRecord:
        if name in self._project.sources:
            return self._project.sources[name]
        found = self.all(name) or self.all(str(full_path(name)))
        # A path of another machine is known by its last part. A file that is here is not its namesake elsewhere.
        if not found and not os.path.isfile(full_path(name)):  # noqa: PTH113 - never raises
            found = self.all(PureWindowsPath(name).name)
        if len(found) == 1:
            return found[0]
        if found:
            paths = " or ".join(source.path for source in found[:3])
            raise WhyboxError("invalid_config", f"{where}{name} could be {paths}. Give its folder too, or its id.")
        raise WhyboxError(
            "invalid_config",
            f"{where}The project has no video or image {name}. Check the name.",
            Remedy("If it is right, add the file with `whybox add`.", action="add_files"),
        )


def split_model_options(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that are for `load_model`, and the rest."""
    names = {*ModelOptions.model_fields, "adapter"}
    return {k: v for k, v in settings.items() if k in names}, {k: v for k, v in settings.items() if k not in names}


def project_model(project: Project, model: Model | PathLike | None, options: Mapping[str, Any]) -> Model | None:
    """The model that is given, as itself, by id or by file; or else the project's own, if it has one."""
    if isinstance(model, Model):
        if options:
            raise WhyboxError("invalid_config", f"Give {next(iter(options))} to load_model: this model is loaded.")
        return model
    records = [record for record in project.models.values() if record.path != NO_FILE]
    if model is not None:
        name = os.fspath(model)
        records = [
            record for record in records if name == record.model_id or record.path == str(full_path(name).resolve())
        ]
        if not records:
            return load_model(model, **options)
    used = {event.model_id for event in project.events.values() if project.in_sample(event)}
    records = [record for record in records if not record.left_out] or records
    records = [record for record in records if record.model_id in used] or records
    records = [record for record in records if not project.is_incidental(record.model_id)] or records
    if model is None and len({record.sha256 for record in records}) > 1:
        known = ", ".join(f"{record.model_id} ({record.name})" for record in records)
        raise WhyboxError(
            "invalid_config", f"The project has several models: {known}.", Remedy("Choose one with {--model}.")
        )
    return load_recorded_model(records[-1], **options) if records else None
