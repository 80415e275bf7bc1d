"""Readers of labels, predictions and group tables. What one cannot read is an error, and is never skipped."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from whybox.errors import WhyboxError


def unreadable(path: Path | str, line: int | None, problem: str) -> WhyboxError:
    return WhyboxError("missing_data", f"{path}{f', line {line}' if line else ''}: {problem}.")


def some(names: Sequence[object]) -> str:
    """The first few of a list, for a message."""
    return ", ".join(map(str, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
