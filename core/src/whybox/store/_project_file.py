"""`project.json`: the records of the sources and models, and their ids. Keys that whybox does not know are kept."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import ValidationError, with_config
from typing_extensions import TypedDict

from whybox.errors import WhyboxError
from whybox.store._json_types import AS_STORED, check_types
from whybox.store._model_options import join_options, split_options
from whybox.store._purposes import StoredPurpose
from whybox.store._schema import PROJECT_KIND, SCHEMA_VERSION, now
from whybox.store.documents import json_bytes, read_json
from whybox.store.records import ModelRecord, SourceRecord

RecordList: TypeAlias = Literal["sources", "models"]

_ID_KEYS: dict[RecordList, str] = {"sources": "source_id", "models": "model_id"}
_ID_PREFIXES: dict[RecordList, str] = {"sources": "src", "models": "mdl"}
_TYPES: dict[RecordList, type[SourceRecord | ModelRecord]] = {"sources": SourceRecord, "models": ModelRecord}
_LEFT_OUT = "left_out"
"""With this key, the workbench of whybox 0.1.0 marked a record in its list. Such a record counts as removed."""


class _StoredModel(ModelRecord):
    whybox_options: dict[str, Any] | None = None


@with_config(AS_STORED)
class _CheckedKeys(TypedDict, total=False):
    sources: list[SourceRecord]
    models: list[_StoredModel]
    removed: dict[str, list[Any]]
    names: dict[str, str]
    last_event_id: str
    last_removal_id: str
    event_purposes: dict[str, StoredPurpose]


class ProjectFile:
    """`document` is its content. `sources` and `models` are its records by id, which only the methods change."""

    def __init__(self, document: dict[str, Any]) -> None:
        self.as_read = document
        """It shares its parts with `document`, so it holds only until the first change."""
        self.document = _with_each_model(document, join_options)
        self.sources: dict[str, SourceRecord] = {}
        self.models: dict[str, ModelRecord] = {}
        self._stored: dict[str, dict[str, Any]] = {}  # each record's dictionary within the document, by id
        self._last_numbers: dict[RecordList, int] = {}

    @classmethod
    def new(cls, name: str) -> ProjectFile:
        heading = {"schema_version": SCHEMA_VERSION, "kind": PROJECT_KIND, "name": name, "created": now()}
        return cls({**heading, "sources": [], "models": [], "settings": {}})

    @classmethod
    def read(cls, path: Path) -> ProjectFile:
        document = read_json(path, PROJECT_KIND)
        check_types(document, _CheckedKeys, path)
        file = cls(document)
        seen = set()
        for kind, id_key in _ID_KEYS.items():
            for stored in file.document.get(kind, ()):
                if stored[id_key] in seen:
                    raise WhyboxError("invalid_config", f"{path} lists {stored[id_key]} twice. Remove or rename one.")
                seen.add(stored[id_key])
                if not stored.get(_LEFT_OUT):
                    file._register(kind, stored)
        return file

    def content(self) -> bytes:
        """What is saved."""
        return json_bytes(_with_each_model(self.document, split_options))

    def stored(self, record_id: str) -> Mapping[str, Any]:
        """A record's keys, also if it has been removed."""
        if record_id in self._stored:
            return self._stored[record_id]
        removed: dict[str, Mapping[str, Any]] = {name: stored for _, name, stored in self._removed()}
        return removed[record_id]

    def find(self, kind: RecordList, values: Mapping[str, Any]) -> str | None:
        """The id of the first record that has these values, one of which is its path."""
        path = values["path"]
        for stored in self.document.get(kind, ()):
            if stored["path"] != path or stored.get(_LEFT_OUT):
                continue
            if all(stored.get(key) == value for key, value in values.items()):
                return str(stored[_ID_KEYS[kind]])
        return None

    def add(self, kind: RecordList, facts: Mapping[str, Any]) -> str:
        """Add a record, and give its new id."""
        record_id = self._next_id(kind)
        stored = {_ID_KEYS[kind]: record_id, **facts}
        self.document.setdefault(kind, []).append(stored)
        self._register(kind, stored)
        return record_id

    def update(self, record_id: str, values: Mapping[str, Any]) -> None:
        stored = self._stored[record_id]
        stored.update(values)
        self._register("sources" if record_id in self.sources else "models", stored)

    def _register(self, kind: RecordList, stored: dict[str, Any]) -> None:
        record_id = stored[_ID_KEYS[kind]]
        self._stored[record_id] = stored
        if kind == "sources":
            self.sources[record_id] = SourceRecord.model_validate(stored)
        else:
            self.models[record_id] = ModelRecord.model_validate(stored)

    def _removed(self) -> Iterator[tuple[RecordList, str, Any]]:
        """The list, the id and the entry of each removed record. Another program's entry may be the id alone."""
        for kind in _ID_KEYS:
            left_out = [stored for stored in self.document.get(kind, ()) if stored.get(_LEFT_OUT)]
            for entry in (*left_out, *self.document.get("removed", {}).get(kind, ())):
                yield kind, _id_of(kind, entry), entry

    def removed(self, kind: RecordList) -> list[str]:
        """The ids of the records that have been removed, here or in YORU-Explain."""
        return [record_id for its_kind, record_id, _ in self._removed() if its_kind == kind]

    def removed_records(self) -> dict[str, SourceRecord | ModelRecord]:
        """By id, those of the removed records that are whole."""
        records = {}
        for kind, record_id, entry in self._removed():
            if record_id not in self._stored:
                with contextlib.suppress(ValidationError):
                    records[record_id] = _TYPES[kind].model_validate(entry)
        return records

    def remove(self, record_ids: Collection[str]) -> None:
        """Move records to the key `removed`, where YORU-Explain keeps its own."""
        for kind, id_key in _ID_KEYS.items():
            listed = self.document.get(kind, [])
            going = [stored for stored in listed if stored[id_key] in record_ids]
            self.document[kind] = [stored for stored in listed if stored[id_key] not in record_ids]
            removed = self.document.setdefault("removed", {}).setdefault(kind, [])
            removed += map(split_options, going) if kind == "models" else going
        for record_id in record_ids:
            del self._stored[record_id]
            self.sources.pop(record_id, None)
            self.models.pop(record_id, None)

    def restore(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Give removed records their places in the lists again."""
        returning: dict[RecordList, dict[str, dict[str, Any]]] = {"sources": {}, "models": {}}
        for record in records:
            kind: RecordList = "sources" if "source_id" in record else "models"
            stored = join_options({key: value for key, value in record.items() if key != _LEFT_OUT})
            if not self._has_already(kind, stored):
                returning[kind][stored[_ID_KEYS[kind]]] = stored
        for kind, by_id in returning.items():
            if not by_id:
                continue
            removed = self.document.get("removed", {}).get(kind, [])
            removed[:] = [entry for entry in removed if _id_of(kind, entry) not in by_id]
            listed = {stored[_ID_KEYS[kind]]: stored for stored in self.document.get(kind, ())} | by_id
            self.document[kind] = [listed[name] for name in sorted(listed, key=lambda name: last_number([name]))]
            for stored in by_id.values():
                self._register(kind, stored)

    def _has_already(self, kind: RecordList, stored: Mapping[str, Any]) -> bool:
        """Whether this very record is listed. It is an error if another has its id, or its file."""
        record_id = stored[_ID_KEYS[kind]]
        content_key = "quick_id" if kind == "sources" else "sha256"
        if present := self._stored.get(record_id):
            if present.get(content_key) == stored.get(content_key):
                return True
            cause = f"Another program has given the id {record_id} to {present['path']}."
            raise WhyboxError("invalid_config", f"{cause} Add {stored['path']} again instead.")
        same = ("path", content_key, "v_flip", "h_flip", "options")
        if twin := self.find(kind, {key: stored.get(key) for key in same}):
            cause = f"{stored['path']} has been added again since, as {twin}."
            raise WhyboxError("invalid_config", f"{cause} Remove that first, or the project would have it twice.")
        return False

    def _next_id(self, kind: RecordList) -> str:
        """The ids of removed records are not used again."""
        if kind not in self._last_numbers:
            listed = [stored[_ID_KEYS[kind]] for stored in self.document.get(kind, ())]
            self._last_numbers[kind] = last_number([*listed, *self.removed(kind)])
        self._last_numbers[kind] += 1
        return f"{_ID_PREFIXES[kind]}-{self._last_numbers[kind]:03}"


def _id_of(kind: RecordList, entry: Any) -> str:
    return str(entry.get(_ID_KEYS[kind]) if isinstance(entry, dict) else entry)


def _with_each_model(
    document: Mapping[str, Any], change: Callable[[Mapping[str, Any]], dict[str, Any]]
) -> dict[str, Any]:
    return {key: [*map(change, value)] if key == "models" else value for key, value in document.items()}


def last_number(ids: Iterable[str]) -> int:
    """The highest number with which one of these ids ends, or 0."""
    matches = (re.search(r"[0-9]{1,18}$", name) for name in ids)
    return max((int(match[0]) for match in matches if match), default=0)
