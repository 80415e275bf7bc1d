"""The hashes that identify files, frames and requests, as YORU-Explain computes them."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from whybox.arrays import Image
from whybox.errors import WhyboxError, reading

__all__ = ["content_hash", "file_sha256", "frame_sha1", "given_hash", "json_sha256", "model_sha256", "quick_id"]

QUICK_ID_METHOD = "sha256(size, first 8 MiB, last 8 MiB)"

MAX_MODEL_FILES = 10_000
"""In a model that is a folder. One from Hugging Face has about ten."""

_MADE_BY_THE_SYSTEM = {"thumbs.db", "desktop.ini", "__pycache__"}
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


def content_hash(path: str | os.PathLike[str]) -> str:
    """A hash of the whole file at `path`, by which a change is noticed. It is far quicker than SHA-256."""
    digest = xxhash.xxh3_128()
    with reading(path), Path(path).open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def model_sha256(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a model's file. For a folder, it is that of the names and hashes of all the files within.

    Hidden files and folders, such as `.git`, are no part of a model. Nor is what Windows or Python leaves there.
    """
    folder = Path(path)
    with reading(path):
        if not folder.is_dir():
            return file_sha256(path)
        files = list(itertools.islice(_entries_within(folder), MAX_MODEL_FILES + 1))
    if len(files) > MAX_MODEL_FILES:
        raise WhyboxError(
            "invalid_config",
            f"{path} has over {MAX_MODEL_FILES:,} files and folders. Give a folder that contains only the model.",
        )
    # macOS spells some letters of a name in another way.
    names = {unicodedata.normalize("NFC", file.relative_to(folder).as_posix()): file for file in files}
    return json_sha256({name: file_sha256(file) for name, file in names.items() if file.is_file()})


def _entries_within(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if not entry.name.startswith(".") and entry.name.lower() not in _MADE_BY_THE_SYSTEM:
            yield entry
            if entry.is_dir():
                yield from _entries_within(entry)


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
