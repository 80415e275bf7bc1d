"""How long jobs report how far they are."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being counted (such as `events`, `patches` or `frames`), how many are done, and of how many."""


def silent(what: str, done: int, total: int) -> None:
    """The progress report that nobody sees."""
