"""A project folder: `project.json`, `events.csv` and the runs."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from whybox._model.model import Model
from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path, locked, new_folder, write_atomically
from whybox.media import Media
from whybox.store import _purposes as purposes
from whybox.store._events import Event, Purpose
from whybox.store._events_table import parse_event, parse_events
from whybox.store._locators import pack_locator
from whybox.store._names import record_names
from whybox.store._project_file import ProjectFile, RecordList, last_number
from whybox.store._removed import RemovalFolder
from whybox.store._schema import EVENT_COLUMNS
from whybox.store.documents import MAX_TEXT_BYTES, json_bytes, read_text
from whybox.store.records import (
    NO_FILE,
    ModelRecord,
    SourceRecord,
    flips_in_words,
    levels_in_words,
    load_recorded_model,
    model_facts,
    source_facts,
)
from whybox.store.tables import Row, Verbatim, as_name, cell, table_bytes
from whybox.text import counted

__all__ = ["NO_FILE", "ModelRecord", "Project", "SourceRecord", "load_recorded_model"]

_LOCK_WAIT_S = 30
_SAME_SOURCE = ("path", "kind", "v_flip", "h_flip", "levels", "size", "quick_id")
"""The keys in which two records of this very file agree."""
_INCIDENTAL = "incidental"
"""The key of a source or a model that came in only with an event that was not drawn."""


class Project:
    """What is in a project's folder. Keys and columns that whybox does not know are kept.

    Get one from `Project.open` or `Project.editing`.

    Attributes:
        root: The folder.
        events: The rows of `events.csv`, by id.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.events: dict[str, Event] = {}
        self._file = ProjectFile.new(root.name)
        self._columns = list(EVENT_COLUMNS)
        self._rows: list[dict[str, Any]] = []
        self._record_names: dict[str, str] = {}  # made when first needed
        self._noted_as_errors: set[str] = set()  # the sources of errors that only their notes show to be such

    def __repr__(self) -> str:
        sources = counted(len(self.sources), "source")
        models = counted(len(self.models), "model")
        events = counted(len(self.events), "event")
        return f"<Project of {sources}, {models}, {events}, in {self.root}>"

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Project:
        """Read the project in `folder`. To change it, use `editing`."""
        project = cls(full_path(folder))
        with reading(folder):
            found = (project.root / "project.json").is_file()
        if not found:
            raise WhyboxError(
                "missing_data",
                f"{folder} is not a project: it has no project.json.",
                Remedy("Check its name. `whybox init` makes a new one.", action="make_project"),
            )
        project._read()
        return project

    @classmethod
    @contextlib.contextmanager
    def editing(cls, folder: str | os.PathLike[str]) -> Iterator[Project]:
        """Open or start the project in `folder`, shut other writers out, and save it if the block ends well."""
        project = cls(full_path(folder))
        if os.path.isfile(project.root):  # noqa: PTH113 - Path's raises where the folder cannot be read
            raise WhyboxError("invalid_config", f"{folder} is a file, and a project is a folder. Choose another name.")
        json_path = project.root / "project.json"
        table_path = project.root / "events.csv"
        with new_folder(project.root), project_lock(project.root):
            has_table = table_path.exists()
            if json_path.exists():
                project._read()
            elif has_table:
                raise WhyboxError(
                    "invalid_config",
                    f"{folder} has an events.csv but no project.json. Restore that, or choose another folder.",
                )
            json_before = json_bytes(project._file.as_read)
            rows_before = list(project._rows)
            project._pack_locators()

            yield project

            changed = {}
            json_after = project._file.content()
            if json_after != json_before or not has_table:
                changed[json_path] = json_after
            if project._rows != rows_before or not has_table:
                changed[table_path] = table_bytes(project._columns, project._rows, header=True)
            _check_sizes(changed)
            write_atomically(changed)

    def _read(self) -> None:
        # A writer replaces project.json first. Read the other way round, no new event is seen without its purpose.
        table_path = self.root / "events.csv"
        text = read_text(table_path) if table_path.exists() else None
        self._file = ProjectFile.read(self.root / "project.json")
        if text is None:
            return
        table, events = parse_events(table_path, text)
        self._columns += [name for name in table.columns if name not in EVENT_COLUMNS]
        self.events = dict(events)
        self._rows = [row.cells for row in table.rows]
        self._read_purposes()

    def _pack_locators(self) -> None:
        """Give the rows that were read the locators that YORU-Explain can read too."""
        for place, event in enumerate(self.events.values()):
            candidate = event.detection.candidate
            if candidate and pack_locator(candidate.locator).keys() != candidate.locator.keys():
                self._rows[place] = {**self._rows[place], "candidate_locator": event.cells()["candidate_locator"]}

    def _read_purposes(self) -> None:
        entries = self._file.document.get(purposes.KEY, {})
        for event_id, event in self.events.items():
            stored = purposes.stored_purpose(entries, event)
            purpose = stored or purposes.purpose_by_note(event)
            if purpose != event.purpose:
                self.events[event_id] = dataclasses.replace(event, purpose=purpose)
            if purpose == "error" and not stored:
                self._noted_as_errors.add(event.source_id)

    @property
    def sources(self) -> dict[str, SourceRecord]:
        """Its images and videos, by id."""
        return self._file.sources

    @property
    def models(self) -> dict[str, ModelRecord]:
        """Its models, by id."""
        return self._file.models

    @functools.cached_property
    def removed_ids(self) -> frozenset[str]:
        """The ids of the sources and models that have been removed. Runs may still have them, and so may events."""
        ids = frozenset([*self._file.removed("sources"), *self._file.removed("models")])
        return ids.difference(self.sources, self.models)

    @property
    def removed_records(self) -> dict[str, SourceRecord | ModelRecord]:
        """The records of the sources and models that have been removed, by id."""
        return self._file.removed_records()

    @property
    def given_names(self) -> Mapping[str, str]:
        """The names that the user has given to models, runs and other items, by id."""
        names: dict[str, str] = self._file.document.get("names", {})
        return names

    def shown_name(self, item_id: str) -> str:
        """What a model, a video or a run is called in every list and sentence.

        That is the name which the user has given. Without one, a run has its id, and a model or a video has its file's
        name, with as many of its folders as it takes to tell it from the project's others: `exp2/best.pt`.

        Args:
            item_id: Its id. It may be that of something which has been removed.
        """
        if not self._record_names:
            records = {**self.removed_records, **self.sources, **self.models}
            self._record_names = record_names(records, self.given_names, self.removed_ids)
        return self._record_names.get(item_id) or self.given_names.get(item_id, item_id)

    def ids_named(self, name: str) -> list[str]:
        """The ids of the items to which the user has given this `name`."""
        wanted = as_name(name).casefold()
        return [item_id for item_id, given in self.given_names.items() if given.casefold() == wanted]

    def set_name(self, item_id: str, name: str) -> None:
        """Give the item `item_id` a `name`. An empty one takes its name away."""
        names = {**self.given_names, item_id: name}
        self._file.document["names"] = {key: value for key, value in names.items() if value}
        self._records_changed()

    def _records_changed(self) -> None:
        self._record_names = {}
        vars(self).pop("removed_ids", None)

    @property
    def name(self) -> str:
        """Its name in `project.json`, or else its folder's."""
        return str(self._file.document.get("name", self.root.name))

    @property
    def index_folder(self) -> Path:
        """Where the videos' frame indexes are cached."""
        return self.root / "index"

    def in_sample(self, event: Event) -> bool:
        """Whether an event was drawn, and is not left out."""
        return event.purpose == "drawn" and not self.is_left_out(event)

    def is_left_out(self, event: Event) -> bool:
        """Whether an event's source or model has been removed without it, as YORU-Explain and whybox 0.1.0 do."""
        return not self.removed_ids.isdisjoint((event.source_id, event.model_id))

    def is_incidental(self, record_id: str) -> bool:
        """Whether a source or a model came in only with an event that was chosen by hand, or is an error."""
        return bool(self._file.stored(record_id).get(_INCIDENTAL, record_id in self._noted_as_errors))

    def adopt(self, record_id: str) -> None:
        """Make an incidental source or model part of the study, so that draws use it."""
        if self.is_incidental(record_id):
            self.update(record_id, **{_INCIDENTAL: False})

    def open_source(self, source: SourceRecord) -> Media:
        """Open `source` with its flips and levels, if its file is unchanged."""
        if problem := source.problem(source.verify()):
            raise problem
        return source.open(self.index_folder)

    def update(self, record_id: str, **keys: Any) -> None:
        """Set stored `keys` of the source or the model whose id is `record_id`."""
        self._file.update(record_id, keys)
        self._record_names = {}

    def stored(self, record_id: str) -> Mapping[str, Any]:
        """The stored keys of the source or the model whose id is `record_id`, also if it has been removed."""
        return self._file.stored(record_id)

    def remove_records(self, record_ids: Collection[str]) -> None:
        """Take the sources and models with these `record_ids` out, and nothing else. `whybox.remove` does the rest."""
        self._file.remove(set(record_ids))
        self._records_changed()

    def restore_records(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Put removed sources and models back. `records` are what `stored` gave."""
        self._file.restore(records)
        self._records_changed()

    def new_removal_id(self) -> str:
        """An id that no removal of this project has had."""
        used = [folder.removal_id for folder in RemovalFolder.all(self.root)]
        number = last_number([*used, self._file.document.get("last_removal_id", "")]) + 1
        self._file.document["last_removal_id"] = f"rm-{number:03}"
        return f"rm-{number:03}"

    def set_flips(self, source_id: str, v_flip: bool, h_flip: bool) -> None:
        """Give the source `source_id` these flips. That is refused once it has events."""
        source = self.sources[source_id]
        if (source.v_flip, source.h_flip) == (v_flip, h_flip):
            return
        self._check_no_events(source_id, flips_in_words(v_flip, h_flip), flips_in_words(source.v_flip, source.h_flip))
        self.update(source_id, v_flip=v_flip, h_flip=h_flip)

    def set_levels(self, source_id: str, levels: list[int] | None) -> None:
        """Give the source `source_id` these values of black and white. That is refused once it has events."""
        recorded = self.sources[source_id].levels
        if levels != recorded:
            self._check_no_events(source_id, f"read {levels_in_words(levels)}", levels_in_words(recorded))
            self.update(source_id, levels=levels)

    def _check_no_events(self, source_id: str, wanted: str, recorded: str) -> None:
        if any(event.source_id == source_id for event in self.events.values()):
            raise WhyboxError(
                "invalid_config",
                f"{self.sources[source_id].name} would be {wanted}, but has events that were made {recorded}.",
                Remedy(
                    "Remove them first: whybox events remove DIR --video {source_id}",
                    action="remove_events_first",
                    source_id=source_id,
                ),
            )

    def add_source(self, media: Media | Mapping[str, Any], *, incidental: bool = False) -> SourceRecord:
        """The record of an image or a video. It is made if the project lacks this very file.

        Args:
            media: The open file, or its `source_facts`.
            incidental: Whether it comes in only with an event that was not drawn.
        """
        facts = source_facts(media) if isinstance(media, Media) else media
        known_id = self._file.find("sources", {key: facts.get(key) for key in _SAME_SOURCE})
        return self.sources[self._add_record("sources", facts, known_id, incidental)]

    def add_model(self, model: Model, *, incidental: bool = False) -> ModelRecord:
        """The record of a model with its options. It is made if the project lacks it.

        Args:
            model: What `load_model` gave.
            incidental: Whether it comes in only with an event that was not drawn.
        """
        facts = model_facts(model)
        known_id = self._file.find("models", facts)
        return self.models[self._add_record("models", facts, known_id, incidental)]

    def _add_record(self, kind: RecordList, facts: Mapping[str, Any], known_id: str | None, incidental: bool) -> str:
        if known_id is None:
            self._records_changed()
            return self._file.add(kind, {**facts, _INCIDENTAL: True} if incidental else facts)
        if not incidental:
            self.adopt(known_id)
        return known_id

    def add_events(self, events: Iterable[Event]) -> list[Event]:
        """Add `events`, and give them with their ids. One that the project has keeps its id, row and purpose."""
        known = {event.identity: event for event in self.events.values()}
        number = self._last_event_number()
        added = []
        for event in events:
            event.check()
            if event.identity not in known:
                number += 1
                new = dataclasses.replace(event, event_id=f"ev-{number:04}")
                known[new.identity] = new
                self.events[new.event_id] = new
                self._rows.append(new.cells())
                self._store_purpose(new)
            added.append(known[event.identity])
        return added

    def set_purpose(self, event_id: str, purpose: Purpose) -> Event:
        """Change why the event `event_id` is in the project: `drawn`, `chosen` or `error`. Gives the changed event."""
        event = dataclasses.replace(self.events[event_id], purpose=purposes.checked_purpose(purpose))
        self.events[event_id] = event
        self._store_purpose(event)
        return event

    def set_track(self, event_id: str, track_id: int) -> None:
        """Put the event `event_id` on the track `track_id`."""
        place = list(self.events).index(event_id)
        self.events[event_id] = dataclasses.replace(self.events[event_id], track_id=track_id)
        self._rows[place] = {**self._rows[place], "track_id": track_id}

    def _store_purpose(self, event: Event) -> None:
        # The entry of a removed event stays: were it to go, a kill between the two files would leave the event drawn.
        if entry := purposes.entry_for(event):
            self._file.document.setdefault(purposes.KEY, {})[event.event_id] = entry
        else:
            self._file.document.get(purposes.KEY, {}).pop(event.event_id, None)

    def remove_events(self, event_ids: Collection[str]) -> None:
        """Take events out of `events.csv`. Their results stay in the runs, and their ids are not used again."""
        if event_ids:
            self._file.document["last_event_id"] = f"ev-{self._last_event_number():04}"
        gone = set(event_ids)
        self._rows = [row for name, row in zip(self.events, self._rows, strict=True) if name not in gone]
        self.events = {name: event for name, event in self.events.items() if name not in gone}

    @property
    def event_rows(self) -> Sequence[Mapping[str, Any]]:
        """The cells of each of the `events`, as `events.csv` has them."""
        return self._rows

    def restore_events(self, rows: Iterable[Mapping[str, Any]]) -> int:
        """Put removed events back, from their `rows` of `event_rows`.

        Returns:
            How many were passed over, because the project has their detections under other ids.
        """
        pairs = list(zip(self.events.values(), self._rows, strict=True))
        known = {event.identity: name for name, event in self.events.items()}
        displaced = []
        doubled = 0
        verbatim = functools.cache(Verbatim)  # most cells repeat, and can share one object
        for number, row in enumerate(rows, 1):
            cells = {name: verbatim(text if isinstance(text, str) else cell(text)) for name, text in row.items()}
            event = parse_event(Row(cells, self.root / "events.csv", number))
            if event.identity in known:
                doubled += known[event.identity] != event.event_id and event.event_id not in self.events
            elif event.event_id in self.events:  # another program has used its id again
                displaced.append(event)
            else:
                pairs.append((event, cells))
                self._columns += [name for name in cells if name not in self._columns]
        pairs.sort(key=lambda pair: last_number([pair[0].event_id]))
        self.events = {event.event_id: event for event, _ in pairs}
        self._rows = [cells for _, cells in pairs]
        self._read_purposes()
        self.add_events(displaced)
        return doubled

    def _last_event_number(self) -> int:
        used = [*self.events, self._file.document.get("last_event_id", "")]
        # A row may have been deleted by hand; its id lives on in the runs that were asked for it.
        for config in self.root.glob("runs/*/config.json"):
            with reading(config):
                used += re.findall(r'"(ev-[0-9]+)"', config.read_text("latin-1"))
        return last_number(used)


def _check_sizes(contents: Mapping[Path, bytes]) -> None:
    """Refuse to save a file that could not be opened again."""
    too_large = [path for path, content in contents.items() if len(content) > MAX_TEXT_BYTES]
    if too_large:
        cause = f"{too_large[-1]} would be over the limit of {MAX_TEXT_BYTES >> 20} MiB."
        raise WhyboxError("invalid_config", f"{cause} Start another project for the rest.")


@contextlib.contextmanager
def project_lock(root: Path) -> Iterator[None]:
    """Shut other writers out. A folder that has not become a project is left without the lock's file."""
    path = root / ".lock"
    held = False
    try:
        with locked(path, f"Another whybox is changing {root}. Try again when it has finished.", wait_s=_LOCK_WAIT_S):
            held = True
            yield
    finally:
        if held and not (root / "project.json").exists():
            with contextlib.suppress(OSError):
                path.unlink()
