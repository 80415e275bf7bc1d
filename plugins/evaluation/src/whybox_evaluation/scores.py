"""One model's predictions, scored: AP, and what became of each box at an IoU threshold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox_evaluation.ap import average_precision
from whybox_evaluation.conventions import AT_50, Convention
from whybox_evaluation.dataset import Boxes, Dataset, distinct_names
from whybox_evaluation.matcher import Matcher
from whybox_evaluation.readers import MOST_CLASSES
from whybox_evaluation.rows import best_of_each, run_starts, stable_order, sums_before

CONFUSION_SCORE, CONFUSION_IOU = 0.25, 0.45


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What became of each prediction and each true box at one threshold."""

    hit: Array
    counted: Array
    """The predictions that are true or false, and not excused by a crowd or a difficult box."""
    taker: Array
    """For each true box, the prediction that found it, or -1."""


class Scoring:
    def __init__(self, dataset: Dataset, found: Boxes, convention: Convention) -> None:
        self.dataset = dataset
        names = dataset.names or {}
        class_ids = np.array(sorted({*names, *_distinct(found.class_id), *_distinct(dataset.truth.class_id)}), int)
        if len(class_ids) > MOST_CLASSES:
            raise WhyboxError(
                "missing_data",
                f"The labels and predictions have {len(class_ids):,} classes, and the limit is {MOST_CLASSES:,}. "
                "Check that each box has its class's id, and not one of its own.",
            )
        self.names = list(distinct_names({key: names.get(key, str(key)) for key in class_ids.tolist()}).values())
        self.listed = np.array([dataset.names is None or key in names for key in class_ids.tolist()], bool)
        """The classes that have an AP. Boxes of the others count only in the totals."""
        self.matcher = Matcher(found, dataset.truth, len(dataset.images), class_ids, convention)
        self.matches = self.matcher.match(self.matcher.regular)
        self.ap = average_precision(self.matcher, self.matches, self.matcher.regular)
        self.positives = np.bincount(self.matcher.true_slot[self.matcher.regular], minlength=len(class_ids))

    def verdicts(self, level: int) -> Verdicts:
        matcher, rows = self.matcher, slice(*np.searchsorted(self.matches.level, [level, level + 1]))
        found, true = self.matches.found[rows], self.matches.true[rows]
        regular = matcher.regular[true]
        hit, counted = np.zeros(len(matcher.found), bool), np.ones(len(matcher.found), bool)
        hit[found], counted[found] = regular, regular
        taker = np.full(len(matcher.truth), -1)
        taker[true[regular]] = found[regular]
        return Verdicts(hit, counted, taker)

    @cached_property
    def at_50(self) -> Verdicts:
        return self.verdicts(AT_50)

    def ranked(self, verdicts: Verdicts, slot: int | None = None) -> tuple[Array, Array]:
        """The scores of the counted predictions of a class, or of all, by rank, and which of them are true."""
        matcher = self.matcher
        rows = stable_order(matcher.rank) if slot is None else np.arange(*matcher.bounds[slot : slot + 2])
        rows = rows[verdicts.counted[rows]]
        return matcher.found.score[rows], verdicts.hit[rows]

    def curve(self, verdicts: Verdicts, slot: int) -> tuple[Array, Array, Array]:
        """Recall, precision and its envelope at each true prediction of a class, after a first point at recall 0."""
        ranks = np.flatnonzero(self.ranked(verdicts, slot)[1]) + 1
        hits = np.arange(len(ranks) + 1)
        precision = np.concatenate([[np.nan], hits[1:] / ranks])
        return hits / self.positives[slot], precision, np.fmax.accumulate(precision[::-1])[::-1]

    def rates(self, top: Sequence[int], slot: int | None = None) -> dict[str, Any]:
        """Precision, recall and their relatives at IoU 0.5, of a class or of all."""
        scores, hit = self.ranked(self.at_50, slot)
        labels, places = int(self.positives.sum() if slot is None else self.positives[slot]), np.flatnonzero(hit)
        best = None
        if len(places):
            kept = np.searchsorted(-scores, -scores[places], side="right")  # equal scores stay together
            correct = np.searchsorted(places, kept)
            at = np.argmax(correct / (kept + labels))
            best = {"threshold": float(scores[places[at]]), **_rates(int(correct[at]), int(kept[at]), labels)}
        return {
            "labels": labels,
            "predictions": len(hit),
            "correct": len(places),
            **_rates(len(places), len(hit), labels),
            "best_f1": best,
            "precision_at": {str(k): int(hit[:k].sum()) / k if len(hit) >= k else None for k in top},
        }

    @cached_property
    def confusion(self) -> Array:
        """Counts by predicted class (rows) and true class (columns). The last of each is the background."""
        matcher, size = self.matcher, len(self.names) + 1
        pairs, confident = matcher.pairs, matcher.found.score > CONFUSION_SCORE
        pairs = pairs[(pairs.iou > CONFUSION_IOU) & matcher.regular[pairs.true] & confident[pairs.found]]
        pairs = pairs[best_of_each(pairs.found, pairs.iou)]
        pairs = pairs[stable_order(pairs.true)]
        pairs = pairs[best_of_each(pairs.true, pairs.iou)]
        predicted = np.full(len(matcher.truth), size - 1)
        predicted[pairs.true] = matcher.slot[pairs.found]
        spare = confident & self.at_50.counted
        spare[pairs.found] = False
        cells = [(predicted * size + matcher.true_slot)[matcher.regular], matcher.slot[spare] * size + size - 1]
        return np.bincount(np.concatenate(cells), minlength=size * size).reshape(size, size)

    @cached_property
    def free_ious(self) -> tuple[Array, Array]:
        """The predictions that had a free box of their class left at IoU 0.5, by image, and their best IoU with one."""
        matcher, verdicts = self.matcher, self.at_50
        pairs = matcher.pairs[matcher.same_class & matcher.regular[matcher.pairs.true]]
        taker = verdicts.taker[pairs.true]
        pairs = pairs[(taker < 0) | (taker >= pairs.found)]
        best = np.zeros(len(matcher.found))
        np.maximum.at(best, pairs.found, pairs.iou)
        rows = stable_order(matcher.found.image)
        group = (matcher.found.image * len(self.names) + matcher.slot)[rows]
        true_groups = np.sort((matcher.truth.image * len(self.names) + matcher.true_slot)[matcher.regular])
        boxes = np.searchsorted(true_groups, group, side="right") - np.searchsorted(true_groups, group)
        rows = rows[(boxes > sums_before(verdicts.hit[rows].astype(int), group)) & verdicts.counted[rows]]
        return rows, best[rows]


def _distinct(values: Array) -> list[int]:
    ordered = np.sort(values)
    return list(ordered[run_starts(ordered)].tolist())


def _rates(correct: int, predictions: int, labels: int) -> dict[str, float]:
    return {
        "precision": correct / max(predictions, 1),
        "recall": correct / max(labels, 1),
        "f1": 2 * correct / max(predictions + labels, 1),
    }
