"""`whybox.explain`: one detection, explained in memory."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from whybox._explain.explanation import Explanation, explain_target
from whybox._identity.detector import check_detector
from whybox._identity.target import as_detected, find_target
from whybox._model.frames import FrameOrPath, as_frame
from whybox._model.model import Model
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.explainer import Explainer
from whybox.progress import Progress, silent
from whybox.request import DEFAULT_METHOD, Request


def explain(
    model: Model,
    frame: FrameOrPath,
    detection: Detection,
    *,
    method: str | Explainer[Any] = DEFAULT_METHOD,
    given: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Explanation:
    """Explain why one detection scored as it did. Nothing is written.

    Args:
        model: The detector, from `load_model`.
        frame: An H×W×3 uint8 array in BGR order, or the path of an image.
        detection: One from `model.detect(frame)` or `model.candidate_at(frame, ...)`.
        method: The name of a method, or an `Explainer` that need not be installed.
        given: What the method or the baseline would gather from a project, under its name.
        progress: Is called with what is being counted, how many are done, and of how many.
        settings: The method's own, such as `patch_size` and `baseline`, and also `engine` and `verify`.

    Returns:
        The map and its figures. In a notebook it shows itself as a picture.

    Raises:
        WhyboxError: If a setting is wrong, the detector fails its check, or the detection is not on this frame.
    """
    request = checked_request(model, method, settings, [detection], given)
    pixels = as_frame(frame)
    with model.lock:
        detections = model.detect(pixels)
        if request.options.verify:
            _verify_once(model, pixels, detections)
        stored = as_detected(detection, detections)
        target = find_target(model.adapter, pixels, stored, detections, class_id=detection.class_id).target
    caption = f"{Path(frame).name} · {model.name}" if isinstance(frame, str | os.PathLike) else model.name
    return explain_target(model, pixels.copy(), target, request, caption, progress, detections=detections, given=given)


def _verify_once(model: Model, frame: Image, detections: Sequence[Detection]) -> None:
    if not model.findings.get("verified"):
        check = check_detector(model.adapter, frame, detections)
        check.enforce()
        model.findings["verified"] = not check.inconclusive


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
    names = [part.name for part in (request.explainer, request.baseline) if part]
    if given is not None and not (isinstance(given, Mapping) and given.keys() <= set(names)):
        raise WhyboxError(
            "invalid_config",
            f"`given` is a dict with keys from {names}: the names of the method and the baseline that are chosen.",
        )
    return request
