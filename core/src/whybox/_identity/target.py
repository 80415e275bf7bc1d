"""Finding a target again on its frame. Every front end and every run follows this one rule."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from whybox.adapter import Adapter
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.geometry import iou

REPRODUCTION_IOU = 0.9
"""A detection of the same class that overlaps the stored one by this much is the same detection."""
SAME_SCORE = 0.01
"""Wide enough for float16, and for a score that a table has rounded."""

How = Literal["same_candidate", "iou", "iou_candidate_changed", "iou_other_model"]


@dataclass(frozen=True)
class Reproduction:
    """A stored detection, found again."""

    detection: Detection
    target: Detection
    """The detection, as of the class whose score is explained."""
    index: int | None
    """Its place in the frame's detections, if it is among them. A miss is not."""
    how: How
    iou: float


def find_target(
    adapter: Adapter,
    frame: Image,
    stored: Detection,
    detections: Sequence[Detection],
    *,
    class_id: int | None = None,
    same_model: bool = True,
    same_score: bool = False,
    held: Detection | None = None,
) -> Reproduction:
    """Find a stored detection among those of its frame, or a miss among the candidates.

    float16 and float32 round otherwise, so one of them may just detect what the other just drops. If only the model's
    other precision finds the detection, the target is that same candidate, as this precision scores it.

    Args:
        adapter: The detector.
        frame: The pixels on which `stored` should be found.
        stored: The detection from earlier.
        detections: What the detector finds on `frame` now.
        class_id: The class whose score is explained, if that is not the detection's own.
        same_model: Whether this model made `stored`, so that its candidate means the same.
        same_score: Whether the score must be the same too. That tells frames apart where no hash does: a miss's
            candidate has much the same box whatever the pixels.
        held: A miss's candidate on `frame`, if it has just been read. It saves a pass.

    Raises:
        WhyboxError: `target_not_reproduced`, if it is not there.
    """
    if stored.miss:
        held = held or _read_candidate(adapter, frame, stored)
        detections = [dataclasses.replace(as_class(adapter, held, stored.class_id), miss=True)] if held else []
    listed = not stored.miss
    if listed and not _has(detections, stored) and (rounded := _in_other_precision(adapter, frame, stored)):
        detections = rounded
        listed = False
    overlaps = _overlaps(detections, stored)
    if not overlaps:
        raise _not_found(stored, "it finds none of that class", same_model)
    close = [index for index, overlap in overlaps.items() if overlap >= REPRODUCTION_IOU]
    if not close:
        raise _not_found(stored, f"the nearest has IoU {max(overlaps.values()):.2f}", same_model)

    same_candidate = [index for index in close if same_model and _same_candidate(stored, detections[index])]
    best = max(same_candidate or close, key=lambda index: (overlaps[index], detections[index].score))
    found = detections[best]
    target = as_class(adapter, found, found.class_id if class_id is None else class_id)
    if same_score and abs(target.score - stored.score) > SAME_SCORE:
        raise _not_found(stored, f"the score there is {target.score:.3f}, not {stored.score:.3f}", same_model)

    how: How
    if same_candidate:
        how = "same_candidate"
    elif stored.candidate is None:
        how = "iou"
    else:
        how = "iou_candidate_changed" if same_model else "iou_other_model"
    return Reproduction(found, target, best if listed else None, how, overlaps[best])


def _overlaps(detections: Sequence[Detection], stored: Detection) -> dict[int, float]:
    """The IoU with each detection of the same class, by its place."""
    return {index: iou(stored, found) for index, found in enumerate(detections) if found.class_id == stored.class_id}


def _has(detections: Sequence[Detection], stored: Detection) -> bool:
    return any(overlap >= REPRODUCTION_IOU for overlap in _overlaps(detections, stored).values())


def _in_other_precision(adapter: Adapter, frame: Image, stored: Detection) -> list[Detection]:
    """The candidates that give `stored` in the model's other precision, as they are in its own."""
    other = adapter.in_other_precision()
    matches = [found for found in other.detect(frame.copy()) if _has([found], stored)] if other else []
    candidates = (_read_candidate(adapter, frame, found) for found in matches)
    return [as_class(adapter, held, stored.class_id) for held in candidates if held]


def as_class(adapter: Adapter, found: Detection, class_id: int) -> Detection:
    """A detection's candidate, taken as of the class whose score is to be explained."""
    if class_id == found.class_id:
        return found
    if class_id not in adapter.class_names or not found.values:
        raise WhyboxError("score_unavailable", f"The model gives this detection no score for class {class_id}.")
    score = float(found.values["confidence"][class_id])
    return dataclasses.replace(found, score=score, class_id=class_id, class_name=adapter.class_name(class_id))


def as_detected(target: Detection, detections: Sequence[Detection]) -> Detection:
    """The way back from `as_class`: the target with the class under which its candidate is among `detections`."""
    classes = [found.class_id for found in detections if found.candidate and found.candidate == target.candidate]
    if target.miss or not classes or target.class_id in classes:
        return target
    return dataclasses.replace(target, class_id=classes[0])


def _read_candidate(adapter: Adapter, frame: Image, stored: Detection) -> Detection | None:
    if stored.candidate is None or adapter.candidate_kind is None:
        return None
    try:
        return adapter.predict([frame], stored)[0].held
    except WhyboxError as error:
        if error.code != "score_unavailable":
            raise
        return None


def _same_candidate(one: Detection, other: Detection) -> bool:
    return bool(one.candidate and other.candidate and one.candidate.index == other.candidate.index)


def _not_found(stored: Detection, instead: str, same_model: bool) -> WhyboxError:
    box = ", ".join(f"{side:.0f}" for side in stored.box)
    cause = f"The model does not find the {stored.class_name} at {box} on this frame ({instead})."
    if same_model:
        advice = "Use the frame, weights, thresholds, size, tiles and channel order that detected it."
        return WhyboxError("target_not_reproduced", f"{cause} {advice}")
    remedy = Remedy(
        "Pick this model's own events with `whybox events pick`, and run those with {--detected-by}.",
        action="pick_own_events",
    )
    return WhyboxError(
        "target_not_reproduced", f"{cause} Another model detected it, and two models seldom give the same box.", remedy
    )
