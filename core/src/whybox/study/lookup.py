"""The sources and the model of a project that a user means."""

from __future__ import annotations

import functools
import glob
import math
import os
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, TypeAlias

from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path as full_path
from whybox.store._project import Project, SourceRecord
from whybox.store.tables import as_name
from whybox.study._model_choice import UNDO, project_model
from whybox.text import encoding_hint

__all__ = [
    "SourceNames",
    "as_list",
    "current_sources",
    "folded",
    "named_paths",
    "project_model",
    "sources_to_draw_from",
    "usual_draw",
]

PathLike: TypeAlias = str | os.PathLike[str]

_EVENTS_OF_A_CLASS = 24
"""In all, as far as one for each video allows. More animals narrow an interval, and more events of one hardly do."""
_MOST_FOR_A_VIDEO = 6
_FRAMES_SCANNED = 20


def as_list(items: PathLike | Iterable[PathLike] | None) -> list[str]:
    """`items` as a list of texts, whether it is one name or path, several of them, or None."""
    if isinstance(items, str | os.PathLike):
        return [os.fspath(items)]
    return [os.fspath(item) for item in items or ()]


def named_paths(names: PathLike | Iterable[PathLike] | None) -> list[Path]:
    """The full paths that a user has named.

    Args:
        names: One path, several, or None. A `*` matches any part of a name, as Windows' shells leave patterns to
            the program. A pattern that matches nothing is kept as it is.
    """
    paths = []
    for path in map(full_path, as_list(names)):
        pattern = "*".join(map(glob.escape, str(path).split("*")))
        matches = [] if os.path.exists(path) else sorted(glob.glob(pattern))  # noqa: PTH110, PTH207
        paths += [full_path(match) for match in matches] or [path]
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
        skipped |= {"runs", "index", "excel", "behaviour", "validation"}
    visible = [folder / name for name in sorted(folders) if not name.startswith((".", "$")) and name not in skipped]
    subfolders = [path for path in visible if not os.path.islink(path)]  # noqa: PTH114 - never raises
    return Contents(subfolders, [folder / name for name in sorted(files)])


def folded(name: str) -> str:
    """`name` in the form in which names are compared. macOS stores ガ as two characters, and Windows ignores case."""
    return as_name(name).casefold().replace("\\", "/")


def current_sources(project: Project) -> list[SourceRecord]:
    """One record for each video or image of `project`. A file that was changed and added again has its new one."""
    by_path: dict[str, SourceRecord] = {}
    for source in project.sources.values():
        if source.path not in by_path or by_path[source.path].quick_id != source.quick_id:
            by_path[source.path] = source
    return list(by_path.values())


def sources_to_draw_from(project: Project) -> list[SourceRecord]:
    """The sources of `project` that a draw uses. Those that only came with an event count if it has no others."""
    sources = current_sources(project)
    return [source for source in sources if not project.is_incidental(source.source_id)] or sources


def usual_draw(videos: int, count: int | None = None) -> dict[str, Any]:
    """The `count`, `per` and `scan` of `pick_events` with which whybox draws a model's sample by itself.

    Args:
        videos: How many videos it draws from.
        count: The events of each class in each video, where that is settled already.
    """
    count = count or min(math.ceil(_EVENTS_OF_A_CLASS / max(videos, 1)), _MOST_FOR_A_VIDEO)
    return {"count": count, "per": "video,class", "scan": max(_FRAMES_SCANNED, 2 * count)}


def _names_of(source: SourceRecord) -> set[str]:
    """Every end of the source's path, with and without the extension."""
    path = PureWindowsPath(folded(source.path))
    ends = {"/".join(path.parts[start:]) for start in range(1, len(path.parts))}
    ends.add(path.as_posix())
    return ends | {end.removesuffix(path.suffix) for end in ends}


class SourceNames:
    """Finds sources by id, by name with or without its extension, or by the end of their path.

    Args:
        project: The project whose sources are meant.
        kind: `video` or `image`, to find only those by name. By default both are found.
    """

    def __init__(self, project: Project, kind: str | None = None) -> None:
        self._project = project
        self._named: dict[str, list[SourceRecord]] = {}
        for source in current_sources(project):
            if kind in (None, source.kind):
                for name in _names_of(source):
                    self._named.setdefault(name, []).append(source)
        for source_id in project.given_names.keys() & project.sources.keys():
            if kind in (None, project.sources[source_id].kind):
                self._named.setdefault(folded(project.given_names[source_id]), [project.sources[source_id]])

    def is_removed(self, name: str) -> bool:
        """Whether `name` stands for a source that has been removed, and for none that the project has."""
        if name in self._project.sources or self.all(name):
            return False
        return name in self._project.removed_ids or folded(name) in self._removed_names

    @functools.cached_property
    def _removed_names(self) -> set[str]:
        records = self._project.removed_records.values()
        return {name for record in records if isinstance(record, SourceRecord) for name in _names_of(record)}

    def all(self, name: str) -> list[SourceRecord]:
        """Every source that has this `name`, or whose path ends in it."""
        return self._named.get(folded(name), [])

    def one(self, name: str, where: str = "") -> SourceRecord:
        """The one source that is meant.

        Args:
            name: Its id, its name, its path, or the end of its path.
            where: The opening of an error's message, such as `units.csv, line 3: `.

        Raises:
            WhyboxError: If no source has the name, or several have.
        """
        if name in self._project.sources:
            return self._project.sources[name]
        if self.is_removed(name):
            raise WhyboxError("invalid_config", f"{where}{name} has been removed from the project.", UNDO)
        found = self.all(name) or self.all(str(full_path(name)))
        # A path of another machine is known by its last part. A file that is here is not its namesake elsewhere.
        if not found and not os.path.isfile(full_path(name)):  # noqa: PTH113 - never raises
            found = self.all(PureWindowsPath(name).name)
        if len(found) == 1:
            return found[0]
        if found:
            paths = " or ".join(source.path for source in found[:3])
            raise WhyboxError("invalid_config", f"{where}{name} could be {paths}. Give its folder too, or its id.")
        hint = encoding_hint(name) if where else ""  # `where` is a place in a file
        raise WhyboxError(
            "invalid_config",
            f"{where}The project has no video or image {name}. Check the name.{hint}",
            Remedy("If it is right, add the file with `whybox add`.", action="add_files"),
        )
