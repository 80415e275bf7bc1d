"""The check of a detector: its adapter against an independent reference, on one frame."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from whybox.adapter import Adapter, Reference
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import ErrorCode, Remedy, WhyboxError, describe
from whybox.geometry import as_rotated

SCORE_TOLERANCE = 1e-4
BOX_TOLERANCE_PX = 1e-3
INPUT_TOLERANCE = 1e-5


@dataclass(frozen=True, kw_only=True)
class DetectorCheck:
    """How an adapter compared with an independent reference on one frame."""

    status: Literal["passed", "failed", "not_applicable"]
    n_adapter: int
    reference: str | None = None
    n_reference: int | None = None
    max_abs_diff: float | None = None
    reason: str | None = None
    code: ErrorCode = "identity_check_failed"
    reference_broken: bool = False
    """Whether the reference could not be run, so that nothing is known against the adapter."""

    @property
    def inconclusive(self) -> bool:
        """Whether there is a reference, but nothing on the frame to compare."""
        return self.status == "not_applicable" and self.reference is not None

    def enforce(self) -> None:
        """Raise the error of a check that has failed."""
        if self.status != "failed":
            return
        if self.reference_broken:
            raise WhyboxError(
                self.code,
                f"whybox cannot compare this model with {self.reference}: {self.reason}.",
                Remedy("Fix that, or go on without the check: {--no-verify}."),
            )
        raise WhyboxError(
            self.code,
            f"whybox does not run this model as {self.reference} does: {self.reason}. "
            "So its maps would describe another detector.",
            Remedy("Check the model's options, and report this with the output of `whybox doctor`."),
        )

    def to_json(self) -> dict[str, Any]:
        keys = ("reference", "n_reference", "n_adapter", "status", "max_abs_diff")
        exact = None if self.max_abs_diff is None else self.max_abs_diff == 0
        reason = {"reason": self.reason} if self.reason else {}
        return {**{key: getattr(self, key) for key in keys}, "exact": exact, **reason}


def check_detector(adapter: Adapter, frame: Image, ours: Sequence[Detection]) -> DetectorCheck:
    """Compare `ours`, the adapter's detections on `frame`, and its input with the reference's."""
    name = "its reference detector"
    try:
        reference = adapter.reference()
        if reference is None:
            reason = "neither YORU nor the vendor's own detector is installed to compare with"
            return DetectorCheck(status="not_applicable", n_adapter=len(ours), reason=reason)
        name = reference.name
        if reference.compare_with:
            adapter = reference.compare_with
            ours = adapter.detect(frame.copy())
        theirs = reference.detect(frame.copy())
        wrong_input = _input_difference(adapter, reference, frame)
    except Exception as error:
        reason = f"the reference could not be run ({describe(error)})"
        return DetectorCheck(status="failed", n_adapter=len(ours), reference=name, reason=reason, reference_broken=True)

    outcome = functools.partial(DetectorCheck, n_adapter=len(ours), reference=name, n_reference=len(theirs))
    if wrong_input:
        return outcome(status="failed", reason=wrong_input, code="preprocess_mismatch")
    if len(ours) != len(theirs):
        return outcome(status="failed", reason=f"it finds {len(ours)} boxes, not {len(theirs)}")
    if not ours:
        return outcome(status="not_applicable", reason="neither detects anything on this frame")
    score, box = largest_differences(ours, theirs)
    if math.isinf(box):
        return outcome(status="failed", reason="the classes differ")
    if score > SCORE_TOLERANCE or box > BOX_TOLERANCE_PX:
        reason = f"scores differ by up to {score:.2g} and boxes by {box:.2g} px"
        return outcome(status="failed", reason=reason, max_abs_diff=max(score, box))
    return outcome(status="passed", max_abs_diff=max(score, box))


def _input_difference(adapter: Adapter, reference: Reference, frame: Image) -> str | None:
    if reference.network_input is None:
        return None
    ours = adapter.network_input(frame)
    if ours is None:
        return None
    theirs = reference.network_input(frame.copy())
    if ours.shape != theirs.shape:
        return f"the network's input has the shape {ours.shape}, not {theirs.shape}"
    difference = float(np.abs(ours - theirs).max())
    return None if difference <= INPUT_TOLERANCE else f"the network's input differs by up to {difference:.2g}"


def largest_differences(ours: Sequence[Detection], theirs: Sequence[Detection]) -> tuple[float, float]:
    """The largest difference in score and in pixels between two lists of equal length.

    They are compared in order, except that detections whose scores tie may change places.
    """
    left = list(theirs)
    worst_score = worst_box = 0.0
    for one in ours:
        tied = [other for other in left if abs(other.score - left[0].score) <= SCORE_TOLERANCE] or left[:1]
        box, place = min((_box_difference(one, other), place) for place, other in enumerate(tied))
        worst_score = max(worst_score, abs(one.score - tied[place].score))
        worst_box = max(worst_box, box)
        left.remove(tied[place])
    return worst_score, worst_box


def _box_difference(one: Detection, other: Detection) -> float:
    if one.class_id != other.class_id:
        return math.inf
    gaps = [abs(a - b) for a, b in zip(one.box, other.box, strict=True)]
    if one.obb or other.obb:
        first = as_rotated(one)
        second = as_rotated(other)
        gaps += [abs(a - b) for a, b in zip(first[:4], second[:4], strict=True)]
        gaps.append(abs(math.remainder(first[4] - second[4], math.pi)))
    return max(gaps)
