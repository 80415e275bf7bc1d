"""Readers of labels, predictions and group tables. What one cannot read is an error, and is never skipped."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from whybox.errors import WhyboxError, reading

MOST_CLASSES = 5000
"""The confusion matrix grows with their square."""
FARTHEST_PX = 1e9
"""Of a coordinate or a side. Products of larger ones could overflow."""


def read_at_most(path: Path | str, mib: int) -> bytes:
    """A file's content. One over the limit is refused unread."""
    with reading(path), open(path, "rb") as file:  # noqa: PTH123 - a Path costs more than a short file
        if (size := os.fstat(file.fileno()).st_size) > mib << 20:
            from whybox.files import check_size  # loading it would slow a small evaluation by a tenth

            check_size(Path(path), mib << 20)
        return file.read(size)


def unreadable(path: Path | str, line: int | None, problem: str) -> WhyboxError:
    return WhyboxError("missing_data", f"{path}{f', line {line}' if line else ''}: {problem}.")


def tidy(name: str) -> str:
    """One spelling for names that look alike: plain single spaces, and accents joined to their letters."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def brief(name: object) -> str:
    """Something from a file, cut to a length that suits a message."""
    text = str(name)
    return text if len(text) <= 120 else f"{text[:60]}…{text[-50:]}"


def some(names: Sequence[object]) -> str:
    """The first few of a list, for a message."""
    return ", ".join(map(brief, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
