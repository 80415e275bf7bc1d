"""The fonts of matplotlib's plots, for plugins that draw some. The core itself does not need matplotlib."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

_FALLBACKS = ("DejaVu Sans", "Yu Gothic", "Hiragino Sans", "Noto Sans CJK JP", "IPAexGothic")


@dataclass(frozen=True)
class PlotFonts:
    """Font families for matplotlib, and the codes of the characters that they have."""

    families: tuple[str, ...]
    codes: frozenset[int]

    def draws(self, char: str) -> bool:
        return ord(char) in self.codes and char.isprintable()

    def escaped(self, text: str) -> str:
        """With an escape such as \\u6c42 for each character that would be an empty box."""
        return "".join(char if self.draws(char) else ascii(char)[1:-1] for char in text)


@cache
def plot_fonts(*preferred: str) -> PlotFonts:
    """The installed fonts to plot with: the preferred ones, matplotlib's own, and the usual Japanese ones.

    Args:
        preferred: Names of font families, to be tried first.
    """
    from matplotlib import font_manager

    files = {font.name: font.fname for font in font_manager.fontManager.ttflist if font.style == "normal"}
    names = tuple(name for name in (*preferred, *_FALLBACKS) if name in files)
    codes = frozenset(code for name in names for code in font_manager.get_font(files[name]).get_charmap())
    return PlotFonts(names, codes)
