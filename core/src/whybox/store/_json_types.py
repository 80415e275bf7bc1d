"""The types of the keys that whybox reads from a project's and a run's JSON files. Other keys may hold anything.

A file is checked against these once, as it is read, so that no later code meets a value that it cannot use.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from whybox.errors import WhyboxError
from whybox.store._events import Purpose
from whybox.store._schema import CONFIG_KIND, MANIFEST_KIND, PROJECT_KIND

MAX_PATH_LENGTH = 4096


def _usable_path(text: str) -> str:
    if b"\0" in os.fsencode(text) or len(text) > MAX_PATH_LENGTH:
        raise ValueError(f"a path has no NUL, and at most {MAX_PATH_LENGTH:,} characters")
    return text


_Path = Annotated[str, AfterValidator(_usable_path)]
_Amount = Annotated[float, Field(ge=0, le=2**63)]


class Shape(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True, protected_namespaces=())


class _File(Shape):
    path: _Path
    size: _Amount | None = None
    quick_id: str | None = None


class _SeekCheck(Shape):
    status: str = ""


class _Tracks(Shape):
    named: dict[Annotated[str, Field(pattern=r"^-?[0-9]{1,18}$")], dict[str, str]] = {}
    only_these: bool = False


class _Source(_File):
    source_id: str
    kind: str
    v_flip: bool = False
    h_flip: bool = False
    width: _Amount | None = None
    height: _Amount | None = None
    fps: _Amount | None = None
    frame_count: _Amount | None = None
    unit_id: str | int | None = None
    group: str | int | None = None
    tracks: _Tracks | None = None
    seek_check: _SeekCheck | None = None
    detections_files: list[_File] | None = None
    other_detections_files: list[_File] | None = None


class _Model(Shape):
    model_id: str
    path: _Path
    sha256: str
    adapter: str
    options: dict[str, Any] = {}
    class_names: list[str] | None = None


class _Mark(Shape):
    source_id: str
    frame_index: int
    class_id: int
    target_class: int
    box: Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]


class _Purpose(_Mark):
    purpose: Purpose


class _Project(Shape):
    sources: list[_Source] = []
    models: list[_Model] = []
    removed: dict[str, list[Any]] = {}
    last_event_id: str = ""
    event_purposes: dict[str, _Purpose] = {}


class _Config(Shape):
    events: list[str] = []
    event_marks: dict[str, _Mark] = {}
    model_id: str | None = None


class _Manifest(Shape):
    status: str = ""
    events: dict[str, int] = {}
    error_codes: dict[str, int] | None = None
    identity_check: dict[str, Any] | None = None
    model: dict[str, Any] | None = None
    inputs: list[dict[str, Any]] | None = None


SHAPES: dict[str, type[Shape]] = {PROJECT_KIND: _Project, CONFIG_KIND: _Config, MANIFEST_KIND: _Manifest}
"""By a file's `kind`, whichever program wrote it."""


class OwnConfig(Shape):
    """What it takes to go on with a run that whybox began."""

    run_id: Annotated[str, Field(pattern=r"^[\w+.-]+$")]
    method: Annotated[str, Field(max_length=100)]
    events: list[str]
    model_id: str
    engine: str
    device: str


class _Frame(Shape):
    source_id: str
    frame_index: int


class _Check(Shape):
    status: str
    frame: _Frame


class _Weights(Shape):
    model_id: str
    weights: str


class OwnManifest(Shape):
    """As `OwnConfig`."""

    setup: dict[str, Any]
    model: _Weights
    identity_check: _Check | None
    sittings: list[Any] = []
    elapsed_s: _Amount = 0


def check_shape(document: dict[str, Any], shape: type[Shape], path: Path) -> None:
    try:
        shape.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        cause = "Input should be an object" if problem["type"] == "model_type" else problem["msg"]
        raise WhyboxError(
            "invalid_config", f"{path}: {where} is wrong ({cause}). Undo the last edit, or restore a copy."
        ) from None
