"""One figure with its caption, and the lettering and page that all figures share. It needs matplotlib."""

from __future__ import annotations

import io
import textwrap
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from whybox.preview import plot_fonts

__all__ = [
    "FAINT",
    "INK",
    "MARKERS",
    "PALETTE",
    "POINTS",
    "Drawing",
    "add_legend",
    "as_picture",
    "as_plot",
    "lettered",
    "letters_in",
    "page",
    "undrawable",
]

POINTS = 7
"""The size of the lettering. Journals ask for 5 to 8 points in print."""
INK = "#222222"
FAINT = "#8a8a8a"
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#999933", "#882255", "#000000")
"""Okabe and Ito's colours, then three of Paul Tol's. Both sets are made for colour-blind readers."""
MARKERS = "os^Dv<>PXp"

_FONT = "Arial"
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_saving = threading.Lock()


@dataclass(frozen=True)
class Drawing:
    """`title` and `caption` are plain text, which may hold users' names: escape them in HTML."""

    name: str
    """The stem of its files, in ASCII, such as `mean_maps`."""
    title: str
    caption: str
    figure: Figure

    def __post_init__(self) -> None:
        families = [*plot_fonts(_FONT).families, "sans-serif"]
        for text in self.figure.findobj(Text):
            text.set(fontfamily=families, fontsize=POINTS, parse_math=False, usetex=False)

    def render(self, suffix: str = "png", *, dpi: int = 300) -> bytes:
        """The content of a `png`, `svg` or `pdf` file. In the last two, text stays text."""
        file = io.BytesIO()
        # matplotlib takes these from its settings alone. They are put back afterwards.
        settings: Any = {
            "pdf.fonttype": 42,
            "svg.fonttype": "none",
            "svg.image_inline": True,
            "svg.hashsalt": self.name,
            "savefig.bbox": None,
        }
        with _saving, matplotlib.rc_context(settings):
            self.figure.savefig(file, format=suffix, dpi=dpi, facecolor="white", metadata=_UNDATED.get(suffix))
        return file.getvalue()

    def files(self, prefix: str = "") -> dict[str, bytes]:
        """Its PNG, PDF and SVG files, by names that begin with `prefix`."""
        contents = {"png": self.png}
        engine = self.figure.get_layout_engine()
        self.figure.set_layout_engine("none")  # laying the panels out again would take as long as drawing them
        try:
            contents |= {suffix: self.render(suffix) for suffix in ("pdf", "svg")}
        finally:
            self.figure.set_layout_engine(engine)
        return {f"{prefix}{self.name}.{suffix}": content for suffix, content in contents.items()}

    @cached_property
    def png(self) -> bytes:
        """The content of its PNG file, which is drawn once."""
        return self.render()

    def _repr_png_(self) -> bytes:
        return self.render(dpi=130)


def undrawable(text: str) -> set[str]:
    """The characters that would be empty boxes."""
    return {char for char in _tidy(text) if not plot_fonts(_FONT).draws(char)}


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def lettered(text: str, letters: int = 28, lines: int = 2) -> str:
    """A user's text on a few lines. A character that no font has becomes an escape; the middle gives way if need be."""
    text = plot_fonts(_FONT).escaped(_tidy(text))
    if any(unicodedata.east_asian_width(char) in "WF" for char in text):
        letters = letters * 3 // 5
    wrapped = textwrap.wrap(text, max(letters, 6))
    if len(wrapped) > lines:
        half = letters // 2
        start = wrapped[lines - 1][:half]
        end = text[1 - half :]
        wrapped[lines - 1 :] = [f"{start}…{end}"]
    return "\n".join(wrapped)


def letters_in(millimetres: float) -> int:
    """About how many letters fit side by side."""
    return int(millimetres / 1.5)


def page(width_mm: float, height_mm: float) -> Figure:
    """An empty figure that lays its panels out by itself."""
    figure = Figure((width_mm / 25.4, height_mm / 25.4), facecolor="white", layout="constrained")
    figure.get_layout_engine().set(w_pad=0.03, h_pad=0.03, wspace=0, hspace=0)  # type: ignore[union-attr, call-arg]
    return figure


def as_plot(axes: Axes) -> None:
    """Thin axes at the left and below, and numbers that need no mathematical typesetting."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_linewidth(0.5)
    axes.tick_params(labelsize=POINTS, width=0.5, length=2)
    axes.ticklabel_format(useOffset=False, useMathText=False)
    axes.set_axisbelow(True)


def as_picture(axes: Axes) -> None:
    """A faint frame, and no numbers."""
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_linewidth(0.4)
    axes.spines[:].set_color(FAINT)


def add_legend(figure: Figure, entries: Sequence[tuple[Any, str]], width_mm: float) -> None:
    """Below the panels, in as many columns as fit."""
    handles, labels = zip(*entries, strict=True)
    longest = max(len(line) for label in labels for line in label.split("\n"))
    columns = max(1, letters_in(width_mm) // (longest + 6))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=POINTS)
