"""`regions.json`: a project's regions, tracks, labels and the like. Keys that whybox does not know are kept."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from whybox import Project, WhyboxError
from whybox.files import full_path, locked, write_atomically
from whybox.store.documents import parse_nested
from whybox.store.records import SourceRecord
from whybox.study.lookup import SourceNames
from whybox.text import read_user_text
from whybox_study.regions.definitions import Answer, Background, Entry, Labels, Region, Tracks, flips_of

FILE, VERSION = "regions.json", 1

_E = TypeVar("_E", bound=Entry)
_LISTS: dict[type[Entry], str] = {
    Region: "regions",
    Tracks: "tracks",
    Background: "backgrounds",
    Labels: "labels",
    Answer: "answers",
}
_LOCK_WAIT_S = 30


class Book:
    """The file's entries, checked. In those that it gives, `video` is a source's id."""

    def __init__(self, project: Project) -> None:
        self.project, self.path = project, project.root / FILE
        self._names = SourceNames(project)
        self._document: dict[str, Any] = _read(self.path) if self.path.exists() else {"version": VERSION}
        self._entries: dict[type[Entry], dict[tuple[str | None, ...], tuple[Any, dict[str, Any]]]] = {}
        for sort, key in _LISTS.items():
            listed, entries = self._document.get(key, []), self._entries.setdefault(sort, {})
            if not isinstance(listed, list):
                raise WhyboxError("invalid_config", f"{self.path}: {key} is not a list. Put it in square brackets.")
            for number, values in enumerate(listed, 1):
                where = f"{self.path}, entry {number} of {key}"
                entry = self.checked(sort, values, where)
                if entries.setdefault(_identity(entry), (entry, values))[1] is not values:
                    raise WhyboxError("invalid_config", f"{where} is for the same as an earlier one. Remove either.")
        self._check_kinds()

    @classmethod
    @contextlib.contextmanager
    def editing(cls, folder: str | os.PathLike[str]) -> Iterator[Book]:
        """Shut other writers out, and save the file if the block ends well."""
        project = Project.open(folder)
        busy = f"Another whybox is changing {project.root / FILE}. Try again when it has finished."
        with locked(project.root / ".regions.lock", busy, wait_s=_LOCK_WAIT_S):
            book = cls(project)
            yield book
            book._check_kinds()
            write_atomically({book.path: book._text().encode("utf-8", "backslashreplace")})

    def _check_kinds(self) -> None:
        """Statistics pool the regions of one name."""
        kinds: dict[str, str] = {}
        for region in self.all(Region):
            if kinds.setdefault(region.name, region.kind) != region.kind:
                raise WhyboxError(
                    "invalid_config",
                    f"In {self.path}, {region.name} cannot be of both kinds {kinds[region.name]} and {region.kind}. "
                    "Give one kind, or two names.",
                )

    def checked(self, sort: type[_E], values: object, where: str) -> _E:
        entry = sort.create(values, where)
        return entry.model_copy(update={"video": self.source_id(entry.video, f"{where}: ")})

    def source_id(self, video: str | None, where: str = "") -> str | None:
        return None if video is None else self._names.one(video, where).source_id

    def all(self, sort: type[_E]) -> list[_E]:
        return [entry for entry, _ in self._entries[sort].values()]

    def applying(self, sort: type[_E], source_id: str, event_id: str | None = None) -> list[_E]:
        """For each name, the most particular entry that is for this source or event."""
        chosen: dict[str | None, tuple[tuple[bool, bool], _E]] = {}
        for (name, video, event), (entry, _) in self._entries[sort].items():
            rank = event is not None, video is not None
            if video in (None, source_id) and event in (None, event_id) and rank >= chosen.get(name, (rank,))[0]:
                chosen[name] = rank, entry
        return [entry for _, entry in chosen.values()]

    def regions_on(self, source_id: str, event_id: str | None = None) -> list[Region]:
        """The regions that apply, in the coordinates of the source as it is flipped now."""
        source = self.project.sources[source_id]
        size, flips = (source.get("width"), source.get("height")), flips_of(source.v_flip, source.h_flip)
        event = self.project.events.get(event_id or "")
        regions = self.applying(Region, source_id, event_id)
        if event and any(region.frame not in (None, event.frame_index) for region in regions):
            regions = self.applying(Region, source_id)  # they were drawn for an earlier event of that id
        return [region.mirrored(flips, size) for region in regions]

    def check_size(self, region: Region, source_id: str) -> None:
        """Pixels mean one place only on frames of one size. A region for all videos has that of the first."""
        if not region.in_frame_pixels or region.video or region.event:
            return
        own = {video for name, video, _ in self._entries[Region] if name == region.name}
        first = next((it for it in self.project.sources.values() if it.source_id not in own), None)
        source = self.project.sources[source_id]
        if first and source_id not in own and _size(first) != _size(source):
            raise WhyboxError(
                "invalid_config",
                f"The region {region.name} is in pixels and for all videos, but {first.name} is {_size(first)} and "
                f"{source.name} is {_size(source)}. Add it for each video of another size, with --video.",
            )

    def has(self, entry: Entry) -> bool:
        return _identity(entry) in self._entries[type(entry)]

    def put(self, entry: Entry) -> None:
        """Add an entry, or let it take the place of the one that is for the same."""
        entries, fields = self._entries[type(entry)], type(entry).model_fields
        _, old = entries.get(_identity(entry), (None, {}))
        entries[_identity(entry)] = entry, {**entry.to_json(), **{k: v for k, v in old.items() if k not in fields}}

    def remove(self, entry: Entry) -> None:
        del self._entries[type(entry)][_identity(entry)]

    def file(self, name: str) -> Path:
        """A file that an entry names, from the project's folder if its path is relative."""
        return self.project.root / name.replace("\\", "/")

    def name_of(self, file: str | os.PathLike[str]) -> str:
        """How an entry names a file, so that one within the project moves with it."""
        path, root = full_path(file), self.project.root
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    def _text(self) -> str:
        """JSON with an entry on each line."""
        parts = {key: json.dumps(value, ensure_ascii=False) for key, value in self._document.items()}
        for sort, key in _LISTS.items():
            lines = [f"\n    {json.dumps(values, ensure_ascii=False)}" for _, values in self._entries[sort].values()]
            if lines or key in parts or sort is Region:
                parts[key] = f"[{','.join(lines)}\n  ]" if lines else "[]"
        return "{\n" + ",\n".join(f"  {json.dumps(key)}: {text}" for key, text in parts.items()) + "\n}\n"


def _size(source: SourceRecord) -> str:
    return f"{source.get('width')}×{source.get('height')}"


def _identity(entry: Entry) -> tuple[str | None, ...]:
    if isinstance(entry, Answer):
        return f"{entry.frame} {entry.box}", entry.video, None
    event = getattr(entry, "event", None)
    return getattr(entry, "name", None), None if event else entry.video, event


def _read(path: Path) -> dict[str, Any]:
    try:
        document = parse_nested(json.loads, read_user_text(path))
    except ValueError as error:
        raise WhyboxError("invalid_config", f"{path} is not valid JSON ({error}). Correct it there.") from None
    if not isinstance(document, dict) or not document.keys() & _LISTS.values():
        raise WhyboxError("invalid_config", f'{path} has no regions. Write it as {{"version": 1, "regions": [...]}}.')
    if str(document.setdefault("version", VERSION)) != str(VERSION):
        raise WhyboxError(
            "invalid_config",
            f"{path} has version {document['version']!r}, and this whybox reads {VERSION}. Use the one that wrote it.",
        )
    return document
