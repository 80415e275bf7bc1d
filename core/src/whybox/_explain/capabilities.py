"""What a model can do, measured once on a strip of noise."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from whybox._identity.detector import SCORE_TOLERANCE
from whybox._identity.findings import Capabilities, Measured
from whybox._model.model import Model
from whybox._tiles.adapter import without_tiles
from whybox.arrays import Array, Image
from whybox.detections import Detection
from whybox.errors import WhyboxError, describe
from whybox.explainer import Subject
from whybox.request import Request
from whybox.settings import FIXED, MethodSettings

_NOISE_SHAPE = (64, 640, 3)
"""A strip: the probe takes six passes, and those of a whole frame would cost an R-CNN many seconds."""


def capabilities(model: Model) -> Capabilities:
    """The manifest's `capabilities`. What could not be measured is None."""
    if "capabilities" not in model.findings:
        adapter = model.adapter
        with model.lock:
            untiled = replace(model, adapter=without_tiles(adapter))  # small tiles would cut the strip into hundreds
            measured = _measure(untiled) if adapter.candidate_kind else Measured()
        model.findings["capabilities"] = {
            "family": adapter.family,
            "candidate_kind": adapter.candidate_kind,
            "fixed_candidate": FIXED in model.identity_modes,
            "redetection": True,
            "identity_modes": list(model.identity_modes),
            "score_types": list(model.scores),
            "reported_score": adapter.confidence_is,
            "score_definitions": model.scores,
            "multi_label": adapter.multi_label,
            "gradients": False,
            "gradients_reason": adapter.no_gradients,
            "gradient_layers": adapter.gradient_layers(),
            "deterministic": None,
            "batch_invariant": None,
            "batch_max_abs_diff": None,
            "notes": list(adapter.notes),
            "warnings": [],
            **measured,
        }
    return model.findings["capabilities"]


def check_gradients(model: Model, request: Request) -> None:
    """Refuse a method that needs gradients if the model's did not pass the probe."""
    if request.explainer.needs_gradients and not capabilities(model)["gradients"]:
        reason = capabilities(model)["gradients_reason"]
        raise WhyboxError("gradients_unavailable", f"The gradients of {model.name} failed their test. {reason}")


def _measure(model: Model) -> Measured:
    adapter = model.adapter
    noise = np.random.default_rng(0).integers(0, 256, _NOISE_SHAPE, np.uint8)
    try:
        strongest = adapter.best_candidate(noise, min(adapter.class_names, default=0))
        if strongest is None:
            raise WhyboxError("score_unavailable", "The model has no candidate on a frame of noise.")
        first = _values(model, [noise], strongest)
        second = _values(model, [noise], strongest)
        paired = _values(model, [noise, noise], strongest)
    except Exception as error:
        return {"gradients_reason": adapter.no_gradients or _reason(error), "warnings": [_reason(error)]}
    shift = float(np.abs(first - paired).max())
    repeatable = bool(np.array_equal(first, second))
    measured: Measured = {
        "deterministic": repeatable,
        "batch_invariant": shift == 0,
        "batch_max_abs_diff": shift,
        "warnings": [] if repeatable else ["Two passes over one frame gave different scores."],
    }
    if not adapter.no_gradients:
        measured |= _try_gradient(model, noise, strongest)
    return measured


def _reason(error: Exception) -> str:
    """Whatever goes wrong on noise is a finding, and must not stop a method that does not depend on it."""
    return error.message if isinstance(error, WhyboxError) else describe(error)


def _values(model: Model, frames: list[Image], target: Detection) -> Array:
    held = model.adapter.predict(frames, target)[0].held
    if held is None:
        raise WhyboxError("score_unavailable", "The model's adapter did not read the held candidate.")
    return np.asarray(held.values["confidence"], np.float64)


def _try_gradient(model: Model, frame: Image, target: Detection) -> Measured:
    try:
        # Noise may drive the confidence to 0 or 1, where it has no gradient. That is no fault of the model.
        saturated = not 1e-30 < target.score < 0.999 and "cls_logit" in model.scores
        settings = MethodSettings.create("the probe", {"score": "cls_logit"} if saturated else {})
        subject = Subject(model, frame, target, settings)
        subject.gradients.at_layer(tolerance=SCORE_TOLERANCE * max(1, abs(subject.original_score)))
    except Exception as error:
        return {"gradients_reason": _reason(error)}
    return {
        "gradients": True,
        "gradients_reason": "a test gradient was finite, non-zero and of the inference score",
    }
