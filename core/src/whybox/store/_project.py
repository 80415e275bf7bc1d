"""A project folder: `project.json`, `events.csv` and the runs."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from whybox._model.model import Model
from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path, locked, new_folder, write_atomically
from whybox.media import Media, open_media
from whybox.store import _purposes as purposes
from whybox.store._events import NUMERIC_COLUMNS, Event, Purpose, read_event
from whybox.store._schema import EVENT_COLUMNS, PROJECT_KIND, SCHEMA_VERSION, now
from whybox.store.documents import MAX_TEXT_BYTES, json_bytes, read_json, read_text
from whybox.store.records import (
    NO_FILE,
    ModelRecord,
    SourceRecord,
    flips_in_words,
    load_recorded_model,
    source_facts,
)
from whybox.store.tables import Table, parse_table, table_bytes
from whybox.text import counted

__all__ = ["NO_FILE", "ModelRecord", "Project", "SourceRecord", "load_recorded_model"]

_LOCK_WAIT_S = 30
_IDS = {"sources": ("source_id", "src"), "models": ("model_id", "mdl")}
_INCIDENTAL = "incidental"
"""The key of a source or a model that came in only with an event that was not drawn."""


class Project:
    """What is in a project's folder. Keys and columns that whybox does not know are kept."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._document: dict[str, Any] = {
            "schema_version": SCHEMA_VERSION,
            "kind": PROJECT_KIND,
            "name": root.name,
            "created": now(),
            "sources": [],
            "models": [],
            "settings": {},
        }
        self.sources: dict[str, SourceRecord] = {}
        self.models: dict[str, ModelRecord] = {}
        self.events: dict[str, Event] = {}
        self._columns = list(EVENT_COLUMNS)
        self._rows: list[dict[str, Any]] = []
        self._records: dict[str, tuple[str, dict[str, Any]]] = {}  # by id: its list in the document, and its entry
        self._last_numbers: dict[str, int] = {}
        self._noted_as_errors: set[str] = set()  # the sources of errors that only their notes show to be such

    def __repr__(self) -> str:
        counts: dict[str, Collection[str]] = {"source": self.sources, "model": self.models, "event": self.events}
        return f"<Project of {', '.join(counted(len(items), noun) for noun, items in counts.items())}, in {self.root}>"

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Project:
        """Read a project. To change it, use `editing`."""
        project = cls(full_path(folder))
        with reading(folder):
            found = (project.root / "project.json").is_file()
        if not found:
            raise WhyboxError(
                "missing_data",
                f"{folder} is not a project: it has no project.json.",
                Remedy("`whybox init` makes one.", action="make_project"),
            )
        project._read()
        return project

    @classmethod
    @contextlib.contextmanager
    def editing(cls, folder: str | os.PathLike[str]) -> Iterator[Project]:
        """Open or start a project, shut other writers out, and save it if the block ends well."""
        project = cls(full_path(folder))
        if os.path.isfile(project.root):  # noqa: PTH113 - Path's raises where the folder cannot be read
            raise WhyboxError("invalid_config", f"{folder} is a file, and a project is a folder. Choose another name.")
        with new_folder(project.root), project_lock(project.root):
            if (project.root / "project.json").exists():
                project._read()
            elif (project.root / "events.csv").exists():
                raise WhyboxError(
                    "invalid_config",
                    f"{folder} has an events.csv but no project.json. Restore that, or choose another folder.",
                )
            whole = (project.root / "events.csv").exists()
            document, rows = json_bytes(project._document), list(project._rows)
            yield project
            changed = {}
            if (edited := json_bytes(project._document)) != document or not whole:
                changed[project.root / "project.json"] = edited
            if project._rows != rows or not whole:
                changed[project.root / "events.csv"] = table_bytes(project._columns, project._rows, header=True)
            if large := [path for path, new in changed.items() if len(new) > MAX_TEXT_BYTES]:
                cause = f"{large[-1]} would be over the limit of {MAX_TEXT_BYTES >> 20} MiB"
                raise WhyboxError("invalid_config", f"{cause}. Start another project for the rest.")
            write_atomically(changed)

    def _read(self) -> None:
        # A writer replaces project.json first. Read the other way round, no new event is seen without its purpose.
        path, table_path = self.root / "project.json", self.root / "events.csv"
        text = read_text(table_path) if table_path.exists() else None
        self._document = read_json(path, PROJECT_KIND)
        for kind, (key, _) in _IDS.items():
            for record in self._document.get(kind, ()):
                if record[key] in self._records:
                    raise WhyboxError("invalid_config", f"{path} lists {record[key]} twice. Remove or rename one.")
                self._index(kind, record)
        if text is None:
            return
        table, events = _parse_events(table_path, text)
        self._columns += [name for name in table.columns if name not in EVENT_COLUMNS]
        self.events, self._rows = dict(events), [row.cells for row in table.rows]
        self._read_purposes()

    def _read_purposes(self) -> None:
        entries = self._document.get(purposes.KEY, {})
        for event_id, event in self.events.items():
            stored = purposes.stored_purpose(entries, event)
            purpose = stored or purposes.purpose_by_note(event)
            if purpose != event.purpose:
                self.events[event_id] = dataclasses.replace(event, purpose=purpose)
            if purpose == "error" and not stored:
                self._noted_as_errors.add(event.source_id)

    def _index(self, kind: str, record: dict[str, Any]) -> str:
        record_id: str = record[_IDS[kind][0]]
        self._records[record_id] = kind, record
        if kind == "sources":
            self.sources[record_id] = SourceRecord.model_validate(record)
        else:
            self.models[record_id] = ModelRecord.model_validate(record)
        return record_id

    @property
    def name(self) -> str:
        """Its name in `project.json`, or else its folder's."""
        return str(self._document.get("name", self.root.name))

    @property
    def index_folder(self) -> Path:
        """Where the videos' frame indexes are cached."""
        return self.root / "index"

    def in_sample(self, event: Event) -> bool:
        """Whether an event was drawn, and is not left out."""
        return event.purpose == "drawn" and not self.is_left_out(event)

    def is_left_out(self, event: Event) -> bool:
        """Whether the user has left an event's source or model out of the study."""
        records = (self.sources.get(event.source_id), self.models.get(event.model_id or ""))
        return any(record and record.left_out for record in records)

    def is_incidental(self, record_id: str) -> bool:
        """Whether a source or a model came in only with an event that was chosen by hand, or is an error."""
        return bool(self._records[record_id][1].get(_INCIDENTAL, record_id in self._noted_as_errors))

    def adopt(self, record_id: str) -> None:
        """Make an incidental source or model part of the study, so that draws use it."""
        if self.is_incidental(record_id):
            self.update(record_id, **{_INCIDENTAL: False})

    def open_source(self, source: SourceRecord) -> Media:
        """A source with its flips, if its file is unchanged."""
        if problem := source.problem(source.verify()):
            raise problem
        return open_media(source.path, v_flip=source.v_flip, h_flip=source.h_flip, index_folder=self.index_folder)

    def update(self, record_id: str, **keys: Any) -> None:
        """Set keys of a source or a model."""
        kind, record = self._records[record_id]
        record.update(keys)
        self._index(kind, record)

    def set_flips(self, source_id: str, v_flip: bool, h_flip: bool) -> None:
        """Change a source's flips, which is refused once it has events."""
        source = self.sources[source_id]
        if (source.v_flip, source.h_flip) == (v_flip, h_flip):
            return
        if any(event.source_id == source_id for event in self.events.values()):
            raise WhyboxError(
                "invalid_config",
                f"{source.name} would be {flips_in_words(v_flip, h_flip)}, but has events that were made "
                f"{flips_in_words(source.v_flip, source.h_flip)}.",
                Remedy(
                    "Remove them first: whybox events remove DIR --video {source_id}",
                    action="remove_events_first",
                    source_id=source_id,
                ),
            )
        self.update(source_id, v_flip=v_flip, h_flip=h_flip)

    def add_source(self, media: Media | Mapping[str, Any], *, incidental: bool = False) -> SourceRecord:
        """The record of an image or video, or of its `source_facts`, made if the project lacks this very file."""
        rest = source_facts(media) if isinstance(media, Media) else dict(media)
        same = {key: rest.pop(key) for key in ("path", "kind", "v_flip", "h_flip", "size", "quick_id")}
        return self.sources[self._record("sources", same, rest, incidental)]

    def add_model(self, model: Model, *, incidental: bool = False) -> ModelRecord:
        """The record of the model with its options, made if the project lacks it."""
        same = {
            "path": str(model.path or NO_FILE),
            "sha256": model.sha256 or NO_FILE,
            "adapter": model.backend,
            "options": model.adapter.stored_options(),
            **({} if model.path else {"name": model.name}),
        }
        return self.models[self._record("models", same, {}, incidental)]

    def _record(self, kind: str, same: dict[str, Any], rest: dict[str, Any], incidental: bool) -> str:
        (key, prefix), records, path = _IDS[kind], self._document.setdefault(kind, []), same["path"]
        for record in records:
            if record["path"] == path and all(record.get(name) == value for name, value in same.items()):
                if not incidental:
                    self.adopt(record[key])
                return str(record[key])
        if kind not in self._last_numbers:
            ever = [*records, *self._document.get("removed", {}).get(kind, [])]
            self._last_numbers[kind] = _last_number(str(it.get(key) if isinstance(it, dict) else it) for it in ever)
        self._last_numbers[kind] += 1
        records.append({key: f"{prefix}-{self._last_numbers[kind]:03}", **same, **rest})
        if incidental:
            records[-1][_INCIDENTAL] = True
        return self._index(kind, records[-1])

    def add_events(self, events: Iterable[Event]) -> list[Event]:
        """The events with their ids. One that the project already has keeps its id, its row and its purpose."""
        known = {event.identity: event for event in self.events.values()}
        number, added = self._last_event_number(), []
        for event in events:
            event.check()
            if event.identity not in known:
                number += 1
                new = dataclasses.replace(event, event_id=f"ev-{number:04}")
                known[new.identity] = self.events[new.event_id] = new
                self._rows.append(new.cells())
                self._store_purpose(new)
            added.append(known[event.identity])
        return added

    def set_purpose(self, event_id: str, purpose: Purpose) -> Event:
        """Change why an event is in the project, and give the changed event."""
        event = dataclasses.replace(self.events[event_id], purpose=purposes.checked_purpose(purpose))
        self.events[event_id] = event
        self._store_purpose(event)
        return event

    def set_track(self, event_id: str, track_id: int) -> None:
        """Put an event on a track."""
        place = list(self.events).index(event_id)
        self.events[event_id] = dataclasses.replace(self.events[event_id], track_id=track_id)
        self._rows[place] = {**self._rows[place], "track_id": track_id}

    def _store_purpose(self, event: Event) -> None:
        # The entry of a removed event stays: were it to go, a kill between the two files would leave the event drawn.
        if entry := purposes.entry_for(event):
            self._document.setdefault(purposes.KEY, {})[event.event_id] = entry
        else:
            self._document.get(purposes.KEY, {}).pop(event.event_id, None)

    def remove_events(self, event_ids: Collection[str]) -> None:
        """Take events out of `events.csv`. Their results stay in the runs, and their ids are not used again."""
        if event_ids:
            self._document["last_event_id"] = f"ev-{self._last_event_number():04}"
        gone = set(event_ids)
        self._rows = [row for name, row in zip(self.events, self._rows, strict=True) if name not in gone]
        self.events = {name: event for name, event in self.events.items() if name not in gone}

    def _last_event_number(self) -> int:
        used = [*self.events, self._document.get("last_event_id", "")]
        # A row may have been deleted by hand; its id lives on in the runs that were asked for it.
        for config in self.root.glob("runs/*/config.json"):
            with reading(config):
                used += re.findall(r'"(ev-[0-9]+)"', config.read_text("latin-1"))
        return _last_number(used)


