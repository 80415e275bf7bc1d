"""Where an event came from: what a method or a baseline may gather from, since it sees no files later."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from whybox.progress import Progress, silent
from whybox.store._events import Event
from whybox.store._project import Project, SourceRecord


@dataclass(frozen=True)
class Origin:
    """An event in its project. `memo` lasts until the run ends or stops, so that a file need be read only once."""

    project: Project
    source: SourceRecord
    event: Event
    memo: dict[Any, Any] = field(default_factory=dict)
    progress: Progress = silent
