"""Proof that an explanation is of the same detection, from the same detector."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whybox.adapter import Adapter, Reference
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import ErrorCode, WhyboxError, describe
from whybox.geometry import as_rotated, iou

SCORE_TOLERANCE = 1e-4
BOX_TOLERANCE_PX = 1e-3
INPUT_TOLERANCE = 1e-5
REPRODUCTION_IOU = 0.9


@dataclass(frozen=True, kw_only=True)
class DetectorCheck:
    """How an adapter compared with an independent reference on one frame."""

    status: str
    n_adapter: int
    reference: str | None = None
    n_reference: int | None = None
    max_abs_diff: float | None = None
    reason: str | None = None
    code: ErrorCode = "identity_check_failed"

    @property
    def inconclusive(self) -> bool:
        """Whether there is a reference, but nothing on the frame to compare."""
        return self.status == "not_applicable" and self.reference is not None

    def enforce(self) -> None:
        if self.status == "failed":
            raise WhyboxError(
                self.code,
                f"whybox does not run this model as {self.reference} does: {self.reason}. Its maps would be of "
                "another detector. Check the model's options, and report this with the output of `whybox doctor`.",
            )

    def to_json(self) -> dict[str, Any]:
        keys = ("reference", "n_reference", "n_adapter", "status", "max_abs_diff")
        exact = None if self.max_abs_diff is None else self.max_abs_diff == 0
        reason = {"reason": self.reason} if self.reason else {}
        return {**{key: getattr(self, key) for key in keys}, "exact": exact, **reason}


def check_detector(adapter: Adapter, frame: Image, ours: Sequence[Detection]) -> DetectorCheck:
    """Compare `ours`, the adapter's detections on `frame`, and its input with the reference's."""
    facts: dict[str, Any] = {"n_adapter": len(ours), "reference": "its reference detector"}
    try:
        reference = adapter.reference()
        if reference is None:
            reason = "neither YORU nor the vendor's own detector is at hand to compare with"
            return DetectorCheck(status="not_applicable", n_adapter=len(ours), reason=reason)
        facts["reference"] = reference.name
        theirs = reference.detect(frame.copy())
        wrong_input = _input_difference(adapter, reference, frame)
    except Exception as error:
        reason = f"the reference could not be run ({describe(error)}); --no-verify goes on without it"
        return DetectorCheck(status="failed", reason=reason, **facts)
    facts["n_reference"] = len(theirs)
    if wrong_input:
        return DetectorCheck(status="failed", reason=wrong_input, code="preprocess_mismatch", **facts)
    if len(ours) != len(theirs):
        return DetectorCheck(status="failed", reason=f"it finds {len(ours)} boxes, not {len(theirs)}", **facts)
    if not ours:
        return DetectorCheck(status="not_applicable", reason="neither detects anything on this frame", **facts)
    if not all(map(is_finite, (*ours, *theirs))):
        return DetectorCheck(status="failed", reason="one of them gives NaN or infinity", **facts)
    score, box = largest_differences(ours, theirs)
    facts["max_abs_diff"] = max(score, box) if math.isfinite(box) else None
    if score <= SCORE_TOLERANCE and box <= BOX_TOLERANCE_PX:
        return DetectorCheck(status="passed", **facts)
    reason = f"scores differ by up to {score:.2g} and boxes by {box:.2g} px"
    return DetectorCheck(status="failed", reason=reason if math.isfinite(box) else "the classes differ", **facts)


def is_finite(found: Detection) -> bool:
    return all(map(math.isfinite, (found.score, *found.box, *(found.obb or ()))))


def _input_difference(adapter: Adapter, reference: Reference, frame: Image) -> str | None:
    ours = adapter.network_input(frame) if reference.network_input else None
    if ours is None or reference.network_input is None:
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
    left, worst_score, worst_box = list(theirs), 0.0, 0.0
    for one in ours:
        tied = [other for other in left if abs(other.score - left[0].score) <= SCORE_TOLERANCE] or left[:1]
        box, place = min((_box_difference(one, other), place) for place, other in enumerate(tied))
        worst_score, worst_box = max(worst_score, abs(one.score - tied[place].score)), max(worst_box, box)
        left.remove(tied[place])
    return worst_score, worst_box


def _box_difference(one: Detection, other: Detection) -> float:
    if one.class_id != other.class_id:
        return math.inf
    gaps = [abs(a - b) for a, b in zip(one.box, other.box, strict=True)]
    if one.obb or other.obb:
        first, second = as_rotated(one), as_rotated(other)
        gaps += [abs(a - b) for a, b in zip(first[:4], second[:4], strict=True)]
        gaps.append(abs(math.remainder(first[4] - second[4], math.pi)))
    return max(gaps)


@dataclass(frozen=True)
class Reproduction:
    """A stored detection, found again. A miss has no `index` in the frame's detections."""

    detection: Detection
    index: int | None
    how: str
    iou: float


def find_again(
    adapter: Adapter,
    frame: Image,
    stored: Detection,
    detections: Sequence[Detection],
    *,
    miss: bool = False,
    same_model: bool = True,
) -> Reproduction:
    """Find a stored detection among those of its frame, or a miss among the candidates."""
    if miss:
        detections = _candidate_like(adapter, frame, stored)
    rivals = [
        (iou(stored, found), found.score, index)
        for index, found in enumerate(detections)
        if found.class_id == stored.class_id
    ]
    close = [rival for rival in rivals if rival[0] >= REPRODUCTION_IOU]
    if not close:
        nearest = f"the nearest has IoU {max(rivals)[0]:.2f}" if rivals else "it finds none of that class"
        raise WhyboxError(
            "target_not_reproduced",
            f"The model does not find the {stored.class_name} at {', '.join(f'{side:.0f}' for side in stored.box)} "
            f"on this frame ({nearest}). Use the frame, weights, thresholds and channel order that detected it.",
        )
    same = [rival for rival in close if same_model and _same_candidate(stored, detections[rival[2]])]
    overlap, _, index = max(same or close, key=lambda rival: rival[:2])
    how = "iou" if stored.candidate is None else "iou_candidate_changed" if same_model else "iou_other_model"
    return Reproduction(detections[index], None if miss else index, "same_candidate" if same else how, overlap)


def _same_candidate(one: Detection, other: Detection) -> bool:
    return bool(one.candidate and other.candidate and one.candidate.index == other.candidate.index)


def _candidate_like(adapter: Adapter, frame: Image, stored: Detection) -> list[Detection]:
    if stored.candidate is None or adapter.candidate_kind is None:
        return []
    try:
        held = adapter.predict([frame], stored)[0].held
    except WhyboxError as error:
        if error.code != "score_unavailable":
            raise
        return []
    return [dataclasses.replace(aim(adapter, held, stored.class_id), miss=True)] if held else []


def aim(adapter: Adapter, found: Detection, class_id: int) -> Detection:
    """A detection's candidate, taken as of the class whose score is to be explained."""
    if class_id == found.class_id:
        return found
    if class_id not in adapter.class_names or not found.values:
        raise WhyboxError("score_unavailable", f"The model gives this detection no score for class {class_id}.")
    score = float(found.values["confidence"][class_id])
    return dataclasses.replace(found, score=score, class_id=class_id, class_name=adapter.class_name(class_id))
