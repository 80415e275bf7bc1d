"""`project.json`: the records of the sources and models, and their ids. Keys that whybox does not know are kept."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import with_config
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


class _StoredModel(ModelRecord):
    whybox_options: dict[str, Any] | None = None


@with_config(AS_STORED)
class _CheckedKeys(TypedDict, total=False):
    sources: list[SourceRecord]
    models: list[_StoredModel]
    removed: dict[str, list[Any]]
    last_event_id: str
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
        for kind, id_key in _ID_KEYS.items():
            for stored in file.document.get(kind, ()):
                if stored[id_key] in file._stored:
                    raise WhyboxError("invalid_config", f"{path} lists {stored[id_key]} twice. Remove or rename one.")
                file._register(kind, stored)
        return file

    def content(self) -> bytes:
        """What is saved."""
        return json_bytes(_with_each_model(self.document, split_options))

    def stored(self, record_id: str) -> Mapping[str, Any]:
        return self._stored[record_id]

    def find(self, kind: RecordList, values: Mapping[str, Any]) -> str | None:
        """The id of the first record that has these values, one of which is its path."""
        path = values["path"]
        for stored in self.document.get(kind, ()):
            if stored["path"] == path and all(stored.get(key) == value for key, value in values.items()):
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

    def removed(self, kind: RecordList) -> list[str]:
        """The ids of the records that YORU-Explain has removed."""
        entries = self.document.get("removed", {}).get(kind, ())
        return [str(entry.get(_ID_KEYS[kind]) if isinstance(entry, dict) else entry) for entry in entries]

    def _next_id(self, kind: RecordList) -> str:
        """The ids of removed records are not used again."""
        if kind not in self._last_numbers:
            listed = [stored[_ID_KEYS[kind]] for stored in self.document.get(kind, ())]
            self._last_numbers[kind] = last_number([*listed, *self.removed(kind)])
        self._last_numbers[kind] += 1
        return f"{_ID_PREFIXES[kind]}-{self._last_numbers[kind]:03}"


def _with_each_model(
    document: Mapping[str, Any], change: Callable[[Mapping[str, Any]], dict[str, Any]]
) -> dict[str, Any]:
    return {key: [*map(change, value)] if key == "models" else value for key, value in document.items()}


def last_number(ids: Iterable[str]) -> int:
    """The highest number with which one of these ids ends, or 0."""
    matches = (re.search(r"[0-9]{1,18}$", name) for name in ids)
    return max((int(match[0]) for match in matches if match), default=0)
