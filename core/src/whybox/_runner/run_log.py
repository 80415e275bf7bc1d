"""What whybox logs during a run, kept apart from what other runs in this process log."""

from __future__ import annotations

import contextlib
import contextvars
import datetime
import logging
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

log = logging.getLogger("whybox")

_current: contextvars.ContextVar[_Capture | None] = contextvars.ContextVar("capture", default=None)
_lock = threading.Lock()


class _Capture(logging.Handler):
    def __init__(self, write: Callable[[int, str], object], level_before: int) -> None:
        super().__init__()
        self._write = write
        self.level_before = level_before

    def emit(self, record: logging.LogRecord) -> None:
        if _current.get() is self:
            self._write(record.levelno, self.format(record))


def _captures() -> list[_Capture]:
    return [handler for handler in log.handlers if isinstance(handler, _Capture)]


@contextlib.contextmanager
def capturing_log(write: Callable[[int, str], object]) -> Iterator[None]:
    """Give `write` the level and the text of all that this thread logs meanwhile."""
    with _lock:
        level_before = next((other.level_before for other in _captures()), log.level)
        capture = _Capture(write, level_before)
        log.setLevel(min(log.getEffectiveLevel(), logging.INFO))
        # The list is replaced, never changed: another thread may be walking through it.
        log.handlers = [*log.handlers, capture]
    token = _current.set(capture)
    try:
        yield
    finally:
        _current.reset(token)
        with _lock:
            log.handlers = [handler for handler in log.handlers if handler is not capture]
            if not _captures():
                log.setLevel(capture.level_before)


def logging_to(path: Path) -> contextlib.AbstractContextManager[None]:
    """Unlike a file handler, this is silent on a full disk, which the event's own error reports."""

    def write(level: int, text: str) -> None:
        with contextlib.suppress(OSError), path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{datetime.datetime.now():%Y-%m-%d %H:%M:%S} {logging.getLevelName(level)} {text}\n")

    return capturing_log(write)
