"""Finding a project's files again after they have moved, by their hashes."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Literal

from whybox.errors import WhyboxError
from whybox.hashes import model_sha256, quick_id
from whybox.store._project import Project
from whybox.store.records import NO_FILE, TABLE_KEYS
from whybox.study.lookup import PathLike, as_list, contents, folded, full_path

NEARBY_FILES = 20_000
"""How many files and folders are looked at around each place that the user did not name."""


@dataclass(frozen=True)
class FileState:
    """What became of a source, a model or a table.

    Args:
        owner: The id of the source or model. For a table, it is that of the table's source.
        kind: `video`, `image`, `model` or `table`.
        path: Where the project had it.
        status: Whether it is there and unchanged, and else what has happened.
        other: Where it has moved to. If it is missing, a changed file of its name.
    """

    owner: str
    kind: str
    path: str
    status: Literal["ok", "moved", "changed", "missing"]
    other: Path | None = None


@dataclass(frozen=True)
class _Recorded:
    """A file as the project describes it."""

    owner: str
    kind: str
    path: str
    digest: str | None
    size: int | None = None


class _Files:
    """Files by name and by size, so that a lost one is not compared with all."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._by_name[folded(path.name)].append(path)

    def named(self, name: str) -> list[Path]:
        return self._by_name[folded(name)]

    def of_size(self, size: int | None) -> Iterator[Path]:
        yield from self._paths if size is None else self._by_size[size]

    @functools.cached_property
    def _by_size(self) -> dict[int, list[Path]]:
        sized = defaultdict(list)
        for path in self._paths:
            with contextlib.suppress(OSError):
                sized[path.stat().st_size].append(path)
        return sized


def relink(project: PathLike, search: PathLike | Iterable[PathLike] = (), *, dry_run: bool = False) -> list[FileState]:
    """Check a project's files, look for those that are not as recorded, and record where they are now.

    Args:
        project: The project's folder.
        search: Folders to search, with all their subfolders. The project's surroundings, and what is left of each
            old path, are searched anyway, up to a limit.
        dry_run: Record nothing.

    Returns:
        For each source, model and table, its `path`, and its `status`: `ok`, `moved`, `changed` or `missing`.
        For one that has moved, `other` is its new path.
    """
    opened = Project.open(project)
    folders = [full_path(name) for name in as_list(search)]
    if absent := [folder for folder in folders if not folder.is_dir()]:
        raise WhyboxError("missing_data", f"{absent[0]} is not a folder. Check that its drive is connected.")
    every = list(_recorded_files(opened))
    fits = _matcher()
    lost = dict.fromkeys(file for file in every if not fits(file, Path(file.path)))
    candidates = _Files(_candidates(opened, list(lost), folders) if lost else [])
    states = []
    for file in every:
        if file in lost:
            states.append(_look_for(file, every, candidates, fits))
        else:
            states.append(FileState(file.owner, file.kind, file.path, "ok"))
    if not dry_run:
        _record_moves(opened.root, [state for state in states if state.status == "moved"])
    return states


def follow_moves(project: Project, paths: Sequence[Path]) -> list[FileState]:
    """Record the new place of each missing file that is among `paths`, so that to add it again does not double it."""
    every = list(_recorded_files(project))
    recorded = {file.path for file in every}
    lost = [file for file in every if not os.path.exists(file.path)]  # noqa: PTH110 - never raises
    candidates = _Files([path for path in paths if str(path) not in recorded])
    fits = _matcher()
    found = [_look_for(file, every, candidates, fits) for file in lost]
    moved = [state for state in found if state.status == "moved" and state.other]
    # Of several lost files with one content, the one that has kept its name is meant.
    moved.sort(key=lambda state: PureWindowsPath(state.path).name != Path(state.other or "").name)
    old_paths: dict[Path | None, str] = {}
    moved = [state for state in moved if old_paths.setdefault(state.other, state.path) == state.path]
    _record_moves(project.root, moved)
    return moved


def _record_moves(root: Path, moved: Sequence[FileState]) -> None:
    if moved:
        with Project.editing(root) as edited:
            for state in moved:
                _record_move(edited, state)


def _recorded_files(project: Project) -> Iterator[_Recorded]:
    tables = {}
    for source in project.sources.values():
        yield _Recorded(source.source_id, source.kind, source.path, source.quick_id, source.get("size"))
        for path, entry in source.tables.items():
            tables[path] = _Recorded(source.source_id, "table", path, entry.get("quick_id"), entry.get("size"))
    for model in project.models.values():
        if model.path != NO_FILE:
            yield _Recorded(model.model_id, "model", model.path, model.sha256)
    yield from tables.values()


