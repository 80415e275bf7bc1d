"""The records of a project's sources and models."""

from __future__ import annotations

import os
from pathlib import PureWindowsPath
from typing import Any

from pydantic import BaseModel, ConfigDict

from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.errors import Remedy, WhyboxError, reading
from whybox.hashes import QUICK_ID_METHOD, file_sha256, quick_id
from whybox.media import Media
from whybox.registry import installed
from whybox.store._schema import now

__all__ = ["ModelRecord", "SourceRecord", "load_recorded_model"]

NO_FILE = "synthetic"
"""The path and hash of a model that is a live Python object."""
TABLE_KEYS = ("detections_files", "other_detections_files")
"""Where a source lists the tables that YORU-Explain can import, and the others."""
_OPTION_NAMES = {"conf_thresh": "conf", "iou_thresh": "iou", "rgb_input": "rgb", "fp32": "fp32", "backend": "backend"}


class Record(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True, protected_namespaces=())


class _FileRecord(Record):
    path: str

    def get(self, key: str) -> Any:
        """The value of a key that a record need not have, such as `unit_id` or `fps`."""
        return (self.model_extra or {}).get(key)

    @property
    def name(self) -> str:
        """The file's name, whichever system recorded its path."""
        return PureWindowsPath(self.path).name

    @property
    def left_out(self) -> bool:
        """Whether the user has taken it out of the study, in the workbench."""
        return bool(self.get("left_out"))

    @property
    def present(self) -> bool:
        return os.path.isfile(self.path)  # noqa: PTH113 - Path's raises on a share that cannot be reached


class SourceRecord(_FileRecord):
    source_id: str
    kind: str
    v_flip: bool = False
    h_flip: bool = False
    quick_id: str | None = None

    @property
    def tables(self) -> dict[str, dict[str, Any]]:
        """The attached detection tables, by path."""
        return {entry["path"]: entry for key in TABLE_KEYS for entry in self.get(key) or ()}

    def verify(self) -> str:
        """`ok`, `changed` or `missing`."""
        if not self.present:
            return "missing"
        return "ok" if self.quick_id in (None, quick_id(self.path)) else "changed"

    def problem(self, verdict: str) -> WhyboxError | None:
        """The error for what `verify` found, if it is one."""
        if verdict == "missing":
            return _missing(self.source_id, self.path)
        return None if verdict == "ok" else WhyboxError("frame_mismatch", _changed(self.source_id, self.path))


class ModelRecord(_FileRecord):
    model_id: str
    sha256: str
    adapter: str
    options: dict[str, Any] = {}

    def problem(self) -> WhyboxError | None:
        """The error, if the weights are not those that were recorded."""
        if self.path == NO_FILE:
            return None
        if not self.present:
            return _missing(self.model_id, self.path)
        same = file_sha256(self.path) == self.sha256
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
            "in that file.",
            Remedy("If you trust the file, add {--adapter} {adapter}.", adapter=record.adapter),
        )
    if problem := record.problem():
        raise problem
    return load_model(record.path, **{"adapter": record.adapter, **record.load_options(), **given})


def _missing(name: str, path: str) -> WhyboxError:
    remedy = Remedy("If it has moved, `whybox doctor DIR --search FOLDER` finds it.", action="find_moved_files")
    return WhyboxError("missing_data", f"{path} ({name}) is missing.", remedy)


def _changed(name: str, path: str) -> str:
    return f"{path} ({name}) has changed since it was added. Restore the original, or add the new file."


def source_facts(media: Media) -> dict[str, Any]:
    """A source's record, without its id."""
    with reading(media.path):
        path, size = media.path, media.path.stat().st_size
    facts = {"path": str(path), "kind": media.kind, "v_flip": media.v_flip, "h_flip": media.h_flip}
    facts |= {"size": size, "quick_id": quick_id(path), "quick_id_method": QUICK_ID_METHOD}
    facts |= {name: getattr(media, name) for name in ("width", "height", "fps", "frame_count", "fourcc")}
    rotation = {"rotation": media.rotation} if media.rotation else {}
    return {**facts, **rotation, "seek_check": None, "detections_files": [], "added": now()}


def flips_in_words(v_flip: bool, h_flip: bool) -> str:
    flips = " and ".join(name for name, used in (("v_flip", v_flip), ("h_flip", h_flip)) if used)
    return f"with {flips}" if flips else "without flips"
