"""What the figures of a run need besides `whybox.reports.figures`."""

from __future__ import annotations

from matplotlib.figure import Figure

from whybox.errors import Message, Remedy
from whybox.reports.figures import PALETTE

_STAMP_MM = 4
_TITLE = "title"


class Unavailable(Exception):
    """The run does not allow a figure. The `message` says why, and what would."""

    def __init__(self, cause: str, remedy: Remedy | None = None) -> None:
        self.message = Message(cause, remedy)
        super().__init__(self.message)


def add_title(figure: Figure, text: str) -> None:
    """Above the panels, with a label by which `stamp` finds it."""
    figure.suptitle(text, label=_TITLE)


def stamp(figure: Figure, text: str) -> None:
    """Add a line above all else, so that the words stay with a figure that loses its caption."""
    width, height = figure.get_size_inches()
    figure.set_size_inches(width, height + _STAMP_MM / 25.4)
    titles = [each.get_text() for each in figure.texts if each.get_label() == _TITLE]
    add_title(figure, "\n".join([" ", *titles]))  # the layout keeps the room of this empty line
    figure.text(0.99, 1 - 0.03 / height, text, ha="right", va="top", color=PALETTE[1], weight="bold")
