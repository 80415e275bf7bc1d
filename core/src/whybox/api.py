"""Explaining one detection in memory, or those of one frame in a project."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from whybox.arrays import Array, Box, Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.explainer import Explainer, Subject
from whybox.explanation import Explanation, explain_target
from whybox.identity import aim, check_detector, find_again, is_finite
from whybox.media import Frame
from whybox.model import Model, as_frame
from whybox.probe import check_gradients
from whybox.progress import Progress, silent
from whybox.request import DEFAULT_METHOD, Request
from whybox.running.frames import EventFrames
from whybox.running.pace import Tell, untold
from whybox.running.runner import Runner
from whybox.running.work import Worker
from whybox.store.project import Project
from whybox.store.records import flips_in_words
from whybox.store.runs import Run
from whybox.study.recording import open_as_recorded, record_detections


def explain(
    model: Model,
    frame: Array | str | os.PathLike[str],
    detection: Detection,
    *,
    method: str | Explainer[Any] = DEFAULT_METHOD,
    given: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Explanation:
    """Explain one detection of a BGR frame or an image file. Nothing is written.

    `detection` comes from `model.detect(frame)` or `model.candidate_at(frame, ...)`. `method` is a name, or
    an `Explainer` that need not be installed. `settings` are the method's own, and `engine` and `verify`.
    `given` holds, under the name of the method or the baseline, what it would gather from a project.
    """
    request = checked_request(model, method, settings, [detection], given)
    pixels = as_frame(frame)
    with model.lock:
        detections = model.detect(pixels)
        target = _target(model, pixels, detection, detections, request)
    caption = f"{Path(frame).name} · {model.name}" if isinstance(frame, str | os.PathLike) else model.name
    return explain_target(model, pixels.copy(), target, request, caption, progress, detections=detections, given=given)


def _target(
    model: Model, frame: Image, detection: Detection, detections: list[Detection], request: Request
) -> Detection:
    """The detection, found again by a detector that has passed its check."""
    if request.options.verify and not model.findings.get("verified"):
        check = check_detector(model.adapter, frame, detections)
        check.enforce()
        model.findings["verified"] = not check.inconclusive
    # A target that was aimed at another class than its best is detected under its best.
    twins = [found for found in detections if found.candidate and found.candidate == detection.candidate]
    if twins and not detection.miss and all(found.class_id != detection.class_id for found in twins):
        detections = [aim(model.adapter, twins[0], detection.class_id)]
    return find_again(model.adapter, frame, detection, detections, miss=detection.miss).detection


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
    tell: Tell = untold,
    **settings: Any,
) -> Run:
    """Explain the detections on an image, or on one frame of a video, in a new run of a project.

    The project is made if need be, once all else has been found in order. `detection` picks one by its
    place in the frame's list. `box` with `class_` picks the best candidate there, detected or not.
    A source that the project has is read with its recorded flips, and `box` is in the flipped frame.
    """
    request = checked_request(model, method, settings)
    with open_as_recorded(project, source) as media:
        if media.v_flip or media.h_flip:
            tell(f"{media.path.name} is read {flips_in_words(media.v_flip, media.h_flip)}, as the project has it.")
        shown = media.read(frame, lambda done, total: progress("frames", done, total))
        where = f"frame {frame} of {source}" if media.kind == "video" else str(source)
        detections = model.detect(shown.pixels)
        chosen = _choose(model, shown, detections, where, detection, box, class_)
        for _, target in chosen:
            subject = Subject(model, shown.pixels, target, request.settings, detections=detections)
            request.explainer.validate(subject, request.settings)
        check_gradients(model, request)
        with Project.editing(project) as opened:
            events = record_detections(opened, model, media, shown, chosen)
        worker = Worker(model, opened.models[str(events[0].model_id)], request, progress)
        worker.detected = shown.sha1, detections
        frames = EventFrames(opened, progress, (events[0].source_id, media))
        return Runner(opened, request, worker, frames, progress, tell).start(events)


def checked_request(
    model: Model,
    method: str | Explainer[Any],
    settings: Mapping[str, Any],
    targets: Iterable[object] = (),
    given: Mapping[str, Any] | None = None,
) -> Request:
    """The request in a caller's arguments, which are all of the right sort."""
    if not isinstance(model, Model):
        raise WhyboxError(
            "invalid_config", f"Give the result of whybox.load_model first, not a {type(model).__name__}."
        )
    for target in targets:
        if not isinstance(target, Detection):
            raise WhyboxError(
                "invalid_config", f"Give one of the items of model.detect(frame), not a {type(target).__name__}."
            )
    request = Request.create(model.registry, method, settings).for_model(model)
    takers = [part.name for part in (request.explainer, request.baseline) if part]
    if given is not None and not (isinstance(given, Mapping) and given.keys() <= set(takers)):
        raise WhyboxError(
            "invalid_config",
            f"`given` is a dict with keys from {takers}: the names of the method and the baseline that are chosen.",
        )
    return request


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
        raise WhyboxError("invalid_config", "Give --box together with --class, and without --detection.")
    if box is not None and class_ is not None:
        return [(None, model.candidate_at(frame.pixels, box, class_))]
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
