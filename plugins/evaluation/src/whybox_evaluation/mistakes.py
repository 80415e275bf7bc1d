"""The kind of each false positive and miss at IoU 0.5, after TIDE (Bolya et al. 2020), and what each kind costs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.ap import curve_areas, mean
from whybox_evaluation.conventions import AT_50
from whybox_evaluation.overlaps import Pairs, shares_covered
from whybox_evaluation.rows import best_of_each, run_starts, stable_order
from whybox_evaluation.scores import Scoring

KINDS = {
    "localisation": "right class, but IoU 0.1 to 0.5",
    "classification": "on a box of another class",
    "duplicate": "on a box that is already found",
    "background": "on no labelled box",
    "both": "wrong class and badly placed",
    "missed": "a label without a detection of its own",
}
_LOCALISATION, _CLASSIFICATION, _DUPLICATE, _BACKGROUND, _BOTH, _MISSED = range(len(KINDS))
_NAMES = tuple(KINDS)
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
        score: The prediction's confidence. A miss has that of the prediction that nearly found it, or else of the one
            that covers it, if there is one.
        iou: Its overlap with that prediction. For a false positive, with the label that decided the kind, if one did.
        other_class: The class of that other box.
        other_corners: The corners of that other box.
        covered: For a miss, the share of the label that lies within that other box.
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
    covered: float | None = None


class KindSummary(TypedDict):
    """How many mistakes of a kind there are, and the AP at 0.5 that mending them alone would gain.

    In `count`, a false positive and the label that it nearly found are one mistake.
    """

    count: int
    false_positives: int
    misses: int
    ap50_cost: float | None


class Mistakes:
    """Sorts all mistakes of a `Scoring` into `KINDS`."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        false = scoring.false
        self._kind = np.where(false, np.int8(_BACKGROUND), np.int8(-1))
        """Of each prediction; -1 if it is not false."""
        self._label = np.full(len(false), -1, np.int32)
        """The true box that decided that kind, or -1."""
        self._iou = np.zeros(len(false))
        """With that box."""
        self._classify(false)
        self._unfound = scoring.unfound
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
        finders = self._nearly_found_by
        misses = np.bincount(self._kind[finders[finders >= 0]], minlength=len(KINDS))
        counts[_MISSED] = misses[_MISSED] = self._missed.sum()
        now = mean(self._scoring.ap[AT_50, self._scoring.listed])
        summary: dict[str, KindSummary] = {}
        for kind, (name, count) in enumerate(zip(KINDS, counts.tolist(), strict=True)):
            mended = self._ap_if_mended(kind) if count else now
            cost = None if now is None or mended is None else mended - now
            summary[name] = {
                "count": count,
                "false_positives": 0 if kind == _MISSED else count,
                "misses": int(misses[kind]),
                "ap50_cost": cost,
            }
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

    def listed(self, false_positives: Array | None = None, misses: Array | None = None) -> list[Mistake]:
        """Every false positive and miss, by image; or those in some rows of the predictions and of the labels."""
        mistakes = [
            *self._false_positives(np.flatnonzero(self._kind >= 0) if false_positives is None else false_positives),
            *self._misses(np.flatnonzero(self._unfound) if misses is None else misses),
        ]
        return sorted(mistakes, key=lambda mistake: (mistake.image_index, mistake.type, mistake.line))

    def _false_positives(self, rows: Array) -> Iterator[Mistake]:
        scoring = self._scoring
        found = scoring.matcher.found
        for row in rows.tolist():
            label = self._label[row]
            other = {**scoring.labels.as_other(label), "iou": float(self._iou[row])} if label >= 0 else {}
            kind = _NAMES[self._kind[row]]
            score = float(found.score[row])
            yield Mistake(type="false_positive", kind=kind, score=score, **scoring.predictions.facts(row), **other)

    def _misses(self, rows: Array) -> Iterator[Mistake]:
        scoring = self._scoring
        pairs, covered = self._covers()
        pair_of = {label: place for place, label in enumerate(pairs.true.tolist())}
        for row in rows.tolist():
            other: dict[str, Any] = {}
            if (place := pair_of.get(row)) is not None:
                other = scoring.predictions.as_other(pairs.found[place])
                other["score"] = float(scoring.matcher.found.score[pairs.found[place]])
                other["iou"] = float(pairs.iou[place])
                other["covered"] = float(covered[place])
            finder = self._nearly_found_by[row]
            kind = _NAMES[self._kind[finder] if finder >= 0 else _MISSED]
            yield Mistake(type="miss", kind=kind, **scoring.labels.facts(row), **other)

    def _covers(self) -> tuple[Pairs, Array]:
        """For each miss that has one, the prediction to name, and the share of the label that lies in it.

        That is the one that nearly found it, or else the best fit, where those that cover half of the label go first.
        """
        matcher = self._scoring.matcher
        pairs = matcher.pairs[self._unfound[matcher.pairs.true]]
        pairs = pairs[stable_order(pairs.true)]
        covered = shares_covered(matcher.found, matcher.truth, pairs)
        is_finder = self._nearly_found_by[pairs.true] == pairs.found
        best = best_of_each(pairs.true, 2 * is_finder + (covered >= _ON) + pairs.iou)
        best = best[is_finder[best] | (covered[best] >= _NEAR)]
        return pairs[best], covered[best]
