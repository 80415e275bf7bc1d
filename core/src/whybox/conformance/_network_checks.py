"""The checks of what reaches into a network: its gradients and its weights."""

from __future__ import annotations

import contextlib
from unittest import SkipTest

import numpy as np

from whybox.adapter import Question
from whybox.conformance._passes import Trial, require
from whybox.explainer import Subject
from whybox.settings import FIXED, MethodSettings

_SATURATED = 0.999
_STEP = 0.01
"""By how much a step along the input's gradient should move a logit."""


def _subject(trial: Trial, *, logit: bool) -> tuple[Subject, float]:
    """With how far a gradient pass may be from its score."""
    if trial.adapter.no_gradients:
        raise SkipTest(trial.adapter.no_gradients)
    score = "cls_logit" if logit and "cls_logit" in trial.model.scores else "confidence"
    subject = Subject(trial.model, trial.frame, trial.target, MethodSettings(score=score, identity=FIXED))
    return subject, trial.tolerance * max(1, abs(subject.original_score))


def gradients(trial: Trial) -> None:
    """Gradients are finite, non-zero, of the inference score and the same alone as together, and change nothing."""
    subject, tolerance = _subject(trial, logit=trial.target.score > _SATURATED)
    alone = subject.gradients.at_layer(tolerance=tolerance)
    groups = trial.adapter.layer_groups(trial.frame, trial.target)
    together = subject.gradients.at_layers(",".join(["auto", *groups]), tolerance=tolerance)
    for found in (alone, *together):
        shape = found.activation.shape
        require(len(shape) == 3 and found.gradient.shape == shape, "An activation and its gradient must be C×h×w.")
        require(trial.adapter.has_layer(found.layer), f"has_layer does not know the layer {found.layer}.")
        require(found.transform.frame_shape == trial.frame.shape[:2], "The gradient's transform is of another frame.")
    again = [found.gradient for found in together if found.layer == alone.layer]
    same = again and np.abs(again[0] - alone.gradient).max() <= trial.tolerance * np.abs(alone.gradient).max()
    require(same, f"The gradient at {alone.layer} is another when further layers are asked for.")
    trial.require_same("Detections after a gradient", trial.detect(trial.frame), trial.detections, exact=True)


def input_gradients(trial: Trial) -> None:
    """The unchanged input gives the inference score, and steps along its gradient move the score as that says."""
    trial.needs_own("input_gradients")
    subject, tolerance = _subject(trial, logit=True)
    pixels = subject.gradients.network_input(trial.frame)[0]
    ((score, slope),) = subject.gradients.at_inputs(lambda _: pixels, 1, fp32=True)
    subject.gradients.check_score(score, tolerance)
    require(slope.shape == pixels.shape and slope.any(), "The gradient must be shaped like the input, and not zero.")
    rise = _STEP * (1 if "cls_logit" in trial.model.scores else max(score * (1 - score), _STEP))
    step = slope * np.float32(rise / np.square(slope, dtype=np.float64).sum())
    (up, _), (down, _) = subject.gradients.at_inputs(lambda number: pixels + (1 - 2 * number) * step, 2, fp32=True)
    require(rise < up - down < 4 * rise, f"A step that should raise the score by {2 * rise:.2g} gave {up - down:.2g}.")


def scrambled(trial: Trial) -> None:
    """Scrambled weights move the score, for the engine too, and are gone afterwards, even after an error."""
    trial.needs_own("scrambled")
    before = _readings(trial)
    with contextlib.suppress(_Stop), trial.adapter.scrambled(trial.frame.copy(), trial.target, 1, 0):
        plain, fast = _readings(trial)
        raise _Stop
    require(plain != before[0], "The target scores the same with scrambled weights.")
    require(abs(fast - plain) <= 0.01 * abs(plain - before[0]), "The engine does not use the scrambled weights.")
    require(_readings(trial) == before, "The target's score is not as before once the weights are back.")
    trial.require_same("Detections after scrambling", trial.detect(trial.frame), trial.detections, exact=True)


class _Stop(Exception):
    pass


def _readings(trial: Trial) -> tuple[float, float]:
    """The target's confidence on an edit by `predict`, and by the engine if that answers."""
    edit, target = trial.edits[1], trial.target
    engine = trial.adapter.engine(trial.frame.copy(), Question(target, hold=True, iou_threshold=0.5, rivals=False))
    (plain,) = trial.predict([edit])
    fast = (engine and dict(engine([edit])).get(0)) or plain
    if plain.held is None or fast.held is None:
        raise AssertionError("Scrambling needs a held candidate.")
    first, second = (float(held.values["confidence"][target.class_id]) for held in (plain.held, fast.held))
    return first, second
