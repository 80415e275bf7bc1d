"""A project folder: `project.json`, `events.csv` and the runs."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel, ConfigDict, ValidationError

from whybox.errors import WhyboxError, reading, writing
from whybox.files import new_folder, write_atomically
from whybox.hashes import QUICK_ID_METHOD, file_sha256, quick_id
from whybox.media import Media
from whybox.model import Model, load_model
from whybox.registry import installed
from whybox.store.documents import json_bytes, read_json
from whybox.store.events import NUMERIC_COLUMNS, Event, read_event
from whybox.store.schema import EVENT_COLUMNS, SCHEMA_VERSION, now
from whybox.store.tables import read_table, table_bytes

KIND = "yoru-explain-project"
NO_FILE = "synthetic"
"""The path and hash of a model that is a live Python object."""
_LOCK_WAIT_S = 30
_OPTION_NAMES = {"conf_thresh": "conf", "iou_thresh": "iou", "rgb_input": "rgb", "fp32": "fp32", "backend": "backend"}


class _Record(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True, protected_namespaces=())


class SourceRecord(_Record):
    source_id: str
    path: str
    kind: str
    v_flip: bool = False
    h_flip: bool = False
    quick_id: str | None = None

    def verify(self) -> str:
        """`ok`, `changed` or `missing`."""
        if not Path(self.path).is_file():
            return "missing"
        with reading(self.path):
            return "ok" if self.quick_id in (None, quick_id(Path(self.path))) else "changed"

    def problem(self, verdict: str) -> WhyboxError | None:
        """The error for what `verify` found, if it is one."""
        if verdict == "missing":
            return _missing(self.source_id, self.path)
        return None if verdict == "ok" else WhyboxError("frame_mismatch", _changed(self.source_id, self.path))


class ModelRecord(_Record):
    model_id: str
    path: str
    sha256: str
    adapter: str
    options: dict[str, Any] = {}

    def problem(self) -> WhyboxError | None:
        """The error, if the weights are not those that were recorded."""
        if self.path == NO_FILE:
            return None
        if not Path(self.path).is_file():
            return _missing(self.model_id, self.path)
        with reading(self.path):
            same = file_sha256(Path(self.path)) == self.sha256
        return None if same else WhyboxError("missing_data", _changed(self.model_id, self.path))

    def load_options(self) -> dict[str, Any]:
        """The stored options, under the names that `load_model` has for them."""
        return {name: self.options[key] for key, name in _OPTION_NAMES.items() if self.options.get(key) is not None}


def load_recorded_model(record: ModelRecord, **options: Any) -> Model:
    """Open a project's model as it was recorded, if its file is unchanged. `options` are those of `load_model`.

    A project may come from anyone, so an adapter that is used only on request (`yoru-detector`, which runs any
    code in the file) is used only if `options` names it.
    """
    if record.path == NO_FILE:
        raise WhyboxError("missing_data", f"{record.model_id} was a live Python object. Give it again as the model.")
    given = {name: value for name, value in options.items() if value is not None}
    registry = given.get("registry") or installed()
    if "adapter" not in given and registry.get("adapters", record.adapter).accepts is None:
        raise WhyboxError(
            "invalid_config",
            f"{record.model_id} ({record.path}) is recorded with the adapter {record.adapter}, which can run code "
            f"in that file. If you trust the file, add --adapter {record.adapter}.",
        )
    if problem := record.problem():
        raise problem
    return load_model(record.path, **{"adapter": record.adapter, **record.load_options(), **given})


def _missing(name: str, path: str) -> WhyboxError:
    return WhyboxError("missing_data", f"{path} ({name}) is missing. Put it back, or correct its path in project.json.")


def _changed(name: str, path: str) -> str:
    return f"{path} ({name}) has changed since it was added. Restore the original, or explain the new file afresh."


class _Lists(_Record):
    sources: list[SourceRecord] = []
    models: list[ModelRecord] = []
    removed: dict[str, list[dict[str, Any] | str]] = {}


class Project:
    """What is in a project's folder. Keys and columns that whybox does not know are kept."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._document: dict[str, Any] = {
            "schema_version": SCHEMA_VERSION,
            "kind": KIND,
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

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Project:
        project = cls(Path(folder).expanduser().resolve())
        with reading(folder):
            found = (project.root / "project.json").is_file()
        if not found:
            raise WhyboxError(
                "missing_data",
                f"{folder} is not a project: it has no project.json. `whybox explain` makes one.",
            )
        project._read()
        return project

    @classmethod
    @contextlib.contextmanager
    def editing(cls, folder: str | os.PathLike[str]) -> Iterator[Project]:
        """Open or start a project, shut other writers out, and save it if the block ends well."""
        project = cls(Path(folder).expanduser().resolve())
        if os.path.isfile(project.root):  # noqa: PTH113 - Path's raises where the folder cannot be read
            raise WhyboxError("invalid_config", f"{folder} is a file, and a project is a folder. Choose another name.")
        with new_folder(project.root), _locked(project.root):
            if (project.root / "project.json").exists():
                project._read()
            elif (project.root / "events.csv").exists():
                raise WhyboxError(
                    "invalid_config",
                    f"{folder} has an events.csv but no project.json. Restore that, or choose another folder.",
                )
            before = project._contents() if (project.root / "events.csv").exists() else {}
            yield project
            write_atomically({path: new for path, new in project._contents().items() if new != before.get(path)})

    def _contents(self) -> dict[Path, bytes]:
        return {
            self.root / "project.json": json_bytes(self._document),
            self.root / "events.csv": table_bytes(self._columns, self._rows, header=True),
        }

    def _read(self) -> None:
        path = self.root / "project.json"
        self._document = read_json(path, KIND)
        try:
            self._index()
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise WhyboxError(
                "invalid_config",
                f"{path}: {where} is wrong ({problem['msg']}). Undo the last edit, or restore a copy.",
            ) from None
        if not (self.root / "events.csv").exists():
            return
        table = read_table(self.root / "events.csv", EVENT_COLUMNS, "event_id", NUMERIC_COLUMNS)
        self._columns += [name for name in table.columns if name not in EVENT_COLUMNS]
        for row in table.rows:
            if lacking := [name for name in table.columns if name in EVENT_COLUMNS and name not in row.cells]:
                raise WhyboxError(
                    "invalid_config",
                    f"{row.path}, line {row.line} ends before the column {lacking[0]}, so it is cut short or a "
                    "cell is missing. Complete the row, or remove it.",
                )
            event = read_event(row)
            if event.event_id in self.events:
                raise row.error("event_id", "an id that no other row has")
            self.events[event.event_id] = event
            self._rows.append(dict(row.cells))

    def _index(self) -> None:
        lists = _Lists.model_validate(self._document)
        self.sources = {source.source_id: source for source in lists.sources}
        self.models = {model.model_id: model for model in lists.models}
        ids = Counter([*(source.source_id for source in lists.sources), *(model.model_id for model in lists.models)])
        if twice := [name for name, count in ids.items() if count > 1]:
            raise WhyboxError(
                "invalid_config", f"{self.root / 'project.json'} lists {twice[0]} twice. Remove or rename one."
            )

    @property
    def name(self) -> str:
        return str(self._document.get("name", self.root.name))

    def add_source(self, media: Media) -> SourceRecord:
        """The record of an image or video, made if the project does not have this very file yet."""
        with reading(media.path):
            size, content_id = media.path.stat().st_size, quick_id(media.path)
            path = media.path.parent.resolve() / media.path.name
        same = {"path": str(path), "kind": media.kind, "v_flip": media.v_flip, "h_flip": media.h_flip}
        same |= {"size": size, "quick_id": content_id}
        facts = {name: getattr(media, name) for name in ("width", "height", "fps", "frame_count", "fourcc")}
        rotation = {"rotation": media.rotation} if media.rotation else {}
        rest = {"quick_id_method": QUICK_ID_METHOD, **facts, **rotation}
        rest |= {"seek_check": None, "detections_files": [], "added": now()}
        source_id = self._record("sources", "source_id", "src", same, rest)
        return self.sources[source_id]

    def add_model(self, model: Model) -> ModelRecord:
        same = {
            "path": str(model.path or NO_FILE),
            "sha256": model.sha256 or NO_FILE,
            "adapter": model.backend,
            "options": model.adapter.stored_options(),
            **({} if model.path else {"name": model.name}),
        }
        model_id = self._record("models", "model_id", "mdl", same, {})
        return self.models[model_id]

    def _record(self, kind: str, key: str, prefix: str, same: dict[str, Any], rest: dict[str, Any]) -> str:
        records = self._document.setdefault(kind, [])
        for record in records:
            if all(record.get(name) == value for name, value in same.items()):
                return str(record[key])
        ever = [*records, *self._document.get("removed", {}).get(kind, [])]
        taken = [record if isinstance(record, str) else str(record.get(key)) for record in ever]
        records.append({key: f"{prefix}-{_last_number(taken) + 1:03}", **same, **rest})
        self._index()
        return str(records[-1][key])

    def add_events(self, events: Iterable[Event]) -> list[Event]:
        """The events with their ids. One that the project already has keeps its id and its row."""
        known = {event.identity: event for event in self.events.values()}
        # A row may have been deleted by hand; its id lives on in the runs' files.
        used = [path.name.partition("__")[0] for path in self.root.glob("runs/*/maps/*.npz")]
        number, added = _last_number([*self.events, *used]), []
        for event in events:
            if event.identity not in known:
                number += 1
                new = dataclasses.replace(event, event_id=f"ev-{number:04}")
                known[new.identity] = self.events[new.event_id] = new
                self._rows.append(new.cells())
            added.append(known[event.identity])
        return added


def _last_number(ids: Iterable[str]) -> int:
    return max((int(match[0]) for name in ids if (match := re.search(r"[0-9]{1,18}$", name))), default=0)


@contextlib.contextmanager
def _locked(root: Path) -> Iterator[None]:
    path = root / ".lock"
    lock = filelock.FileLock(path, timeout=_LOCK_WAIT_S)
    with writing(root):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise WhyboxError(
                "output_failed", f"Another whybox is changing {root}. Try again when it has finished."
            ) from None
    try:
        yield
    finally:
        lock.release()
        if not (root / "project.json").exists():
            with contextlib.suppress(OSError):
                path.unlink()
