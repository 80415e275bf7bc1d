"""Where an event came from: what a method or a baseline may gather from, since it sees no files later."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xxhash
from pydantic import BaseModel

from whybox.progress import Progress, silent
from whybox.store.events import Event
from whybox.store.project import Project, SourceRecord


@dataclass(frozen=True)
class Origin:
    """An event in its project. `memo` lasts for a sitting of a run, so that a file need be read only once."""

    project: Project
    source: SourceRecord
    event: Event
    memo: dict[Any, Any] = field(default_factory=dict)
    progress: Progress = silent


def given_hash(given: Mapping[str, Any]) -> str | None:
    """Of what was gathered, which is made of JSON values, arrays, dataclasses and pydantic models. None of nothing."""

    def spelled(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.shape, value.dtype.str, xxhash.xxh3_128_hexdigest(value.tobytes())
        return value.model_dump(mode="json") if isinstance(value, BaseModel) else vars(value)

    return xxhash.xxh3_128_hexdigest(json.dumps(given, default=spelled).encode()) if given else None
