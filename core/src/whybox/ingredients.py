"""Scores and baselines: what is explained, and what hides the pixels."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from whybox.arrays import Array, Image, Rect
from whybox.detections import Detection
from whybox.settings import PerturbationSettings

__all__ = ["Baseline", "Fill", "Scene", "Score"]

Fill: TypeAlias = Callable[[Rect, int], Array]
"""From a rectangle and its patch's number to its new uint8 pixels, or to one colour for them all."""


@dataclass(frozen=True, kw_only=True)
class Score:
    """A number of a detection that can be explained.

    Args:
        name: What `--score` calls it.
        description: Its definition, for the run's files.
        needs: The keys of `Detection.values` that a model must have to offer it.
        read: From those values and a class id to the number. It gets NumPy values or, for gradients, torch ones:
            keep to indexing and arithmetic that both have.
    """

    name: str
    description: str
    needs: tuple[str, ...]
    read: Callable[[Mapping[str, Any], int], Any]

    def of(self, detection: Detection, class_id: int) -> float:
        """This score of a detection, for one class."""
        return float(self.read(detection.values or {"confidence": {class_id: detection.score}}, class_id))


class Scene(Protocol):
    """What a baseline needs of the `Subject` that it is given."""

    frame: Image
    target: Detection
    given: Mapping[str, Any]
    notes: list[str]

    @property
    def detections(self) -> Sequence[Detection]:
        """All that is detected on the frame."""

    def detect(self, image: Image) -> Sequence[Detection]:
        """The detections on any image."""


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """What replaces hidden pixels.

    Args:
        name: What `--baseline` calls it.
        description: Its definition, for the run's files.
        prepare: From the subject and the settings to a `Fill`. It is called once for each explanation.
        label: From the settings to its cell in `results.csv`. Without one, that is its name.
        gather: From an event's `whybox.Origin` and the settings to what `prepare` needs of the project, as
            `Explainer.gather`.
    """

    name: str
    description: str
    prepare: Callable[[Scene, PerturbationSettings], Fill]
    label: Callable[[PerturbationSettings], str] | None = None
    gather: Callable[[Any, PerturbationSettings], Any] | None = None
