"""Ctrl-C that cannot get lost: Python drops an exception raised in a finaliser, and some libraries swallow it."""

from __future__ import annotations

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def remembering_ctrl_c() -> Iterator[Callable[[], None]]:
    """Gives a function that raises KeyboardInterrupt again if Ctrl-C has been pressed. A caller's own handler stays."""
    pressed = threading.Event()

    def handle(*arguments: Any) -> None:
        pressed.set()
        raise KeyboardInterrupt

    def raise_if_pressed() -> None:
        if pressed.is_set():
            raise KeyboardInterrupt

    with contextlib.ExitStack() as stack:
        in_main = threading.current_thread() is threading.main_thread()
        if in_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            handler_before = signal.signal(signal.SIGINT, handle)
            stack.callback(signal.signal, signal.SIGINT, handler_before)
            hook_before = sys.unraisablehook  # it would print a traceback for the one that a finaliser dropped
            stack.callback(setattr, sys, "unraisablehook", hook_before)
            sys.unraisablehook = lambda lost: None if lost.exc_type is KeyboardInterrupt else hook_before(lost)
        yield raise_if_pressed
