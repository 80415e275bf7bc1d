"""A small cache for threads, and keys for it that follow files."""

from __future__ import annotations

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Generic, TypeVar

_T = TypeVar("_T")


class Recent(Generic[_T]):
    """The last few things that were made. Each is made once, however many threads ask, and holds up no other."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[_T]]] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], _T]) -> _T:
        with self._lock:
            making, made = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with making:
            if not made:
                made.append(make())
            return made[0]

    def values(self) -> list[_T]:
        with self._lock:
            return [thing for _, made in self._slots.values() for thing in made]


def file_key(path: Path) -> Hashable:
    """A key that changes when the file does, as a command in a terminal may make it."""
    if not os.path.exists(path):  # noqa: PTH110 - never raises
        return path
    stat = path.stat()
    return path, stat.st_mtime_ns, stat.st_size, stat.st_ino
