"""How large a measured change of the score must be before a picture may show it as strong."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from whybox.arrays import Array

_LEAST_RANGE = 0.25
_SLIGHT = 0.1
"""Both are shares of the target's score."""

_LOGIT_SIZE = 4.0
"""Stands for the score where that is a logit, whose 0 is arbitrary. A probability moves at most 1/4 as far."""


def least_range(row: Mapping[str, Any]) -> float:
    """The value that an event's colour scale must at least reach, so that small changes look pale.

    Args:
        row: The event's row of `results.csv`, or an explanation's `summary`.

    Returns:
        A value in score units. It is 0 for a map that does not show measured changes of the score.
    """
    return _LEAST_RANGE * _score_size(row)


def slight_effect(row: Mapping[str, Any], values: Array) -> str | None:
    """A sentence for the reader, if none of the parts that were hidden one at a time changed the score much.

    Args:
        row: The event's row of `results.csv`, or an explanation's `summary`.
        values: The event's map, in score units.
    """
    measured = values[np.isfinite(values)]
    if _may_have_lost_the_target(row) or not measured.size:
        return None
    # A pixel has the mean of the patches that cover it, so one patch can do more than the map shows.
    changes = [measured.min(), measured.max(), row.get("delta_score") or 0, row.get("delta_min") or 0]
    largest = max(abs(float(change)) for change in changes)
    if largest >= _SLIGHT * _score_size(row):
        return None
    part = "patch" if row.get("method") == "occlusion" else "part"
    return (
        f"No single {part} matters much. The score is {row['original_score']:.4g}, "
        f"and the largest change from hiding one {part} is {largest:.2g}."
    )


def _may_have_lost_the_target(row: Mapping[str, Any]) -> bool:
    """A part without which the target is lost matters most of all, but is not in the map."""
    if row.get("n_perturbations") is None:
        return row.get("identity_mode") == "redetect"
    return bool(row.get("n_counted") != row["n_perturbations"])


def _score_size(row: Mapping[str, Any]) -> float:
    if row.get("method_kind") != "perturbation_effect":
        return 0.0
    if str(row.get("score_type")).endswith("logit"):
        return _LOGIT_SIZE
    return abs(float(row.get("original_score") or 0))