def _matcher() -> Callable[[_Recorded, Path], bool]:
    """Tells whether a path holds the recorded file, and hashes each file once."""
    whole_hash = functools.cache(model_sha256)
    quick_hash = functools.cache(quick_id)

    def fits(recorded: _Recorded, path: Path) -> bool:
        hash_of = whole_hash if recorded.kind == "model" else quick_hash
        try:
            is_model_folder = recorded.kind == "model" and path.is_dir() and _may_be(recorded, path)
            if not (path.is_file() or is_model_folder) or recorded.size not in (None, path.stat().st_size):
                return False
            return recorded.digest is None or recorded.digest == hash_of(path)
        except (OSError, WhyboxError):
            return False

    return fits


def _may_be(recorded: _Recorded, folder: Path) -> bool:
    """To hash every folder would take too long, so a model that is a folder is found only under its own name."""
    return folded(folder.name) == folded(PureWindowsPath(recorded.path).name)


def _candidates(project: Project, lost: Sequence[_Recorded], folders: Sequence[Path]) -> list[Path]:
    """The files that have a lost one's extension."""
    nearby = [project.root, project.root.parent]
    for file in lost:
        if folder := _nearest_folder(Path(file.path)):
            nearby.append(folder)
    walks = [_walk(folder) for folder in folders]
    for folder in dict.fromkeys(nearby):
        if folder != folder.parent:  # not a whole drive
            walks.append(itertools.islice(_walk(folder), NEARBY_FILES))
    suffixes = {PureWindowsPath(file.path).suffix.lower() for file in lost}
    return list(dict.fromkeys(path for path in itertools.chain(*walks) if path.suffix.lower() in suffixes))


def _nearest_folder(path: Path) -> Path | None:
    """The deepest folder of an old path that is still there."""
    if not path.is_absolute():
        return None
    return next((folder for folder in path.parents if os.path.isdir(folder)), None)  # noqa: PTH112 - never raises


def _walk(folder: Path) -> Iterator[Path]:
    """The nearest first."""
    queue = [folder]
    for current in queue:
        below, files = contents(current)
        queue += below
        yield from (*files, *below)


def _look_for(
    lost: _Recorded, every: Sequence[_Recorded], files: _Files, fits: Callable[[_Recorded, Path], bool]
) -> FileState:
    state = functools.partial(FileState, lost.owner, lost.kind, lost.path)
    old = PureWindowsPath(lost.path)
    # Those in a folder of the old folder's name come first.
    namesakes = sorted(files.named(old.name), key=lambda path: path.parent.name != old.parent.name)
    if lost.digest is None:
        # YORU-Explain records no hash of a table, so only its name can tell; its rows are checked on import.
        namesakes = _unclaimed(lost, every, namesakes)
        return state("moved", namesakes[0]) if lost.kind == "table" and len(namesakes) == 1 else state("missing")
    present = os.path.exists(lost.path)  # noqa: PTH110 - never raises
    if present and lost.kind == "table":
        return state("changed")
    renamed = (path for path in files.of_size(lost.size) if path.suffix.lower() == old.suffix.lower())
    for path in itertools.chain(namesakes, renamed):
        if fits(lost, path):
            return state("moved", path)
    if present:
        return state("changed")
    return state("missing", namesakes[0] if namesakes else None)


def _unclaimed(lost: _Recorded, every: Sequence[_Recorded], namesakes: list[Path]) -> list[Path]:
    """A table without a hash is known by its name, and where another table shares that, by its folder's too."""
    old = PureWindowsPath(folded(lost.path))
    others = [PureWindowsPath(folded(file.path)) for file in every if file != lost]
    other_folders = {path.parent.name for path in others if path.name == old.name}
    if not other_folders:
        return namesakes
    if old.parent.name in other_folders:
        return []
    return [path for path in namesakes if folded(path.parent.name) == old.parent.name]


def _record_move(project: Project, state: FileState) -> None:
    if state.kind != "table":
        project.update(state.owner, path=str(state.other))
        return
    for source in list(project.sources.values()):
        if state.path in source.tables:
            source.tables[state.path]["path"] = str(state.other)
            project.update(source.source_id, **{key: source.get(key) for key in TABLE_KEYS if source.get(key)})
