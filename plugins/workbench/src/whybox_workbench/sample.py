"""What belongs to the study's sample, and what is in the project for another reason."""

from __future__ import annotations

from typing import Any, Literal

from whybox import Event, Project
from whybox.study.lookup import current_sources

KEPT = "kept in Explore"
"""The note of an event that somebody chose by eye."""
LEFT_OUT = "left_out"
"""The key, in `project.json`, of a source or a model that the workbench no longer offers."""
_ERRORS = ("false positive: ", "miss: ")
"""How the evaluation plugin's notes begin."""


def is_left_out(record: Any) -> bool:
    """Of a source's or a model's record, or None."""
    return bool(record and record.get(LEFT_OUT))


def purpose(project: Project, event: Event) -> Literal["sample", "kept", "error", "left_out"]:
    if is_left_out(project.sources.get(event.source_id)) or is_left_out(project.models.get(event.model_id or "")):
        return "left_out"
    return "kept" if event.note == KEPT else "error" if (event.note or "").startswith(_ERRORS) else "sample"


def sources_to_draw_from(project: Project) -> list[str]:
    """Not the labelled images that came in with an evaluation's errors."""
    erring = {it.source_id for it in project.events.values() if (it.note or "").startswith(_ERRORS)}
    return [it.source_id for it in current_sources(project) if not is_left_out(it) and it.source_id not in erring]
