"""Gradients of one target's score, each proved to be of the pass that gave that score."""

from __future__ import annotations

import numpy as np

from whybox.adapter import Gradient
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.identity import SCORE_TOLERANCE
from whybox.ingredients import Score
from whybox.model import Model


class Gradients:
    """What an explainer may ask of its detector's gradients: `Subject.gradients`."""

    def __init__(self, model: Model, frame: Image, target: Detection, score: Score) -> None:
        self._model, self._frame, self._target, self._score = model, frame, target, score

    @property
    def available(self) -> bool:
        return self._model.adapter.no_gradients is None and self._target.candidate is not None

    def check_layer(self, layer: str) -> None:
        """Refuse a layer that the model does not have."""
        adapter = self._model.adapter
        if layer != "auto" and not adapter.has_layer(layer):
            known = ", ".join(adapter.gradient_layers())
            raise WhyboxError(
                "invalid_config",
                f"{self._model.name} has no layer {layer!r}. Use auto, or one such as {known}.",
            )

    def at_layer(self, layer: str = "auto", *, fp32: bool = False, tolerance: float = SCORE_TOLERANCE) -> Gradient:
        """The score's gradient at a layer: finite, not all zero, and of a pass that gave the same score."""
        target = self._target
        if target.candidate is None:
            raise WhyboxError("score_unavailable", "The target has no candidate whose gradient could be taken.")
        self.check_layer(layer)
        found = self._model.adapter.gradient(
            self._frame, target, lambda values: self._score.read(values, target.class_id), layer, fp32
        )
        if not all(np.isfinite(part).all() for part in (found.score, found.activation, found.gradient)):
            raise WhyboxError("non_finite", f"The gradient at {found.layer} is not finite. Try --precision fp32.")
        original = self._score.of(target, target.class_id)
        if abs(found.score - original) > tolerance:
            raise WhyboxError(
                "score_mismatch",
                f"The gradient pass scored the target {found.score!r}, but inference {original!r}: "
                f"further apart than {tolerance:g}. The gradient would be of another computation.",
            )
        if not found.gradient.any():
            remedy = "The score is saturated: use --score cls_logit" if layer == "auto" else "Use --layer auto"
            raise WhyboxError(
                "gradients_unavailable", f"The target's score has no gradient at {found.layer}. {remedy}."
            )
        return found
