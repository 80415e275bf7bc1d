"""Numbers as messages give them."""

from __future__ import annotations


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def points(difference: float) -> str:
    """A difference of two shares, in percentage points."""
    return f"{100 * difference:+.1f}"


def number(value: float | None) -> str:
    """With about three digits, and never with an exponent."""
    if value is None:
        return "–"
    size = abs(value)
    return f"{value:.{0 if size >= 100 or size == 0 else 1 if size >= 10 else 2 if size >= 0.1 else 3}f}"


def p_text(p: float | None) -> str:
    if p is None:
        return "–"
    return "<0.001" if p < 0.001 else f"{p:.3f}"
