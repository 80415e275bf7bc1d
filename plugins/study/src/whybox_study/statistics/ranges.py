"""The values that each measure of a run can take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import whybox
from whybox.study.inference import Limits
from whybox_study.statistics.readings import Range
from whybox_study.statistics.result import EventValue

_FROM_0_TO_1 = ("confidence", "obj_x_cls", "cls_prob", "cls_softmax", "obj_prob")
"""A logit has no limits, and nothing is known of a plugin's score."""
_SHARE = Limits(0.0, 1.0)
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Ranges:
    """`shares_of_events` are the measures that are 1 or 0, for yes or no, on every event."""

    limits: Mapping[str, Limits] = field(default_factory=dict)
    shares_of_events: frozenset[str] = frozenset()

    @classmethod
    def of(cls, runs: Iterable[whybox.Run], declared: Mapping[str, Range], events: Iterable[EventValue]) -> Ranges:
        """The limits that a measurer has `declared`, less those that any of the `events` breaks."""
        scores = {row["score_type"] for run in runs for row in run.results if row["status"] == "ok"}
        score = _SHARE if scores.issubset(_FROM_0_TO_1) else Limits()
        known: dict[Range, Limits] = {
            "share": _SHARE,
            "difference of shares": _SHARE.of_a_difference,
            "score": score,
            "change": score.of_a_difference,
            "difference of changes": score.of_a_difference.of_a_difference,
            "any": Limits(),
        }
        limits = {measure: known[kind] for measure, kind in declared.items()}
        yes_or_no = {measure for measure, kind in declared.items() if kind == "share"}
        for row in events:
            low, high = limits.get(row.measure, Limits())
            if not low - _ROUNDING <= row.value <= high + _ROUNDING:  # as from a detector that scores in percent
                del limits[row.measure]
            if row.value not in (0, 1):
                yes_or_no.discard(row.measure)
        return cls(limits, frozenset(yes_or_no))

    def __getitem__(self, measure: str) -> Limits:
        return self.limits.get(measure, Limits())


UNLIMITED = Ranges()
