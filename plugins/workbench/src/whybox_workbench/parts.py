"""The parts of a report, as static/lib/parts.js shows them."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias, TypedDict

from whybox.reports import Advice, Answer, Gallery, Heading, Part, Table


class TextPart(TypedDict):
    type: Literal["paragraph", "heading", "advice"]
    text: str


class AnswerPart(TypedDict):
    type: Literal["answer"]
    sentences: Sequence[str]


class TablePart(TypedDict):
    type: Literal["table"]
    rows: Sequence[Sequence[str]]
    text_columns: int


class PartPicture(TypedDict):
    address: str | None
    title: str
    lines: Sequence[str]


class PicturesPart(TypedDict):
    type: Literal["gallery", "figure"]
    pictures: list[PartPicture]


PagePart: TypeAlias = TextPart | AnswerPart | TablePart | PicturesPart
PageParts: TypeAlias = list[PagePart]


def page_parts(parts: Iterable[Part]) -> PageParts:
    """For a reply. The pictures are within it."""
    return [_page_part(part) for part in parts]


def _page_part(part: Part) -> PagePart:
    if isinstance(part, str):
        return TextPart(type="paragraph", text=part)
    if isinstance(part, Heading):
        return TextPart(type="heading", text=part.text)
    if isinstance(part, Advice):
        return TextPart(type="advice", text=part.text)
    if isinstance(part, Answer):
        return AnswerPart(type="answer", sentences=part.sentences)
    if isinstance(part, Table):
        return TablePart(type="table", rows=part.rows, text_columns=part.text_columns)
    if isinstance(part, Gallery):
        pictures = [
            PartPicture(address=data_address(one.jpeg, "jpeg") if one.jpeg else None, title=one.title, lines=one.lines)
            for one in part.pictures
        ]
        return PicturesPart(type="gallery", pictures=pictures)
    figure = PartPicture(address=data_address(part.png, "png"), title=part.title, lines=[part.caption])
    return PicturesPart(type="figure", pictures=[figure])


def data_address(content: bytes | memoryview, kind: Literal["png", "jpeg"]) -> str:
    """An address that holds the picture itself."""
    return f"data:image/{kind};base64,{b64encode(content).decode()}"
