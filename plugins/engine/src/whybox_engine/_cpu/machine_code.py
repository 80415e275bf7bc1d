"""The interpreter as machine code. It is compiled once for a processor, is kept on disk, and serves every network."""

from __future__ import annotations

import functools
import hashlib
import logging
import pickle
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from whybox.arrays import Array
from whybox.progress import say
from whybox_engine._cpu.interpreter import follow
from whybox_engine._cpu.tables import Code, Job, Memory

log = logging.getLogger("whybox")


@functools.cache
def compiled() -> Any:
    """`follow`, for Python to call."""
    # numba notices a change only in this file, but it keeps apart the functions whose closures differ.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    version = hashlib.sha256(sources).hexdigest(), getattr(numba.config, "BOUNDSCHECK")  # noqa: B009

    def entry(instructions: Array, code: Code, memory: Memory, job: Job, part: tuple[int, int]) -> None:
        version  # noqa: B018
        follow(instructions, code, memory, job, part)

    function: Any = numba.njit(nogil=True, no_cfunc_wrapper=True)(entry)  # type: ignore[call-overload]
    try:
        function.enable_caching()
    except RuntimeError as error:  # neither beside this file nor in the user's own cache
        log.info("The engine is compiled afresh in each process: %s", error)
    return function


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is compiled():
            say("Preparing the fast engine for this computer. That takes about 20 seconds, and the result is kept.")

    def on_end(self, ended: Any) -> None:
        pass


def load_or_compile(*arguments: object) -> None:
    """Have the code ready for such arguments of `follow`."""
    function = compiled()
    signature = tuple(map(numba.typeof, arguments))
    with event.install_listener("numba:compile", _Announcer()):
        try:
            function.compile(signature)
        except (pickle.UnpicklingError, EOFError):  # the kept code is cut short, as by a power cut
            function.recompile()  # that empties the cache
            function.compile(signature)
