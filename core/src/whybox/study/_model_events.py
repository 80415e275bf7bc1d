"""Events drawn from what a model detects on a project's videos and images."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from whybox._model.model import Model, detect_on
from whybox.arrays import Array
from whybox.errors import Message, Remedy, WhyboxError
from whybox.media import Frame, Media
from whybox.progress import Progress, silent
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.store.records import SourceRecord
from whybox.study._events import Chosen, add_drawn, event_arrays
from whybox.study._given_events import detected_event, frame_cells
from whybox.study._model_choice import project_model, split_model_options
from whybox.study._selection import Selection, draw, random_keys
from whybox.study.lookup import (
    PathLike,
    SourceNames,
    as_list,
    current_sources,
    sources_to_draw_from,
)
from whybox.text import counted

DEFAULT_SCAN = 100


def pick_events(
    project: PathLike,
    *,
    video: PathLike | Iterable[PathLike] = (),
    model: Model | PathLike | None = None,
    scan: int = DEFAULT_SCAN,
    note: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Chosen:
    """Run the model on a project's videos and images, draw from its detections, and add those as events.

    Args:
        project: The project's folder.
        video: Only this video or image, or these. Give names, paths or ids.
        model: A model from `load_model`, a weights file, or an id in the project. By default it is the project's own.
        scan: On how many evenly spaced frames of each video the model is run.
        note: A note to keep with each new event.
        progress: Is called with what is being counted, how many are done, and of how many.
        settings: Those of `Selection`, such as `count`, `per` and `class_`; and those of `load_model`, such as `conf`.
            Without `count`, every detection that meets the conditions becomes an event.

    Raises:
        WhyboxError: If the project lacks a model or a video, or no detection meets the conditions.
    """
    options, settings = split_model_options(settings)
    selection = Selection.create("the draw", settings)
    opened = Project.open(project)
    if scan < 1 or selection.track is not None or "track" in (selection.per or ()):
        raise WhyboxError("invalid_config", "Scan at least 1 frame, and choose by track only from a table.")
    names = SourceNames(opened)
    named = {source.source_id: source for source in map(names.one, as_list(video))}
    sources = list(named.values()) or sources_to_draw_from(opened)
    detector = project_model(opened, model, options) if sources else None
    if detector is None:
        lacking = "model" if sources else "video or image"
        remedy = Remedy("Add one with `whybox add`.", action="add_files")
        raise WhyboxError("missing_data", f"{project} has no {lacking}.", remedy)
    if detector.class_names:
        selection.class_ids(detector.class_names)  # an unknown class is refused before the long scan

    found, scanned = _scan(opened, sources, detector, selection, scan, progress)
    class_names = detector.class_names or {event.detection.class_id: event.detection.class_name for event in found}
    drawn = draw(sources, _as_rows(found, sources, selection.seed), class_names, selection)
    if not drawn.rows:
        raise WhyboxError(
            "missing_data",
            f"None of the {len(found)} detections on {scanned} frames meets the conditions. "
            "Widen them, or scan more frames.",
            Remedy("You can also lower {--conf}.", action="lower_conf"),
        )

    with Project.editing(project) as edited:
        model_id = edited.add_model(detector).model_id
        events = [dataclasses.replace(found[row], model_id=model_id, note=note) for row in drawn.rows]
        notes = [f"{edited.shown_name(model_id)} looked at {scanned} frames."]
        skipped = len(current_sources(edited)) - len(sources)
        if skipped and not named:
            notes.append(_note_on_skipped(skipped))
        return add_drawn(edited, events, drawn, selection, list(named), notes)


def _scan(
    project: Project, sources: Sequence[SourceRecord], model: Model, selection: Selection, scan: int, progress: Progress
) -> tuple[list[Event], int]:
    """An event for every detection, and the number of frames that were looked at."""
    found: list[Event] = []
    scanned = 0
    for done, source in enumerate(sources, 1):
        with project.open_source(source) as media:
            for frame in _spaced_frames(media, selection, scan, progress):
                cells = {"source_id": source.source_id, **frame_cells(media, frame)}
                detections = detect_on(model, frame.pixels, source.name)
                found += [detected_event(detection, index, **cells) for index, detection in enumerate(detections)]
                scanned += 1
        progress("sources", done, len(sources))
    return found, scanned


def _spaced_frames(media: Media, selection: Selection, scan: int, progress: Progress) -> Iterator[Frame]:
    """The middle frames of `scan` equal parts of the range."""
    start, stop = selection.frames or (0, None)
    ends = [end for end in (stop, media.frame_count) if end]
    if not ends:
        raise WhyboxError("invalid_config", f"{media.path} does not state its length.", Remedy("Give {--frames} A:B."))
    length = max(0, min(ends) - start)
    count = min(scan, length)
    for part in range(count):
        try:
            yield media.read(start + (2 * part + 1) * length // (2 * count))
        except WhyboxError as error:
            if error.code != "invalid_config":
                raise
            break  # the video is sound, but shorter than its header says
        progress("frames", part + 1, count)


def _as_rows(events: Sequence[Event], sources: Sequence[SourceRecord], seed: int) -> dict[str, Array]:
    """The arrays that `draw` needs."""
    places = {source.source_id: place for place, source in enumerate(sources)}
    rows = event_arrays(events)
    rows["source"] = np.array([places[event.source_id] for event in events], np.int64)
    rows["box"] = np.array([event.detection.box for event in events], float).reshape(-1, 4)
    angles = np.array([event.detection.obb[4] if event.detection.obb else 0 for event in events], float)
    rows["random_key"] = random_keys(sources, rows, angles, seed)
    return rows


def _note_on_skipped(count: int) -> Message:
    return Message(
        f"Not drawn from: {counted(count, 'file')} that you left out, or that came only with an error or an event "
        "chosen by hand.",
        Remedy("Name such a file with {--video} to draw from it.", action="name_video"),
    )
