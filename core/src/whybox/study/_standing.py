"""How a run stands to its project as that is now, and which run describes the project best."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any

from whybox.errors import Message, Remedy, WhyboxError
from whybox.hashes import json_sha256
from whybox.progress import warn
from whybox.request import DEFAULT_METHOD
from whybox.store._events import Event, Purpose
from whybox.store._fingerprints import Fingerprint
from whybox.store._project import Project
from whybox.store._run_events import RunEvents, State
from whybox.store._runs import RETRYABLE, Run
from whybox.store._schema import BOX_COLUMNS, OBB_COLUMNS
from whybox.store.documents import plain
from whybox.study._run_inputs import changed_inputs, model_name
from whybox.study.lookup import PathLike, full_path
from whybox.study.run_settings import first_of_each, settings_of
from whybox.study.units import project_animals
from whybox.text import counted

_GONE = {"removed": "it was removed from the project", "replaced": "it was removed, and another event has its id"}
_NOT_DRAWN = {"chosen": "it was chosen by hand", "error": "it was added as an error of the detector"}
_LEFT_OUT = "its video or model is left out of the study"
_REPEATED = "it is the same detection as another event"
_DETECTION = (
    *("video_id", "frame_index", "frame_sha1", "detection_id", "candidate_index", "class_id", "target_class"),
    *BOX_COLUMNS,
    *OBB_COLUMNS,
)
"""The cells of a result that tell which detection the run's model has found for an event."""
_KINDS: dict[Purpose, str] = {
    "chosen": "chosen by hand",
    "error": "added as errors",
    "drawn": "of a left-out video or model",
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
    """

    def __init__(self, run: Run, project: Project | None = None) -> None:
        self.run = run
        self.project = project or Project.open(run.folder.parent.parent)
        self._events = RunEvents(run, self.project)

    def state(self, event_id: str) -> State:
        """`present`, `removed`, or `replaced` if the project has given the id to another event."""
        return self._events.state(event_id)

    def event(self, event_id: str) -> Event:
        """The event that the run explained under this id, even if it has since been removed or replaced."""
        return self._events.event(event_id)

    def shares(self, event_id: str, other: Standing) -> bool:
        """Whether another run of the project has the same event under this id."""
        ours = self._events.fingerprint(event_id)
        theirs = other._events.fingerprint(event_id)
        return bool(ours and theirs and ours.same_detection(theirs))

    @cached_property
    def present(self) -> dict[str, Event]:
        """The run's events that the project still has, by id, whether or not the run has explained them."""
        return {name: self.project.events[name] for name in self._events.ids if self.state(name) == "present"}

    @cached_property
    def is_sample(self) -> bool:
        """Whether the run has any drawn event. If not, its figures hold for its events alone."""
        return any(self.project.in_sample(event) for event in self.present.values())

    def left_out(self, *, all_events: bool = False) -> dict[str, str]:
        """The run's events that statistics do not count, each with the reason.

        Events that are not drawn count only with `all_events`, or if the run has no drawn event.
        """
        return self._not_wanted(all_events) | dict.fromkeys(self.repeats(all_events=all_events), _REPEATED)

    def repeats(self, *, all_events: bool = False) -> list[str]:
        """Those of `left_out` that would count a detection again, as when it was drawn with each of two models."""
        not_wanted = self._not_wanted(all_events)
        wanted = [self.present[name] for name in self._explained if name not in not_wanted]
        # Of several, one with a track is kept, because its animal may be known by that.
        wanted.sort(key=lambda event: (not self.project.in_sample(event), event.track_id is None))
        kept: dict[tuple[Any, ...], str] = {}
        for event in wanted:
            row = self._events.rows[event.event_id]
            kept.setdefault(tuple(row[name] for name in _DETECTION), event.event_id)
        return sorted({event.event_id for event in wanted}.difference(kept.values()))

    def _not_wanted(self, all_events: bool) -> dict[str, str]:
        reasons = {}
        for name in self._events.ids:
            event = self.present.get(name)
            if event is None:
                reasons[name] = _GONE[self.state(name)]
            elif self.is_sample and not all_events and not self.project.in_sample(event):
                reasons[name] = _NOT_DRAWN.get(event.purpose, _LEFT_OUT)
        return reasons

    def sample_notes(self, *, all_events: bool = False) -> list[str]:
        """Sentences on the events that are not drawn or are repeats, and on a result that is of no sample."""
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
        kinds = ", ".join(f"{counts[purpose]:,} {text}" for purpose, text in _KINDS.items() if counts[purpose])
        if self.is_sample and not all_events:
            return [f"Only the drawn events count. Left out: {kinds}."]
        return [
            f"These events are not a sample, as they include some that were not drawn ({kinds}). "
            "The result holds for these events only."
        ]

    @cached_property
    def model_name(self) -> str:
        """A name for the run's model that tells two files called `best.pt` apart."""
        return model_name(self.run, self.project)

    @cached_property
    def lacking(self) -> set[str]:
        """The ids of the project's drawn events whose detections are not in the run."""
        return self._drawn - self.present.keys() - self._twins

    def shortfalls(self) -> list[str]:
        """A sentence for each way in which the run does not describe the project as it is now."""
        every = _standings(self.project)
        others = [it for it in every if it.run.folder != self.run.folder]
        told = []
        if self.run.manifest.get("status") != "completed":
            told.append(
                Message(
                    f"The run {self.run.run_id} is not finished.",
                    Remedy("`whybox run DIR --resume` finishes it.", action="resume_run"),
                )
            )
        told += self._lacking_notes(others)
        if gone := len(self._events.ids) - len(self.present):
            told.append(
                f"Since this run, {gone:,} of its events {'was' if gone == 1 else 'were'} removed from the project."
            )
        return [*told, *self.changed_inputs.values(), *self._passed_over(every), *self._unreadable(every)]

    def made_from(self, *, animals: bool = True, other_runs_except: Collection[str] | None = None) -> dict[str, str]:
        """JSON to store with a result, for `changes_since`. Set `animals` to False if they do not enter the result.

        Give `other_runs_except` if the result compares the run with its model's current run of each other method and
        settings. It names the methods that take no part in that.
        """
        present = self.present.items()
        rows = self._events.rows.items()
        sources = {row["video_id"] for _, row in rows} & self.project.sources.keys()
        parts: dict[str, Any] = {
            "results": {name: [row[key] for key in ("status", "original_score", "cache_key")] for name, row in rows},
            "events": {name: [event.purpose, self.project.in_sample(event)] for name, event in present},
            "sample": sorted(self._drawn) if self.is_sample else [],
            "inputs": sorted(self.changed_inputs),
        }
        if animals:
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
                shared[run.run_id] = sorted(set(self._explained) & set(Standing(run, self.project)._explained))
        return {name: events for name, events in shared.items() if events}

    def changes_since(self, made_from: object) -> list[str]:
        """Why a result that stored this `made_from` is out of date. No sentence means that it is current."""
        if not isinstance(made_from, Mapping) or "run" not in made_from:
            return ["It does not record what it was made from, so it may be out of date."]
        methods = str(made_from.get("other_runs_except", "")).split() if "other_runs" in made_from else None
        now = self.made_from(animals="animals" in made_from, other_runs_except=methods)
        return [text for name, text in _CHANGES.items() if name in now and made_from.get(name) != now[name]]

    @cached_property
    def changed_inputs(self) -> dict[str, str]:
        """By id, a sentence for each video, model or plugin that has changed since the run. `shortfalls` has them."""
        return changed_inputs(self.run, self.project)

    @cached_property
    def _drawn(self) -> set[str]:
        return {name for name, event in self.project.events.items() if self.project.in_sample(event)}

    @cached_property
    def _answered(self) -> set[str]:
        """The present events that were explained, or that failed for good, as when another model does not find them."""
        rows = [row for name, row in self._events.rows.items() if name in self.present]
        return {row["event_id"] for row in rows if row["error_code"] not in RETRYABLE} | self._twins

    @cached_property
    def _explained(self) -> list[str]:
        return [name for name, row in self._events.rows.items() if name in self.present and row["status"] == "ok"]

    @cached_property
    def _twins(self) -> set[str]:
        """The drawn events that are not in the run, but whose detection it has explained as another model's event."""
        explained = defaultdict(list)
        for event in (self.present[name] for name in self._explained if name in self._drawn):
            explained[event.source_id, event.frame_index].append(event)
        absent = [self.project.events[name] for name in self._drawn - self.present.keys()]
        return {
            event.event_id
            for event in absent
            for other in explained.get((event.source_id, event.frame_index), ())
            if other.model_id != event.model_id and Fingerprint.of(other).fits(event)
        }

    @cached_property
    def _coverage(self) -> int:
        """How many of the drawn events it has answered. In a project without any, all events count."""
        return len(self._answered & self._drawn) if self._drawn else len(self._answered)

    def _lacking_notes(self, others: list[Standing]) -> list[str]:
        lacking = self.lacking
        if not lacking:
            return []
        nowhere = lacking.difference(*(other._answered for other in others))
        where = "in no run" if nowhere == lacking else "not in this run"
        some = f" No run has {len(nowhere):,} of them." if nowhere and nowhere != lacking else ""
        verb = "is" if len(lacking) == 1 else "are"
        return [
            Message(
                f"{len(lacking):,} of the project's {counted(len(self._drawn), 'drawn event')} {verb} {where}.{some}",
                self._advice_to_run(),
            )
        ]

    def _advice_to_run(self) -> Remedy:
        """A run has one model, so among several the command must name it."""
        method = self.run.manifest["method"]
        model_id = self.run.config.get("model_id")
        option = "" if method == DEFAULT_METHOD else " " + str(Remedy("{--method} {method}", method=method))
        if len(self.project.models) > 1 and model_id in self.project.models:
            return Remedy(
                "`whybox run DIR{option} --model {model}` explains them all, as far as this model finds them.",
                action="run_sample",
                option=option,
                model=model_id,
            )
        return Remedy("`whybox run DIR{option}` explains them all.", action="run_sample", option=option)

    def _unreadable(self, every: list[Standing]) -> list[str]:
        folders = {path.parent.name for path in self.project.root.glob("runs/[!.]*/manifest.json")}
        names = folders - {it.run.run_id for it in every}
        return [f"The run {name} cannot be read, so it was not considered." for name in sorted(names)]

    def _passed_over(self, every: list[Standing]) -> list[str]:
        """The runs that the user may expect in place of this one."""
        rivals = [it for it in every if it._coverage and it.run.manifest.get("method") == self.run.manifest["method"]]
        told = [
            Message(
                f"The run {it.run.run_id} has more events, but is not finished.",
                Remedy("`whybox run DIR --resume` goes on.", action="resume_run"),
            )
            for it in rivals
            if it.run.manifest.get("status") != "completed" and it._coverage > self._coverage
        ][-1:]
        order = [it.run.folder for it in every]
        newer = order[order.index(self.run.folder) + 1 :] if self.run.folder in order else []
        # Of several, the one with the most events is named, and then the newest.
        by_size = sorted((it for it in every if it._coverage), key=lambda it: it._coverage)
        of_other_model = [it for it in by_size if it.run.folder in newer and it.model_name != self.model_name][-1:]
        told += [
            Message(
                f"The newer run {it.run.run_id} is of another model, {it.model_name}, and has "
                f"{counted(it._coverage, 'event')}.",
                Remedy("Choose it with {--run}.", action="choose_run"),
            )
            for it in of_other_model
        ]
        unchanged = [it for it in by_size if self.changed_inputs and not it.changed_inputs][-1:]
        told += [
            Message(
                f"The run {it.run.run_id} of {it.model_name} has {counted(it._coverage, 'event')}, and none of its files "
                "is known to have changed.",
                Remedy("Choose it with {--run}.", action="choose_run"),
            )
            for it in unchanged
            if it not in of_other_model
        ]
        return told


def _standings(project: Project, suits: Callable[[Run], bool] | None = None) -> list[Standing]:
    """Of the project's runs, oldest first."""
    standings = []
    for run in Run.all(project.root):
        try:
            if suits is None or suits(run):
                standings.append(Standing(run, project))
        except WhyboxError as error:
            warn(error.message.after(f"The run {run.run_id} cannot be used:"))
    return standings


def ranked_runs(
    project: PathLike,
    *,
    prefer: str | None = None,
    suits: Callable[[Run], bool] | None = None,
    stale: Callable[[Run], bool] | None = None,
) -> list[Run]:
    """The runs that explain an event which the project still has. The one that describes it best comes first.

    Trials come last: they have less than half as many drawn events as another run. Then, in this order, a run is
    better if it is of the method `prefer`, is not `stale`, is finished, has more of the drawn events, or is newer.
    Only runs for which `suits` is true are considered.
    """
    usable = [it for it in _standings(Project.open(project), suits) if it._explained]
    most = max((it._coverage for it in usable), default=0)

    def merit(standing: Standing) -> tuple[bool, bool, bool, bool, int]:
        run = standing.run
        return (
            2 * standing._coverage >= most,
            run.manifest.get("method") == prefer,
            stale is None or not stale(run),
            run.manifest.get("status") == "completed",
            standing._coverage,
        )

    return [standing.run for standing in reversed(sorted(usable, key=merit))]  # noqa: C413 - of equals, the newest


def current_run(
    project: PathLike,
    run: str | Run | None = None,
    *,
    prefer: str | None = None,
    suits: Callable[[Run], bool] | None = None,
    stale: Callable[[Run], bool] | None = None,
) -> Run:
    """The run that is named or whose folder is given, else the first of `ranked_runs`, else the newest."""
    named = Run.open(project, run)
    if run is not None or named.folder == full_path(project):
        return named
    return next(iter(ranked_runs(project, prefer=prefer, suits=suits, stale=stale)), named)
