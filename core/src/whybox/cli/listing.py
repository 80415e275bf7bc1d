"""Tables on the terminal."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click


def echo_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print rows under their keys, without the columns that are empty throughout."""
    names = [name for name in (rows[0] if rows else ()) if any(row[name] not in (None, "") for row in rows)]
    lines = [names, *([_shown(row[name]) for name in names] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines if names else ():
        click.echo(
            "  ".join(text + " " * (width - _width(text)) for text, width in zip(line, widths, strict=True)).rstrip()
        )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def echo_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(note, err=True)


def _shown(value: Any) -> str:
    """A cell without control characters, which a terminal would obey."""
    text = "" if value is None else str(value)
    return "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in text)


def _width(text: str) -> int:
    """Japanese letters take two columns."""
    return sum(0 if unicodedata.combining(it) else 1 + (unicodedata.east_asian_width(it) in "WF") for it in text)
