"""The kind of each false positive and miss at IoU 0.5, after TIDE (Bolya et al. 2020), and what each kind costs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.ap import curve_areas, mean
from whybox_evaluation.conventions import AT_50
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.rows import best_of_each, run_starts
from whybox_evaluation.scores import Scoring

KINDS = {
    "localisation": "right class, but IoU 0.1 to 0.5",
    "classification": "on a box of another class",
    "duplicate": "on a box that is already found",
    "background": "on no labelled box",
    "both": "wrong class and badly placed",
    "missed": "a label that nothing nearly found",
}
_LOCALISATION, _CLASSIFICATION, _DUPLICATE, _BACKGROUND, _BOTH, _MISSED = range(len(KINDS))
_NEAR = 0.1
_ON = 0.5
"""The IoUs from which a prediction is near a label, and on it."""


@dataclass(frozen=True)
class Mistake:
    """A false positive, or a label that was not found.

    Args:
        image_index: The image's place among those that were evaluated, from 0.
        image: The image's name.
        type: `false_positive` or `miss`.
        kind: `localisation`, `classification`, `duplicate`, `background`, `both` or `missed`. A miss has the kind of
            the false positive that nearly found it, if there is one.
        class_id: The number of its class.
        class_name: The name of its class.
        line: Where the box is in its file, from 1: a line, or a place in a COCO list.
        corners: Its four corners in the labels' units: pixels, or fractions of the image.
        score: The prediction's confidence. A miss has that of the prediction that nearly found it.
        iou: Its overlap with the label or prediction that decided the kind, if one did.
        other_class: The class of that other box.
        other_corners: The corners of that other box.
    """

    image_index: int
    image: str
    type: str
    kind: str
    class_id: int
    class_name: str
    line: int
    corners: list[list[float]]
    score: float | None = None
    iou: float | None = None
    other_class: str | None = None
    other_corners: list[list[float]] | None = None


class KindSummary(TypedDict):
    """How many mistakes of a kind there are, and the AP at 0.5 that mending them alone would gain."""

    count: int
    ap50_cost: float | None


class Mistakes:
    """Sorts all mistakes of a `Scoring` into `KINDS`."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        matcher = scoring.matcher
        false = scoring.at_50.counted & ~scoring.at_50.hit
        self._kind = np.where(false, np.int8(_BACKGROUND), np.int8(-1))
        """Of each prediction; -1 if it is not false."""
        self._label = np.full(len(false), -1, np.int32)
        """The true box that decided that kind, or -1."""
        self._iou = np.zeros(len(false))
        """With that box."""
        self._classify(false)
        self._unfound = matcher.regular & (scoring.at_50.found_by < 0)
        self._nearly_found_by = self._near_finders()
        self._missed = self._unfound & (self._nearly_found_by < 0)

    def _classify(self, false: Array) -> None:
        """Give its kind to each false prediction that is near a label."""
        matcher = self._scoring.matcher
        pairs = matcher.pairs
        near = np.flatnonzero(matcher.reaches(pairs.iou, _NEAR) & false[pairs.found] & matcher.regular[pairs.true])
        pairs = pairs[near]
        same_class = matcher.same_class[near]
        on_label = matcher.reaches(pairs.iou, _ON)
        is_duplicate = np.zeros(len(false), bool)
        is_duplicate[pairs.found[same_class & on_label]] = True
        rules = {  # the last that fits counts
            _BOTH: ~same_class & (pairs.iou > _NEAR),
            _DUPLICATE: same_class & on_label,
            _CLASSIFICATION: ~same_class & on_label,
            _LOCALISATION: same_class & ~is_duplicate[pairs.found],
        }
        for kind, fits in rules.items():
            fitting = pairs[fits]
            best = fitting[best_of_each(fitting.found, fitting.iou)]
            self._kind[best.found] = kind
            self._label[best.found] = best.true
            self._iou[best.found] = best.iou

    def _near_finders(self) -> Array:
        """For each unfound label, the most confident prediction that one correction would make find it. Else -1."""
        matcher = self._scoring.matcher
        rows = np.flatnonzero((self._kind == _LOCALISATION) | (self._kind == _CLASSIFICATION))
        rows = rows[self._unfound[self._label[rows]]]
        rows = rows[np.lexsort((matcher.rank[rows], self._label[rows]))]
        rows = rows[run_starts(self._label[rows])]
        finders = np.full(len(matcher.truth), -1)
        finders[self._label[rows]] = rows
        return finders

    def summary(self) -> dict[str, KindSummary]:
        """By the name of each kind."""
        counts = np.bincount(self._kind + 1, minlength=len(KINDS) + 1)[1:]
        counts[_MISSED] = self._missed.sum()
        now = mean(self._scoring.ap[AT_50, self._scoring.listed])
        summary: dict[str, KindSummary] = {}
        for kind, (name, count) in enumerate(zip(KINDS, counts.tolist(), strict=True)):
            mended = self._ap_if_mended(kind) if count else now
            cost = None if now is None or mended is None else mended - now
            summary[name] = {"count": count, "ap50_cost": cost}
        return summary

    def _ap_if_mended(self, kind: int) -> float | None:
        """A false positive of that kind finds the label that it nearly found, or else is dropped. So is a miss."""
        scoring = self._scoring
        matcher = scoring.matcher
        right = np.flatnonzero(scoring.at_50.hit)
        labels = np.flatnonzero(self._nearly_found_by >= 0)
        labels = labels[self._kind[self._nearly_found_by[labels]] == kind]
        still_false = np.flatnonzero((self._kind >= 0) & (self._kind != kind))

        # A key orders by class and then by rank, also for a prediction that moves to its label's class.
        right_keys = matcher.slot[right] << 32 | matcher.rank[right]
        mended_keys = matcher.true_slot[labels] << 32 | matcher.rank[self._nearly_found_by[labels]]
        hit_keys = np.concatenate([right_keys, mended_keys])
        hit_keys.sort()
        false_keys = matcher.slot[still_false] << 32 | matcher.rank[still_false]
        class_keys = np.arange(len(scoring.names), dtype=np.int64) << 32

        slot = hit_keys >> 32
        in_earlier_classes = np.searchsorted(false_keys, class_keys) + np.searchsorted(hit_keys, class_keys)
        rank = np.searchsorted(false_keys, hit_keys) + np.arange(1, len(hit_keys) + 1) - in_earlier_classes[slot]
        positives = scoring.positives
        if kind == _MISSED:
            positives = positives - np.bincount(matcher.true_slot[self._missed], minlength=len(positives))
        return mean(curve_areas(slot, rank, positives, matcher.convention.recall_points)[scoring.listed])

    def listed(self) -> list[Mistake]:
        """Every false positive and miss, by image."""
        scoring = self._scoring
        matcher = scoring.matcher
        kinds = list(KINDS)
        predictions = _Side(matcher.found, matcher.found.outlines(), matcher.slot)
        labels = _Side(matcher.truth, matcher.truth.outlines(), matcher.true_slot)

        def describe(own: _Side, row: int, other: _Side, other_row: int) -> Mistake:
            """`other_row` is -1 if no other box decided the kind."""
            is_miss = own is labels
            has_other = other_row >= 0
            prediction = other_row if is_miss else row
            image = int(own.boxes.image[row])
            return Mistake(
                image_index=image,
                image=scoring.dataset.images[image],
                type="miss" if is_miss else "false_positive",
                kind=kinds[self._kind[prediction] if prediction >= 0 else _MISSED],
                class_id=int(own.boxes.class_id[row]),
                class_name=scoring.names[own.slots[row]],
                line=int(own.boxes.line[row]),
                corners=own.outlines[row].tolist(),
                score=float(matcher.found.score[prediction]) if prediction >= 0 else None,
                iou=float(self._iou[prediction]) if has_other else None,
                other_class=scoring.names[other.slots[other_row]] if has_other else None,
                other_corners=other.outlines[other_row].tolist() if has_other else None,
            )

        mistakes = []
        for row in np.flatnonzero(self._kind >= 0).tolist():
            mistakes.append(describe(predictions, row, labels, self._label[row]))
        for row in np.flatnonzero(self._unfound).tolist():
            mistakes.append(describe(labels, row, predictions, self._nearly_found_by[row]))
        return sorted(mistakes, key=lambda mistake: (mistake.image_index, mistake.type, mistake.line))


@dataclass(frozen=True, eq=False)
class _Side:
    """The predictions, or the labels."""

    boxes: Boxes
    outlines: Array
    slots: Array
