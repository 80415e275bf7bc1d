"""Maps from the score's gradients at the network's input. One pass is held at a time, so memory stays flat."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field

from whybox import Explainer, MethodSettings, Result, Subject, WhyboxError
from whybox.arrays import Array
from whybox.cams import Precision, Tolerance
from whybox_saliency.faithfulness import FILLS

WIDE_GAP = 0.1
"""The share of the score's change that integrated gradients may miss without a warning."""


class PixelSettings(MethodSettings):
    passes: int = Field(32, ge=1, le=5000, description="How many gradients are averaged.")
    map_sigma: float = Field(
        6.0, ge=0, le=100, description="Sigma of the map's smoothing, in input pixels; 0 for none."
    )
    precision: Precision = "inference"
    score_tolerance: Tolerance = 1e-4


class PathSettings(PixelSettings):
    path_from: Literal["mean", "blur", "black"] = Field(
        "mean", description="Where the path starts: the frame's mean colour, the frame blurred, or black."
    )


class NoiseSettings(PixelSettings):
    noise: float = Field(
        0.1, ge=0, le=1, description="Sigma of the noise, as a share of the range from black to white."
    )
    seed: int = Field(0, ge=0, description="Seed of everything random.")


class _Passes:
    """The gradient passes of one explanation. The first is of the unchanged frame, and must give its score."""

    def __init__(self, subject: Subject, settings: PixelSettings) -> None:
        self._subject, self._settings, self._fp32 = subject, settings, settings.precision == "fp32"
        self.pixels, self._transform = subject.gradients.network_input(subject.frame)
        self.score = self.score_on(self.pixels)
        subject.gradients.check_score(self.score, settings.score_tolerance)

    def seen(self, image: Array) -> Array:
        return self._subject.gradients.network_input(image)[0]

    def score_on(self, pixels: Array) -> float:
        return self._subject.gradients.at_input(pixels, fp32=self._fp32)[0]

    def total(self, inputs: Callable[[int], Array], term: Callable[[int, Array], Array]) -> Array:
        """The sum over the passes of a term of each one's gradient."""
        total = np.zeros_like(self.pixels)
        for number in range(self._settings.passes):
            total += term(number, self._subject.gradients.at_input(inputs(number), fp32=self._fp32)[1])
            self._subject.progress("passes", number + 1, self._settings.passes)
        if not total.any():
            raise WhyboxError(
                "gradients_unavailable",
                "The target's score has no gradient at the input. It is saturated: use --score cls_logit.",
            )
        return total

    def to_frame(self, values: Array) -> Array:
        """From the input's 3×h×w to the frame's H×W, with the same sum."""
        summed, sigma = values.sum(axis=0), self._settings.map_sigma
        if sigma:  # of the frame's part alone, so that nothing leaks into the padding
            top, bottom, left, right = self._transform.padding
            part = summed[top : len(summed) - bottom, left : summed.shape[1] - right]
            part[:] = cv2.GaussianBlur(part, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
        return self._transform.shares_to_frame(summed)

    def columns(self) -> dict[str, Any]:
        return {"reference_score": self._subject.original_score, "gradient_score": self.score, "matching_status": "ok"}


class IntegratedGradients(Explainer[PathSettings]):
    """Sundararajan et al. 2017, by Gauss-Legendre quadrature."""

    name = "integrated-gradients"
    description = "shares out the score among the pixels, along a path from a blank frame; signed, and of one animal"
    settings = PathSettings
    needs_gradients = True

    def explain(self, subject: Subject, settings: PathSettings) -> Result:
        passes = _Passes(subject, settings)
        start = passes.seen({**FILLS, "black": np.zeros_like}[settings.path_from](subject.frame))
        way = passes.pixels - start
        if not way.any():
            raise WhyboxError("invalid_config", "The frame is the same as the path's start. Try another --path-from.")
        nodes, weights = (each.tolist() for each in np.polynomial.legendre.leggauss(settings.passes))
        slope = passes.total(lambda n: start + (nodes[n] + 1) / 2 * way, lambda n, gradient: weights[n] / 2 * gradient)
        attribution = passes.to_frame(slope * way)
        start_score = passes.score_on(start)
        change, total = passes.score - start_score, float(attribution.sum(dtype=np.float64))
        advice = ": raise --passes" if abs(total - change) > WIDE_GAP * abs(change) else ""
        return Result(
            arrays={"attribution": attribution},
            map="attribution",
            map_definition="Each pixel's distance from the path's start times its mean gradient along the path, summed "
            "over the colours and smoothed by map_sigma. With enough passes it adds up to the score's change.",
            signed=True,
            scale_label=f"Share of {settings.score} per pixel",
            notes=[
                f"From {settings.path_from}, the score changes by {change:.3g}; the map adds up to {total:.3g}{advice}"
            ],
            columns={**passes.columns(), "perturbed_score": start_score, "delta_score": change},
            meta={"start_score": start_score, "attribution_sum": total, "completeness_gap": total - change},
        )


class SmoothGrad(Explainer[NoiseSettings]):
    """Smilkov et al. 2017."""

    name = "smoothgrad"
    description = "the size of the score's mean gradient over noisy copies of the frame; of one animal"
    settings = NoiseSettings
    needs_gradients = True

    def explain(self, subject: Subject, settings: NoiseSettings) -> Result:
        passes, rng = _Passes(subject, settings), np.random.default_rng(settings.seed)
        span = passes.seen(np.full_like(subject.frame, 255)) - passes.seen(np.zeros_like(subject.frame))  # 0 in padding
        sigma = settings.noise * span
        total = passes.total(
            lambda _: passes.pixels + sigma * rng.standard_normal(span.shape, np.float32), lambda _, gradient: gradient
        )
        return Result(
            arrays={"sensitivity": passes.to_frame(np.abs(total * span) / settings.passes)},
            map="sensitivity",
            map_definition="The absolute mean gradient over noisy copies of the input, per step from black to white, "
            "summed over the colours and smoothed by map_sigma. It does not say which way the score would move.",
            scale_label=f"Sensitivity of {settings.score}",
            notes=[f"{settings.passes} noisy copies, noise {settings.noise:g} · shows sensitivity, not evidence"],
            columns=passes.columns(),
        )


def explainers() -> list[Explainer[Any]]:
    return [IntegratedGradients(), SmoothGrad()]
