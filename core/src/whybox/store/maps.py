"""Map files: an explanation's arrays and `meta_json`, as a compressed NPZ."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from whybox.explainer import Result
from whybox.explanation import Explanation
from whybox.store.documents import plain
from whybox.store.schema import COORDINATES, SCHEMA_VERSION, check_version

_OF_THE_TARGET = ("target_box", "target_obb", "frame_shape", "meta_json")


def map_bytes(explanation: Explanation, meta: Mapping[str, Any]) -> bytes:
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
            "signed": result.signed,
            "scale_label": result.scale_label,
            "notes": result.notes,
            "columns": result.columns,
            "engine": explanation.engine,
        },
    }
    arrays = {
        **result.arrays,
        "target_box": np.array(target.box, np.float64),
        "target_obb": np.array(target.obb or [np.nan] * 5, np.float64),
        "frame_shape": np.array(explanation.frame.shape[:2], np.int32),
        "meta_json": np.array(json.dumps(plain(document))),
    }
    content = io.BytesIO()
    # As numpy.savez_compressed does it, but at the level that takes a third of the time.
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return content.getvalue()


def read_result(path: Path, rows: Sequence[Mapping[str, Any]]) -> tuple[Result, dict[str, Any]]:
    """The result in a map file that whybox wrote, and the engine that made it."""
    with np.load(path, allow_pickle=False) as stored:
        arrays = {name: stored[name] for name in stored.files if name not in _OF_THE_TARGET}
        meta = json.loads(stored["meta_json"].item())
    check_version(meta["schema_version"], path)
    own = meta.pop("whybox")
    engine = own.pop("engine")
    return Result(
        arrays=arrays, map=meta["map"], map_definition=meta["map_definition"], rows=rows, meta=meta, **own
    ), engine
