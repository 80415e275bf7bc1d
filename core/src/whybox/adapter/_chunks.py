"""Taking a long stream a bounded part at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

_T = TypeVar("_T")


def next_chunk(items: Iterator[_T], most: int, most_bytes: int, size: Callable[[_T], int]) -> list[_T]:
    """The next items, until there are `most` of them or their sizes reach `most_bytes`. Empty at the end."""
    chunk = []
    taken = 0
    for item in items:
        chunk.append(item)
        taken += size(item)
        if len(chunk) == most or taken >= most_bytes:
            break
    return chunk
