"""The errors that a model has mended, and those that it has added, against another model."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.conventions import AT_50, CONVENTIONS
from whybox_evaluation.matcher import Matcher
from whybox_evaluation.mistakes import Mistake, Mistakes
from whybox_evaluation.scores import Scoring


@dataclass(frozen=True)
class _Rows:
    """Some errors of one model: rows of its predictions, and rows of the labels."""

    false_positives: Array
    misses: Array

    def counts(self) -> dict[str, int]:
        return {"false_positives": len(self.false_positives), "misses": len(self.misses)}


class ErrorChanges:
    """How the errors of the evaluated model differ from those of another, on the same images.

    Both have the same miss if they miss the same label. They have the same false positive if theirs are of one class,
    and overlap with an IoU of at least 0.5.
    """

    def __init__(self, ours: Scoring, theirs: Scoring) -> None:
        self._ours = ours
        self._theirs = theirs
        only_ours, only_theirs = _unshared_false_positives(ours, theirs)
        self._mended = _Rows(only_theirs, np.flatnonzero(theirs.unfound & ~ours.unfound))
        self._added = _Rows(only_ours, np.flatnonzero(ours.unfound & ~theirs.unfound))

    @cached_property
    def mended(self) -> list[Mistake]:
        """The errors that only the other model makes."""
        return Mistakes(self._theirs).listed(self._mended.false_positives, self._mended.misses)

    @cached_property
    def added(self) -> list[Mistake]:
        """The errors that only the evaluated model makes."""
        return Mistakes(self._ours).listed(self._added.false_positives, self._added.misses)

    def counts(self) -> dict[str, dict[str, int]]:
        """How many false positives and misses are `mended` and `added`."""
        return {"mended": self._mended.counts(), "added": self._added.counts()}


def _unshared_false_positives(ours: Scoring, theirs: Scoring) -> tuple[Array, Array]:
    """Ours are matched to theirs one to one, as predictions are to labels."""
    our_rows = np.flatnonzero(ours.false)
    their_rows = np.flatnonzero(theirs.false)
    # The matcher reorders the boxes, so each carries its row in place of its line.
    found = ours.matcher.found.take(our_rows).with_lines(our_rows)
    truth = theirs.matcher.found.take(their_rows).with_lines(their_rows)
    class_ids = np.union1d(ours.matcher.class_ids, theirs.matcher.class_ids)
    matcher = Matcher(found, truth, len(ours.dataset.images), class_ids, CONVENTIONS["all-point"])
    matches = matcher.match(matcher.regular)
    shared = matches.level == AT_50
    return (
        np.setdiff1d(our_rows, matcher.found.line[matches.found[shared]]),
        np.setdiff1d(their_rows, matcher.truth.line[matches.true[shared]]),
    )
