"""How a run stands to its project as that is now: which events count, and whether a result is still current."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from whybox.hashes import json_sha256
from whybox.store._events import Event, Purpose
from whybox.store._project import Project
from whybox.store._run_events import State
from whybox.store._runs import Run
from whybox.store._schema import BOX_COLUMNS, OBB_COLUMNS
from whybox.store.documents import plain
from whybox.study._coverage import Coverage
from whybox.study._current_run import ranked_runs
from whybox.study._run_inputs import changed_inputs, model_name
from whybox.study._shortfalls import shortfalls
from whybox.study.run_settings import first_of_each, settings_of
from whybox.study.units import project_animals
from whybox.text import counted

_GONE = {"removed": "it was removed from the project", "replaced": "it was removed, and another event has its id"}
_NOT_DRAWN = {"chosen": "it was chosen by hand", "error": "it was added as an error of the detector"}
_LEFT_OUT = "its video or model was removed from the project"
_REPEATED = "it is the same detection as another event"
_DETECTION_CELLS = (
    *("video_id", "frame_index", "frame_sha1", "detection_id", "candidate_index", "class_id", "target_class"),
    *BOX_COLUMNS,
    *OBB_COLUMNS,
)
"""The cells of a result that tell which detection the run's model has found for an event."""
_PURPOSE_WORDS: dict[Purpose, str] = {
    "chosen": "chosen by hand",
    "error": "added as errors",
    "drawn": "of a removed video or model",
}
_CHANGES = {
    "run": "It was made from another run.",
    "results": "The run's results have changed since it was made, as when a run is resumed.",
    "events": "Events of the run have been removed, or their purposes changed, since it was made.",
    "sample": "The project's drawn events have changed since it was made.",
    "inputs": "A video, its flips, the model's weights or a plugin's code have changed since it was made.",
    "other_runs": "The runs that it would be compared with have changed since it was made.",
    "animals": "The animals or groups of the videos have changed since it was made.",
}


