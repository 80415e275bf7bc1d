"""Which events a run explains, with which model, and which run is resumed."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from whybox.errors import WhyboxError
from whybox.store.events import Event
from whybox.store.project import ModelRecord, Project
from whybox.store.runs import Run

Names: TypeAlias = str | Iterable[str] | None
"""One name or several. None is all."""


def choose_events(project: Project, events: Names, sources: Names, classes: Names, detected_by: Names) -> list[Event]:
    """The events that meet every condition, in the order of a run."""

    def source_names(event: Event) -> set[object]:
        source = project.sources.get(event.source_id)
        return {event.source_id, *((source.path, Path(source.path).name) if source else ())}

    conditions: list[tuple[str, Names, Callable[[Event], set[object]]]] = [
        ("", events, lambda event: {event.event_id}),
        ("of the source ", sources, source_names),
        ("of the class ", classes, lambda event: {event.detection.class_name, str(event.detection.class_id)}),
        ("detected by ", detected_by, lambda event: {event.model_id}),
    ]
    chosen = list(project.events.values())
    for what, given, names_of in conditions:
        if given is None:
            continue
        wanted = {given} if isinstance(given, str) else set(map(str, given))
        if unknown := wanted.difference(itertools.chain.from_iterable(map(names_of, project.events.values()))):
            raise WhyboxError(
                "missing_data", f"{project.root} has no event {what}{min(unknown)}. `whybox events list` shows them."
            )
        chosen = [event for event in chosen if wanted & names_of(event)]
    if not chosen:
        advice = "None meets all the conditions" if project.events else "`whybox events` or `whybox explain` adds some"
        raise WhyboxError("missing_data", f"There are no events to explain in {project.root}. {advice}.")
    return sorted(chosen, key=lambda event: (event.source_id, event.frame_index))


def model_of(project: Project, events: Sequence[Event]) -> str:
    """The id of the model that detected the events or, if they name none, of the project's only one."""
    used = sorted({event.model_id for event in events if event.model_id} or project.models)
    if not used:
        raise WhyboxError("invalid_config", f"{project.root} has no model. Give the detector's weights with --model.")
    if len(used) > 1:
        raise WhyboxError(
            "invalid_config",
            f"A run has one model, and these events may be of {' or '.join(used)}. Choose the events of one with "
            "--detected-by, or explain them all with one --model.",
        )
    return used[0]


def recorded(project: Project, model_id: str) -> ModelRecord:
    if model_id not in project.models:
        known = ", ".join(project.models) or "no model"
        raise WhyboxError("missing_data", f"project.json does not list {model_id}; it has {known}. Give a --model.")
    return project.models[model_id]


def run_to_resume(project: Project, run_id: str | None) -> Run:
    """The named run, else the newest unfinished one, else the newest."""
    unfinished = [] if run_id else [run for run in Run.all(project.root) if run.unfinished]
    run = unfinished[-1] if unfinished else Run.open(project.root, run_id)
    if "setup" not in run.manifest and (run.unfinished or run_id):
        raise WhyboxError(
            "invalid_config",
            f"The run {run.run_id} was begun by another program, whose numbers whybox will not mix with its own. "
            f"Repeat it with --config {run.folder / 'config.json'}, or name another with --run.",
        )
    return run
