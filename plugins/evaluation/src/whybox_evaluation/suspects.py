"""Labels that may be wrong, ranked by how strongly a confident prediction disagrees with them.

The three kinds are those of ObjectLab (Tkachenko, Thyagarajan and Mueller 2023).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.overlaps import Pairs
from whybox_evaluation.rows import best_of_each, stable_order
from whybox_evaluation.scores import Scoring

KINDS = {
    "overlooked": "an animal without a label",
    "swapped": "a label of the wrong class",
    "badly_placed": "a label that does not fit its animal",
}
_OVERLOOKED, _SWAPPED, _BADLY_PLACED = range(len(KINDS))
_NEAR = 0.1
_ON = 0.5
"""The IoUs from which a prediction is near a label, and on it."""
_GOOD_FIT = 0.7
_BAD_FIT = 0.4
"""A box becomes ever more suspect as its IoU falls from the one to the other."""
_LEAST = 0.05
"""The suspicion from which a label is listed."""


@dataclass(frozen=True)
class Suspect:
    """A label that a person should look at again, or a place where one may be missing.

    Args:
        image_index: The image's place among those that were evaluated, from 0.
        image: The image's name.
        kind: `overlooked`, `swapped` or `badly_placed`.
        suspicion: From 0 to 1. It ranks the suspects, and is no probability.
        predicted_class: The class of the prediction that disagrees.
        score: Its confidence.
        predicted_corners: Its four corners in the labels' units: pixels, or fractions of the image.
        label_class: The class of the label. This and the rest are None if the animal is overlooked.
        line: Where the label is in its file, from 1.
        label_corners: Its four corners.
        iou: The overlap of the two.
    """

    image_index: int
    image: str
    kind: str
    suspicion: float
    predicted_class: str
    score: float
    predicted_corners: list[list[float]]
    label_class: str | None = None
    line: int | None = None
    label_corners: list[list[float]] | None = None
    iou: float | None = None


@dataclass(frozen=True, eq=False)
class _Findings:
    """Suspects as columns. `label` is -1 for an animal that is overlooked."""

    kind: Array
    suspicion: Array
    prediction: Array
    label: Array
    iou: Array


def suspects(scoring: Scoring, most: int) -> list[Suspect]:
    """The `most` suspect, in order. A label is listed once, and so is a prediction."""
    matcher = scoring.matcher
    pairs = matcher.pairs[matcher.regular[matcher.pairs.true]]
    of_labels = _wrong_labels(scoring, pairs)
    parts = zip(vars(of_labels).values(), vars(_overlooked(scoring, pairs, of_labels)).values(), strict=True)
    found = _Findings(*map(np.concatenate, parts))
    order = np.argsort(-found.suspicion, kind="stable")
    order = order[found.suspicion[order] >= _LEAST]
    firsts = np.sort(np.unique(found.prediction[order], return_index=True)[1])
    return [_described(scoring, found, row) for row in order[firsts][:most].tolist()]


def _wrong_labels(scoring: Scoring, pairs: Pairs) -> _Findings:
    """Each label is held against the predictions on it that have found no other label."""
    matcher = scoring.matcher
    finder = scoring.at_50.found_by[pairs.true]
    is_own = finder == pairs.found
    same_class = matcher.slot[pairs.found] == matcher.true_slot[pairs.true]
    score = matcher.found.score[pairs.found]
    # A prediction that agrees with the label speaks for it.
    support = np.where((finder < 0) | is_own, 0, matcher.found.score[finder])
    misfit = np.clip((_GOOD_FIT - pairs.iou) / (_GOOD_FIT - _BAD_FIT), 0, 1)
    suspicion = (score - support) * np.where(same_class, misfit, 1 - misfit)
    is_near = pairs.iou >= np.where(same_class, _NEAR, _ON)
    rows = np.flatnonzero(is_near & (is_own | scoring.false[pairs.found]))
    rows = rows[stable_order(pairs.true[rows])]
    rows = rows[best_of_each(pairs.true[rows], suspicion[rows])]
    kind = np.where(same_class[rows], _BADLY_PLACED, _SWAPPED)
    return _Findings(kind, suspicion[rows], pairs.found[rows], pairs.true[rows], pairs.iou[rows])


def _overlooked(scoring: Scoring, pairs: Pairs, of_labels: _Findings) -> _Findings:
    """The false positives that stand for no wrong label, as far as they lie clear of all labels."""
    found = scoring.matcher.found
    overlap = np.zeros(len(found))
    np.maximum.at(overlap, pairs.found, pairs.iou)
    rows = np.setdiff1d(np.flatnonzero(scoring.false), of_labels.prediction[of_labels.suspicion >= _LEAST])
    suspicion = found.score[rows] * np.clip(1 - overlap[rows] / _ON, 0, 1)
    return _Findings(np.full(len(rows), _OVERLOOKED), suspicion, rows, np.full(len(rows), -1), np.zeros(len(rows)))


def _described(scoring: Scoring, found: _Findings, row: int) -> Suspect:
    prediction = scoring.predictions.facts(found.prediction[row])
    label = scoring.labels.facts(found.label[row]) if found.label[row] >= 0 else {}
    return Suspect(
        image_index=prediction["image_index"],
        image=prediction["image"],
        kind=list(KINDS)[found.kind[row]],
        suspicion=float(found.suspicion[row]),
        predicted_class=prediction["class_name"],
        score=float(scoring.matcher.found.score[found.prediction[row]]),
        predicted_corners=prediction["corners"],
        label_class=label.get("class_name"),
        line=label.get("line"),
        label_corners=label.get("corners"),
        iou=float(found.iou[row]) if label else None,
    )
