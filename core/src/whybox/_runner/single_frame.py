"""`whybox.explain_source`: the detections of one frame, explained in a new run of a project."""

from __future__ import annotations

import os
from typing import Any

from whybox._explain.api import checked_request
from whybox._explain.capabilities import check_gradients
from whybox._model.model import Model, detect_on
from whybox._runner.runner import Runner
from whybox._runner.worker import Worker
from whybox.arrays import Box
from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.explainer import Subject
from whybox.media import Frame, GivenLevels
from whybox.progress import Listener, Progress, listening, say, silent
from whybox.request import DEFAULT_METHOD
from whybox.store._project import Project
from whybox.store._runs import Run
from whybox.store.records import flips_in_words
from whybox.study._event_frames import EventFrames
from whybox.study._given_events import open_as_recorded, record_detections


def explain_source(
    model: Model,
    source: str | os.PathLike[str],
    project: str | os.PathLike[str],
    *,
    frame: int = 0,
    detection: int | None = None,
    box: Box | None = None,
    class_: int | str | None = None,
    levels: GivenLevels = None,
    method: str = DEFAULT_METHOD,
    progress: Progress = silent,
    tell: Listener | None = None,
    **settings: Any,
) -> Run:
    """Explain the detections on an image, or on one frame of a video, in a new run of a project.

    Args:
        model: The detector, from `load_model`.
        source: The image or video. If the project has it, it is read with its recorded flips and levels.
        project: The project's folder. It is made if need be, once all else has been found in order.
        frame: The frame of a video, counted from 0.
        detection: Explain only the detection at this place in the frame's list, counted from 0.
        box: Explain the best candidate at this box of the flipped frame, whether or not it is detected.
        class_: The name or id of the class that is meant at `box`.
        levels: For a source of more than 8 bits, as in `open_media`. The project records them.
        method: The name of a method.
        progress: Is called with what is being counted, how many are done, and of how many.
        tell: Is called with each sentence for a person who waits. Give `print` to see them.
        settings: Those of the method and the run, such as `patch_size` and `cache`.
    """
    request = checked_request(model, method, settings)
    with listening(tell), open_as_recorded(project, source, levels) as media:
        if media.v_flip or media.h_flip:
            say(f"{media.path.name} is read {flips_in_words(media.v_flip, media.h_flip)}, as the project has it.")
        shown = media.read(frame, lambda done, total: progress("frames", done, total))
        where = f"frame {frame} of {source}" if media.kind == "video" else str(source)
        detections = detect_on(model, shown.pixels, where)
        chosen = _choose(model, shown, detections, where, detection, box, class_)
        for _, target in chosen:
            subject = Subject(model, shown.pixels, target, request.settings, detections=detections)
            request.explainer.validate(subject, request.settings)
        check_gradients(model, request)
        with Project.editing(project) as opened:
            events = record_detections(opened, model, media, shown, chosen)
        worker = Worker(model, opened.models[str(events[0].model_id)], request, progress)
        worker.detected = shown.sha1, detections
        frames = EventFrames(opened, progress)
        frames.keep_open(events[0].source_id, media)
        return Runner(opened, request, worker, frames, progress).start(events)


def _choose(
    model: Model,
    frame: Frame,
    detections: list[Detection],
    where: str,
    index: int | None,
    box: Box | None,
    class_: int | str | None,
) -> list[tuple[int | None, Detection]]:
    if (box is None) != (class_ is None) or (box is not None and index is not None):
        raise WhyboxError(
            "invalid_config",
            "To explain a miss, whybox needs its box and its class, and nothing else.",
            Remedy("Give {--box} together with {--class}, and without {--detection}."),
        )
    if box is not None and class_ is not None:
        return [(None, model.candidate_at(frame.pixels, box, class_))]
    if not detections:
        raise WhyboxError(
            "missing_data",
            f"{model.name} detects nothing on {where} at confidence {model.adapter.options.conf:g}.",
            Remedy("Try a lower {--conf} or another frame, or explain the miss with {--box} and {--class}."),
        )
    if index is not None and not 0 <= index < len(detections):
        raise WhyboxError(
            "invalid_config",
            f"There is no detection {index} on {where}. Choose from 0 to {len(detections) - 1}.",
        )
    return [(place, found) for place, found in enumerate(detections) if index in (None, place)]
