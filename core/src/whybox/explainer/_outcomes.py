"""From a detector's answer on an edited frame to what became of the target."""

from __future__ import annotations

import contextlib
import logging
import math
from collections.abc import Iterator

from whybox.adapter import Question
from whybox.arrays import Rect
from whybox.detections import Detection, Prediction
from whybox.errors import Remedy, WhyboxError, describe
from whybox.geometry import iou
from whybox.ingredients import Score
from whybox.matching import Outcome

log = logging.getLogger("whybox")


def judge(prediction: Prediction, question: Question, score: Score, include_ambiguous: bool) -> Outcome:
    """The target's outcome: its held candidate, or the detection that matches it."""
    if question.hold:
        return _held_outcome(prediction, question, score)
    return _matched_outcome(prediction, question, score, include_ambiguous)


def _held_outcome(prediction: Prediction, question: Question, score: Score) -> Outcome:
    held = prediction.held
    if held is None:
        raise WhyboxError("score_unavailable", "The model's adapter did not read the held candidate.")
    value = _read(score, held, question.target.class_id)
    kept = prediction.kept if question.rivals else None
    return Outcome("ok", value, iou(question.target, held), held, kept)


def _matched_outcome(prediction: Prediction, question: Question, score: Score, include_ambiguous: bool) -> Outcome:
    target = question.target
    touching = [(overlap, found) for found in prediction.detections if (overlap := iou(target, found)) > 0]
    if not touching:
        return Outcome("disappeared")
    close = [(overlap, found) for overlap, found in touching if overlap >= question.iou_threshold]
    same_class = [(overlap, found) for overlap, found in close if found.class_id == target.class_id]
    overlap, match = max(same_class or close or touching, key=lambda pair: (pair[0], pair[1].score))
    if not same_class:
        return Outcome("class_changed" if close else "unmatched", iou=overlap, match=match)
    value = _read(score, match, target.class_id)
    if len(same_class) == 1:
        return Outcome("matched", value, overlap, match=match, n_overlapping=1)
    counted = value if include_ambiguous else None
    return Outcome("ambiguous", counted, overlap, match=match, n_overlapping=len(same_class))


def _read(score: Score, found: Detection, class_id: int) -> float:
    value = score.of(found, class_id)
    if not math.isfinite(value):
        raise WhyboxError("non_finite", f"It gave NaN or infinity as the target's {score.name}.")
    return value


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
            "non_finite",
            f"On {where}, the detector failed. {error.message}",
            Remedy("Another {--baseline} may avoid it."),
        ) from error
    except Exception as error:
        log.info("The detector failed on %s", where, exc_info=True)
        raise WhyboxError(
            "internal_error",
            f"On {where}, the detector failed ({describe(error)}).",
            Remedy("Change the detector so that it answers for any frame, or try another {--baseline}."),
        ) from error
