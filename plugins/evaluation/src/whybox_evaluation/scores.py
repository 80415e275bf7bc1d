"""One model's predictions, scored: AP, and what became of each box at an IoU threshold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox_evaluation.ap import average_precision
from whybox_evaluation.conventions import AT_50, Convention
from whybox_evaluation.dataset import Boxes, Dataset, distinct_names
from whybox_evaluation.matcher import Matcher
from whybox_evaluation.readers import MOST_CLASSES
from whybox_evaluation.rows import best_of_each, run_starts, stable_order, sums_before

CONFUSION_SCORE = 0.25
CONFUSION_IOU = 0.45


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What became of each prediction and each true box at one threshold."""

    hit: Array
    """The predictions that found a true box."""
    counted: Array
    """The predictions that are true or false, and not excused by a crowd or a difficult box."""
    found_by: Array
    """For each true box, the prediction that found it, or -1."""


class Rates(TypedDict):
    precision: float
    recall: float
    f1: float


class BestF1(TypedDict):
    """The `threshold` of confidence from which F1 is highest, and the rates there."""

    threshold: float
    precision: float
    recall: float
    f1: float


class Side:
    """The predictions, or the labels, of a `Scoring`, described one at a time."""

    def __init__(self, boxes: Boxes, slots: Array, names: Sequence[str], images: Sequence[str]) -> None:
        self._boxes = boxes
        self._outlines = boxes.outlines()
        self._slots = slots
        self._names = names
        self._images = images

    def facts(self, row: int) -> dict[str, Any]:
        """Where a box is, and its class, by the names that `Mistake` has for them."""
        image = int(self._boxes.image[row])
        return {
            "image_index": image,
            "image": self._images[image],
            "class_id": int(self._boxes.class_id[row]),
            "class_name": self._names[self._slots[row]],
            "line": int(self._boxes.line[row]),
            "corners": self._outlines[row].tolist(),
        }

    def as_other(self, row: int) -> dict[str, Any]:
        """The same, for a box that another is held against."""
        return {"other_class": self._names[self._slots[row]], "other_corners": self._outlines[row].tolist()}


