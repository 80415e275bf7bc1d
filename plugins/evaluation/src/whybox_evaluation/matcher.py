"""`Matcher`, which pairs predictions with true boxes for every kind of AP."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.conventions import THRESHOLDS, Convention
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.overlaps import Pairs, overlaps
from whybox_evaluation.rows import best_of_each, run_starts, stable_order, sums_before


@dataclass(frozen=True, eq=False)
class Matches:
    """The box that each matched prediction took at each threshold, ordered by threshold and then by prediction."""

    level: Array
    """Places in `THRESHOLDS`."""
    found: Array
    true: Array


class Matcher:
    """Ranked predictions, the true boxes and their overlaps.

    `found` is ordered by class and then by rank, and `truth` by image. A class is known by its `slot`, its place in
    `class_ids`.
    """

    def __init__(self, found: Boxes, truth: Boxes, images: int, class_ids: Array, convention: Convention) -> None:
        self.convention = convention
        self.class_ids = class_ids
        self.truth = truth.take(stable_order(truth.image))
        self.true_slot = np.searchsorted(class_ids, self.truth.class_id)
        self.regular = ~(self.truth.flag("crowd") | self.truth.flag("difficult"))
        """The true boxes that must be found. The others excuse any number of predictions."""
        ranking = _ranking(found)
        slot = np.searchsorted(class_ids, found.class_id)
        self.rank = stable_order(slot[ranking])
        """Each prediction's rank among those of all classes."""
        rows = ranking[self.rank]
        self.found = found.take(rows)
        self.slot = slot[rows]
        if convention.most_per_image:
            self._keep_best_per_image(convention.most_per_image)
        self.dropped = len(found) - len(self.found)
        self.bounds = np.searchsorted(self.slot, np.arange(len(class_ids) + 1))
        """Where each class starts in `found`, and where the last ends."""
        self.pairs = overlaps(self.found, self.truth, images, extra_pixel=convention.extra_pixel)
        self.same_class = self.slot[self.pairs.found] == self.true_slot[self.pairs.true]
        self._options = self._by_preference(self.pairs[self.same_class & self.reaches(self.pairs.iou, THRESHOLDS[0])])
        """The true boxes that each prediction could take, its best first."""

    def _keep_best_per_image(self, most: int) -> None:
        if self.place_in_image.max(initial=0) < most:
            return
        kept = np.flatnonzero(self.place_in_image < most)
        self.found = self.found.take(kept)
        self.slot = self.slot[kept]
        self.rank = self.rank[kept]
        self.place_in_image = self.place_in_image[kept]

    @cached_property
    def place_in_image(self) -> Array:
        """How many predictions of its class and image outrank each prediction."""
        order = stable_order(self.found.image)
        places = np.empty_like(order)
        image_and_class = self.found.image * len(self.class_ids) + self.slot
        places[order] = sums_before(np.ones_like(order), image_and_class[order])
        return places

    def reaches(self, iou: Array, threshold: float) -> Array:
        return iou >= threshold - self.convention.slack

    def _by_preference(self, pairs: Pairs) -> Pairs:
        if self.convention.best_box_only:
            kept = self.truth.flag("crowd")[pairs.true]
            kept[best_of_each(pairs.found, np.where(kept, -1, pairs.iou))] = True
            pairs = pairs[kept]
        # Most predictions have one option, so only the others are sorted.
        order = np.arange(len(pairs.found))
        is_first = run_starts(pairs.found)
        is_last = np.roll(is_first, -1)
        several = np.flatnonzero(~(is_first & is_last))
        tie = -several if self.convention.later_box_wins else several
        order[several] = several[np.lexsort((tie, -pairs.iou[several], pairs.found[several]))]
        return pairs[order]

    def match(self, wanted: Array) -> Matches:
        """In order of rank, each prediction takes its best free box: one of those `wanted` if it can."""
        options = self._options
        if not wanted.all():
            options = options[stable_order(2 * options.found + ~wanted[options.true])]
        found = []
        true = []
        for threshold in THRESHOLDS:
            options = options[self.reaches(options.iou, threshold)]
            rows = self._greedy(options.found, options.true)
            found.append(options.found[rows])
            true.append(options.true[rows])
        level = np.repeat(np.arange(len(THRESHOLDS)), [len(part) for part in found])
        return Matches(level, np.concatenate(found), np.concatenate(true))

    def _greedy(self, found: Array, true: Array) -> Array:
        """The pairs that a pass in this order would take, found in a few rounds over all images at once.

        A pair that is the first left for its prediction and for its box has no rival, so it is taken.
        """
        taken = np.zeros(len(found), bool)
        rows = np.arange(len(found))
        served = np.zeros(len(self.found), bool)
        first = np.empty(len(self.truth), int)  # the first pair left for each box, or -1 once the box is taken
        while len(rows):
            first[true] = len(taken)
            np.minimum.at(first, true, rows)
            shared = ~self.regular[true]
            wins = np.flatnonzero(run_starts(found) & ((first[true] == rows) | shared))
            taken[rows[wins]] = True
            served[found[wins]] = True
            first[true[wins]] = -1
            left = np.flatnonzero(~served[found] & ((first[true] >= 0) | shared))
            rows = rows[left]
            found = found[left]
            true = true[left]
        return np.flatnonzero(taken)


def _ranking(found: Boxes) -> Array:
    """The rows by falling confidence; ties by image, and then in the order of the file."""
    by_image = stable_order(found.image)
    scores = -found.score[by_image]
    order = np.argsort(scores)
    grade = np.empty_like(order)
    grade[order] = np.cumsum(run_starts(scores[order]))
    return np.asarray(by_image[stable_order(grade)])
