"""A report as HTML that holds its pictures, and runs no script."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING

from whybox.reports._parts import Advice, Answer, Gallery, Heading, Part, Picture, Plate, Table

if TYPE_CHECKING:
    from whybox.reports.figures import Drawing

PAGE_MARK = '<div class="whybox">'
"""Every page holds this, so that an earlier page can be told from a user's own file."""
_SHOWN_DPI = 125
_PNG_WIDTH = slice(16, 20)


def as_page(title: str, parts: Iterable[Part]) -> str:
    """A whole document.

    Args:
        title: Its heading, which a browser's tab shows too.
        parts: What stands below that.
    """
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
</head>
<body class="whybox-page">
<h1>{escape(title)}</h1>
{as_html(parts)}
</body>
</html>
"""


def as_html(parts: Iterable[Part]) -> str:
    """The `parts` with their style, for a notebook or the body of a page."""
    style = (files("whybox.reports") / "style.css").read_text(encoding="utf-8")
    return "\n".join([PAGE_MARK, f"<style>\n{style}</style>", *map(html_of, parts), "</div>"])


def html_of(part: Part, heading: str = "h2") -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    if isinstance(part, Heading):
        return f"<{heading}>{escape(part.text)}</{heading}>"
    if isinstance(part, Answer):
        return f'<div class="answer">{"".join(map(html_of, part.sentences))}</div>'
    if isinstance(part, Advice):
        return f'<p class="warning">{escape(part.text)}</p>'
    if isinstance(part, Table):
        return _table(part)
    if isinstance(part, Gallery):
        return "\n".join(['<div class="gallery">', *map(_picture, part.pictures), "</div>"])
    return _figure(part)


def _table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        words = [f'<{tag} class="words">{escape(cell)}</{tag}>' for cell in cells[: table.text_columns]]
        numbers = [f"<{tag}>{escape(cell)}</{tag}>" for cell in cells[table.text_columns :]]
        return f"<tr>{''.join(words + numbers)}</tr>"

    header, *rows = table.rows
    body = "\n".join(row(cells, "td") for cells in rows)
    return f'<div class="scroll"><table><thead>{row(header, "th")}</thead>\n{body}\n</table></div>'


def _picture(picture: Picture) -> str:
    image = ""
    if picture.jpeg:
        image = f'<img alt="{escape(picture.title)}" src="data:image/jpeg;base64,{b64encode(picture.jpeg).decode()}">'
    caption = "<br>".join([f"<b>{escape(picture.title)}</b>", *map(escape, picture.lines)])
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


def _figure(drawing: Drawing | Plate) -> str:
    png = b64encode(drawing.png).decode()
    if isinstance(drawing, Plate):
        inches = int.from_bytes(drawing.png[_PNG_WIDTH], "big") / drawing.dpi
    else:
        inches = drawing.figure.get_figwidth()
    width = round(inches * _SHOWN_DPI)
    image = f'<img alt="{escape(drawing.title)}" width="{width}" src="data:image/png;base64,{png}">'
    caption = f"<b>{escape(drawing.title)}.</b> {escape(drawing.caption)}"
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"
