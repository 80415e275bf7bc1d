"""One rectangle's effect on a score, quickly enough to follow a pointer."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whybox.adapter import Question
from whybox.api import checked_request
from whybox.arrays import Array, Box, Rect
from whybox.detections import Detection, Edit
from whybox.errors import WhyboxError
from whybox.explainer import Subject
from whybox.geometry import pixel_rect
from whybox.identity import REPRODUCTION_IOU
from whybox.matching import detector_failures, judge
from whybox.model import Model, as_frame
from whybox.request import DEFAULT_METHOD
from whybox.settings import FIXED, PerturbationSettings

_SAME_SCORE = 0.01
"""Wide enough for float16, and for a score that a table has rounded."""


@dataclass(frozen=True, kw_only=True)
class Hidden:
    """A score before and after the `edit`. `after` is None where re-detection has lost the target: see `status`."""

    before: float
    after: float | None
    detected: bool
    """Whether the detector still reports a box of that class there, if only from another candidate."""
    status: str
    edit: Edit

    @property
    def rect(self) -> Rect:
        return self.edit.rect


def score_hidden(
    model: Model,
    frame: Array | str | os.PathLike[str],
    detection: Detection,
    rect: Box,
    *,
    given: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Hidden:
    """Hide the pixels that `rect` touches, and score a detection again. It takes two plain passes.

    `settings` and `given` are those of `explain` for occlusion, such as `baseline`, `score` and `identity`.
    """
    request = checked_request(model, DEFAULT_METHOD, settings, [detection], given)
    pixels, chosen = as_frame(frame), request.settings
    assert isinstance(chosen, PerturbationSettings)
    if len(rect) != 4 or not (np.isfinite(rect).all() and rect[0] <= rect[2] and rect[1] <= rect[3]):
        raise WhyboxError("invalid_config", f"{rect} is no rectangle. Give X1,Y1,X2,Y2 with X1 ≤ X2 and Y1 ≤ Y2.")
    question = Question(detection, chosen.identity == FIXED, chosen.iou_threshold)
    if question.hold and detection.candidate is None:
        raise WhyboxError("score_unavailable", "The detection has no candidate to hold. Use identity='redetect'.")
    score, hold = model.registry.get("scores", chosen.score), detection if question.hold else None
    with model.lock:
        (plain,) = model.adapter.predict([pixels.copy()], hold)
        same = judge(plain, question, model.registry.get("scores", "confidence"), include_ambiguous=True)
        before = judge(plain, question, score, include_ambiguous=True).score
        if (
            before is None
            or (same.iou or 0) < REPRODUCTION_IOU
            or abs((same.score or 0) - detection.score) > _SAME_SCORE
        ):
            raise WhyboxError(
                "target_not_reproduced", f"{model.name} does not give this detection on this frame. Detect on it first."
            )
        target = same.held or same.match or detection
        subject = Subject(model, pixels, target, chosen, detections=plain.detections, given=given)
        x0, y0, x1, y1 = window = pixel_rect(rect, pixels.shape)
        edit = subject.hide(window) if x0 < x1 and y0 < y1 else Edit(window, pixels[y0:y1, x0:x1])
        with detector_failures(edit.rect):
            (edited,) = model.adapter.predict([edit.apply(pixels)], hold)
            after = judge(edited, question, score, chosen.include_ambiguous)
            matches = judge(edited, replace(question, hold=False), score, include_ambiguous=True).n_overlapping
    kept = after.held is not None and bool(after.kept) and after.held.class_id == detection.class_id
    return Hidden(before=before, after=after.score, detected=kept or matches > 0, status=after.status, edit=edit)
