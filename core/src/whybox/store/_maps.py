"""Map files: an explanation's arrays and `meta_json`, as a compressed NPZ."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from whybox._explain.explanation import Explanation
from whybox.arrays import Array
from whybox.detections import Detection
from whybox.explainer import Result
from whybox.files._npz import Npz, open_npz
from whybox.store._schema import COORDINATES, SCHEMA_VERSION
from whybox.store.documents import pack_remedies, parse_nested, plain, unpack_remedies

_ADVICE = "Restore it, or explain the event again."
_TARGET_ARRAYS = ("target_box", "target_obb", "frame_shape")
_RESULT_FIELDS = ("signed", "scale_label", "notes", "columns")


def map_bytes(explanation: Explanation, meta: Mapping[str, Any], others: Sequence[Detection] = ()) -> bytes:
    """`others` are the frame's detections without the target."""
    result = explanation.result
    target = explanation.target
    explainer = explanation.request.explainer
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
            **pack_remedies({name: getattr(result, name) for name in _RESULT_FIELDS}),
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
    with open_npz(io.BytesIO(content), _ADVICE) as stored:
        *kept, last = stored.members.values()
        meta = _meta(stored)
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
    """The arrays of a map file, or `only` some, and its `meta_json`. A damaged or absent file is `missing_data`."""
    with open_npz(file, _ADVICE) as stored:
        meta = _meta(stored)
        if meta.get("map") and meta["map"] not in list(stored.members):
            raise ValueError("its meta_json does not go with its arrays")
        names = set(stored.members if only is None else only) - {"meta_json"}
        return stored.read(names), meta


def _meta(stored: Npz) -> dict[str, Any]:
    text = stored.read(["meta_json"]).get("meta_json")
    if text is not None and text.dtype.kind in "SU":
        meta = parse_nested(json.loads, text.item())
        if isinstance(meta, dict):
            return meta
    raise ValueError("its meta_json does not go with its arrays")


def read_result(content: bytes) -> Result:
    """The result in a map file that whybox wrote, without its rows."""
    stored, meta = read_map(io.BytesIO(content))
    arrays = {name: array for name, array in stored.items() if name not in _TARGET_ARRAYS}
    own = {name: value for name, value in unpack_remedies(meta.pop("whybox")).items() if name in _RESULT_FIELDS}
    return Result(arrays=arrays, map=meta["map"], map_definition=meta["map_definition"], meta=meta, **own)
