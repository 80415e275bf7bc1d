"""The hashes that identify files, frames and requests, as YORU-Explain computes them."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from whybox.arrays import Image
from whybox.errors import reading

__all__ = ["file_sha256", "frame_sha1", "given_hash", "json_sha256", "quick_id"]

QUICK_ID_METHOD = "sha256(size, first 8 MiB, last 8 MiB)"

_BLOCK = 8 * 1024 * 1024


def quick_id(path: str | os.PathLike[str]) -> str:
    """Identify a file of any size by its size and its two ends. A change in the middle goes unseen."""
    with reading(path), Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        digest = hashlib.sha256(str(size).encode("ascii"))
        digest.update(file.read(_BLOCK))
        file.seek(max(_BLOCK, size - _BLOCK))
        digest.update(file.read(_BLOCK))
    return f"q1:{digest.hexdigest()}"


def file_sha256(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a whole file."""
    digest = hashlib.sha256()
    with reading(path), Path(path).open("rb") as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()


def frame_sha1(pixels: Image) -> str:
    """The SHA-1 of a frame's shape, type and pixels, whatever their layout in memory."""
    digest = hashlib.sha1(f"{pixels.shape}|{pixels.dtype.str}|".encode("ascii"), usedforsecurity=False)
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.hexdigest()


def json_sha256(value: object) -> str:
    """The SHA-256 of `value` as JSON with sorted keys, no spaces and ASCII escapes."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode("ascii")).hexdigest()


def given_hash(given: Mapping[str, Any]) -> str | None:
    """The hash of what a method and a baseline gathered for an event, or None if they gathered nothing.

    Args:
        given: JSON values, arrays, dataclasses and pydantic models, by the name of what gathered them.
    """
    return xxhash.xxh3_128_hexdigest(json.dumps(given, default=_as_json).encode()) if given else None


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.shape, value.dtype.str, xxhash.xxh3_128_hexdigest(value.tobytes())
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else vars(value)