@functools.lru_cache(maxsize=1)
def _parse_events(path: Path, text: str) -> tuple[Table, Mapping[str, Event]]:
    """The last answer is kept, as one command may open a project several times."""
    table, events = parse_table(path, text, EVENT_COLUMNS, "event_id", NUMERIC_COLUMNS), {}
    file_names = set()  # Windows and macOS would give the maps of ev-a and EV-A one file
    for row in table.rows:
        if lacking := [name for name in table.columns if name in EVENT_COLUMNS and name not in row.cells]:
            raise WhyboxError(
                "invalid_config",
                f"{row.path}, line {row.line} ends before the column {lacking[0]}, so it is cut short or a "
                "cell is missing. Complete the row, or remove it.",
            )
        event = read_event(row)
        if event.event_id.lower() in file_names:
            raise row.error("event_id", "an id that no other row has, in any letter case")
        file_names.add(event.event_id.lower())
        events[event.event_id] = event
    return table, events


def _last_number(ids: Iterable[str]) -> int:
    return max((int(match[0]) for name in ids if (match := re.search(r"[0-9]{1,18}$", name))), default=0)


@contextlib.contextmanager
def project_lock(root: Path) -> Iterator[None]:
    """Shut other writers out. A folder that has not become a project is left without the lock's file."""
    path, held = root / ".lock", False
    try:
        with locked(path, f"Another whybox is changing {root}. Try again when it has finished.", wait_s=_LOCK_WAIT_S):
            held = True
            yield
    finally:
        if held and not (root / "project.json").exists():
            with contextlib.suppress(OSError):
                path.unlink()
