"""One rectangle's effect on a score, quickly enough to follow a pointer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whybox._explain.api import checked_request
from whybox._identity.target import as_detected, find_target
from whybox._model.frames import FrameOrPath, as_frame
from whybox._model.model import Model
from whybox.adapter import Question
from whybox.arrays import Box, Image, Rect
from whybox.detections import Detection, Edit, Prediction
from whybox.errors import Remedy, WhyboxError
from whybox.explainer import Subject
from whybox.explainer._outcomes import detector_failures, judge
from whybox.explainer._scorer import no_candidate
from whybox.geometry import pixel_rect
from whybox.request import DEFAULT_METHOD
from whybox.settings import FIXED, PerturbationSettings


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
        """The pixels that were hidden."""
        return self.edit.rect


def score_hidden(
    model: Model,
    frame: FrameOrPath,
    detection: Detection,
    rect: Box,
    *,
    given: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Hidden:
    """Hide one rectangle, and score a detection again. It takes two plain passes.

    Args:
        model: The detector, from `load_model`.
        frame: An H×W×3 uint8 array in BGR order, or the path of an image.
        detection: One from `model.detect(frame)` or `model.candidate_at(frame, ...)`.
        rect: x1, y1, x2, y2. All pixels that it touches are hidden.
        given: What the baseline would gather from a project, under its name.
        settings: Those of `explain` for occlusion, such as `baseline`, `score` and `identity`.
    """
    chosen = checked_request(model, DEFAULT_METHOD, settings, [detection], given).settings
    assert isinstance(chosen, PerturbationSettings)
    pixels = as_frame(frame)
    if len(rect) != 4 or not (np.isfinite(rect).all() and rect[0] <= rect[2] and rect[1] <= rect[3]):
        raise WhyboxError("invalid_config", f"{rect} is no rectangle. Give X1,Y1,X2,Y2 with X1 ≤ X2 and Y1 ≤ Y2.")
    hold = chosen.identity == FIXED
    if hold and detection.candidate is None:
        raise no_candidate()
    score = model.registry.get("scores", chosen.score)

    with model.lock:
        target, plain = _unchanged(model, pixels, detection, hold)
        question = Question(target, hold, chosen.iou_threshold)
        before = judge(plain, question, score, include_ambiguous=True).score
        if before is None:
            raise WhyboxError(
                "target_not_reproduced",
                f"{model.name} does not detect this target on this frame, so re-detection has no score for it.",
                Remedy("Use {--identity} fixed."),
            )
        subject = Subject(model, pixels, target, chosen, detections=plain.detections, given=given)
        edit = _hiding_edit(subject, rect)
        with detector_failures(edit.rect):
            (edited,) = model.adapter.predict([edit.apply(pixels)], target if hold else None)
            after = judge(edited, question, score, chosen.include_ambiguous)
            matches = judge(edited, replace(question, hold=False), score, include_ambiguous=True).n_overlapping
    kept = after.held is not None and bool(after.kept) and after.held.class_id == detection.class_id
    return Hidden(before=before, after=after.score, detected=kept or matches > 0, status=after.status, edit=edit)


def _unchanged(model: Model, frame: Image, detection: Detection, hold: bool) -> tuple[Detection, Prediction]:
    """The target, found again, and the detector's answer on the unchanged frame."""
    adapter = model.adapter
    (plain,) = adapter.predict([frame.copy()], detection if hold else None)
    stored = as_detected(detection, plain.detections)
    found = find_target(
        adapter, frame, stored, plain.detections, class_id=detection.class_id, same_score=True, held=plain.held
    )
    if hold and found.how != "same_candidate":
        (plain,) = adapter.predict([frame.copy()], found.target)
    return found.target, plain


def _hiding_edit(subject: Subject, box: Box) -> Edit:
    rect = pixel_rect(box, subject.frame.shape)
    x0, y0, x1, y1 = rect
    if x0 < x1 and y0 < y1:
        return subject.hide(rect)
    return Edit(rect, subject.frame[y0:y1, x0:x1])
