"""The steps to the first question's answer: events are drawn for each model, and their regions are hidden."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import whybox
from whybox.errors import Remedy, WhyboxError
from whybox.files import new_folder, write_atomically
from whybox.hashes import json_sha256
from whybox.progress import Progress, say
from whybox.questions import Detector, Inputs, Step
from whybox.store.records import SourceRecord
from whybox.study.lookup import current_sources, sources_to_draw_from, usual_draw
from whybox.text import counted
from whybox_study.presence.api import attach_labels
from whybox_study.presence.labels import LabelFolder
from whybox_study.regions.results import METHOD
from whybox_study.reporting.methods import detector_of
from whybox_study.statistics.run_choice import is_stale

FRAMES_FOR_AN_EVENT = 30
"""An event takes about as long as detecting on so many."""


def steps(inputs: Inputs) -> Iterator[Step]:
    project = inputs.project
    sources = sources_to_draw_from(project)
    if inputs.labels:
        _use_labels(project, inputs.labels, sources)
    usual = usual_draw(len(sources))
    for model in inputs.models:
        detector = Detector.loaded(project, model)
        events = _drawn_events(project, model)
        have_events = {event.source_id for event in events}
        fresh = [it for it in sources if it.source_id not in have_events]
        fresh = [it for it in fresh if not (events and _scan_mark(project, detector, it).is_file())]
        if fresh:
            frames = sum(min(usual["scan"], source.get("frame_count") or 1) for source in fresh)
            draw = functools.partial(_draw, project, model, detector, fresh, usual)
            yield Step(f"Drawing detections of {detector.name} at random", frames, draw)
        if fresh or not (model.sha256 and any(run.ok for run in _fitting_runs(project, detector, events))):
            expected = len(events) + len(fresh) * usual["count"] * min(len(model.class_names) or 1, 2)
            explain = functools.partial(_explain, project.root, model, detector)
            yield Step(f"Testing what {detector.name} looks at", expected * FRAMES_FOR_AN_EVENT, explain)


def _use_labels(project: whybox.Project, place: Path, sources: Sequence[SourceRecord]) -> None:
    """Labels are the best evidence of where the animals are. Those of other frames, or in other forms, do not serve."""
    for folder in (place, place / "labels"):
        with contextlib.suppress(WhyboxError):
            labels = LabelFolder(folder)
            if any(map(labels.has, sources)):
                labels.check()
                attach_labels(project.root, folder)
                return


def _drawn_events(project: whybox.Project, model: whybox.Model) -> list[whybox.Event]:
    """Without those of a file that was changed and added again, since their frames are gone."""
    model_id = whybox.Project.open(project.root).add_model(model).model_id
    current = {source.source_id for source in current_sources(project)}
    events = [event for event in project.events.values() if event.model_id == model_id and event.source_id in current]
    return list(filter(project.in_sample, events))


def _scan_mark(project: whybox.Project, detector: Detector, source: SourceRecord) -> Path:
    """It says that a video without events was searched already."""
    key = json_sha256([detector.key, source.quick_id, list(source.pixel_settings)])
    return project.index_folder / "searched" / key[:16]


def _draw(
    project: whybox.Project,
    model: whybox.Model,
    detector: Detector,
    sources: Sequence[SourceRecord],
    settings: Mapping[str, Any],
    progress: Progress,
) -> None:
    ids = [source.source_id for source in sources]
    try:
        drawn = whybox.pick_events(project.root, video=ids, model=model, progress=progress, **settings)
        say(f"{counted(len(drawn.events), 'event')} drawn.")
    except WhyboxError as error:
        found_nothing = error.remedy is not None and error.remedy.action == "lower_conf"
        if not found_nothing:
            raise
        drawn = None
    have_events = {event.source_id for event in drawn.events} if drawn else set()
    marks = [_scan_mark(project, detector, source) for source in sources if source.source_id not in have_events]
    for mark in marks:
        with new_folder(mark.parent):
            write_atomically({mark: b""})


def _fitting_runs(project: whybox.Project, detector: Detector, events: Sequence[whybox.Event]) -> list[whybox.Run]:
    """The model's current runs that look for the animal, and have all these events. The newest comes first."""

    def fits(run: whybox.Run) -> bool:
        if run.manifest.get("method") != METHOD or detector_of(run, project) != detector:
            return False
        has_all = whybox.Standing(run, project).present.keys() >= {event.event_id for event in events}
        return has_all and bool(run.config["method_config"].get("find_animal")) and not is_stale(run)

    return [run for run in reversed(whybox.Run.all(project.root)) if fits(run)]


def _resumed(root: Path, run: whybox.Run, model: whybox.Model, progress: Progress) -> whybox.Run | None:
    """None if the rest would not be computed as the start was, as after an update of whybox."""
    try:
        return whybox.run(root, resume=run.run_id, model=model, progress=progress)
    except WhyboxError as error:
        if error.remedy and error.remedy.action == "repeat_run":
            return None
        raise


def _explain(root: Path, model: whybox.Model, detector: Detector, progress: Progress) -> None:
    project = whybox.Project.open(root)
    events = _drawn_events(project, model)
    if not events:
        remedy = Remedy("Check that it is the right {--model}, or lower {--conf}.", action="lower_conf")
        raise WhyboxError("missing_data", "No detection was found to test.", remedy)
    runs = _fitting_runs(project, detector, events) if model.sha256 else []
    if any(run.ok for run in runs):
        return
    run = _resumed(root, runs[0], model, progress) if runs and runs[0].unfinished else None
    if run is None:
        ids = [event.event_id for event in events]
        run = whybox.run(root, events=ids, model=model, method=METHOD, progress=progress)
    if failed := [row for row in run.results if row["status"] != "ok"]:
        share = f"{len(failed):,} of {counted(len(events), 'event')}"
        raise WhyboxError("missing_data", f"{share} could not be tested. The first error: {failed[0]['message']}")
