"""Which events a run explains, and which run is resumed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from whybox.errors import Message, Remedy, WhyboxError
from whybox.progress import warn
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.store._runs import Run
from whybox.study._events import list_events
from whybox.study._model_choice import model_record
from whybox.text import counted


def choose_events(project: Project, conditions: Mapping[str, Any], *, model_is_given: bool) -> list[Event]:
    """The events that meet every condition, in the order of a run. Those of `list_events`, and `detected_by`."""
    rest = {name: value for name, value in conditions.items() if name != "detected_by"}
    chosen = list_events(project.root, **rest) if rest else list(project.events.values())
    if "detected_by" in conditions:
        model_id = conditions["detected_by"]
        if model_id not in project.removed_ids:
            model_record(project, model_id)
        chosen = [event for event in chosen if event.model_id == model_id]
    if "ids" not in conditions:
        chosen = _without_removed(project, chosen, model_is_given)
    if not chosen or conditions.get("ids") == []:
        cause = f"There are no events to explain in {project.root}."
        if project.events:
            raise WhyboxError("missing_data", f"{cause} None meets all the conditions.")
        remedy = Remedy("`whybox events` or `whybox explain` adds some.", action="add_events")
        raise WhyboxError("missing_data", cause, remedy)
    return sorted(chosen, key=lambda event: (event.source_id, event.frame_index))


def _without_removed(project: Project, events: list[Event], model_is_given: bool) -> list[Event]:
    """Pass over the events whose source was removed. Those of a removed model can be explained with another."""
    removed = project.removed_ids
    kept = [event for event in events if event.source_id not in removed]
    if passed_over := len(events) - len(kept):
        warn(f"The run leaves out {counted(passed_over, 'event')} whose video or image was removed from the project.")
    with_model = [event for event in kept if event.model_id not in removed]
    if model_is_given or len(with_model) in (0, len(kept)):
        return kept
    cause = f"The run leaves out {counted(len(kept) - len(with_model), 'event')} whose model was removed."
    warn(Message(cause, Remedy("To explain them too, give a {--model}.")))
    return with_model


def run_to_resume(project: Project, run_id: str | None) -> Run:
    """The named run, else the newest unfinished one, else the newest."""
    unfinished = [] if run_id else [run for run in Run.all(project.root) if run.unfinished]
    run = unfinished[-1] if unfinished else Run.open(project.root, run_id)
    if "setup" not in run.manifest and (run.unfinished or run_id):
        raise WhyboxError(
            "invalid_config",
            f"The run {run.run_id} was begun by another program, whose numbers whybox will not mix with its own.",
            Remedy(
                "Repeat it with {--config} {file}, or name another with {--run}.",
                action="repeat_run",
                file=run.folder / "config.json",
            ),
        )
    return run
