"""A sequence whose items are made when they are first read."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any


class Lazy(Sequence[Any]):
    def __init__(self, count: int, make: Callable[[int], Any]) -> None:
        self._places = range(count)
        self._make = functools.cache(make)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self._make(each) for each in self._places[place]]
        return self._make(self._places[place])
