"""The file system: where a path leads, and writing that leaves a file whole or as it was."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from whybox.errors import WhyboxError, reading, writing

if TYPE_CHECKING:
    from whybox.arrays import Array

__all__ = [
    "DRAFTS",
    "append",
    "check_size",
    "expand_home",
    "full_path",
    "locked",
    "new_folder",
    "patiently",
    "read_arrays",
    "replacing",
    "write_atomically",
]

DRAFTS = ".*.part"
"""The names of files that are still being written. Only a kill leaves one behind."""

_PAUSES_S = (0.01, 0.04, 0.15, 0.3, 0.5, 1, 1)
_T = TypeVar("_T")


def expand_home(path: str | os.PathLike[str]) -> Path:
    """`path` with the user's folder for a leading `~/`. A name such as `~a.mp4` is not another user's folder."""
    path = Path(path)
    return path.expanduser() if path.parts[:1] == ("~",) else path


def full_path(path: str | os.PathLike[str]) -> Path:
    """`path` as a project records it: absolute, in the disk's letter case on Windows, and a link by its own name."""
    path = expand_home(path)
    if "\0" in str(path):
        raise WhyboxError("invalid_config", f"The path {str(path)[:200]!r} has a NUL character. Correct it.")
    with reading(path):
        if path.is_symlink() and not path.is_dir():
            return Path(os.path.realpath(path.parent), path.name)
        return Path(os.path.realpath(path))


def check_size(path: Path, limit: int, remedy: str = "Check that it is the right file.") -> None:
    """Refuse a file that is too large, before any of it is read.

    Args:
        path: The file.
        limit: The most bytes that it may have.
        remedy: The last sentence of the error.
    """
    with reading(path):
        if path.stat().st_size > limit:
            raise WhyboxError("invalid_config", f"{path} is over the limit of {limit / 2**20:,g} MiB. {remedy}")


def read_arrays(file: Path | BinaryIO, only: Collection[str] | None = None) -> dict[str, Array]:
    """The arrays of an .npz file, by name. Use it in place of `numpy.load`, which is not safe among threads.

    Args:
        file: Its path, or the open file.
        only: The names of the arrays that are wanted. Those that the file lacks are left out. None reads all.

    Raises:
        WhyboxError: `missing_data`, if the file is absent, unreadable or damaged. Any other failure, such as a lack
            of memory, is raised as it is.
    """
    from whybox.files._npz import open_npz  # `whybox --help` and `whybox doctor` start without NumPy

    with open_npz(file) as stored:
        return stored.read(only)


def patiently(action: Callable[[], _T]) -> _T:
    """Call `action`, and try again for three seconds while it raises `PermissionError`.

    Windows refuses a file for the moment in which a virus scanner, a sync client or a reader has it open.
    """
    for pause in _PAUSES_S:
        with contextlib.suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and otherwise vanishes."""
    draft = path.with_name(f".{path.name[:12]}.{os.urandom(4).hex()}.part")
    try:
        with writing(path):
            with draft.open("xb") as file:
                yield file
                _sync(file)
            patiently(lambda: draft.replace(path))
    finally:
        with contextlib.suppress(OSError):
            draft.unlink(missing_ok=True)


def _sync(file: BinaryIO) -> None:
    """A network drive may say only now that it is full."""
    file.flush()
    os.fsync(file.fileno())


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """Write some files. None is replaced until all are written; then they are, in the order given.

    Args:
        contents: The bytes for each path.
    """
    with contextlib.ExitStack() as stack:
        for path, content in reversed(list(contents.items())):
            file = stack.enter_context(replacing(path))
            file.write(content)
            _sync(file)


def append(path: Path, content: bytes, *, sync: bool = False) -> None:
    """Add to the end of a file.

    Args:
        path: The file, which is made if it is not there.
        content: What to add.
        sync: Whether to wait until the whole file is on the disk.
    """
    with writing(path), patiently(lambda: path.open("ab")) as file:
        file.write(content)
        if sync:
            _sync(file)


@contextlib.contextmanager
def locked(path: Path, if_busy: str, *, wait_s: float = 0) -> Iterator[None]:
    """Within the block, shut out other processes and threads that take the same lock.

    Args:
        path: The lock's file, which is made if it is not there.
        if_busy: The message of the error `output_failed`, which is raised if another holds the lock.
        wait_s: How long to wait for the lock first.
    """
    import filelock  # a command that locks nothing starts sooner without it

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
    """Make the folder `path` with its parents. If the block fails, those made here go again if they are empty."""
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
