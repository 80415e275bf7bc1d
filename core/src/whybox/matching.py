"""What became of the target on an edited frame."""

from __future__ import annotations

import contextlib
import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from whybox.adapter import Question
from whybox.arrays import Rect
from whybox.detections import Detection, Prediction
from whybox.errors import ErrorCode, WhyboxError, describe
from whybox.geometry import iou
from whybox.identity import is_finite
from whybox.ingredients import Score

log = logging.getLogger("whybox")

STATUSES = ("ok", "matched", "ambiguous", "class_changed", "unmatched", "disappeared", "non_finite", "error")
"""A status's place here is its code in the map files. whybox reads the last two, but never gives them."""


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


@contextlib.contextmanager
def detector_failures(rect: Rect | None = None) -> Iterator[None]:
    """Turn what the detector raises on a changed frame into an error that quotes it. `rect` is the changed part."""
    where = f"the frame with a change in the rectangle {','.join(map(str, rect))}" if rect else "a changed frame"
    try:
        yield
    except WhyboxError as error:
        if error.code != "non_finite":
            raise
        raise WhyboxError(
            "non_finite", f"On {where}, the detector failed. {error.message} Another --baseline may avoid it."
        ) from error
    except Exception as error:
        log.info("The detector failed on %s", where, exc_info=True)
        raise WhyboxError(
            "internal_error",
            f"On {where}, the detector failed ({describe(error)}). "
            "Mend the detector so that it answers for any frame, or try another --baseline.",
        ) from error


def check_finite(detections: Iterable[Detection]) -> None:
    """A box of NaN overlaps nothing, so it would pass for a lost target."""
    if not all(map(is_finite, detections)):
        raise WhyboxError("non_finite", "It gave NaN or infinity in a box or a score.")


def judge(prediction: Prediction, question: Question, score: Score, include_ambiguous: bool) -> Outcome:
    target = question.target
    if question.hold:
        held = prediction.held
        if held is None:
            raise WhyboxError("score_unavailable", "The model's adapter did not read the held candidate.")
        check_finite([held])
        value = _read(score, held, target.class_id)
        kept = prediction.kept if question.rivals else None
        return Outcome("ok", value, iou(target, held), held, kept)

    check_finite(prediction.detections)
    touching = [(overlap, found) for found in prediction.detections if (overlap := iou(target, found)) > 0]
    close = [item for item in touching if item[0] >= question.iou_threshold]
    same = [item for item in close if item[1].class_id == target.class_id]
    if not touching:
        return Outcome("disappeared")
    overlap, match = max(same or close or touching, key=lambda item: (item[0], item[1].score))
    if not same:
        return Outcome("class_changed" if close else "unmatched", iou=overlap, match=match)
    value = _read(score, match, target.class_id)
    counted = len(same) == 1 or include_ambiguous
    status = "matched" if len(same) == 1 else "ambiguous"
    return Outcome(status, value if counted else None, overlap, match=match, n_overlapping=len(same))


def _read(score: Score, found: Detection, class_id: int) -> float:
    value = score.of(found, class_id)
    if not math.isfinite(value):
        raise WhyboxError("non_finite", f"It gave NaN or infinity as the target's {score.name}.")
    return value


def unscored(columns: Mapping[str, Any]) -> list[str]:
    """What a reader must be told of the patches that a map leaves out, from the cells of `results.csv`."""
    if columns["n_counted"] is None or columns["n_perturbations"] is None:
        return []
    lost = sum(columns[f"n_{status}"] or 0 for status in ("class_changed", "unmatched", "disappeared"))
    counts = {"lost the target": lost, "gave no score": columns["n_perturbations"] - columns["n_counted"] - lost}
    total = columns["n_perturbations"]
    return [f"{count} of {total} {what} (not in the map)" for what, count in counts.items() if count]
