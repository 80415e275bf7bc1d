"""Lettering in the system's fonts, which cover scripts that OpenCV's and Pillow's own do not."""

from __future__ import annotations

import sys
import unicodedata
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from whybox.arrays import Array, Image

# A font for Latin, Greek and Cyrillic, then one for Japanese. Pillow finds them by file name.
_LATIN, _JAPANESE = {
    "win32": ("segoeui.ttf", "YuGothM.ttc"),
    "darwin": ("Helvetica.ttc", "Arial Unicode.ttf"),
}.get(sys.platform, ("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc"))

_LOOKALIKES = {"−": "-", "–": "-", "×": "x", "·": "|", "…": "..."}


@dataclass(frozen=True)
class Style:
    """A way to write text on a white page.

    Args:
        size: Of the letters, in pixels.
        grey: The ink's grey level, from 0 (black) to 255.
    """

    size: int
    grey: int

    @property
    def line_height(self) -> int:
        """In pixels."""
        return round(self.size * 1.5)

    def width(self, text: str) -> int:
        """How many pixels `text` takes on one line."""
        return sum(_glyph(char, self.size)[1] for char in _clean(text))

    def wrap(self, text: str, width: int, *, max_lines: int | None = None) -> list[str]:
        """Break at spaces, or anywhere in a word too long for a line.

        Args:
            text: What to break into lines.
            width: Of a line, in pixels.
            max_lines: The text is cut after so many, and an ellipsis marks the cut.
        """
        lines: list[str] = []
        rest = _clean(text)
        while rest:
            end = max(1, self._fitting(rest, width))
            if end < len(rest):
                if len(lines) + 1 == max_lines:
                    cut = self._fitting(rest, width - self.width("…"))
                    return [*lines, rest[:cut] + "…"]
                space = rest.rfind(" ", 0, end + 1)
                if space > end // 2:
                    end = space
            lines.append(rest[:end])
            rest = rest[end:].lstrip()
        return lines

    def draw(self, page: Image, text: str, x: int, y: int) -> None:
        """Write `text` as one line on the white BGR `page`, with its top left at `x`, `y`."""
        ink = np.zeros((self.line_height, self.width(text) + 2 * self.size), np.uint8)
        pen = 0
        for char in _clean(text):
            mask, advance = _glyph(char, self.size)
            ink[:, pen : pen + mask.shape[1]] |= mask
            pen += advance
        left = x - self.size // 2
        area = page[y : y + ink.shape[0], left : left + ink.shape[1]]
        shade = cv2.convertScaleAbs(ink, alpha=self.grey / 255 - 1, beta=255)
        np.minimum(area, cv2.cvtColor(shade, cv2.COLOR_GRAY2BGR)[:, : area.shape[1]], out=area)

    def _fitting(self, text: str, width: int) -> int:
        """How many of the first characters fit in `width` pixels."""
        for count, char in enumerate(text):
            width -= _glyph(char, self.size)[1]
            if width < 0:
                return count
        return len(text)


def _clean(text: str) -> str:
    # File names from macOS have their accents as separate characters.
    return " ".join(unicodedata.normalize("NFC", text).split())


@cache
def _glyph(char: str, size: int) -> tuple[Array, int]:
    """A character's mask and advance. Pasting these is many times faster than Pillow's text drawing."""
    if name := _font_with(char, size):
        return _rasterise(char, name, size)
    # Unlike an empty box, an escape such as \u6c42 still tells two names apart.
    return _rasterise(_LOOKALIKES.get(char, ascii(char)[1:-1]), _LATIN, size)


def can_draw(text: str) -> bool:
    """Whether the system's fonts have every character."""
    return all(_font_with(char, 16) for char in set(_clean(text)))


def _font_with(char: str, size: int) -> str | None:
    if char.isascii():
        return _LATIN
    for name in (_LATIN, _JAPANESE):
        empty_box, _ = _rasterise("\uffff", name, size)
        mask, _ = _rasterise(char, name, size)
        if not np.array_equal(mask, empty_box):
            return name
    return None


@cache
def _rasterise(text: str, name: str, size: int) -> tuple[Array, int]:
    font = _font(name, size)
    advance = round(font.getlength(text))
    mask = Pillow.new("L", (advance + size, Style(size, 0).line_height))
    ImageDraw.Draw(mask).text((size // 2, round(size * 1.1)), text, fill=255, font=font, anchor="ls")
    return np.asarray(mask), advance


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype(name, size, layout_engine=ImageFont.Layout.BASIC)
    except OSError:
        return ImageFont.load_default(size)
