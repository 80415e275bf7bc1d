"""Which of a project's events a run covers, as the project is now."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from whybox.errors import WhyboxError
from whybox.progress import warn
from whybox.store._events import Event
from whybox.store._fingerprints import Fingerprint
from whybox.store._project import Project
from whybox.store._run_events import RunEvents
from whybox.store._runs import RETRYABLE, Run
from whybox.study.lookup import current_sources


class Coverage:
    """The events of a run, sorted by what has become of them. All sets and lists hold ids."""

    def __init__(self, run: Run, project: Project) -> None:
        self.run = run
        self.project = project
        self.events = RunEvents(run, project)

    @property
    def finished(self) -> bool:
        return self.run.manifest.get("status") == "completed"

    @cached_property
    def present(self) -> dict[str, Event]:
        """The run's events that the project still has, whether or not the run has explained them."""
        return {name: self.project.events[name] for name in self.events.ids if self.events.state(name) == "present"}

    @cached_property
    def drawn(self) -> set[str]:
        """The sample that the run should have, whether or not it does.

        Each model is explained on its own detections. So another model's event is no part of it if the run's model has
        drawn events of that video and of that class. Nor is an event of a file that was changed and added again.
        """
        current = {source.source_id for source in current_sources(self.project)}
        sample = {
            name: event
            for name, event in self.project.events.items()
            if self.project.in_sample(event) and (event.source_id in current or name in self.present)
        }
        model_id = self.run.config.get("model_id")
        own = [event for event in sample.values() if event.model_id == model_id]
        videos = {event.source_id for event in own}
        classes = {event.detection.class_name for event in own}

        def is_for_another_run(event: Event) -> bool:
            is_covered = event.source_id in videos and event.detection.class_name in classes
            return is_covered and event.model_id not in (None, model_id)

        return {name for name, event in sample.items() if name in self.present or not is_for_another_run(event)}

    @cached_property
    def explained(self) -> list[str]:
        """The present events that have a result."""
        return [name for name, row in self.events.rows.items() if name in self.present and row["status"] == "ok"]

    @cached_property
    def answered(self) -> set[str]:
        """The present events that were explained, or that failed for good, as when another model does not find them."""
        rows = [row for name, row in self.events.rows.items() if name in self.present]
        return {row["event_id"] for row in rows if row["error_code"] not in RETRYABLE} | self._twins

    @cached_property
    def lacking(self) -> set[str]:
        """The drawn events whose detections are not in the run."""
        return self.drawn - self.present.keys() - self._twins

    @cached_property
    def count(self) -> int:
        """How many of the drawn events it has answered. In a project without any, all events count."""
        return len(self.answered & self.drawn) if self.drawn else len(self.answered)

    @cached_property
    def _twins(self) -> set[str]:
        """The drawn events that are not in the run, but whose detection it has explained as another model's event."""
        on_frame = defaultdict(list)
        for name in self.drawn.intersection(self.explained):
            event = self.present[name]
            on_frame[event.source_id, event.frame_index].append(event)
        twins = set()
        for name in self.drawn - self.present.keys():
            absent = self.project.events[name]
            for other in on_frame.get((absent.source_id, absent.frame_index), ()):
                if other.model_id != absent.model_id and Fingerprint.of(other).fits(absent):
                    twins.add(name)
        return twins


def coverages(project: Project, suits: Callable[[Run], bool] | None = None) -> list[Coverage]:
    """One for each run of the project that `suits` and can be read, oldest first."""
    found = []
    for run in Run.all(project.root):
        try:
            if suits is None or suits(run):
                found.append(Coverage(run, project))
        except WhyboxError as error:
            warn(error.message.after(f"The run {run.run_id} cannot be used:"))
    return found