class Standing:
    """A run beside its project as that is now: which of its events count, and where it falls short.

    It describes one moment. Make a new one after the project or the run has changed.

    Args:
        run: The run.
        project: Its project, if that is open already.
    """

    def __init__(self, run: Run, project: Project | None = None) -> None:
        self.run = run
        self.project = project or Project.open(run.folder.parent.parent)
        self._coverage = Coverage(run, self.project)
        self._events = self._coverage.events

    def state(self, event_id: str) -> State:
        """`present`, `removed`, or `replaced` if the project has given the id to another event."""
        return self._events.state(event_id)

    def event(self, event_id: str) -> Event:
        """The event that the run explained under this id, even if it has since been removed or replaced."""
        return self._events.event(event_id)

    def shares(self, event_id: str, other: Standing) -> bool:
        """Whether the `other` run of the project has the same event under this id."""
        ours = self._events.fingerprint(event_id)
        theirs = other._events.fingerprint(event_id)
        return bool(ours and theirs and ours.same_detection(theirs))

    @property
    def present(self) -> dict[str, Event]:
        """The run's events that the project still has, by id, whether or not the run has explained them."""
        return self._coverage.present

    @cached_property
    def is_sample(self) -> bool:
        """Whether the run has any drawn event. If not, its figures hold for its events alone."""
        return any(self.project.in_sample(event) for event in self.present.values())

    def left_out(self, *, all_events: bool = False) -> dict[str, str]:
        """The run's events that statistics do not count, each with the reason.

        Args:
            all_events: Count also the events that were not drawn. They count anyway if the run has no drawn event.
        """
        return self._not_wanted(all_events) | dict.fromkeys(self.repeats(all_events=all_events), _REPEATED)

    def repeats(self, *, all_events: bool = False) -> list[str]:
        """Those of `left_out` that would count a detection again, as when it was drawn with each of two models.

        Args:
            all_events: Count also the events that were not drawn.
        """
        not_wanted = self._not_wanted(all_events)
        wanted = [self.present[name] for name in self._coverage.explained if name not in not_wanted]
        # Of several, one with a track is kept, because its animal may be known by that.
        wanted.sort(key=lambda event: (not self.project.in_sample(event), event.track_id is None))
        kept: dict[tuple[Any, ...], str] = {}
        for event in wanted:
            row: Mapping[str, Any] = self._events.rows[event.event_id]
            kept.setdefault(tuple(row.get(name) for name in _DETECTION_CELLS), event.event_id)
        return sorted({event.event_id for event in wanted}.difference(kept.values()))

    def _not_wanted(self, all_events: bool) -> dict[str, str]:
        reasons = {}
        for name in self._events.ids:
            event = self.present.get(name)
            if event is None:
                reasons[name] = _GONE[self.state(name)]
            elif event.source_id in self.project.removed_ids:
                reasons[name] = _LEFT_OUT
            elif self.is_sample and not all_events and not self.project.in_sample(event):
                reasons[name] = _NOT_DRAWN.get(event.purpose, _LEFT_OUT)
        return reasons

    def sample_notes(self, *, all_events: bool = False) -> list[str]:
        """Sentences on the events that are not drawn or are repeats, and on a result that is of no sample.

        Args:
            all_events: Whether the result counts also the events that were not drawn.
        """
        notes = self._purpose_notes(all_events)
        if repeats := self.repeats(all_events=all_events):
            notes.append(
                f"Each detection counts once. Left out: {counted(len(repeats), 'event')} for which this model gives "
                "the same detection as for another event."
            )
        return notes

    def _purpose_notes(self, all_events: bool) -> list[str]:
        others = [event for event in self.present.values() if not self.project.in_sample(event)]
        if not others:
            return []
        counts = Counter(event.purpose for event in others)
        kinds = ", ".join(f"{counts[purpose]:,} {text}" for purpose, text in _PURPOSE_WORDS.items() if counts[purpose])
        if self.is_sample and not all_events:
            return [f"Only the drawn events count. Left out: {kinds}."]
        return [
            f"These events are not a sample, as they include some that were not drawn ({kinds}). "
            "The result is true of these events only."
        ]

    @cached_property
    def model_name(self) -> str:
        """A name for the run's model that tells two files called `best.pt` apart."""
        return model_name(self.run, self.project)

    @property
    def lacking(self) -> set[str]:
        """The ids of the project's drawn events whose detections are not in the run."""
        return self._coverage.lacking

    def shortfalls(self) -> list[str]:
        """A sentence for each way in which the run does not describe the project as it is now."""
        return shortfalls(self._coverage, self.changed_inputs.values())

    def made_from(self, *, animals: bool = True, other_runs_except: Collection[str] | None = None) -> dict[str, str]:
        """JSON to store with a result, for `changes_since`.

        Args:
            animals: Whether the animals and groups of the videos enter the result.
            other_runs_except: Give it if the result compares the run with its model's current run of each other
                method and settings. It names the methods that take no part in that.
        """
        rows = self._events.rows
        parts: dict[str, Any] = {
            "results": {name: [row["status"], row["original_score"], row["cache_key"]] for name, row in rows.items()},
            "events": {name: [event.purpose, self.project.in_sample(event)] for name, event in self.present.items()},
            "sample": sorted(self._coverage.drawn) if self.is_sample else [],
            "inputs": sorted(self.changed_inputs),
        }
        if animals:
            sources = {row["video_id"] for row in rows.values()} & self.project.sources.keys()
            named = project_animals(self.project)
            parts["animals"] = {name: vars(named[name]) for name in sources}
        record = {"run": self.run.run_id}
        if other_runs_except is not None:
            parts["other_runs"] = self._other_runs(other_runs_except)
            record["other_runs_except"] = " ".join(other_runs_except)
        return record | {name: json_sha256(plain(part))[:16] for name, part in parts.items()}

    def _other_runs(self, except_methods: Collection[str]) -> dict[str, list[str]]:
        """For each run that this one can be compared with, the events that both have explained."""
        shared = {}
        for run in first_of_each(ranked_runs(self.project.root)):
            same_model = run.config.get("model_id") == self.run.config.get("model_id")
            suits = same_model and run.manifest.get("method") not in except_methods
            if suits and settings_of(run) != settings_of(self.run):
                theirs = Coverage(run, self.project).explained
                shared[run.run_id] = sorted(set(self._coverage.explained).intersection(theirs))
        return {name: events for name, events in shared.items() if events}

    def changes_since(self, made_from: object) -> list[str]:
        """Why a result is out of date. No sentence means that it is current.

        Args:
            made_from: What `made_from` gave when the result was made, as it was read back from the result's file.
        """
        if not isinstance(made_from, Mapping) or "run" not in made_from:
            return ["It does not record what it was made from, so it may be out of date."]
        methods = str(made_from.get("other_runs_except", "")).split() if "other_runs" in made_from else None
        now = self.made_from(animals="animals" in made_from, other_runs_except=methods)
        return [text for name, text in _CHANGES.items() if name in now and made_from.get(name) != now[name]]

    @cached_property
    def changed_inputs(self) -> dict[str, str]:
        """By id, a sentence for each video, model or plugin that has changed since the run. `shortfalls` has them."""
        return changed_inputs(self.run, self.project)
