"""What became of the target on an edited frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from whybox.detections import Detection
from whybox.errors import ErrorCode

__all__ = ["LOST", "STATUSES", "Outcome", "unscored"]

STATUSES = ("ok", "matched", "ambiguous", "class_changed", "unmatched", "disappeared", "non_finite", "error")
"""A status's place here is its code in the map files. whybox reads the last two, but never gives them."""
LOST = ("class_changed", "unmatched", "disappeared")
"""The statuses of a target that the detector no longer finds."""


@dataclass(frozen=True)
class Outcome:
    """The target on one edited frame. `score` is None unless it counts: a lost target is not a 0.

    `held` and `kept` are of a fixed candidate; `match` is the box that re-detection reported.
    A failure of the detector is raised, and is never an outcome. So `error_code` is None, as is its cell in the table.
    """

    status: str
    score: float | None = None
    iou: float | None = None
    held: Detection | None = None
    kept: bool | None = None
    match: Detection | None = None
    n_overlapping: int = 0
    error_code: ErrorCode | None = None


def unscored(columns: Mapping[str, Any]) -> list[str]:
    """What a reader must be told of the patches that a map leaves out, from the cells of `results.csv`."""
    if columns["n_counted"] is None or columns["n_perturbations"] is None:
        return []
    lost = sum(columns[f"n_{status}"] or 0 for status in LOST)
    total = columns["n_perturbations"]
    counts = {"lost the target": lost, "gave no score": total - columns["n_counted"] - lost}
    return [f"{count} of {total} {what} (not in the map)" for what, count in counts.items() if count]
