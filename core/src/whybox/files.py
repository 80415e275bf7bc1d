"""Writing that leaves a file whole or as it was."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import filelock

from whybox.errors import WhyboxError, writing

DRAFTS = ".*.part"
"""The names of files that are still being written. Only a kill leaves one behind."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and otherwise vanishes."""
    draft = path.with_name(f".{path.name[:12]}.{secrets.token_hex(4)}.part")
    try:
        with writing(path):
            with draft.open("xb") as file:
                yield file
                _sync(file)
            draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink(missing_ok=True)


def _sync(file: BinaryIO) -> None:
    """A network drive may say only now that it is full."""
    file.flush()
    os.fsync(file.fileno())


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """Write some files. None is replaced until all are written; then they are, in the order given."""
    with contextlib.ExitStack() as stack:
        for path, content in reversed(list(contents.items())):
            file = stack.enter_context(replacing(path))
            file.write(content)
            _sync(file)


def append(path: Path, content: bytes, *, sync: bool = False) -> None:
    with writing(path), path.open("ab") as file:
        file.write(content)
        if sync:
            _sync(file)


@contextlib.contextmanager
def locked(path: Path, if_busy: str, *, wait_s: float = 0) -> Iterator[None]:
    """Shut out other processes and threads that lock `path`, or raise `output_failed` with the message `if_busy`."""
    lock = filelock.FileLock(path, timeout=wait_s)
    with writing(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise WhyboxError("output_failed", if_busy) from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[None]:
    """Make a folder with its parents. If the block fails, those made here go again if they are empty."""
    with writing(path):
        missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for folder in missing:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise
