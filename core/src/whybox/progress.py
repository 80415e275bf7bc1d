"""How the library speaks to a person who waits: it counts with a `Progress`, and says sentences with `say` and `warn`.

It never prints. A front end hears the sentences with `listening`, and shows them in its own way.
"""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import TypeAlias

from whybox.errors import Message

__all__ = ["Listener", "Progress", "listening", "say", "silent", "warn"]

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being counted (such as `events`, `patches` or `frames`), how many are done, and of how many."""

Listener: TypeAlias = Callable[[str], object]
"""Called with each sentence that is meant for the person who waits. `print` is one."""

_listener: contextvars.ContextVar[Listener | None] = contextvars.ContextVar("listener", default=None)
_warned: contextvars.ContextVar[set[str] | None] = contextvars.ContextVar("warned", default=None)
_warned_once: set[str] = set()


def silent(what: str, done: int, total: int) -> None:
    """The progress report that nobody sees."""


def say(sentence: str) -> None:
    """Say how the work is going, if anybody listens."""
    if listener := _listener.get():
        listener(sentence)


def warn(sentence: str, *, once: bool | set[str] = False) -> None:
    """Say what a person must know. It is logged too, so Python shows it even if nobody listens.

    Args:
        sentence: The warning.
        once: Do not repeat it outside `listening` either, as it would come with every frame. With a set in place of
            True, it comes once for each such set, which keeps what has been said.
    """
    warned = _warned.get()
    if warned is None and once is not False:
        warned = _warned_once if once is True else once
    if warned is not None:
        if sentence in warned:
            return
        warned.add(sentence)
    import logging  # --help starts sooner without it

    log = logging.getLogger("whybox")
    listener = _listener.get()
    # With no handler, logging would print it on standard error, beside what the listener shows.
    if listener is None or log.hasHandlers():
        log.warning("%s", sentence)
    if listener:
        listener(Message(sentence).after("Warning:"))


@contextlib.contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Within the block, what this thread says or warns of goes to `listener`, and no warning is repeated.

    With None, it goes where it went before.
    """
    warned_before = _warned.get()
    warned_token = _warned.set(set() if listener or warned_before is None else warned_before)
    token = _listener.set(listener or _listener.get())
    try:
        yield
    finally:
        _listener.reset(token)
        _warned.reset(warned_token)
