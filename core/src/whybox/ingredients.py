"""Scores and baselines: what is explained, and what hides the pixels."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from whybox.arrays import Array, Rect
from whybox.detections import Detection
from whybox.settings import PerturbationSettings

if TYPE_CHECKING:
    from whybox.explainer import Subject
    from whybox.origin import Origin

Fill: TypeAlias = Callable[[Rect, int], Array]
"""From a rectangle and its patch's number to its new uint8 pixels, or to one colour for them all."""


@dataclass(frozen=True, kw_only=True)
class Score:
    """A number of a detection. Models whose `values` include all of `needs` offer it.

    `read(values, class_id)` gets NumPy values or, for gradients, torch ones: keep to indexing and
    arithmetic that both have.
    """

    name: str
    description: str
    needs: tuple[str, ...]
    read: Callable[[Mapping[str, Any], int], Any]

    def of(self, detection: Detection, class_id: int) -> float:
        """This score of a detection, for one class."""
        return float(self.read(detection.values or {"confidence": {class_id: detection.score}}, class_id))


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """What replaces hidden pixels. `prepare(subject, settings)` is called once per explanation.

    `label(settings)` is its cell in `results.csv`; without one, that is its name. `gather` is as an explainer's.
    """

    name: str
    description: str
    prepare: Callable[[Subject, PerturbationSettings], Fill]
    label: Callable[[PerturbationSettings], str] | None = None
    gather: Callable[[Origin, PerturbationSettings], Any] | None = None
