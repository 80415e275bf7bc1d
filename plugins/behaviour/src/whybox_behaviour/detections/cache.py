"""Arrays in the project's `index` folder. One that is damaged is made again."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox.files import new_folder, read_arrays, write_atomically
from whybox.hashes import json_sha256

_FORMAT = "whybox-behaviour-2"


def key_of(*parts: Any) -> str:
    return json_sha256([_FORMAT, *parts])[:32]


def load(path: Path) -> dict[str, Array] | None:
    with contextlib.suppress(WhyboxError):
        return read_arrays(path)
    return None


def save(path: Path, arrays: Mapping[str, Any]) -> None:
    content = io.BytesIO()
    np.savez(content, **arrays)
    with new_folder(path.parent):
        write_atomically({path: content.getvalue()})


def cached(path: Path, make: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    """For what is quick to make again, so that a project which cannot be written to still works."""
    arrays = load(path)
    if arrays is None:
        arrays = make()
        with contextlib.suppress(WhyboxError):
            save(path, arrays)
    return arrays
