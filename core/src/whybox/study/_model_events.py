"""Events drawn from what a model detects on a project's videos and images."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from whybox._model.model import Model, detect_on
from whybox.errors import Message, Remedy, WhyboxError
from whybox.media import Frame, Media
from whybox.progress import Progress, silent
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.study._events import Chosen, add_drawn, event_arrays
from whybox.study._given_events import detected_event, frame_cells
from whybox.study._model_choice import project_model, split_model_options
from whybox.study._selection import Selection, draw, lots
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
    """Detect on `scan` evenly spaced frames of each source, or of those in `video`, and draw events.

    `settings` are those of the draw (see docs/study.md), and the options of `load_model`.
    """
    options, settings = split_model_options(settings)
    selection, opened = Selection.create("the draw", settings), Project.open(project)
    if scan < 1 or selection.track is not None or "track" in (selection.per or ()):
        raise WhyboxError("invalid_config", "Scan at least 1 frame, and choose by track only from a table.")
    names = SourceNames(opened)
    named = {it.source_id: it for it in map(names.one, as_list(video))}
    sources = list(named.values()) or sources_to_draw_from(opened)
    detector = project_model(opened, model, options) if sources else None
    if detector is None:
        lacking = "model" if sources else "video or image"
        raise WhyboxError(
            "missing_data", f"{project} has no {lacking}.", Remedy("Add one with `whybox add`.", action="add_files")
        )
    if detector.class_names:
        selection.class_ids(detector.class_names)
    found: list[Event] = []
    places, scanned = [], 0
    for place, source in enumerate(sources):
        with opened.open_source(source) as media:
            for frame in _frames(media, selection, scan, progress):
                cells = {"source_id": source.source_id, "note": note, **frame_cells(media, frame)}
                detections = detect_on(detector, frame.pixels, source.name)
                found += [detected_event(one, index, **cells) for index, one in enumerate(detections)]
                places += [place] * len(detections)
                scanned += 1
        progress("sources", place + 1, len(sources))
    rows = {**event_arrays(found), "source": np.array(places, np.int64)}
    rows["box"] = np.array([event.detection.box for event in found], float).reshape(-1, 4)
    angles = np.array([event.detection.obb[4] if event.detection.obb else 0 for event in found], float)
    rows["lot"] = lots(sources, rows, angles, selection.seed)
    class_names = detector.class_names or {it.detection.class_id: it.detection.class_name for it in found}
    drawn = draw(sources, rows, class_names, selection)
    if not drawn.rows:
        raise WhyboxError(
            "missing_data",
            f"None of the {len(found)} detections on {scanned} frames meets the conditions. "
            "Widen them, or scan more frames.",
            Remedy("You can also lower {--conf}.", action="lower_conf"),
        )
    with Project.editing(project) as opened:
        model_id = opened.add_model(detector).model_id
        events = [dataclasses.replace(found[row], model_id=model_id) for row in drawn.rows]
        notes = [f"{detector.name} looked at {scanned} frames."]
        if not named and (skipped := len(current_sources(opened)) - len(sources)):
            notes.append(
                Message(
                    f"Not drawn from: {counted(skipped, 'file')} that you left out, or that came only with an "
                    "error or an event chosen by hand.",
                    Remedy("Name such a file with {--video} to draw from it.", action="name_video"),
                )
            )
        return add_drawn(opened, events, drawn, selection, list(named), notes)


def _frames(media: Media, selection: Selection, scan: int, progress: Progress) -> Iterator[Frame]:
    start, stop = selection.frames or (0, None)
    ends = [end for end in (stop, media.frame_count) if end]
    if not ends:
        raise WhyboxError("invalid_config", f"{media.path} does not state its length.", Remedy("Give {--frames} A:B."))
    count = min(scan, max(0, min(ends) - start))
    for done in range(count):
        index = start + (2 * done + 1) * (min(ends) - start) // (2 * count)
        try:
            yield media.read(index)
        except WhyboxError as error:
            if error.code != "invalid_config":
                raise
            break  # the video is sound, but shorter than its header says
        progress("frames", done + 1, count)
