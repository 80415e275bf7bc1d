"""The records of a project's sources and models. These classes are also the schema of those parts of `project.json`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer
from typing_extensions import NotRequired, TypedDict

from whybox._model.loader import load_model
from whybox._model.model import Model
from whybox.errors import Remedy, WhyboxError, reading
from whybox.hashes import QUICK_ID_METHOD, model_sha256, quick_id
from whybox.media import Levels, Media, open_media
from whybox.registry import installed
from whybox.settings import ModelOptions
from whybox.store._json_types import AS_STORED, Amount, PathText
from whybox.store._schema import now

__all__ = ["ModelRecord", "SourceRecord", "load_recorded_model"]

NO_FILE = "synthetic"
"""The path and hash of a model that is a live Python object."""
TABLE_KEYS = ("detections_files", "other_detections_files")
"""Where a source lists the tables that YORU-Explain can import, and the others."""
_STORED_NAMES = {"conf": "conf_thresh", "iou": "iou_thresh", "rgb": "rgb_input"}
_OPTION_NAMES = {_STORED_NAMES.get(name, name): name for name in ModelOptions.model_fields if name != "device"}
"""From an option's stored name to its name in `load_model`. The device goes with the machine, not the project."""
_YORUS_SIZE_AND_CAP = {"imgsz": "yoru", "max_det": "yoru"}
"""What a record means that lacks these options, whatever the model's file says."""
AS_IN_YORU = {**_YORUS_SIZE_AND_CAP, "tile": "off"}
"""The options that make any model see a frame as it does in YORU."""


class AttachedTable(TypedDict):
    """A detection table of a source."""

    path: PathText
    size: NotRequired[Amount | None]
    quick_id: NotRequired[str | None]


class SeekCheck(TypedDict, total=False):
    status: str


class Tracks(TypedDict, total=False):
    """The `unit_id` and the `group` of single tracks, by the track's number."""

    named: dict[Annotated[str, Field(pattern=r"^-?[0-9]{1,18}$")], dict[str, str]]
    only_these: bool


class _FileRecord(BaseModel):
    model_config = ConfigDict(**AS_STORED, frozen=True, defer_build=True, protected_namespaces=())

    path: PathText

    def get(self, key: str) -> Any:
        """The value of any stored `key`, also one that whybox does not know. None if the record lacks it."""
        if key in self.__dict__:
            return self.__dict__[key]
        return (self.model_extra or {}).get(key)

    @property
    def name(self) -> str:
        """The file's name, whichever system recorded its path."""
        return PureWindowsPath(self.path).name

    @property
    def present(self) -> bool:
        """Whether there is a file at its path."""
        return os.path.isfile(self.path)  # noqa: PTH113 - Path's raises on a share that cannot be reached

    @model_serializer(mode="wrap")
    def _without_absent_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A key that the stored record lacks is not written as null."""
        given = self.model_fields_set
        return {key: value for key, value in dump(self).items() if value is not None or key in given}


class SourceRecord(_FileRecord):
    """An image or a video of a project. Keys that are not listed here are kept, and `get` reads them.

    Attributes:
        source_id: Its id in the project, such as `src-001`.
        kind: `image` or `video`.
        v_flip: Whether its frames are turned upside down before the model sees them.
        h_flip: Whether its frames are mirrored before the model sees them.
        bits: In how many bits the file stores a value, if it has levels.
        levels: For more than 8 bits, the values that become black and white. Without them, OpenCV reduces the values.
        size: Of the file, in bytes.
        quick_id: A hash of parts of the file, by which a change is noticed.
        frame_count: As the file states it, which may be wrong.
        seek_check: Whether OpenCV's plain seeks land on the right frames.
        detections_files: The attached tables that YORU-Explain can import too.
        other_detections_files: The attached real-time and image tables.
        unit_id: The animal that it shows.
        group: That animal's group.
        tracks: The animals and groups of single tracks.
    """

    source_id: str
    kind: str
    v_flip: bool = False
    h_flip: bool = False
    bits: Any = None
    levels: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None
    size: Amount | None = None
    quick_id: str | None = None
    quick_id_method: Any = None  # whybox only writes the keys of the type Any, so they may hold anything
    width: Amount | None = None
    height: Amount | None = None
    fps: Amount | None = None
    frame_count: Amount | None = None
    fourcc: Any = None
    rotation: Any = None
    seek_check: SeekCheck | None = None
    detections_files: list[AttachedTable] | None = None
    added: Any = None
    other_detections_files: list[AttachedTable] | None = None
    unit_id: str | int | None = None
    group: str | int | None = None
    tracks: Tracks | None = None

    @property
    def tables(self) -> dict[str, dict[str, Any]]:
        """The attached detection tables, by path."""
        return {entry["path"]: entry for key in TABLE_KEYS for entry in self.get(key) or ()}

    @property
    def pixel_settings(self) -> tuple[Any, ...]:
        """All that decides its frames besides the file, for the key of a cache."""
        return (self.v_flip, self.h_flip, *(self.levels or ()))

    def open(self, index_folder: Path | None = None, *, flipped: bool = True) -> Media:
        """Open the file as it was recorded. `Project.open_source` first checks that it is unchanged.

        Args:
            index_folder: The project's.
            flipped: Whether the frames get the recorded flips. They always get the recorded levels.
        """
        v_flip = flipped and self.v_flip
        h_flip = flipped and self.h_flip
        levels = self.levels or "opencv"
        return open_media(self.path, v_flip=v_flip, h_flip=h_flip, index_folder=index_folder, levels=levels)

    def verify(self) -> Literal["ok", "changed", "missing"]:
        """Compare the file with the record."""
        if not self.present:
            return "missing"
        return "ok" if self.quick_id in (None, quick_id(self.path)) else "changed"

    def problem(self, verdict: str) -> WhyboxError | None:
        """The error for the `verdict` of `verify`. None if that is `ok`."""
        if verdict == "ok":
            return None
        if verdict == "missing":
            return _missing(self.source_id, self.path)
        return WhyboxError("frame_mismatch", _changed(self.source_id, self.path))


class ModelRecord(_FileRecord):
    """A model of a project. Keys that are not listed here are kept, and `get` reads them.

    Attributes:
        model_id: Its id in the project, such as `mdl-001`.
        sha256: Of its weights. For a live Python object, this and the path are `synthetic`.
        adapter: The name of the adapter that opens it.
        options: What it was loaded with, under YORU-Explain's names. It includes the file's `whybox_options`.
        class_names: In the order of their ids.
    """

    model_id: str
    sha256: str
    adapter: str
    options: dict[str, Any] = {}
    class_names: list[str] | None = None

    @property
    def present(self) -> bool:
        """Whether there is a file or a folder at its path."""
        return os.path.exists(self.path)  # noqa: PTH110 - Path's raises on a share that cannot be reached

    def problem(self) -> WhyboxError | None:
        """The error, if the weights are not those that were recorded."""
        if self.path == NO_FILE:
            return None
        if not self.present:
            return _missing(self.model_id, self.path)
        if model_sha256(self.path) != self.sha256:
            return WhyboxError("missing_data", _changed(self.model_id, self.path))
        return None

    def load_options(self) -> dict[str, Any]:
        """The stored options, under the names that `load_model` has for them."""
        return _by_option_name(self.options)

    def options_to_reopen(self) -> dict[str, Any]:
        """All that `load_model` needs to run the model as it was recorded."""
        return {**_YORUS_SIZE_AND_CAP, **self.load_options()}


def _by_option_name(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: stored[key] for key, name in _OPTION_NAMES.items() if stored.get(key) is not None}


def changed_options(stored: Mapping[str, Any], model: Model) -> dict[str, Any]:
    """Those of the `stored` options that the model is not loaded with, as `load_model` takes them.

    The precision is not compared, since it goes with the device.
    """
    then = {**AS_IN_YORU, **_by_option_name(stored)}
    now = {**AS_IN_YORU, **_by_option_name(model.adapter.stored_options())}
    return {name: value for name, value in then.items() if name != "fp32" and now.get(name) != value}


def load_recorded_model(record: ModelRecord, **options: Any) -> Model:
    """Open a project's model as it was recorded, if its file is unchanged.

    A project may come from anyone, so an adapter that is used only on request (`yoru-detector`, which runs any
    code in the file) is used only if `options` names it.

    Args:
        record: One of `Project.models`.
        **options: Those of `load_model`. Each that is not None replaces the recorded one.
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
    recorded = {"adapter": record.adapter, **record.options_to_reopen()}
    if given.get("adapter", record.adapter) != record.adapter:
        recorded.pop("adapter_option", None)  # they mean nothing to another adapter
    if "adapter_option" in given:  # those that are not given stay as they were recorded
        changes = ModelOptions.create("the model", {"adapter_option": given["adapter_option"]}).adapter_option
        given["adapter_option"] = {**recorded.get("adapter_option", {}), **changes}
    return load_model(record.path, **{**recorded, **given})


