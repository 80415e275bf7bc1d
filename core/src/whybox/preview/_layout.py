"""The page: a heading, three panels, the legend and the notes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from whybox.arrays import Array, Box, Image, Obb, Rect
from whybox.preview._fonts import Style
from whybox.preview._view import View, corners, zoom_area
from whybox.preview.colours import NOT_MEASURED, Scale, striped

WIDTH = 1400
"""Of a preview, in pixels."""
MARGIN = 36
"""The empty pixels at its left and at its right."""
_INNER = WIDTH - 2 * MARGIN
_GAP = 20
_MAX_PANEL_HEIGHT = 440
_LEGEND_HEIGHT = 84
_BAR_WIDTH = 640
_BAR_HEIGHT = 16
_BAR_TOP = 28

_TITLE = Style(size=26, grey=20)
_SUBTITLE = Style(size=16, grey=100)
_FINDING = Style(size=20, grey=20)
_LABEL = Style(size=16, grey=40)
_SMALL = Style(size=14, grey=90)

_TARGET = (60, 225, 255)
_INK = (50, 50, 50)
_RULE = (215, 215, 215)
_WHITE = (255, 255, 255)

# OpenCV's defaults favour speed. Where the row filter can be chosen, "up" is faster still.
_PNG = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP] if hasattr(cv2, "IMWRITE_PNG_FILTER") else []


@dataclass(frozen=True, kw_only=True)
class Preview:
    """What one preview shows. Coordinates are frame pixels.

    Args:
        frame: The BGR frame.
        values: The H×W map in score units; NaN where undefined.
        signed: Whether the scale is centred on 0 (red supports the score, blue opposes it) or starts there.
        box: The target's x1, y1, x2, y2.
        obb: Its rotated box, which is drawn instead of `box` when given.
        focus: The region that was examined; None for the whole frame.
        title: The heading. It is cut after two lines.
        subtitle: The smaller text under the heading. It is cut after two lines.
        scale_label: What the colour scale measures.
        notes: Lines printed under the panels, wrapped as needed.
        least_range: The colour scale reaches at least this value.
        finding: A sentence that the reader must not miss, printed above the panels.
        lost: An H×W mask of where hiding made the detector lose the target. It is drawn with stripes.
    """

    frame: Image
    values: Array
    signed: bool
    box: Box
    obb: Obb | None
    focus: Rect | None
    title: str
    subtitle: str
    scale_label: str
    notes: Sequence[str]
    least_range: float = 0.0
    finding: str | None = None
    lost: Array | None = None


def render_png(preview: Preview, body: Image | None = None) -> bytes:
    """Draw a preview, `WIDTH` wide and as tall as it needs.

    Args:
        preview: What to show.
        body: A BGR picture of that width, to take the place of the panels and the legend.

    Returns:
        The bytes of a PNG file.
    """
    bands = [
        _blank(24),
        _paragraph(_TITLE, _TITLE.wrap(preview.title, _INNER, max_lines=2)),
        _paragraph(_SUBTITLE, _SUBTITLE.wrap(preview.subtitle, _INNER, max_lines=2)),
        _paragraph(_FINDING, _FINDING.wrap(preview.finding or "", _INNER)),
        _blank(16),
        _body(preview) if body is None else body,
        _paragraph(_SMALL, [line for note in preview.notes for line in _SMALL.wrap(note, _INNER)]),
        _blank(24),
    ]
    return cv2.imencode(".png", np.vstack(bands), _PNG)[1].tobytes()


def _body(preview: Preview) -> Image:
    scale = Scale.fit(preview.values, signed=preview.signed, least=preview.least_range)
    return np.vstack([_panels(preview, scale), _blank(18), _legend(preview, scale)])


def _blank(height: int) -> Image:
    return np.full((height, WIDTH, 3), 255, np.uint8)


def _paragraph(style: Style, lines: Sequence[str]) -> Image:
    band = _blank(len(lines) * style.line_height)
    for row, line in enumerate(lines):
        style.draw(band, line, MARGIN, row * style.line_height)
    return band


def _paste(band: Image, picture: Image, x: int, y: int) -> None:
    height, width = picture.shape[:2]
    band[y : y + height, x : x + width] = picture
    cv2.rectangle(band, (x - 1, y - 1), (x + width, y + height), _RULE)


def _contrasting(panel: Image) -> tuple[int, int, int]:
    return _WHITE if panel[::8, ::8].mean() < 165 else _INK


def _panels(preview: Preview, scale: Scale) -> Image:
    whole = (0, 0, preview.frame.shape[1], preview.frame.shape[0])
    area = zoom_area(preview.focus, whole)
    # Columns share the width so that the panels are equally tall, unless a shape is extreme.
    shapes = np.clip([(x1 - x0) / (y1 - y0) for x0, y0, x1, y1 in (whole, area, area)], 0.6, 2.0)
    columns = (_INNER - 2 * _GAP) * shapes / shapes.sum()
    wide = View.fit(whole, columns[0], _MAX_PANEL_HEIGHT)
    close = View.fit(area, columns[1], _MAX_PANEL_HEIGHT)

    frame = wide.picture(preview.frame)
    levels = scale.levels(close.values(preview.values))
    heat = scale.paint(levels)
    overlay = scale.overlay(levels, frame if area == whole else close.picture(preview.frame))
    if preview.lost is not None:
        lost = close.values(preview.lost.astype(np.float32)) > 0
        heat = striped(heat, lost)
        overlay = striped(overlay, lost)

    target = corners(preview.box, preview.obb)
    if area != whole:
        wide.outline(frame, corners(area), _contrasting(frame), 1)
    wide.outline(frame, target, _TARGET, 2)
    close.outline(heat, target, _INK, 1)
    close.outline(overlay, target, _contrasting(overlay), 1)

    zoomed = "" if area == whole else ", zoomed"
    return _side_by_side({"Frame": frame, f"Map{zoomed}": heat, f"Overlay{zoomed}": overlay}, columns)


def _side_by_side(panels: dict[str, Image], widths: Array) -> Image:
    """Each panel under its caption, in a column of its own."""
    top = _LABEL.line_height + 4
    tallest = max(len(panel) for panel in panels.values())
    band = _blank(top + tallest + 1)
    x = MARGIN
    for (caption, panel), width in zip(panels.items(), widths, strict=True):
        _LABEL.draw(band, caption, x, 0)
        _paste(band, panel, x, top)
        x += round(width) + _GAP
    return band


def _legend(preview: Preview, scale: Scale) -> Image:
    band = _blank(_LEGEND_HEIGHT)
    for line in _LABEL.wrap(preview.scale_label, _INNER, max_lines=1):
        _LABEL.draw(band, line, MARGIN, 0)
    bar = scale.bar(_BAR_WIDTH)
    _paste(band, bar.repeat(_BAR_HEIGHT, axis=0), MARGIN, _BAR_TOP)
    _draw_ticks(band, scale)

    keys = {"opposes the score": bar[0, 30], "supports the score": bar[0, -31]} if scale.signed else {}
    if np.isnan(preview.values.min()):
        keys["not measured"] = NOT_MEASURED
    left = MARGIN + _BAR_WIDTH + 48
    x = left
    for label, colour in keys.items():
        _draw_key(band, _swatch(colour), label, x, _BAR_TOP)
        x += _SMALL.width(label) + 52
    if preview.lost is not None:
        stripes = striped(_swatch(_WHITE), np.ones((_BAR_HEIGHT, _BAR_HEIGHT), bool))
        _draw_key(band, stripes, "matters most: with this hidden, the detection is lost", left, _BAR_TOP + 26)
    return band


def _swatch(colour: Sequence[int] | Array) -> Image:
    return np.full((_BAR_HEIGHT, _BAR_HEIGHT, 3), colour, np.uint8)


def _draw_key(band: Image, swatch: Image, label: str, x: int, y: int) -> None:
    _paste(band, swatch, x, y)
    _SMALL.draw(band, label, x + 24, y - 2)


def _draw_ticks(band: Image, scale: Scale) -> None:
    top = _BAR_TOP + _BAR_HEIGHT
    for value, label in scale.ticks().items():
        share = float(scale.position(np.array(value)))
        x = MARGIN + round(share * (_BAR_WIDTH - 1))
        band[top : top + 5, x] = _INK
        left = max(_SMALL.size, x - _SMALL.width(label) // 2)
        _SMALL.draw(band, label, left, top + 5)
