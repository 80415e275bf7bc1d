"""What became of the target on an edited frame."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from whybox.adapter import Question
from whybox.detections import Detection, Prediction
from whybox.errors import ErrorCode, WhyboxError
from whybox.geometry import iou
from whybox.ingredients import Score

STATUSES = ("ok", "matched", "ambiguous", "class_changed", "unmatched", "disappeared", "non_finite", "error")
"""A status's place here is its code in the map files."""


@dataclass(frozen=True)
class Outcome:
    """The target on one edited frame. `score` is None unless it counts: a lost target is not a 0.

    `held` and `kept` are of a fixed candidate; `match` is the box that re-detection reported.
    """

    status: str
    score: float | None = None
    iou: float | None = None
    held: Detection | None = None
    kept: bool | None = None
    match: Detection | None = None
    n_overlapping: int = 0
    error_code: ErrorCode | None = None


NON_FINITE = Outcome("non_finite", error_code="non_finite")


def judge(prediction: Prediction, question: Question, score: Score, include_ambiguous: bool) -> Outcome:
    target = question.target
    if question.hold:
        held = prediction.held
        if held is None:
            raise WhyboxError("score_unavailable", "The model's adapter did not read the held candidate.")
        value = score.of(held, target.class_id)
        kept = prediction.kept if question.rivals else None
        return Outcome("ok", value, iou(target, held), held, kept) if math.isfinite(value) else NON_FINITE

    touching = [(overlap, found) for found in prediction.detections if (overlap := iou(target, found)) > 0]
    close = [item for item in touching if item[0] >= question.iou_threshold]
    same = [item for item in close if item[1].class_id == target.class_id]
    if not touching:
        return Outcome("disappeared")
    overlap, match = max(same or close or touching, key=lambda item: (item[0], item[1].score))
    if not same:
        return Outcome("class_changed" if close else "unmatched", iou=overlap, match=match)
    value = score.of(match, target.class_id)
    if not math.isfinite(value):
        return NON_FINITE
    counted = len(same) == 1 or include_ambiguous
    status = "matched" if len(same) == 1 else "ambiguous"
    return Outcome(status, value if counted else None, overlap, match=match, n_overlapping=len(same))


def unscored(columns: Mapping[str, Any]) -> list[str]:
    """What a reader must be told of the patches that a map leaves out, from the cells of `results.csv`."""
    if columns["n_counted"] is None or columns["n_perturbations"] is None:
        return []
    lost = sum(columns[f"n_{status}"] or 0 for status in ("class_changed", "unmatched", "disappeared"))
    counts = {"lost the target": lost, "gave no score": columns["n_perturbations"] - columns["n_counted"] - lost}
    total = columns["n_perturbations"]
    return [f"{count} of {total} {what} (not in the map)" for what, count in counts.items() if count]
