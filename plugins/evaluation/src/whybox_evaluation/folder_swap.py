"""Replacing many files of one folder as a whole.

The new files are written aside first. Then every earlier file is moved out, and only then is any new one moved in. So
the folder never holds both kinds, and whatever stops the work, no file is lost.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from whybox.errors import Remedy, WhyboxError, reading, writing
from whybox.files import append, locked, new_folder, patiently
from whybox_evaluation.readers.folder import walk

_ASIDE = ".replacing"
"""Holds `new`, and also `old` from the moment at which `new` is complete."""
_LOCK_WAIT_S = 60


def replace_files(folder: Path, contents: Mapping[str, bytes]) -> int:
    """Write files by their paths within `folder`, all or none. Gives how many replaced an earlier one."""
    aside = folder / _ASIDE
    with new_folder(folder), _locked_for_writing(folder):
        if _is_unfinished(folder):  # an earlier call was killed
            _swap(folder)
        _remove(aside)
        try:
            for name, content in contents.items():
                with new_folder((aside / "new" / name).parent):
                    append(aside / "new" / name, content, sync=True)
            return _swap(folder)
        finally:
            if not _is_unfinished(folder):
                shutil.rmtree(aside, ignore_errors=True)  # the next call removes what stays


def _is_unfinished(folder: Path) -> bool:
    aside = folder / _ASIDE
    return (aside / "old").is_dir() and bool(walk(aside / "new", deep=True))


def refuse_unfinished(folder: Path) -> None:
    if _is_unfinished(folder):
        raise WhyboxError(
            "missing_data",
            f"whybox has not finished replacing the predictions in {folder}. Until it has, the earlier files that are "
            f"missing lie in {folder / _ASIDE / 'old'}.",
            Remedy("Wait for `whybox predict`, or run it again if it was stopped.", action="predict_again"),
        )


@contextlib.contextmanager
def unreplaced(first: Path) -> Iterator[None]:
    """Around the reading of some files, of which this is the first. While it stays, no new file has come in."""

    def stamp() -> tuple[int, int]:
        with reading(first):
            status = first.stat()
        return status.st_ino, status.st_mtime_ns

    before = stamp()
    yield
    if stamp() != before:
        raise WhyboxError("missing_data", f"The predictions in {first.parent} changed while they were read. Try again.")


@contextlib.contextmanager
def _locked_for_writing(folder: Path) -> Iterator[None]:
    lock = folder / f"{_ASIDE}.lock"
    with locked(lock, f"Another whybox is writing predictions into {folder}. Wait for it.", wait_s=_LOCK_WAIT_S):
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows removes it on release instead
                lock.unlink()


def _swap(folder: Path) -> int:
    """Put what is in `new` in its place. After a failure or Ctrl-C, the moves are taken back."""
    new = folder / _ASIDE / "new"
    old = folder / _ASIDE / "old"
    names = walk(new, deep=True)
    earlier = [name for name in names if os.path.lexists(folder / name) and not (folder / name).is_dir()]
    moves = [(folder / name, old / name) for name in earlier]
    moves += [(new / name, folder / name) for name in names]
    resumed = old.is_dir()
    begun = []
    try:
        with writing(old):
            old.mkdir(exist_ok=True)
        for source, target in moves:
            begun.append((source, target))  # first, as Ctrl-C may come right after the move
            _move(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                _move(target, source)
        if not resumed:
            _remove(old)
        raise
    return len(earlier)


def _move(source: Path, target: Path) -> None:
    with writing(target if _ASIDE in source.parts else source):
        target.parent.mkdir(parents=True, exist_ok=True)
        patiently(lambda: source.replace(target))


def _remove(folder: Path) -> None:
    if folder.exists():
        with writing(folder):
            shutil.rmtree(folder)
