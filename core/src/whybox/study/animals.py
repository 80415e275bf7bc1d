"""The one rule for too few animals, which every interval and every test follows."""

from __future__ import annotations

__all__ = ["MIN_ANIMALS", "too_few"]

MIN_ANIMALS = 5
"""With fewer animals, or whatever else counts once in a sample, there is no interval and no test."""


def too_few(count: int | str, unit: str) -> str:
    """The reason that stands in place of an interval or a test.

    Args:
        count: How many there are, as a number or in words.
        unit: What counts once, in the singular, such as `animal` or `video`.
    """
    return f"too few {unit}s for an interval: {count}, and it takes {MIN_ANIMALS}"
