"""How large a measured change of the score must be before a picture may show it as strong."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.matching import LOST, STATUSES

_LEAST_RANGE = 0.25
_SLIGHT = 0.1
"""Both are shares of the target's score."""

_LEAST_SIZE = 0.01
"""Stands for a score that is smaller still. Its changes would otherwise show mere rounding in full colour."""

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


def where_lost(arrays: Mapping[str, Array]) -> Array | None:
    """The pixels at which at least half of the covering patches made the detector lose the target.

    Such patches have no score, so they are not in the map, although they matter most. Where no pixel reaches a half,
    those with the largest share are given.

    Args:
        arrays: Those of an occlusion's map file, or of its explanation.

    Returns:
        An H×W mask. None if no patch lost the target, or if the arrays are of another method.
    """
    if not {"patch_status", "patch_xyxy", "coverage_all"} <= arrays.keys():
        return None
    lost = arrays["patch_xyxy"][np.isin(arrays["patch_status"], [STATUSES.index(status) for status in LOST])]
    if not len(lost):
        return None
    count = np.zeros(arrays["coverage_all"].shape, np.int32)
    for x0, y0, x1, y1 in lost:
        count[y0:y1, x0:x1] += 1
    share = count / np.maximum(arrays["coverage_all"], 1)
    return np.asarray(share >= min(0.5, share.max()))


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
    return max(_LEAST_SIZE, abs(float(row.get("original_score") or 0)))
