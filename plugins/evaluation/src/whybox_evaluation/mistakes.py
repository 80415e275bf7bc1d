"""The kind of each false positive and miss at IoU 0.5, after TIDE (Bolya et al. 2020), and what each kind costs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from whybox_evaluation.ap import curve_areas, mean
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
_NEAR, _ON = 0.1, 0.5


@dataclass(frozen=True)
class Mistake:
    """A false positive or a label that was not found. Boxes are corners in the labels' units."""

    image_index: int
    image: str
    type: str
    """`false_positive` or `miss`."""
    kind: str
    """One of `KINDS`. A miss has the kind of the false positive that nearly found it, if there is one."""
    class_id: int
    class_name: str
    line: int
    corners: list[list[float]]
    score: float | None = None
    iou: float | None = None
    other_class: str | None = None
    other_corners: list[list[float]] | None = None
    """Of the label or prediction that decided the kind."""


class Mistakes:
    def __init__(self, scoring: Scoring) -> None:
        self._scoring, matcher, verdicts = scoring, scoring.matcher, scoring.at_50
        false = verdicts.counted & ~verdicts.hit
        self.kind = np.where(false, np.int8(_BACKGROUND), np.int8(-1))
        """Of each prediction; -1 if it is not false."""
        self._label, self._iou = np.full(len(false), -1, np.int32), np.zeros(len(false))
        pairs = matcher.pairs
        near = np.flatnonzero(matcher.reaches(pairs.iou, _NEAR) & false[pairs.found] & matcher.regular[pairs.true])
        pairs, same = pairs[near], matcher.same_class[near]
        on = matcher.reaches(pairs.iou, _ON)
        doubled = np.zeros(len(false), bool)
        doubled[pairs.found[same & on]] = True
        rules = {  # the last that fits counts
            _BOTH: ~same & (pairs.iou > _NEAR),
            _DUPLICATE: same & on,
            _CLASSIFICATION: ~same & on,
            _LOCALISATION: same & ~doubled[pairs.found],
        }
        for kind, fits in rules.items():
            some = pairs[fits]
            some = some[best_of_each(some.found, some.iou)]
            self.kind[some.found], self._label[some.found], self._iou[some.found] = kind, some.true, some.iou
        self._unfound = matcher.regular & (verdicts.taker < 0)
        rows = np.flatnonzero((self.kind == _LOCALISATION) | (self.kind == _CLASSIFICATION))
        rows = rows[self._unfound[self._label[rows]]]
        rows = rows[np.lexsort((matcher.rank[rows], self._label[rows]))]
        rows = rows[run_starts(self._label[rows])]
        self._nearly = np.full(len(matcher.truth), -1)
        """For each label that was not found, the most confident prediction that one correction would make find it."""
        self._nearly[self._label[rows]] = rows
        self._missed = self._unfound & (self._nearly < 0)

    def summary(self) -> dict[str, dict[str, Any]]:
        """For each kind, how many there are and the AP at 0.5 that mending them alone would gain."""
        counts = np.bincount(self.kind + 1, minlength=len(KINDS) + 1)[1:]
        counts[_MISSED] = self._missed.sum()
        now = mean(self._scoring.ap[0, self._scoring.listed])
        summary = {}
        for kind, (name, count) in enumerate(zip(KINDS, counts.tolist(), strict=True)):
            mended = self._mended(kind) if count else now
            summary[name] = {"count": count, "ap50_cost": None if now is None or mended is None else mended - now}
        return summary

    def _mended(self, kind: int) -> float | None:
        scoring, matcher = self._scoring, self._scoring.matcher
        rows = np.flatnonzero(scoring.at_50.hit)
        labels = np.flatnonzero(self._nearly >= 0)
        labels = labels[self.kind[self._nearly[labels]] == kind]
        # A key orders by class and then by rank, also for a prediction that moves to its label's class.
        hits = np.concatenate(
            [
                matcher.slot[rows] << 32 | matcher.rank[rows],
                matcher.true_slot[labels] << 32 | matcher.rank[self._nearly[labels]],
            ]
        )
        hits.sort()
        rows = np.flatnonzero((self.kind >= 0) & (self.kind != kind))
        false, slot = matcher.slot[rows] << 32 | matcher.rank[rows], hits >> 32
        first = np.arange(len(scoring.names)) << 32
        ahead = np.searchsorted(false, hits) - (np.searchsorted(false, first) + np.searchsorted(hits, first))[slot]
        positives = scoring.positives
        if kind == _MISSED:
            positives = positives - np.bincount(matcher.true_slot[self._missed], minlength=len(positives))
        ap = curve_areas(slot, ahead + np.arange(1, len(hits) + 1), positives, matcher.convention.recall_points)
        return mean(ap[scoring.listed])

    def listed(self) -> list[Mistake]:
        """Every false positive and miss, by image."""
        scoring, matcher, kinds = self._scoring, self._scoring.matcher, list(KINDS)
        found, truth = matcher.found, matcher.truth
        found_side, true_side = (found, found.outlines(), matcher.slot), (truth, truth.outlines(), matcher.true_slot)

        def describe(row: int, other: int, *, false: bool) -> Mistake:
            (boxes, outlines, slots), (_, others, other_slots) = (found_side, true_side)[:: 1 if false else -1]
            prediction, image = row if false else other, int(boxes.image[row])
            return Mistake(
                image_index=image,
                image=scoring.dataset.images[image],
                type="false_positive" if false else "miss",
                kind=kinds[self.kind[prediction] if prediction >= 0 else _MISSED],
                class_id=int(boxes.class_id[row]),
                class_name=scoring.names[slots[row]],
                line=int(boxes.line[row]),
                corners=outlines[row].tolist(),
                score=float(found.score[prediction]) if prediction >= 0 else None,
                iou=float(self._iou[prediction]) if other >= 0 else None,
                other_class=scoring.names[other_slots[other]] if other >= 0 else None,
                other_corners=others[other].tolist() if other >= 0 else None,
            )

        mistakes = [describe(row, self._label[row], false=True) for row in np.flatnonzero(self.kind >= 0).tolist()]
        mistakes += [describe(row, self._nearly[row], false=False) for row in np.flatnonzero(self._unfound).tolist()]
        return sorted(mistakes, key=lambda mistake: (mistake.image_index, mistake.type, mistake.line))
