"""What a run's `config.json` and `manifest.json` hold. A stored file is checked against these types as it is read.

A run of YORU-Explain lacks some keys, and any run may have more. docs/files.md says what each key holds.
A key with `SkipValidation` has that type as whybox writes it, but a file with another value there still opens.
"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import Field, SkipValidation, with_config
from typing_extensions import NotRequired, TypedDict

from whybox.store._fingerprints import StoredFingerprint
from whybox.store._json_types import AS_STORED, Amount, check_types
from whybox.store._rows import RarelyNone
from whybox.store._schema import CONFIG_KIND, MANIFEST_KIND
from whybox.store.documents import read_json


class _Heading(TypedDict, total=False):
    schema_version: SkipValidation[str]
    kind: SkipValidation[str]
    run_id: SkipValidation[str]
    created: SkipValidation[str]
    method: SkipValidation[str]


@with_config(AS_STORED)
class Config(_Heading, total=False):
    """What a run was asked."""

    request: SkipValidation[dict[str, Any]]
    method_config: SkipValidation[dict[str, Any]]
    score_types: SkipValidation[dict[str, str]]
    identity_modes: SkipValidation[list[str]]
    model_id: str | RarelyNone
    model_options: SkipValidation[dict[str, Any]]
    adapter: SkipValidation[str]
    adapter_version: SkipValidation[str]
    frame_access: SkipValidation[str]
    seed: SkipValidation[int | None]
    engine: SkipValidation[str]
    device: SkipValidation[str]
    events: list[str]
    event_marks: dict[str, StoredFingerprint]


@with_config(AS_STORED)
class Manifest(_Heading, total=False):
    """What a run ran with, and how it ended."""

    status: str
    method_kind: SkipValidation[str]
    project: SkipValidation[Any]
    software: SkipValidation[dict[str, Any]]
    hardware: SkipValidation[dict[str, Any]]
    adapter: SkipValidation[dict[str, Any]]
    model: dict[str, Any] | RarelyNone
    model_record_sha256: SkipValidation[str]
    setup: SkipValidation[dict[str, Any]]
    plugin_code: SkipValidation[dict[str, dict[str, str]]]
    coordinate_system: SkipValidation[str]
    coordinate_system_description: SkipValidation[str]
    baseline_note: SkipValidation[str | None]
    interpretation: SkipValidation[str]
    identity_check: dict[str, Any] | None
    sittings: SkipValidation[list[dict[str, Any]]]
    elapsed_s: SkipValidation[float]
    # These come when it ends.
    finished: SkipValidation[str]
    inputs: list[dict[str, Any]] | RarelyNone
    engine: SkipValidation[dict[str, Any]]
    events: dict[str, int]
    error_codes: dict[str, int] | None
    files: SkipValidation[dict[str, str]]


@with_config(AS_STORED)
class ResumableConfig(TypedDict):
    """What a `Config` must have besides, for whybox to go on with its run."""

    run_id: Annotated[str, Field(pattern=r"^[\w+.-]+$")]
    method: Annotated[str, Field(max_length=100)]
    events: list[str]
    model_id: str
    engine: str
    device: str


class _CheckedFrame(TypedDict):
    source_id: str
    frame_index: int


class _IdentityCheck(TypedDict):
    status: str
    frame: _CheckedFrame


class _Weights(TypedDict):
    model_id: str
    weights: str


@with_config(AS_STORED)
class ResumableManifest(TypedDict):
    """What a `Manifest` must have besides, for whybox to go on with its run."""

    setup: dict[str, Any]
    model: _Weights
    identity_check: _IdentityCheck | None
    sittings: NotRequired[list[Any]]
    elapsed_s: NotRequired[Amount]


def read_config(path: Path) -> Config:
    document = read_json(path, CONFIG_KIND)
    check_types(document, Config, path)
    return cast(Config, document)


def read_manifest(path: Path) -> Manifest:
    document = read_json(path, MANIFEST_KIND)
    check_types(document, Manifest, path)
    return cast(Manifest, document)
