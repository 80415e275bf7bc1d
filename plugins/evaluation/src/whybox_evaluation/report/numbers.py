"""Figures and their intervals, with as many digits as the labels can support."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from whybox_evaluation.intervals import Interval

_MANY_LABELS = 1000
_LEVEL = 0.05


@dataclass(frozen=True)
class Digits:
    """Two decimals, or three for many labels. A figure gets more rather than be rounded to 0 or 1."""

    labels: int

    def share(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return "-"
        usual = 3 if self.labels >= _MANY_LABELS else 2
        places = next((more for more in range(usual, 5) if round(value, more) not in (0, 1)), usual)
        return f"{round(value, places) + 0.0:{sign}.{places}f}"

    def span(self, interval: Interval, sign: str = "") -> str:
        return " to ".join(self.share(end, sign) for end in interval) if interval else "-"

    def with_interval(self, value: float | None, interval: Interval, sign: str = "", word: str = "") -> str:
        """Such as `0.91 (0.85 to 0.95)`. The `word` stands before the interval."""
        number = self.share(value, sign)
        return f"{number} ({word}{self.span(interval, sign)})" if interval and value is not None else number

    def figure(self, row: dict[str, Any] | None) -> str:
        """Of a `value` with its `interval`."""
        return self.with_interval(row["value"], row["interval"]) if row else "-"

    def difference(self, row: dict[str, Any] | None, word: str = "") -> str:
        """Of a `difference` with its `interval`."""
        return self.with_interval(row["difference"], row["interval"], "+", word) if row else "-"


def excludes_zero(interval: Interval) -> bool:
    return interval is not None and (interval[0] > 0 or interval[1] < 0)


def is_clear(row: dict[str, Any]) -> bool:
    """Whether chance is unlikely to explain a difference, even among all those that it was tested with."""
    adjusted = row.get("p_adjusted")
    return excludes_zero(row["interval"]) and adjusted is not None and adjusted < _LEVEL


def threshold_text(threshold: float, next_lower: float | None) -> str:
    """The shortest number that keeps the prediction of that confidence, and not the next."""
    for places in range(2, 9):
        rounded = math.floor(round(threshold * 10**places, 6)) / 10**places
        if rounded > (0 if next_lower is None else next_lower):
            break
    return f"{rounded:.{places}f}"
