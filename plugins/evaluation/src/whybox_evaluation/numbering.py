"""Notices labels and predictions that number their classes in different ways."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from whybox.errors import Message, Remedy, WhyboxError
from whybox_evaluation.readers import first_few
from whybox_evaluation.rows import best_of_each
from whybox_evaluation.scores import Scoring

_BEYOND_CHANCE = 4
"""The evidence from which another numbering stops an evaluation."""


class _Move(NamedTuple):
    """A class of the labels whose animals are mostly predicted as another."""

    labelled: int
    predicted: int
    fitting: int
    found: int


def check_numbering(scoring: Scoring, origin: str, *, is_named: bool) -> list[str]:
    """Stop if another numbering fits far better. If names settle the numbering, or the labels are few, only warn."""
    moves = _moves(scoring)
    fitting = sum(move.fitting for move in moves)
    # The first label of a class fits some numbering anyway, and a label that does not fit counts twice against it.
    evidence = fitting - len(moves) - 2 * sum(move.found - move.fitting for move in moves)
    if evidence < 1 and (fitting < 2 or scoring.at_50.hit.any()):
        return []
    names = scoring.names
    taken = first_few(
        f"{names[move.predicted]} for {names[move.labelled]} ({move.fitting} of {move.found} found labels)"
        for move in moves
    )
    seen = f"The predictions of {origin} say {taken}."
    if is_named:
        advice = "Either the model confuses these classes, or a list of class names is not in the order of its ids."
        return [f"{seen} {advice}"] if evidence >= _BEYOND_CHANCE else []
    problem = Message(
        f"{seen} Another numbering of the classes would fit far better, and no names settle it.",
        Remedy(
            "Name the labels' classes with {--classes} and the model's with {--model-classes}. "
            "If the numbers are right and the model confuses the classes, add {--same-class-ids}.",
            action="name_classes",
        ),
    )
    if evidence >= _BEYOND_CHANCE:
        raise WhyboxError("missing_data", problem)
    return [problem]


def _moves(scoring: Scoring) -> list[_Move]:
    """Two classes that are both predicted as one of them are a weak model, and no other numbering."""
    matcher = scoring.matcher
    pairs = matcher.pairs[(matcher.pairs.iou >= 0.5) & matcher.regular[matcher.pairs.true]]
    pairs = pairs[np.argsort(pairs.true, kind="stable")]
    pairs = pairs[best_of_each(pairs.true, matcher.found.score[pairs.found])]
    labelled = matcher.true_slot[pairs.true].tolist()
    found = Counter(labelled)
    moves = []
    votes = Counter(zip(labelled, matcher.slot[pairs.found].tolist(), strict=True))
    usual = [_Move(*slots, count, found[slots[0]]) for slots, count in votes.most_common()]
    usual = [move for move in usual if 3 * move.fitting >= 2 * move.found]
    claimed = {move.predicted for move in usual if move.predicted == move.labelled}
    for move in usual:
        if move.predicted not in claimed:
            claimed.add(move.predicted)
            moves.append(move)
    return moves
