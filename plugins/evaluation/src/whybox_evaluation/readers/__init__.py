"""Readers of labels, predictions and group tables. What one cannot read is an error, and is never skipped."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from whybox.errors import WhyboxError


def unreadable(path: Path | str, line: int | None, problem: str) -> WhyboxError:
    return WhyboxError("missing_data", f"{path}{f', line {line}' if line else ''}: {problem}.")


def tidy(name: str) -> str:
    """One spelling for names that look alike: plain single spaces, and accents joined to their letters."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def some(names: Sequence[object]) -> str:
    """The first few of a list, for a message."""
    return ", ".join(map(str, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
