"""Maps from the score's gradients at the network's input. Few passes are held at a time, so memory stays flat."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import Field

from whybox import Explainer, MethodSettings, Result, Subject, WhyboxError
from whybox.adapter import Inputs
from whybox.arena import floor_colour
from whybox.arrays import Array
from whybox.cams import Precision, Tolerance
from whybox.errors import Message, Remedy
from whybox.settings import StoredAs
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
    path_from: Annotated[Literal["floor", "mean", "blur", "black"], StoredAs("path_from", absent="mean")] = Field(
        "floor",
        description="Where the path starts: the floor's colour, the frame's mean colour, the frame blurred, or black.",
    )


class NoiseSettings(PixelSettings):
    noise: float = Field(
        0.1, ge=0, le=1, description="Sigma of the noise, as a share of the range from black to white."
    )
    seed: int = Field(0, ge=0, description="Seed of everything random.")


class _Passes:
    """The gradient passes of one explanation."""

    def __init__(self, subject: Subject, settings: PixelSettings) -> None:
        self._subject = subject
        self._settings = settings
        self.pixels, self._transform = subject.gradients.network_input(subject.frame)
        self.scores: list[float] = []

    def as_input(self, image: Array) -> Array:
        return self._subject.gradients.network_input(image)[0]

    def weighted_sum(self, inputs: Inputs, weights: Sequence[float]) -> Array:
        """Of the gradients at the inputs. A pass of the unchanged frame comes first, and must give its score."""

        def frame_then_inputs(number: int) -> Array:
            return self.pixels if number == 0 else inputs(number - 1)

        gradients = self._subject.gradients
        count = 1 + len(weights)
        total = np.zeros_like(self.pixels)
        passes = gradients.at_inputs(frame_then_inputs, count, fp32=self._settings.precision == "fp32")
        with contextlib.closing(passes):  # none may still be running when an error leaves
            for weight, (score, gradient) in zip([0.0, *weights], passes, strict=True):
                if not self.scores:
                    gradients.check_score(score, self._settings.score_tolerance)
                self.scores.append(score)
                total += weight * gradient
                self._subject.progress("passes", len(self.scores), count)
        if not total.any():
            raise WhyboxError(
                "gradients_unavailable",
                "The target's score has no gradient at the input.",
                Remedy("The score is saturated: use {--score} cls_logit."),
            )
        return total

    def to_frame(self, values: Array) -> Array:
        """From the input's 3×h×w to the frame's H×W, with the same sum."""
        summed = values.sum(axis=0)
        sigma = self._settings.map_sigma
        if sigma:  # of the frame's part alone, so that nothing leaks into the padding
            top, bottom, left, right = self._transform.padding
            part = summed[top : len(summed) - bottom, left : summed.shape[1] - right]
            part[:] = cv2.GaussianBlur(part, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
        return self._transform.shares_to_frame(summed)

    def columns(self) -> dict[str, Any]:
        return {
            "reference_score": self._subject.original_score,
            "gradient_score": self.scores[0],
            "matching_status": "ok",
        }


def _path_start(subject: Subject, kind: str) -> Array:
    if kind == "floor":
        return np.full_like(subject.frame, floor_colour(subject.frame, subject.target, subject.detections))
    return np.zeros_like(subject.frame) if kind == "black" else FILLS[kind](subject.frame)


class IntegratedGradients(Explainer[PathSettings]):
    """Sundararajan et al. 2017, by Gauss-Legendre quadrature."""

    name = "integrated-gradients"
    description = (
        "shares out the score among the pixels, along a path from a blank frame; signed, and specific to one animal"
    )
    settings = PathSettings
    needs_gradients = True

    def explain(self, subject: Subject, settings: PathSettings) -> Result:
        passes = _Passes(subject, settings)
        start = passes.as_input(_path_start(subject, settings.path_from))
        path = passes.pixels - start
        if not path.any():
            remedy = Remedy("Try another {--path-from}.")
            raise WhyboxError("invalid_config", "The frame is the same as the path's start.", remedy)
        nodes, weights = np.polynomial.legendre.leggauss(settings.passes)
        places = [*((nodes + 1) / 2).tolist(), 0.0]  # the last is for the start's score alone
        slope = passes.weighted_sum(lambda number: start + places[number] * path, [*(weights / 2).tolist(), 0.0])
        attribution = passes.to_frame(slope * path)
        start_score = passes.scores[-1]
        change = passes.scores[0] - start_score
        total = float(attribution.sum(dtype=np.float64))
        note = f"From {settings.path_from}, the score changes by {change:.3g}; the map adds up to {total:.3g}"
        if abs(total - change) > WIDE_GAP * abs(change):
            note = Message(f"{note}.", Remedy("Raise {--passes}."))
        return Result(
            arrays={"attribution": attribution},
            map="attribution",
            map_definition="Each pixel's distance from the path's start times its mean gradient along the path, summed "
            "over the colours and smoothed by map_sigma. With enough passes it adds up to the score's change.",
            signed=True,
            scale_label=f"Share of {settings.score} per pixel",
            notes=[note],
            columns={**passes.columns(), "perturbed_score": start_score, "delta_score": change},
            meta={"start_score": start_score, "attribution_sum": total, "completeness_gap": total - change},
        )


class SmoothGrad(Explainer[NoiseSettings]):
    """Smilkov et al. 2017."""

    name = "smoothgrad"
    description = "the size of the score's mean gradient over noisy copies of the frame; specific to one animal"
    settings = NoiseSettings
    needs_gradients = True

    def explain(self, subject: Subject, settings: NoiseSettings) -> Result:
        passes = _Passes(subject, settings)
        white = passes.as_input(np.full_like(subject.frame, 255))
        black = passes.as_input(np.zeros_like(subject.frame))
        span = white - black  # 0 in the padding
        sigma = settings.noise * span

        def noisy(number: int) -> Array:
            noise = np.random.default_rng([settings.seed, number]).standard_normal(
                (*span.shape[1:], len(span)), np.float32
            )
            return np.asarray(passes.pixels + sigma * noise.transpose(2, 0, 1))

        mean = passes.weighted_sum(noisy, [1 / settings.passes] * settings.passes)
        return Result(
            arrays={"sensitivity": passes.to_frame(np.abs(mean * span))},
            map="sensitivity",
            map_definition="The absolute mean gradient over noisy copies of the input, per step from black to white, "
            "summed over the colours and smoothed by map_sigma. It does not say which way the score would move.",
            scale_label=f"Sensitivity of {settings.score}",
            notes=[f"{settings.passes} noisy copies, noise {settings.noise:g} · shows sensitivity, not evidence"],
            columns=passes.columns(),
        )


def explainers() -> list[Explainer[Any]]:
    return [IntegratedGradients(), SmoothGrad()]
