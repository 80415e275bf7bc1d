"""Tables on the terminal."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from whybox.progress import say
from whybox.text import columns_of

__all__ = ["echo_notes", "echo_table"]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def echo_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print a table on standard output, without the columns that are empty throughout.

    Args:
        rows: Each has the same keys, which are the columns' titles. None is an empty cell.
    """
    if not rows:
        return
    titles = [title for title in rows[0] if any(row[title] not in (None, "") for row in rows)]
    if not titles:
        return
    lines = [titles]
    lines += [[_shown(row[title]) for title in titles] for row in rows]
    widths = [max(map(columns_of, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join(_padded(line, widths) for line in lines))


def echo_notes(notes: Iterable[str]) -> None:
    """Say each of the `notes`. The program shows them on standard error."""
    for note in notes:
        say(note)


def _padded(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = [cell + " " * (width - columns_of(cell)) for cell, width in zip(cells, widths, strict=True)]
    return "  ".join(padded).rstrip()


def _shown(value: Any) -> str:
    """A cell without control characters, which a terminal would obey."""
    return "" if value is None else _CONTROL.sub(" ", str(value))
