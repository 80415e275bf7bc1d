"""Map files: an explanation's arrays and `meta_json`, as a compressed NPZ."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from whybox.arrays import Array
from whybox.detections import Detection
from whybox.explainer import Result
from whybox.explanation import Explanation
from whybox.store.documents import parse_nested, plain
from whybox.store.schema import COORDINATES, SCHEMA_VERSION

MAX_MAP_BYTES = 2**31
"""Unpacked. Occlusion of the largest frame takes 732 MiB."""

_OF_THE_TARGET = ("target_box", "target_obb", "frame_shape")
_OF_THE_RESULT = ("signed", "scale_label", "notes", "columns")


def map_bytes(explanation: Explanation, meta: Mapping[str, Any], others: Sequence[Detection] = ()) -> bytes:
    """`others` are the frame's detections without the target."""
    result, target, explainer = explanation.result, explanation.target, explanation.request.explainer
    document = {
        **result.meta,
        "schema_version": SCHEMA_VERSION,
        "method": explainer.name,
        "method_kind": explainer.kind,
        "map": result.map,
        "map_definition": result.map_definition,
        **COORDINATES,
        "reference_score": result.columns["original_score"],
        "config": explanation.request.method_config(),
        **meta,
        "whybox": {
            **{name: getattr(result, name) for name in _OF_THE_RESULT},
            "other_detections": [{**found.to_json(), "candidate": None} for found in others],
        },
    }
    arrays = {
        **result.arrays,
        "target_box": np.array(target.box, np.float64),
        "target_obb": np.array(target.obb or [np.nan] * 5, np.float64),
        "frame_shape": np.array(explanation.frame.shape[:2], np.int32),
    }
    return _archive(arrays, document)


def with_meta(content: bytes, changes: Mapping[str, Any]) -> bytes:
    """A map file with some keys of its `meta_json` changed. The arrays before it stay as they were compressed."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        *kept, last = archive.infolist()
        meta = json.loads(np.load(io.BytesIO(archive.read(last)), allow_pickle=False).item())
    return _archive({}, {**meta, **changes}, content[: last.header_offset], kept)


def _archive(
    arrays: Mapping[str, Array], meta: Mapping[str, Any], start: bytes = b"", members: Sequence[zipfile.ZipInfo] = ()
) -> bytes:
    """`start` holds the `members` that are written already."""
    content = io.BytesIO()
    content.write(start)
    # As numpy.savez_compressed does it, but at the level that takes a third of the time.
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.filelist.extend(members)
        for name, array in {**arrays, "meta_json": np.array(json.dumps(plain(meta)))}.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return content.getvalue()


def read_map(file: Path | BinaryIO, only: Collection[str] | None = None) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays of a map file, or `only` some, and its `meta_json`."""
    with np.load(file, allow_pickle=False) as stored:
        if sum(member.file_size for member in stored.zip.infolist()) > MAX_MAP_BYTES:
            raise ValueError(f"it unpacks to over the limit of {MAX_MAP_BYTES >> 20:,} MiB")
        names = stored.files
        arrays = {name: stored[name] for name in names if only is None or name in (*only, "meta_json")}
    meta = parse_nested(json.loads, arrays.pop("meta_json").item())
    if not isinstance(meta, dict) or (meta.get("map") and meta["map"] not in names):
        raise ValueError("its meta_json does not go with its arrays")
    return arrays, meta


def read_result(content: bytes) -> Result:
    """The result in a map file that whybox wrote, without its rows."""
    stored, meta = read_map(io.BytesIO(content))
    arrays = {name: array for name, array in stored.items() if name not in _OF_THE_TARGET}
    own = {name: value for name, value in meta.pop("whybox").items() if name in _OF_THE_RESULT}
    return Result(arrays=arrays, map=meta["map"], map_definition=meta["map_definition"], meta=meta, **own)
