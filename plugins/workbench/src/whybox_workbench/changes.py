"""Noticing that what a page shows may have changed, whoever changed it."""

from __future__ import annotations

import contextlib
import itertools
import os
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path

from whybox import WhyboxError

_LEVELS = 3
"""As in runs/RUN/results.csv. Of a folder at the last level, only the time of its last change is taken."""
_CACHE = "index"
_LEAST_PAUSE_S = 0.7
_PAUSE_FACTOR = 10
"""The pause is so many times as long as the last look took, so that a slow drive is not kept busy."""


class Changes:
    """A number that rises with each change. The disk is looked at only while a page asks for it.

    Args:
        root: The project's folder.
        listed_files: Gives the paths of its videos, models and detection tables, wherever they are.
    """

    def __init__(self, root: Path, listed_files: Callable[[], Iterable[str]]) -> None:
        self._root = root
        self._listed_files = listed_files
        self._watched: set[Path] = set()
        self._numbers = itertools.count(1)
        self._revision = 0
        self._looking = threading.Lock()
        self._seen: int | None = None
        self._next_look = 0.0

    def announce(self) -> None:
        """Have every page ask again for what it shows."""
        self._revision = next(self._numbers)

    def watch(self, folder: Path) -> None:
        """From now on, notice changes in a further folder and in its subfolders."""
        self._watched.add(folder)

    def revision(self) -> int:
        if time.monotonic() >= self._next_look and self._looking.acquire(blocking=False):
            try:
                self._look()
            finally:
                self._looking.release()
        return self._revision

    def _look(self) -> None:
        began = time.monotonic()
        seen = hash(frozenset(self._marks()))
        if seen != self._seen:
            self._seen = seen
            self.announce()
        ended = time.monotonic()
        self._next_look = ended + max(_LEAST_PAUSE_S, _PAUSE_FACTOR * (ended - began))

    def _marks(self) -> Iterator[Hashable]:
        yield from _marks_in(self._root, _LEVELS)
        for folder in list(self._watched):
            yield from _marks_in(folder, _LEVELS)
        with contextlib.suppress(WhyboxError):  # the page is told when it asks for the project
            for path in self._listed_files():
                with contextlib.suppress(OSError, ValueError):
                    stat = Path(path).stat()
                    yield path, stat.st_mtime_ns, stat.st_size


def _marks_in(folder: str | Path, levels: int) -> Iterator[Hashable]:
    with contextlib.suppress(OSError), os.scandir(folder) as listing:
        for entry in listing:
            if entry.name.startswith(".") or entry.name == _CACHE:
                continue
            if levels > 1 and entry.is_dir(follow_symlinks=False):
                yield from _marks_in(entry.path, levels - 1)
            else:
                stat = entry.stat(follow_symlinks=False)
                yield entry.path, stat.st_mtime_ns, stat.st_size
