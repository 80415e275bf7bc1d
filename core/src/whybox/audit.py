"""The check of a fast engine: a few of its edits, scored again by plain forward passes."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

from whybox.detections import Edit
from whybox.identity import SCORE_TOLERANCE
from whybox.matching import Outcome

FIRST_AUDIT, LATER_AUDITS = 4, 1
"""Patches that are checked of a model's first explanation, and of each one after."""


class EngineFailure(Exception):
    """The engine stopped or, if `audited`, gave other numbers than the plain path."""

    def __init__(self, reason: str, *, audited: bool = False) -> None:
        super().__init__(reason)
        self.record = {"used": "full", "audit": "failed" if audited else None, "reason": reason}


class AuditSample:
    """The edit that moved the score most, where a fault would show most, and others at random."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._strongest: list[tuple[float, Edit, Outcome]] = []
        self._drawn: list[tuple[float, Edit, Outcome]] = []

    def consider(self, edits: Sequence[Edit], outcomes: Sequence[Outcome], reference: float) -> None:
        pairs = [(edit, outcome) for edit, outcome in zip(edits, outcomes, strict=True) if edit.pixels.size]
        moved = [(0.0 if each.score is None else abs(reference - each.score), edit, each) for edit, each in pairs]
        ranked = sorted(self._strongest + moved, key=lambda item: -item[0])
        # One that hides everything moves the score most, but uses little of the kept frame. So the largest
        # edits come second, until a later chunk brings a larger one.
        largest = max((edit.pixels.size for _, edit, _ in ranked), default=0)
        smaller = [item for item in ranked if item[1].pixels.size < largest]
        self._strongest = smaller[:1] + [item for item in ranked if item[1].pixels.size == largest][:1]
        drawn = [(self._random.random(), *pair) for pair in pairs]
        self._drawn = sorted(self._drawn + drawn, key=lambda item: item[0])[:FIRST_AUDIT]

    def chosen(self, count: int) -> tuple[list[Edit], list[Outcome]]:
        unique = {id(edit): (edit, outcome) for _, edit, outcome in [*self._strongest[:1], *self._drawn]}
        pairs = list(unique.values())[:count]
        return [edit for edit, _ in pairs], [outcome for _, outcome in pairs]


def largest_difference(fast: Sequence[Outcome], plain: Sequence[Outcome]) -> float:
    """Between the scores. Raises `EngineFailure` if it is too large, or if anything else differs."""
    largest = 0.0
    for one, other in zip(fast, plain, strict=True):
        if _verdict(one) != _verdict(other):
            raise EngineFailure(f"it gave {_verdict(one)}, and a plain pass {_verdict(other)}", audited=True)
        if one.score is not None and other.score is not None:
            largest = max(largest, abs(one.score - other.score))
    if largest > SCORE_TOLERANCE:
        raise EngineFailure(f"its scores differ from those of plain passes by {largest:.2g}", audited=True)
    return largest


def _verdict(outcome: Outcome) -> dict[str, Any]:
    found = outcome.held or outcome.match
    return {"status": outcome.status, "kept": outcome.kept, "class": found and found.class_id}
