"""The check of a fast engine: a few of its edits, scored again by plain forward passes."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict

from whybox._identity.detector import SCORE_TOLERANCE
from whybox.detections import Edit
from whybox.matching import Outcome

FIRST_AUDIT = 4
"""How many patches are checked in a model's first explanation."""
LATER_AUDITS = 1
"""How many are checked in each one after."""
_TIE = 1e-6


class EngineRecord(TypedDict, total=False):
    """Which engine scored an event's edits, as the manifest has it. Empty if there were no edits."""

    used: str
    audit: Literal["passed", "failed"] | None
    audited: int
    max_abs_diff: float
    reason: str
    """Why the engine was given up for plain passes."""
    batch_size: int
    """The smaller batch that was used after the GPU had run out of memory."""


class EngineFailure(Exception):
    """The engine stopped or, if `audited`, gave other numbers than the plain path."""

    def __init__(self, reason: str, *, audited: bool = False) -> None:
        super().__init__(reason)
        self.record = EngineRecord(used="full", audit="failed" if audited else None, reason=reason)


class _Scored(NamedTuple):
    edit: Edit
    outcome: Outcome
    change: float
    lot: float
    """A random number. The edits with the lowest are checked."""


class AuditSample:
    """The edit that moved the score most, where a fault would show most, and others at random."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._strongest: list[_Scored] = []
        self._drawn: list[_Scored] = []

    def consider(self, edits: Sequence[Edit], outcomes: Sequence[Outcome], reference: float) -> None:
        scored = []
        for edit, outcome in zip(edits, outcomes, strict=True):
            if edit.pixels.size:
                change = 0.0 if outcome.score is None else abs(reference - outcome.score)
                scored.append(_Scored(edit, outcome, change, self._random.random()))
        self._drawn = sorted(self._drawn + scored, key=lambda each: each.lot)[:FIRST_AUDIT]

        # One that hides everything moves the score most, but uses little of the kept frame. So the largest
        # edits come second, until a later chunk brings a larger one.
        ranked = sorted(self._strongest + scored, key=lambda each: -each.change)
        largest_size = max((each.edit.pixels.size for each in ranked), default=0)
        smaller = [each for each in ranked if each.edit.pixels.size < largest_size]
        largest = [each for each in ranked if each.edit.pixels.size == largest_size]
        self._strongest = smaller[:1] + largest[:1]

    def chosen(self, count: int) -> tuple[list[Edit], list[Outcome]]:
        """At most `count` different edits, and the outcomes that the engine gave for them."""
        unique = {id(each.edit): each for each in [*self._strongest[:1], *self._drawn]}
        chosen = list(unique.values())[:count]
        return [each.edit for each in chosen], [each.outcome for each in chosen]


def largest_difference(fast: Sequence[Outcome], plain: Sequence[Outcome]) -> float:
    """Between the scores. Raises `EngineFailure` if it is too large, or if anything else differs."""
    largest = 0.0
    for one, other in zip(fast, plain, strict=True):
        if _verdict(one) != _verdict(other) and not _differ_by_a_tie(one, other):
            raise EngineFailure(f"it gave {_verdict(one)}, and a plain pass {_verdict(other)}", audited=True)
        if one.score is not None and other.score is not None:
            largest = max(largest, abs(one.score - other.score))
    if largest > SCORE_TOLERANCE:
        raise EngineFailure(f"its scores differ from those of plain passes by {largest:.2g}", audited=True)
    return largest


def _differ_by_a_tie(fast: Outcome, plain: Outcome) -> bool:
    """Where a patch takes every class's score to nearly 0, rounding decides which of them is the highest."""
    if not (fast.held and plain.held) or (fast.status, fast.kept) != (plain.status, plain.kept):
        return False
    confidence = plain.held.values["confidence"]
    return bool(abs(confidence[fast.held.class_id] - confidence[plain.held.class_id]) <= _TIE)


def _verdict(outcome: Outcome) -> dict[str, Any]:
    found = outcome.held or outcome.match
    return {"status": outcome.status, "kept": outcome.kept, "class": found and found.class_id}
