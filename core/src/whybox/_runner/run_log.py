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

_listener: contextvars.ContextVar[_Listener | None] = contextvars.ContextVar("listener", default=None)
_guard = threading.Lock()


class _Listener(logging.Handler):
    def __init__(self, write: Callable[[int, str], object], level_before: int) -> None:
        super().__init__()
        self._write, self.level_before = write, level_before

    def emit(self, record: logging.LogRecord) -> None:
        if _listener.get() is self:
            self._write(record.levelno, self.format(record))


def _listeners() -> list[_Listener]:
    return [handler for handler in log.handlers if isinstance(handler, _Listener)]


@contextlib.contextmanager
def capturing_log(write: Callable[[int, str], object]) -> Iterator[None]:
    """Give `write` the level and the text of all that this thread logs meanwhile."""
    with _guard:
        listener = _Listener(write, next((other.level_before for other in _listeners()), log.level))
        log.setLevel(min(log.getEffectiveLevel(), logging.INFO))
        # The list is replaced, never changed: another thread may be walking through it.
        log.handlers = [*log.handlers, listener]
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
        with _guard:
            log.handlers = [handler for handler in log.handlers if handler is not listener]
            if not _listeners():
                log.setLevel(listener.level_before)


def logging_to(path: Path) -> contextlib.AbstractContextManager[None]:
    """Unlike a file handler, this is silent on a full disk, which the event's own error reports."""

    def write(level: int, text: str) -> None:
        with contextlib.suppress(OSError), path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{datetime.datetime.now():%Y-%m-%d %H:%M:%S} {logging.getLevelName(level)} {text}\n")

    return capturing_log(write)
