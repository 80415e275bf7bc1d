"""How well a model's detections on a frame agree with rows of a table. Flips and lags are both found by this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from whybox._identity.target import REPRODUCTION_IOU
from whybox._model.model import Model
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.geometry import iou

EXACT = 1e-3
"""Up to this error, the detections are those of the table."""
_NOISE = 2e-3
"""A difference in error that float16 or another CPU can make."""


class Match(NamedTuple):
    """A row, and the detection of its class that overlaps it most."""

    overlap: float
    score_difference: float

    @property
    def found(self) -> bool:
        return self.overlap >= REPRODUCTION_IOU

    @property
    def error(self) -> float:
        """From 0 for the same detection, to 1 for none."""
        return min(1, 1 - self.overlap + self.score_difference)


def possible_rows(model: Model, frame: Image) -> list[Detection]:
    """What a table of this model can have on a frame. It does not say in which precision it was made."""
    found = model.detect(frame)
    other = model.adapter.in_other_precision()
    with model.lock:
        return [*found, *other.detect(frame.copy())] if other else found


def match(stored: Detection, present: Sequence[Detection]) -> Match:
    same_class = [other for other in present if other.class_id == stored.class_id]
    matches = [Match(iou(stored, other), abs(stored.score - other.score)) for other in same_class]
    return max(matches, default=Match(0.0, stored.score))


def mean_error(matches: Sequence[Match]) -> float:
    return sum(each.error for each in matches) / len(matches)


def clearly_below(error: float, other: float, *, margin: float = _NOISE, share: float = 0.8) -> bool:
    """Whether an error is less than the `other` by more than `margin`, and is under this `share` of it."""
    return error < other - margin and error < share * other
