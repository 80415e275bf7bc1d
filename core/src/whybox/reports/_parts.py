"""The parts of a report. All their text is plain, and may hold users' names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from whybox.reports.figures import Drawing


@dataclass(frozen=True)
class Heading:
    """The `text` at the start of a section."""

    text: str


@dataclass(frozen=True)
class Answer:
    """The main results, as `sentences` that stand out at the top of a page."""

    sentences: Sequence[str]


@dataclass(frozen=True)
class Advice:
    """A `text` that the reader must know before trusting the figures."""

    text: str


@dataclass(frozen=True)
class Table:
    """The first of the `rows` is the header. The first `text_columns` hold words, and the others numbers."""

    rows: Sequence[Sequence[str]]
    text_columns: int = 1


@dataclass(frozen=True)
class Picture:
    """A small `jpeg`, if there is one, above a bold `title` and a few further `lines`."""

    jpeg: bytes | None
    title: str
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Gallery:
    """Small `pictures` side by side."""

    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Plate:
    """A figure that is drawn already: its `png` at so many `dpi`, with its `title` and its `caption`."""

    png: bytes
    title: str
    caption: str
    dpi: int = 300


Part: TypeAlias = "str | Heading | Answer | Advice | Table | Gallery | Plate | Drawing"
"""A string is a paragraph."""
