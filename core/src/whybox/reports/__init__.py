"""Results as a list of parts, which become text for a terminal or one HTML page."""

from whybox.reports._html import PAGE_MARK, as_html, as_page
from whybox.reports._parts import Advice, Answer, Gallery, Heading, Part, Picture, Plate, Table
from whybox.reports._text import as_text

__all__ = [
    "PAGE_MARK",
    "Advice",
    "Answer",
    "Gallery",
    "Heading",
    "Part",
    "Picture",
    "Plate",
    "Table",
    "as_html",
    "as_page",
    "as_text",
]
