"""Gradients of one target's score, each proved to be of the pass that gave that score."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from typing import Any

import numpy as np

from whybox._identity.detector import SCORE_TOLERANCE
from whybox._tiles.adapter import TiledAdapter
from whybox.adapter import Gradient, Inputs
from whybox.arrays import Array, Image
from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.explainer._detector import Detector
from whybox.ingredients import Score
from whybox.transform import Transform


class Gradients:
    """What an explainer may ask of its detector's gradients: `Subject.gradients`.

    A layer is named as the model names it, or is `auto`, which feeds the target's head, or is one of the adapter's
    `layer_groups`.
    """

    def __init__(self, model: Detector, frame: Image, target: Detection, score: Score) -> None:
        self._model = model
        self._frame = frame
        self._target = target
        self._score = score

    @property
    def available(self) -> bool:
        """Whether the model has gradients, and the target has a candidate to take them of."""
        return self._model.adapter.no_gradients is None and self._target.candidate is not None

    def check_layer(self, layers: str) -> None:
        """Refuse a layer that the model does not have. Commas separate several."""
        self._names(layers)

    def _names(self, layers: str) -> list[str]:
        adapter = self._model.adapter
        names = []
        for layer in map(str.strip, layers.split(",")):
            if layer == "auto" or adapter.has_layer(layer):
                names.append(layer)
                continue
            groups = adapter.layer_groups(self._frame, self._held())
            if layer not in groups:
                raise WhyboxError(
                    "invalid_config",
                    f"{self._model.name} has no layer {layer!r}. Use auto, or one such as "
                    f"{', '.join([*adapter.gradient_layers(), *groups])}.",
                )
            names += groups[layer]
        return list(dict.fromkeys(names))

    def at_layer(self, layer: str = "auto", *, fp32: bool = False, tolerance: float = SCORE_TOLERANCE) -> Gradient:
        """The score's gradient at a layer: finite, not all zero, and of a pass that gave the same score."""
        return self.at_layers(layer, fp32=fp32, tolerance=tolerance)[0]

    def at_layers(self, layers: str, *, fp32: bool = False, tolerance: float = SCORE_TOLERANCE) -> list[Gradient]:
        """The same for several layers, separated by commas. Those that the score does not depend on are left out."""
        found = self._model.adapter.gradients(self._frame, self._held(), self._read, self._names(layers), fp32)
        for each in found:
            _check_finite(each.layer, each.score, each.activation, each.gradient)
            self.check_score(each.score, tolerance)
        if not_zero := [each for each in found if each.gradient.any()]:
            return not_zero
        if any(self._model.adapter.has_layer(layer.strip()) for layer in layers.split(",")):
            remedy = Remedy("Use {--layer} auto or, if the score is saturated, {--score} cls_logit.")
        else:
            remedy = Remedy("The score is saturated: use {--score} cls_logit.")
        names = ", ".join(each.layer for each in found)
        raise WhyboxError("gradients_unavailable", f"The target's score has no gradient at {names}.", remedy)

    def network_input(self, image: Image) -> tuple[Array, Transform]:
        """What the network sees of an image of the frame's shape, as float 3×h×w, and the way back to the frame."""
        adapter = self._model.adapter
        if isinstance(adapter, TiledAdapter):
            pixels, transform = adapter.input_behind(self._held(), image)
        else:
            pixels = adapter.network_input(image)
            transform = adapter.transform(self._frame.shape[:2])
        if pixels is None or transform is None:
            raise WhyboxError("gradients_unavailable", f"{self._model.name} does not show its input. Try gradcam.")
        channels_last = np.ascontiguousarray(pixels.transpose(1, 2, 0))  # as a pass on a CPU lays them out
        return channels_last.transpose(2, 0, 1), transform

    def at_inputs(
        self, inputs: Inputs, count: int, *, fp32: bool = False
    ) -> Generator[tuple[float, Array], None, None]:
        """The score on each of `inputs(0)` to `inputs(count - 1)`, and its gradient there. Both are finite.

        Only a few are held at a time. Give the unchanged input's score to `check_score`.
        """
        height, width = self._frame.shape[:2]
        passes = self._model.adapter.input_gradients(inputs, count, (height, width), self._held(), self._read, fp32)
        for score, gradient in passes:
            _check_finite("the input", score, gradient)
            yield score, gradient

    def check_score(self, score: float, tolerance: float = SCORE_TOLERANCE) -> None:
        """Refuse a gradient pass of the unchanged frame that did not give the score of inference."""
        original = self._score.of(self._target, self._target.class_id)
        if abs(score - original) > tolerance and not self._is_float32_score(score, tolerance):
            raise WhyboxError(
                "score_mismatch",
                f"The gradient pass scored the target {score!r}, but inference {original!r}: "
                f"further apart than {tolerance:g}. The gradient would be of another computation.",
            )

    def _is_float32_score(self, score: float, tolerance: float) -> bool:
        """A model that detects in float16 may be asked for gradients in float32, where its score is a little other."""
        adapter = self._model.adapter
        if adapter.precision != "fp16" or (finer := adapter.in_other_precision()) is None:
            return False
        held = finer.predict([self._frame], self._held())[0].held
        return held is not None and abs(score - self._score.of(held, self._target.class_id)) <= tolerance

    def _held(self) -> Detection:
        if self._target.candidate is None:
            raise WhyboxError("score_unavailable", "The target has no candidate whose gradient could be taken.")
        return self._target

    def _read(self, values: Mapping[str, Any]) -> Any:
        return self._score.read(values, self._target.class_id)


def _check_finite(where: str, *parts: float | Array) -> None:
    if not all(np.isfinite(part).all() for part in parts):
        raise WhyboxError("non_finite", f"The gradient at {where} is not finite.", Remedy("Try {--precision} fp32."))
