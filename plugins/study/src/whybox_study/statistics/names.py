"""Several names in one sentence."""

from __future__ import annotations

from collections.abc import Collection

_MOST_NAMED = 3


def first_few(names: Collection[str]) -> str:
    """Such as `a, b, c and 5 more`."""
    text = ", ".join(sorted(names)[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        text += f" and {len(names) - _MOST_NAMED} more"
    return text