class Scoring:
    """Predictions matched to labels. Arrays over the classes are by slot, as in `Matcher`."""

    def __init__(self, dataset: Dataset, found: Boxes, convention: Convention) -> None:
        self.dataset = dataset
        names = dataset.names or {}
        class_ids = np.array(sorted({*names, *_distinct(found.class_id), *_distinct(dataset.truth.class_id)}), np.int64)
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
        """By threshold and class."""
        self.positives = np.bincount(self.matcher.true_slot[self.matcher.regular], minlength=len(class_ids))
        """How many true boxes of each class must be found."""
        self.labelled_slots = np.flatnonzero(self.listed & (self.positives > 0))
        """The listed classes that have such boxes."""

    def outcomes(self, level: int) -> Outcomes:
        """At one place in `THRESHOLDS`."""
        matcher = self.matcher
        start, stop = np.searchsorted(self.matches.level, [level, level + 1])
        found = self.matches.found[start:stop]
        true = self.matches.true[start:stop]
        regular = matcher.regular[true]
        hit = np.zeros(len(matcher.found), bool)
        hit[found] = regular
        counted = np.ones(len(matcher.found), bool)
        counted[found] = regular
        found_by = np.full(len(matcher.truth), -1)
        found_by[true[regular]] = found[regular]
        return Outcomes(hit, counted, found_by)

    @cached_property
    def at_50(self) -> Outcomes:
        return self.outcomes(AT_50)

    @cached_property
    def predictions(self) -> Side:
        return Side(self.matcher.found, self.matcher.slot, self.names, self.dataset.images)

    @cached_property
    def labels(self) -> Side:
        return Side(self.matcher.truth, self.matcher.true_slot, self.names, self.dataset.images)

    @cached_property
    def false(self) -> Array:
        """Which predictions are false positives at IoU 0.5."""
        return np.asarray(self.at_50.counted & ~self.at_50.hit)

    @cached_property
    def unfound(self) -> Array:
        """Which labels are misses at IoU 0.5."""
        return np.asarray(self.matcher.regular & (self.at_50.found_by < 0))

    @property
    def has_ties(self) -> bool:
        """Whether a right and a wrong prediction of one class have the same confidence."""
        scores = self.matcher.found.score
        same = np.flatnonzero(scores[1:] == scores[:-1])
        hit = self.at_50.hit
        return bool(((hit[same] != hit[same + 1]) & (self.matcher.slot[same] == self.matcher.slot[same + 1])).any())

    @cached_property
    def listed_names(self) -> list[str]:
        return [self.names[slot] for slot in np.flatnonzero(self.listed).tolist()]

    def by_threshold(self, slot: int | None = None) -> dict[str, Array]:
        """Precision, recall and F1 at IoU 0.5, if only the predictions from each of their confidences up are kept."""
        scores, hit = self.ranked(self.at_50, slot)
        last = np.flatnonzero(np.roll(run_starts(scores), -1))[::-1]  # equal scores stay together
        correct = np.cumsum(hit)[last]
        labels = self.positives.sum() if slot is None else self.positives[slot]
        return {
            "threshold": scores[last],
            "precision": correct / (last + 1),
            "recall": correct / max(labels, 1),
            "f1": 2 * correct / (last + 1 + labels),
        }

    def score_below(self, threshold: float, slot: int | None = None) -> float | None:
        """The highest confidence under a threshold, in a class or in all."""
        scores = self.matcher.found.score
        scores = scores if slot is None else scores[slice(*self.matcher.bounds[slot : slot + 2])]
        highest = float(scores.max(where=scores < threshold, initial=-np.inf))
        return highest if highest > -np.inf else None

    def ranked(self, outcomes: Outcomes, slot: int | None = None) -> tuple[Array, Array]:
        """The scores of the counted predictions of a class, or of all, by rank, and which of them are true."""
        matcher = self.matcher
        rows = stable_order(matcher.rank) if slot is None else np.arange(*matcher.bounds[slot : slot + 2])
        rows = rows[outcomes.counted[rows]]
        return matcher.found.score[rows], outcomes.hit[rows]

    def curve(self, outcomes: Outcomes, slot: int) -> tuple[Array, Array, Array]:
        """Recall, precision and its envelope at each true prediction of a class, after a first point at recall 0."""
        ranks = np.flatnonzero(self.ranked(outcomes, slot)[1]) + 1
        hits = np.arange(len(ranks) + 1)
        precision = np.concatenate([[np.nan], hits[1:] / ranks])
        return hits / self.positives[slot], precision, np.fmax.accumulate(precision[::-1])[::-1]

    def rates(self, top: Sequence[int], slot: int | None = None) -> dict[str, Any]:
        """Precision, recall and their relatives at IoU 0.5, of a class or of all."""
        scores, hit = self.ranked(self.at_50, slot)
        labels = int(self.positives.sum() if slot is None else self.positives[slot])
        hit_ranks = np.flatnonzero(hit)
        return {
            "labels": labels,
            "predictions": len(hit),
            "correct": len(hit_ranks),
            **_rates(len(hit_ranks), len(hit), labels),
            "best_f1": _best_f1(scores, hit_ranks, labels),
            "precision_at": {str(k): int(hit[:k].sum()) / k if len(hit) >= k else None for k in top},
        }

    @cached_property
    def confusion(self) -> Array:
        """Counts by predicted class (rows) and true class (columns). The last of each is the background."""
        matcher = self.matcher
        size = len(self.names) + 1
        background = size - 1
        confident = matcher.found.score > CONFUSION_SCORE
        # Each prediction keeps its best true box, and then each true box its best prediction.
        pairs = matcher.pairs
        pairs = pairs[(pairs.iou > CONFUSION_IOU) & matcher.regular[pairs.true] & confident[pairs.found]]
        pairs = pairs[best_of_each(pairs.found, pairs.iou)]
        pairs = pairs[stable_order(pairs.true)]
        pairs = pairs[best_of_each(pairs.true, pairs.iou)]
        predicted = np.full(len(matcher.truth), background)
        predicted[pairs.true] = matcher.slot[pairs.found]
        unpaired = confident & self.at_50.counted
        unpaired[pairs.found] = False
        cells_of_labels = (predicted * size + matcher.true_slot)[matcher.regular]
        cells_of_unpaired = matcher.slot[unpaired] * size + background
        cells = np.concatenate([cells_of_labels, cells_of_unpaired])
        return np.bincount(cells, minlength=size * size).reshape(size, size)

    @cached_property
    def free_ious(self) -> tuple[Array, Array]:
        """The predictions that had a free box of their class left at IoU 0.5, by image, and their best IoU with one."""
        matcher = self.matcher
        outcomes = self.at_50
        pairs = matcher.pairs[matcher.same_class & matcher.regular[matcher.pairs.true]]
        found_by = outcomes.found_by[pairs.true]
        pairs = pairs[(found_by < 0) | (found_by >= pairs.found)]
        best = np.zeros(len(matcher.found))
        np.maximum.at(best, pairs.found, pairs.iou)
        rows = stable_order(matcher.found.image)
        # A group is one class in one image.
        group = (matcher.found.image * len(self.names) + matcher.slot)[rows]
        true_groups = np.sort((matcher.truth.image * len(self.names) + matcher.true_slot)[matcher.regular])
        in_group = np.searchsorted(true_groups, group, side="right") - np.searchsorted(true_groups, group)
        taken_before = sums_before(outcomes.hit[rows].astype(int), group)
        rows = rows[(in_group > taken_before) & outcomes.counted[rows]]
        return rows, best[rows]


def _distinct(values: Array) -> list[int]:
    ordered = np.sort(values)
    return list(ordered[run_starts(ordered)].tolist())


def _best_f1(scores: Array, hit_ranks: Array, labels: int) -> BestF1 | None:
    """From the scores by rank, and the ranks of the true predictions."""
    if not len(hit_ranks):
        return None
    kept = np.searchsorted(-scores, -scores[hit_ranks], side="right")  # equal scores stay together
    correct = np.searchsorted(hit_ranks, kept)
    best = np.argmax(correct / (kept + labels))
    return {"threshold": float(scores[hit_ranks[best]]), **_rates(int(correct[best]), int(kept[best]), labels)}


def _rates(correct: int, predictions: int, labels: int) -> Rates:
    return {
        "precision": correct / max(predictions, 1),
        "recall": correct / max(labels, 1),
        "f1": 2 * correct / max(predictions + labels, 1),
    }
