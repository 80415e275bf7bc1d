"""What a kept result was made from, and what of that has changed since."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from whybox._model.model import Model
from whybox.errors import WhyboxError
from whybox.hashes import content_hash, json_sha256, model_sha256, quick_id
from whybox.media import VIDEO_SUFFIXES
from whybox.store._project import Project
from whybox.store.documents import plain
from whybox.store.records import ModelRecord, SourceRecord
from whybox.study.lookup import current_sources, sources_to_draw_from
from whybox.study.units import project_animals
from whybox.text import listed, some_of

_SETTLED_NS = 3 * 10**9
"""Some drives keep times to two seconds. A file that is younger than this may change again and keep its time."""
_WITHOUT_NAMES = {"marked frames": "The marks have changed."}
"""For files that whybox has named itself, so that their names tell a user nothing."""


class Stored(BaseModel):
    model_config = ConfigDict(defer_build=True, protected_namespaces=())


class KeptModel(Stored):
    """A model of a kept result.

    Attributes:
        name: Its file's name.
        sha256: Of its weights. None for a live Python object.
        model_id: Its id in the project, if the project had it with these options.
        settings: Its adapter, and all else that can change a detection.
    """

    name: str
    sha256: str | None
    model_id: str | None
    settings: dict[str, Any]

    def id_in(self, project: Project) -> str | None:
        """Its id in the `project` as that is now. None if the project does not have it."""
        return next((key for key, record in project.models.items() if is_model(self, record)), None)

    def name_in(self, project: Project) -> str:
        """What the `project` calls it, which tells it from other models with the same `name`."""
        model_id = self.model_id if self.model_id in project.removed_records else self.id_in(project)
        return project.shown_name(model_id) if model_id else self.name


class _File(Stored):
    digest: str | None
    """None if there was no such file."""
    stamp: list[int] | None = None
    """Its size and time. While they stay, the file is not read again."""


class _Folder(Stored):
    what: str
    path: str
    endings: list[str]
    but: list[str]
    names: list[str]


class _Source(_File):
    name: str
    pixel_settings: list[Any]
    tables: list[str] | None


class Inputs(Stored):
    """The content of `made-from.json`. A path within the project is relative, so that the project can be moved."""

    weights: dict[str, _File] = {}
    files: dict[str, dict[str, _File]] = {}
    folders: list[_Folder] = []
    sources: dict[str, _Source] = {}
    among: Literal["video", "all"] | None = None
    animals: dict[str, str] | None = None


class MadeFrom:
    """Notes what a result depends on. Note each thing before the work, so that a change during the work is seen too.

    Args:
        project: The project that is to keep the result.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.models: list[KeptModel] = []
        self.inputs = Inputs()

    def model(self, model: Model) -> None:
        """Note a loaded `model`."""
        wanted = (model.sha256, model.backend, model.adapter.stored_options())
        records = [it for it in self.project.models.values() if (it.sha256, it.adapter, it.options) == wanted]
        records.sort(key=lambda record: record.path != str(model.path))
        model_id = records[0].model_id if records else None
        settings = plain({"adapter": model.backend, "uses_iou": model.adapter.uses_iou, **model.settings()})
        self.models.append(KeptModel(name=model.name, sha256=model.sha256, model_id=model_id, settings=settings))
        if model.path and model.sha256:
            path = Path(model.path)
            stamp = _stamp(path)
            is_as_loaded = stamp is not None and _weights_digest(path) == model.sha256
            self.inputs.weights[self._stored(path)] = _File(digest=model.sha256, stamp=stamp if is_as_loaded else None)

    def files(self, what: str, paths: Iterable[Path]) -> None:
        """Note the contents of files.

        Args:
            what: What they are, as a plural such as `labels`.
            paths: Full paths. For one that has no file, it is a change when it gets one.
        """
        noted = self.inputs.files.setdefault(what, {})
        for path in paths:
            noted[self._stored(path)] = _File(stamp=_stamp(path), digest=_digest(path))

    def folder(self, what: str, path: Path, endings: Iterable[str], but: Iterable[str] = ()) -> None:
        """Note which files a folder has. `files` notes their contents.

        Args:
            what: What they are, as a plural such as `labels`.
            path: The folder, which need not exist.
            endings: Only names that end in one of these count, in any letter case. Hidden files never count. With
                the ending `/`, its subfolders count too.
            but: Names that end in one of these do not count.
        """
        folder = _Folder(what=what, path=self._stored(path), endings=sorted(endings), but=sorted(but), names=[])
        folder.names = _names_in(folder, self.project.root)
        self.inputs.folders.append(folder)

    def sources(
        self, sources: Iterable[SourceRecord], *, among: Literal["video", "all"] | None = None, tables: bool = False
    ) -> None:
        """Note videos and images of the project, whose files the caller checks as it opens them.

        Args:
            sources: Those that are used.
            among: Whether these are all its videos, or all its videos and images. One more is then a change.
            tables: Whether it matters which detection tables they have. `files` notes the tables' contents.
        """
        self.inputs.among = among
        for source in sources:
            self.inputs.sources[source.source_id] = _Source(
                digest=source.quick_id,
                stamp=_stamp(source.path),
                name=source.name,
                pixel_settings=list(source.pixel_settings),
                tables=_tables(source) if tables else None,
            )

    def animals(self) -> None:
        """Note the project's animals and groups. If `sources` were noted, only theirs matter."""
        self.inputs.animals = _animals(self.project)

    def continued(self, project: Project) -> MadeFrom:
        """A copy to which more can be added. `project` is the same one, as it has been opened since."""
        copy = MadeFrom(project)
        copy.models = list(self.models)
        copy.inputs = self.inputs.model_copy(deep=True)
        return copy

    def changes(self, project: Project) -> list[str]:
        """What has changed since it was noted, in sentences. `project` is the same one, as it is now."""
        return list(changes(self.inputs, self.models, project))

    def fingerprint(self) -> Any:
        """What is the same if nothing has changed, whatever the files' times are."""

        def without_stamps(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: without_stamps(item) for key, item in value.items() if key != "stamp"}
            return value

        return [[model.model_dump() for model in self.models], without_stamps(self.inputs.model_dump())]

    def _stored(self, path: Path) -> str:
        root = self.project.root
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def is_model(model: KeptModel, record: ModelRecord) -> bool:
    """A model that the project got only later is known by its weights and options."""
    if model.sha256 != record.sha256:
        return False
    if model.model_id:
        return model.model_id == record.model_id
    return all(model.settings.get(key) == value for key, value in {"adapter": record.adapter, **record.options}.items())


