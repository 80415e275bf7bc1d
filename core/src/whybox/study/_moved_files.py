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
from whybox.hashes import file_sha256, quick_id
from whybox.store._project import Project
from whybox.store.records import NO_FILE, TABLE_KEYS
from whybox.study.lookup import PathLike, as_list, contents, folded, full_path

NEARBY_FILES = 20_000
"""How many files and folders are looked at around each place that the user did not name."""


@dataclass(frozen=True)
class FileState:
    """What became of a source, model or table. `other` is where it has moved to, or a changed file of its name."""

    owner: str
    kind: str
    path: str
    status: Literal["ok", "moved", "changed", "missing"]
    other: Path | None = None


@dataclass(frozen=True)
class _Wanted:
    owner: str
    kind: str
    path: str
    digest: str | None
    size: int | None = None


class _Files:
    """Files by name and by size, so that a lost one is not compared with all."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths, self._by_name = paths, defaultdict[str, list[Path]](list)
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

    The folders in `search` are searched whole. So are, up to a limit, the project's surroundings and what is left of
    each old path. With `dry_run`, nothing is recorded.
    """
    opened, folders = Project.open(project), [full_path(name) for name in as_list(search)]
    if absent := [folder for folder in folders if not folder.is_dir()]:
        raise WhyboxError("missing_data", f"{absent[0]} is not a folder. Check that its drive is connected.")
    wanted = list(_wanted(opened))
    fits = _matcher()
    lost = dict.fromkeys(it for it in wanted if not fits(it, Path(it.path)))
    files = _Files(_candidates(opened, list(lost), folders) if lost else [])
    states = [
        _look_for(it, wanted, files, fits) if it in lost else FileState(it.owner, it.kind, it.path, "ok")
        for it in wanted
    ]
    if not dry_run and (moved := [state for state in states if state.status == "moved"]):
        with Project.editing(project) as edited:
            for state in moved:
                _record(edited, state)
    return states


def _wanted(project: Project) -> Iterator[_Wanted]:
    tables = {}
    for source in project.sources.values():
        yield _Wanted(source.source_id, source.kind, source.path, source.quick_id, source.get("size"))
        for path, entry in source.tables.items():
            tables[path] = _Wanted(source.source_id, "table", path, entry.get("quick_id"), entry.get("size"))
    for model in project.models.values():
        if model.path != NO_FILE:
            yield _Wanted(model.model_id, "model", model.path, model.sha256)
    yield from tables.values()


def _matcher() -> Callable[[_Wanted, Path], bool]:
    """Tells whether a file is the wanted one, and hashes each file once."""
    whole, quick = functools.cache(file_sha256), functools.cache(quick_id)

    def fits(wanted: _Wanted, path: Path) -> bool:
        try:
            if not path.is_file() or wanted.size not in (None, path.stat().st_size):
                return False
            return wanted.digest is None or wanted.digest == (whole if wanted.kind == "model" else quick)(path)
        except (OSError, WhyboxError):
            return False

    return fits


def _candidates(project: Project, lost: Sequence[_Wanted], folders: Sequence[Path]) -> list[Path]:
    """The files that have a lost one's extension."""
    nearby = [project.root, project.root.parent]
    for path in (Path(it.path) for it in lost):
        nearby += [folder for folder in path.parents if path.is_absolute() and os.path.isdir(folder)][:1]  # noqa: PTH112
    walks = [_walk(folder) for folder in folders]
    walks += [itertools.islice(_walk(it), NEARBY_FILES) for it in dict.fromkeys(nearby) if it != it.parent]
    suffixes = {PureWindowsPath(it.path).suffix.lower() for it in lost}
    return list(dict.fromkeys(path for path in itertools.chain(*walks) if path.suffix.lower() in suffixes))


def _walk(folder: Path) -> Iterator[Path]:
    """The nearest first."""
    queue = [folder]
    for current in queue:
        below, files = contents(current)
        queue += below
        yield from (*files, *below)


def _unclaimed(lost: _Wanted, wanted: Sequence[_Wanted], files: list[Path]) -> list[Path]:
    """A table without a hash is known by its name, and where another table shares that, by its folder's too."""
    if lost.digest is not None:
        return files
    old = PureWindowsPath(folded(lost.path))
    twins = [path for it in wanted if it != lost and (path := PureWindowsPath(folded(it.path))).name == old.name]
    if any(twin.parent.name == old.parent.name for twin in twins):
        return []
    return [path for path in files if not twins or folded(path.parent.name) == old.parent.name]


def _look_for(
    wanted: _Wanted, every: Sequence[_Wanted], files: _Files, fits: Callable[[_Wanted, Path], bool]
) -> FileState:
    state = functools.partial(FileState, wanted.owner, wanted.kind, wanted.path)
    old = PureWindowsPath(wanted.path)
    present = os.path.isfile(wanted.path)  # noqa: PTH113 - never raises
    named = sorted(_unclaimed(wanted, every, files.named(old.name)), key=lambda it: it.parent.name != old.parent.name)
    if wanted.digest is None:
        # YORU-Explain records no hash of a table, so only its name can tell; its rows are checked on import.
        return state("moved", named[0]) if wanted.kind == "table" and len(named) == 1 else state("missing")
    if present and wanted.kind == "table":
        return state("changed")
    renamed = (path for path in files.of_size(wanted.size) if path.suffix.lower() == old.suffix.lower())
    if found := next((path for path in itertools.chain(named, renamed) if fits(wanted, path)), None):
        return state("moved", found)
    return state("changed") if present else state("missing", named[0] if named else None)


def _record(project: Project, state: FileState) -> None:
    if state.kind != "table":
        project.update(state.owner, path=str(state.other))
        return
    for source in list(project.sources.values()):
        if state.path in source.tables:
            source.tables[state.path]["path"] = str(state.other)
            project.update(source.source_id, **{key: source.get(key) for key in TABLE_KEYS if source.get(key)})
