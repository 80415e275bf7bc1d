"""A report in the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

from whybox.reports._parts import Advice, Answer, Heading, Part, Table
from whybox.text import columns_of, printable

_WIDTH = 110


def as_text(parts: Iterable[Part]) -> str:
    """The `parts` for a terminal, without their pictures and figures."""
    return "\n\n".join(filter(None, map(_text_of, parts)))


def _text_of(part: Part) -> str:
    if isinstance(part, str):
        return textwrap.fill(printable(part), _WIDTH)
    if isinstance(part, Heading):
        title = printable(part.text)
        return f"{title}\n{'-' * columns_of(title)}"
    if isinstance(part, Answer):
        return "\n".join(map(_text_of, part.sentences))
    if isinstance(part, Advice):
        return _text_of(f"Warning: {part.text}")
    return _aligned(part) if isinstance(part, Table) else ""


def _aligned(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in table.rows]
    widths = [max(map(columns_of, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for column, cell in enumerate(row):
            gap = " " * (widths[column] - columns_of(cell))
            cells.append(cell + gap if column < table.text_columns else gap + cell)
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