def changes(inputs: Inputs, models: Sequence[KeptModel], project: Project) -> Iterator[str]:
    """Whole sentences. Weights and videos on a drive that is not connected count as unchanged."""
    for model in models:
        if model.model_id and model.model_id not in project.models:
            yield f"The model {model.name_in(project)} was removed from the project."
    for name, noted in inputs.weights.items():
        path = project.root / name
        if os.path.exists(path) and not _has_stamp(path, noted) and _weights_digest(path) != noted.digest:  # noqa: PTH110
            names = [model.name_in(project) for model in models if model.sha256 == noted.digest]
            yield f"The file of {listed(names or [path.name])} has changed."
    yield from _changed_sources(inputs, project)
    yield from _changed_files(inputs, project.root)
    if inputs.animals is not None:
        now = _animals(project)
        compared = (inputs.sources.keys() or now.keys() | inputs.animals.keys()) & project.sources.keys()
        if any(now.get(key) != inputs.animals.get(key) for key in compared):
            yield "The table of animals has changed."


def _changed_sources(inputs: Inputs, project: Project) -> Iterator[str]:
    current = {source.source_id: source for source in current_sources(project)}
    found: dict[str, list[str]] = {}
    for source_id, noted in inputs.sources.items():
        if verdict := _source_change(noted, current.get(source_id), project.sources.get(source_id)):
            found.setdefault(verdict, []).append(noted.name)
    if inputs.among:
        replaced = {project.sources[key].path for key in inputs.sources.keys() & project.sources.keys()}
        for source in sources_to_draw_from(project):
            if source.path not in replaced and inputs.among in ("all", source.kind):
                found.setdefault("Added to the project since", []).append(source.name)
    for verdict, names in found.items():
        yield f"{verdict}: {some_of(names)}."


def _source_change(noted: _Source, source: SourceRecord | None, any_record: SourceRecord | None) -> str | None:
    if any_record is None:
        return "Removed from the project since"
    if source is None or source.quick_id != noted.digest:
        return "Changed since"
    if not _has_stamp(source.path, noted) and source.verify() == "changed":
        return "Changed since"
    if list(source.pixel_settings) != noted.pixel_settings:
        return "Given other flips or levels since"
    if noted.tables is not None and _tables(source) != noted.tables:
        return "Given other detection tables since"
    return None


def _changed_files(inputs: Inputs, root: Path) -> Iterator[str]:
    changed: dict[str, set[str]] = {}
    for what, files in inputs.files.items():
        for name, noted in files.items():
            if not _has_stamp(root / name, noted) and _digest(root / name) != noted.digest:
                changed.setdefault(what, set()).add(Path(name).name)
    for folder in inputs.folders:
        if names := set(folder.names) ^ set(_names_in(folder, root)):
            changed.setdefault(folder.what, set()).update(names)
    for what, names in changed.items():
        yield _WITHOUT_NAMES.get(what) or f"The {what} have changed: {some_of(sorted(names))}."


def _names_in(folder: _Folder, root: Path) -> list[str]:
    endings = tuple(ending.lower() for ending in folder.endings)
    but = tuple(ending.lower() for ending in folder.but)
    _, subfolders, files = next(os.walk(root / folder.path), ("", [], []))
    names = [*files, *(f"{name}/" for name in subfolders)]
    return sorted(it for it in names if it.lower().endswith(endings) and not it.lower().endswith(but) and it[0] != ".")


def _tables(source: SourceRecord) -> list[str]:
    return [Path(path).name for path in source.tables]


def _animals(project: Project) -> dict[str, str]:
    named = {key: animals for key, animals in project_animals(project).items() if animals.whole or animals.tracks}
    return {key: json_sha256(plain(vars(animals)))[:16] for key, animals in named.items()}


def _stamp(path: str | Path) -> list[int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    is_settled = time.time_ns() - status.st_mtime_ns > _SETTLED_NS
    return [status.st_size, status.st_mtime_ns] if is_settled and not Path(path).is_dir() else None


def _has_stamp(path: str | Path, noted: _File) -> bool:
    return noted.stamp is not None and _stamp(path) == noted.stamp


def _digest(path: Path) -> str | None:
    """A video is known by its two ends, as in a project. Any other file is read whole."""
    try:
        return quick_id(path) if path.suffix.lower() in VIDEO_SUFFIXES else content_hash(path)
    except WhyboxError:
        return None


def _weights_digest(path: Path) -> str | None:
    try:
        return model_sha256(path)
    except WhyboxError:
        return None
