"""Writing that leaves a file whole or as it was."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from whybox.errors import writing


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and otherwise vanishes."""
    draft = path.with_name(f".{secrets.token_hex(4)}.part")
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


@contextlib.contextmanager
def appending(path: Path, content: bytes) -> Iterator[None]:
    """Append to a file, and take it back if that or the block fails."""
    with writing(path):
        size = path.stat().st_size
    try:
        with writing(path), path.open("ab") as file:
            file.write(content)
        yield
    except BaseException:
        with contextlib.suppress(OSError):
            os.truncate(path, size)
        raise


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
