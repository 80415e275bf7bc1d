"""`regions.json`: a project's regions, tracks, labels and the like. Keys that whybox does not know are kept."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from whybox import Project, WhyboxError
from whybox.errors import Remedy
from whybox.files import full_path, locked, write_atomically
from whybox.store.documents import parse_nested
from whybox.store.records import SourceRecord
from whybox.study.lookup import SourceNames
from whybox.text import read_user_text
from whybox_study.regions.definitions import Answer, Background, Entry, Labels, Region, Tracks, flips_of

FILE = "regions.json"
VERSION = 1

_E = TypeVar("_E", bound=Entry)
_LISTS: dict[type[Entry], str] = {
    Region: "regions",
    Tracks: "tracks",
    Background: "backgrounds",
    Labels: "labels",
    Answer: "answers",
}
_LOCK_WAIT_S = 30


class _Scope(NamedTuple):
    """What an entry is for. A list of the file has at most one entry for each scope."""

    name: str | None
    video: str | None
    event: str | None

    @property
    def narrowness(self) -> tuple[bool, bool]:
        """An event is narrower than a video, and that is narrower than all videos."""
        return self.event is not None, self.video is not None


class _Stored(NamedTuple):
    """A checked entry, and its `values` as the file has them."""

    entry: Any
    values: dict[str, Any]


class RegionsFile:
    """The file's entries, checked. In those that it gives, `video` is a source's id.

    The entries for a video that has been removed stay in the file, and are not given.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.path = project.root / FILE
        self._names = SourceNames(project)
        self._document: dict[str, Any] = _read(self.path) if self.path.exists() else {"version": VERSION}
        self._of_removed_videos: dict[str, list[Any]] = {key: [] for key in _LISTS.values()}
        self._entries = {entry_type: self._checked_list(entry_type) for entry_type in _LISTS}
        self._check_kinds()

    @classmethod
    @contextlib.contextmanager
    def editing(cls, folder: str | os.PathLike[str] | Project) -> Iterator[RegionsFile]:
        """Shut other writers out, and save the file if the block ends well."""
        project = folder if isinstance(folder, Project) else Project.open(folder)
        busy = f"Another whybox is changing {project.root / FILE}. Try again when it has finished."
        with locked(project.root / ".regions.lock", busy, wait_s=_LOCK_WAIT_S):
            regions_file = cls(project)
            yield regions_file
            regions_file._check_kinds()
            write_atomically({regions_file.path: regions_file._text().encode("utf-8", "backslashreplace")})

    def _checked_list(self, entry_type: type[Entry]) -> dict[_Scope, _Stored]:
        key = _LISTS[entry_type]
        listed = self._document.get(key, [])
        if not isinstance(listed, list):
            raise WhyboxError("invalid_config", f"{self.path}: {key} is not a list. Put it in square brackets.")
        entries = {}
        for number, values in enumerate(listed, 1):
            if isinstance(values, dict) and self._names.is_removed(str(values.get("video") or "")):
                self._of_removed_videos[key].append(values)
                continue
            where = f"{self.path}, entry {number} of {key}"
            entry = self.checked(entry_type, values, where)
            if _scope(entry) in entries:
                raise WhyboxError("invalid_config", f"{where} is for the same as an earlier one. Remove one of them.")
            entries[_scope(entry)] = _Stored(entry, values)
        return entries

    def _check_kinds(self) -> None:
        """Statistics pool the regions of one name."""
        kinds: dict[str, str] = {}
        for region in self.all(Region):
            first_kind = kinds.setdefault(region.name, region.kind)
            if first_kind != region.kind:
                raise WhyboxError(
                    "invalid_config",
                    f"In {self.path}, {region.name} cannot be of both kinds {first_kind} and {region.kind}. "
                    "Give one kind, or two names.",
                )

    def checked(self, entry_type: type[_E], values: object, where: str) -> _E:
        """An entry from its `values`. `where` names it in an error."""
        entry = entry_type.create(values, where)
        return entry.model_copy(update={"video": self.source_id(entry.video, f"{where}: ")})

    def source_id(self, video: str | None, where: str = "") -> str | None:
        return None if video is None else self._names.one(video, where).source_id

    def all(self, entry_type: type[_E]) -> list[_E]:
        return [stored.entry for stored in self._entries[entry_type].values()]

    def applying(self, entry_type: type[_E], source_id: str, event_id: str | None = None) -> list[_E]:
        """For each name, the entry for this event, or else the one for this source, or else the one for all."""
        entries = self._entries[entry_type]
        chosen: dict[str | None, _Scope] = {}
        for scope in entries:
            if scope.video not in (None, source_id) or scope.event not in (None, event_id):
                continue
            if scope.name not in chosen or scope.narrowness >= chosen[scope.name].narrowness:
                chosen[scope.name] = scope
        return [entries[scope].entry for scope in chosen.values()]

    def entry_for(self, entry_type: type[_E], source_id: str) -> _E | None:
        """The one entry that applies to a source, of a type that has no names."""
        return next(iter(self.applying(entry_type, source_id)), None)

    def regions_on(self, source_id: str, event_id: str | None = None) -> list[Region]:
        """The regions that apply, in the coordinates of the source as it is flipped now."""
        source = self.project.sources[source_id]
        event = self.project.events.get(event_id or "")
        regions = self.applying(Region, source_id, event_id)
        if event and any(region.frame not in (None, event.frame_index) for region in regions):
            regions = self.applying(Region, source_id)  # they were drawn for an earlier event of that id
        flips = flips_of(source.v_flip, source.h_flip)
        return [region.mirrored(flips, size_of(source)) for region in regions]

    def check_size(self, region: Region, source_id: str) -> None:
        """Pixels mean one place only on frames of one size. A region for all videos has that of the first."""
        if not region.in_frame_pixels or region.video or region.event:
            return
        with_their_own = {scope.video for scope in self._entries[Region] if scope.name == region.name}
        if source_id in with_their_own:
            return
        sources = self.project.sources
        source = sources[source_id]
        first = next(other for other in sources.values() if other.source_id not in with_their_own)
        if size_of(first) != size_of(source):
            raise WhyboxError(
                "invalid_config",
                f"The region {region.name} is in pixels and for all videos, but {first.name} is {_size_text(first)} "
                f"and {source.name} is {_size_text(source)}.",
                Remedy("Add it for each video of another size, with {--video}."),
            )

    def has(self, entry: Entry) -> bool:
        return _scope(entry) in self._entries[type(entry)]

    def stored_values(self, entry: Entry) -> dict[str, Any] | None:
        """What the file has for the same name, video and event, with the keys that whybox does not know."""
        stored = self._entries[type(entry)].get(_scope(entry))
        return stored.values if stored else None

    def put_stored(self, entry: Entry, values: dict[str, Any]) -> None:
        """Add an entry with the `values` that the file had for it."""
        self._entries[type(entry)][_scope(entry)] = _Stored(entry, values)

    def put(self, entry: Entry) -> None:
        """Add an entry, or let it take the place of the one that is for the same."""
        entries = self._entries[type(entry)]
        values = entry.to_json()
        if old := entries.get(_scope(entry)):
            values |= {key: value for key, value in old.values.items() if key not in type(entry).model_fields}
        entries[_scope(entry)] = _Stored(entry, values)

    def remove(self, entry: Entry) -> None:
        del self._entries[type(entry)][_scope(entry)]

    def file(self, name: str) -> Path:
        """A file that an entry names, from the project's folder if its path is relative."""
        return self.project.root / name.replace("\\", "/")

    def name_of(self, file: str | os.PathLike[str]) -> str:
        """How an entry names a file, so that one within the project moves with it."""
        path = full_path(file)
        if path.is_relative_to(self.project.root):
            path = path.relative_to(self.project.root)
        return path.as_posix()

    def _text(self) -> str:
        """JSON with an entry on each line."""
        parts = {key: _json(value) for key, value in self._document.items()}
        for entry_type, key in _LISTS.items():
            listed = [*(stored.values for stored in self._entries[entry_type].values()), *self._of_removed_videos[key]]
            lines = [f"\n    {_json(values)}" for values in listed]
            if lines:
                parts[key] = f"[{','.join(lines)}\n  ]"
            elif key in parts or entry_type is Region:
                parts[key] = "[]"
        body = ",\n".join(f"  {json.dumps(key)}: {text}" for key, text in parts.items())
        return "{\n" + body + "\n}\n"


def size_of(source: SourceRecord) -> tuple[int, int]:
    """The width and height of its frames."""
    return source.get("width"), source.get("height")


def _size_text(source: SourceRecord) -> str:
    width, height = size_of(source)
    return f"{width}×{height}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _scope(entry: Entry) -> _Scope:
    if isinstance(entry, Answer):
        return _Scope(f"{entry.frame} {entry.box}", entry.video, None)
    if isinstance(entry, Region):
        return _Scope(entry.name, None if entry.event else entry.video, entry.event)
    return _Scope(None, entry.video, None)


def _read(path: Path) -> dict[str, Any]:
    try:
        document = parse_nested(json.loads, read_user_text(path))
    except ValueError as error:
        raise WhyboxError("invalid_config", f"{path} is not valid JSON ({error}). Correct it there.") from None
    if not isinstance(document, dict) or not document.keys() & _LISTS.values():
        raise WhyboxError("invalid_config", f'{path} has no regions. Write it as {{"version": 1, "regions": [...]}}.')
    version = document.setdefault("version", VERSION)
    if str(version) != str(VERSION):
        raise WhyboxError(
            "invalid_config",
            f"{path} has version {version!r}, and this whybox reads {VERSION}. Use the one that wrote it.",
        )
    return document
