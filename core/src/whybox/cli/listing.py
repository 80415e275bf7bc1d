"""Tables on the terminal."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

__all__ = ["echo_notes", "echo_table"]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def echo_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print rows under their keys, without the columns that are empty throughout."""
    names = [name for name in (rows[0] if rows else ()) if any(row[name] not in (None, "") for row in rows)]
    lines = [names, *([_shown(row[name]) for name in names] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    padded = ([text + " " * (width - _width(text)) for text, width in zip(line, widths, strict=True)] for line in lines)
    if names:
        click.echo("\n".join("  ".join(line).rstrip() for line in padded))


def echo_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(note, err=True)


def _shown(value: Any) -> str:
    """A cell without control characters, which a terminal would obey."""
    return "" if value is None else _CONTROL.sub(" ", str(value))


def _width(text: str) -> int:
    """Japanese letters take two columns."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(it) else 1 + (unicodedata.east_asian_width(it) in "WF") for it in text)