def _missing(name: str, path: str) -> WhyboxError:
    remedy = Remedy("If it has moved, `whybox doctor DIR --search FOLDER` finds it.", action="find_moved_files")
    return WhyboxError("missing_data", f"{path} ({name}) is missing.", remedy)


def _changed(name: str, path: str) -> str:
    return f"{path} ({name}) has changed since it was added. Restore the original, or add the new file."


def source_facts(media: Media) -> dict[str, Any]:
    """A new `SourceRecord` as it is stored, without the id that a project gives it."""
    with reading(media.path):
        size = media.path.stat().st_size
    record = SourceRecord(
        source_id="",
        path=str(media.path),
        kind=media.kind,
        v_flip=bool(media.v_flip),
        h_flip=bool(media.h_flip),
        bits=media.bits if media.levels else None,
        levels=list(media.levels) if media.levels else None,
        size=size,
        quick_id=quick_id(media.path),
        quick_id_method=QUICK_ID_METHOD,
        width=media.width,
        height=media.height,
        fps=media.fps,
        frame_count=media.frame_count,
        fourcc=media.fourcc,
        rotation=media.rotation,
        seek_check=None,
        detections_files=[],
        added=now(),
    )
    absent = {key for key in ("rotation", "bits", "levels") if not record.get(key)}
    return record.model_dump(exclude={"source_id", *absent})


def model_facts(model: Model) -> dict[str, Any]:
    """A new `ModelRecord` as it is stored, without the id that a project gives it."""
    record = ModelRecord(
        model_id="",
        path=str(model.path or NO_FILE),
        sha256=model.sha256 or NO_FILE,
        adapter=model.backend,
        options=model.adapter.stored_options(),
    )
    facts = record.model_dump(exclude={"model_id"})
    if not model.path:
        facts["name"] = model.name  # nothing else tells two live objects apart
    return facts


def levels_in_words(levels: Sequence[int] | None) -> str:
    return f"with the levels {Levels(*levels)}" if levels else "with OpenCV's own scaling"


def flips_in_words(v_flip: bool, h_flip: bool) -> str:
    flips = " and ".join(name for name, used in (("v_flip", v_flip), ("h_flip", h_flip)) if used)
    return f"with {flips}" if flips else "without flips"
