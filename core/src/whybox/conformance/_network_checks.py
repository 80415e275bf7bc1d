"""The checks of what reaches into a network: its gradients and its weights."""

from __future__ import annotations

import contextlib
from typing import NamedTuple
from unittest import SkipTest

import numpy as np

from whybox.adapter import Question
from whybox.conformance._passes import Passes, require
from whybox.detections import Prediction
from whybox.explainer import Subject
from whybox.settings import FIXED, MethodSettings

_SATURATED = 0.999
_ROUNDING = 1e-5
_STEP = 0.01
"""By how much a step along the input's gradient should move a logit."""


def _subject(passes: Passes, *, logit: bool) -> tuple[Subject, float]:
    """The target as an explainer gets it, and how far a gradient pass may be from its score."""
    if passes.adapter.no_gradients:
        raise SkipTest(passes.adapter.no_gradients)
    score = "cls_logit" if logit and "cls_logit" in passes.model.scores else "confidence"
    subject = Subject(passes.model, passes.frame, passes.target, MethodSettings(score=score, identity=FIXED))
    return subject, passes.tolerance * max(1, abs(subject.original_score))


def gradients(passes: Passes) -> None:
    """Gradients are finite, non-zero, of the inference score and the same alone as together, and change nothing."""
    subject, tolerance = _subject(passes, logit=passes.target.score > _SATURATED)
    alone = subject.gradients.at_layer(tolerance=tolerance)
    groups = passes.adapter.layer_groups(passes.frame, passes.target)
    together = subject.gradients.at_layers(",".join(["auto", *groups]), tolerance=tolerance)
    for found in (alone, *together):
        shape = found.activation.shape
        require(len(shape) == 3 and found.gradient.shape == shape, "An activation and its gradient must be C×h×w.")
        require(passes.adapter.has_layer(found.layer), f"has_layer does not know the layer {found.layer}.")
        require(found.transform.frame_shape == passes.frame.shape[:2], "The gradient's transform is of another frame.")
    again = [found.gradient for found in together if found.layer == alone.layer]
    same = again and np.abs(again[0] - alone.gradient).max() <= passes.tolerance * np.abs(alone.gradient).max()
    require(same, f"The gradient at {alone.layer} is another when further layers are asked for.")
    passes.require_same("Detections after a gradient", passes.detect(passes.frame), passes.detections, exact=True)


def input_gradients(passes: Passes) -> None:
    """The unchanged input gives the inference score, and steps along its gradient move the score as that says."""
    passes.needs_own("input_gradients")
    subject, tolerance = _subject(passes, logit=True)
    pixels = subject.gradients.network_input(passes.frame)[0]
    ((score, slope),) = subject.gradients.at_inputs(lambda _: pixels, 1, fp32=True)
    subject.gradients.check_score(score, tolerance)
    require(slope.shape == pixels.shape and slope.any(), "The gradient must be shaped like the input, and not zero.")
    rise = _STEP
    if "cls_logit" not in passes.model.scores:
        rise *= max(score * (1 - score), _STEP)  # a probability moves less than its logit
    step = slope * np.float32(rise / np.square(slope, dtype=np.float64).sum())
    stepped = [pixels + step, pixels - step]
    (up, _), (down, _) = subject.gradients.at_inputs(lambda number: stepped[number], 2, fp32=True)
    require(rise < up - down < 4 * rise, f"A step that should raise the score by {2 * rise:.2g} gave {up - down:.2g}.")


def scrambled(passes: Passes) -> None:
    """Scrambled weights move the score, for the engine too, and are gone afterwards, even after an error."""
    passes.needs_own("scrambled")
    before = _readings(passes)
    with contextlib.suppress(_Stop), passes.adapter.scrambled(passes.frame.copy(), passes.target, 1, 0):
        during = _readings(passes)
        raise _Stop
    change = abs(during.by_predict - before.by_predict)
    require(change != 0, "The target scores the same with scrambled weights.")
    follows = abs(during.by_engine - during.by_predict) <= max(0.01 * change, _ROUNDING)
    require(follows and during.by_engine != before.by_engine, "The engine does not use the scrambled weights.")
    require(_readings(passes) == before, "The target's score is not as before once the weights are back.")
    passes.require_same("Detections after scrambling", passes.detect(passes.frame), passes.detections, exact=True)


class _Stop(Exception):
    """The error after which the weights must come back."""


class _Readings(NamedTuple):
    """The target's confidence on one edit."""

    by_predict: float
    by_engine: float
    """That of `predict` again, if no engine answers."""


def _readings(passes: Passes) -> _Readings:
    edit = passes.edits[1]
    question = Question(passes.target, hold=True, iou_threshold=0.5, rivals=False)
    engine = passes.adapter.engine(passes.frame.copy(), question)
    (plain,) = passes.predict([edit])
    fast = dict(engine([edit])).get(0) if engine else None
    class_id = passes.target.class_id
    return _Readings(_held_confidence(plain, class_id), _held_confidence(fast or plain, class_id))


def _held_confidence(prediction: Prediction, class_id: int) -> float:
    if prediction.held is None:
        raise AssertionError("Scrambling needs a held candidate.")
    return float(prediction.held.values["confidence"][class_id])
