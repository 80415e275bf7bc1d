"""Which events a run explains, and which run is resumed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from whybox.errors import Remedy, WhyboxError
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.store._runs import Run
from whybox.study._events import list_events
from whybox.study._model_choice import model_record


def choose_events(project: Project, conditions: Mapping[str, Any]) -> list[Event]:
    """The events that meet every condition, in the order of a run. Those of `list_events`, and `detected_by`."""
    rest = {name: value for name, value in conditions.items() if name != "detected_by"}
    chosen = list_events(project.root, **rest) if rest else list(project.events.values())
    if "detected_by" in conditions:
        model_id = model_record(project, conditions["detected_by"]).model_id
        chosen = [event for event in chosen if event.model_id == model_id]
    if not chosen or conditions.get("ids") == []:
        cause = f"There are no events to explain in {project.root}."
        if project.events:
            raise WhyboxError("missing_data", f"{cause} None meets all the conditions.")
        remedy = Remedy("`whybox events` or `whybox explain` adds some.", action="add_events")
        raise WhyboxError("missing_data", cause, remedy)
    return sorted(chosen, key=lambda event: (event.source_id, event.frame_index))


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
