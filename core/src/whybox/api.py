"""The jobs that whybox does. The command line is a thin front on these."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from whybox.arrays import Array, Box
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.event_frames import EventFrames
from whybox.explainer import Subject
from whybox.explanation import Explanation, explain_target
from whybox.identity import check_detector, find_again, is_finite
from whybox.media import Frame, open_media
from whybox.model import Model, as_frame, load_model
from whybox.progress import Progress, silent
from whybox.request import DEFAULT_METHOD, Request
from whybox.runner import Runner, check_gradients
from whybox.store.events import Event
from whybox.store.project import NO_FILE, ModelRecord, Project
from whybox.store.runs import Run


def explain(
    model: Model,
    frame: Array | str | os.PathLike[str],
    detection: Detection,
    *,
    method: str = DEFAULT_METHOD,
    progress: Progress = silent,
    **settings: Any,
) -> Explanation:
    """Explain one detection of a BGR frame or an image file. Nothing is written.

    `detection` comes from `model.detect(frame)` or `model.candidate_at(frame, ...)`. `settings` are the
    method's own, and `engine` and `verify`.
    """
    request = Request.create(model.registry, method, settings).for_model(model)
    if not isinstance(detection, Detection):
        raise WhyboxError(
            "invalid_config",
            f"Give one of the items of model.detect(frame), not a {type(detection).__name__}.",
        )
    pixels = as_frame(frame)
    detections = model.detect(pixels)
    if request.options.verify and not model.findings.get("verified"):
        check = check_detector(model.adapter, pixels, detections)
        check.enforce()
        model.findings["verified"] = not check.inconclusive
    found = find_again(model.adapter, pixels, detection, detections, miss=detection.miss)
    caption = f"{Path(frame).name} · {model.name}" if isinstance(frame, str | os.PathLike) else model.name
    return explain_target(model, pixels.copy(), found.detection, request, caption, progress)


def explain_source(
    model: Model,
    source: str | os.PathLike[str],
    project: str | os.PathLike[str],
    *,
    frame: int = 0,
    detection: int | None = None,
    box: Box | None = None,
    class_: int | str | None = None,
    method: str = DEFAULT_METHOD,
    progress: Progress = silent,
    **settings: Any,
) -> Run:
    """Explain the detections on an image, or on one frame of a video, in a new run of a project.

    The project is made if need be, once all else has been found in order. `detection` picks one by its
    place in the frame's list. `box` with `class_` picks the best candidate there, detected or not.
    """
    request = Request.create(model.registry, method, settings).for_model(model)
    with open_media(source) as media:
        shown = media.read(frame, lambda done, total: progress("frames", done, total))
        where = f"frame {frame} of {source}" if media.kind == "video" else str(source)
        chosen = _choose(model, shown, where, detection, box, class_)
        for _, target in chosen:
            request.explainer.validate(Subject(model, shown.pixels, target, request.settings), request.settings)
        check_gradients(model, request)
        with Project.editing(project) as opened:
            source_id, record = opened.add_source(media).source_id, opened.add_model(model)
            events = opened.add_events(
                Event(
                    source_id=source_id,
                    frame_index=frame,
                    timestamp_ms=shown.timestamp_ms,
                    frame_sha1=shown.sha1,
                    frame_access=shown.access,
                    v_flip=media.v_flip,
                    h_flip=media.h_flip,
                    frame_width=shown.pixels.shape[1],
                    frame_height=shown.pixels.shape[0],
                    model_id=record.model_id,
                    detection_index=index,
                    detection=target,
                    target_class=target.class_id,
                    origin="box" if target.miss else "adapter",
                )
                for index, target in chosen
            )
        frames = EventFrames(opened, progress, (source_id, media))
        return Runner(opened, record, model, request, frames, progress).run(events)


def _choose(
    model: Model, frame: Frame, where: str, index: int | None, box: Box | None, class_: int | str | None
) -> list[tuple[int | None, Detection]]:
    if (box is None) != (class_ is None) or (box is not None and index is not None):
        raise WhyboxError("invalid_config", "Give --box together with --class, and without --detection.")
    if box is not None and class_ is not None:
        return [(None, model.candidate_at(frame.pixels, box, class_))]
    detections = model.detect(frame.pixels)
    if not detections:
        raise WhyboxError(
            "missing_data",
            f"{model.name} detects nothing on {where} at confidence {model.adapter.options.conf:g}. "
            "Try a lower --conf or another frame, or explain the miss with --box and --class.",
        )
    if not all(map(is_finite, detections)):
        raise WhyboxError(
            "non_finite", f"{model.name} gives NaN or infinity in a box or a score on {where}. Try other weights."
        )
    if index is not None and not 0 <= index < len(detections):
        raise WhyboxError(
            "invalid_config",
            f"There is no detection {index} on {where}. Choose from 0 to {len(detections) - 1}.",
        )
    return [(place, found) for place, found in enumerate(detections) if index in (None, place)]


def run(
    project: str | os.PathLike[str],
    *,
    events: Sequence[str] | None = None,
    model: Model | None = None,
    method: str = DEFAULT_METHOD,
    progress: Progress = silent,
    **settings: Any,
) -> Run:
    """Explain a project's events again, or those with the given ids, in a new run.

    Without `model`, the one that detected them is loaded, if its file is unchanged.
    """
    opened, events = Project.open(project), [events] if isinstance(events, str) else events
    if unknown := [name for name in events or () if name not in opened.events]:
        raise WhyboxError("missing_data", f"{project} has no event {unknown[0]}. Its events.csv lists them.")
    chosen = [opened.events[name] for name in dict.fromkeys(opened.events if events is None else events)]
    if not chosen:
        raise WhyboxError("missing_data", f"There are no events to explain in {project}. `whybox explain` adds some.")
    record = None
    if model is None:
        record = _model_of(opened, chosen)
        model = _load(record)
    request = Request.create(model.registry, method, settings).for_model(model)
    check_gradients(model, request)
    if record is None:
        with Project.editing(project) as opened:
            record = opened.add_model(model)
    return Runner(opened, record, model, request, EventFrames(opened, progress), progress).run(chosen)


def _model_of(project: Project, events: Sequence[Event]) -> ModelRecord:
    used = {event.model_id for event in events if event.model_id} or set(project.models)
    if len(used) != 1:
        raise WhyboxError(
            "invalid_config",
            f"A run has one model, and these events are of {len(used)}. Choose the events, or give the model.",
        )
    (model_id,) = used
    if model_id not in project.models:
        raise WhyboxError("missing_data", f"The events are of {model_id}, which project.json does not list.")
    return project.models[model_id]


def _load(record: ModelRecord) -> Model:
    if record.path == NO_FILE:
        raise WhyboxError("missing_data", f"{record.model_id} was a live Python object. Give it again as the model.")
    if problem := record.problem():
        raise problem
    return load_model(record.path, adapter=record.adapter, **record.load_options())
