"""Close-ups of boxes with the outlines of their animals, for a person to check."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from whybox import Detection
from whybox.arrays import Image
from whybox.geometry import as_rotated, corners
from whybox.preview import Style, View

SIDE = 220
BOX_COLOUR = (0, 159, 230)
OUTLINE_COLOUR = (255, 190, 40)
"""Orange and sky blue, in BGR."""
CONTENT = {"animal": "animal", "none": "no animal", "unsure": "not sure"}
_CONTEXT = 1.7
"""A close-up's side, in longer sides of the box."""
_COLUMNS = 6
_GAP = 10
_WHITE = (255, 255, 255)
_CAPTION = Style(15, 30)


def close_up(
    frame: Image,
    box: Detection,
    outline: Sequence[Sequence[Sequence[float]]],
    *,
    side: int = SIDE,
    context: float = _CONTEXT,
) -> Image:
    """A square of `side` pixels around the box, with white where the frame ends."""
    x1, y1, x2, y2 = box.box
    size = np.array(frame.shape[1::-1])
    wanted_side = max(round(context * max(x2 - x1, y2 - y1)), 8)
    sides = np.minimum(wanted_side, size)
    corner = (np.array([x1 + x2, y1 + y2]) - sides) // 2
    left, top = np.clip(corner, 0, size - sides).astype(int).tolist()
    view = View.fit((left, top, left + int(sides[0]), top + int(sides[1])), side, side)
    picture = view.picture(frame).copy()
    view.outline(picture, corners(as_rotated(box)), BOX_COLOUR, 2)
    for ring in outline:
        if len(ring) > 1:
            view.outline(picture, np.array(ring), OUTLINE_COLOUR, 2)
    square = np.full((side, side, 3), _WHITE, np.uint8)
    square[: view.height, : view.width] = picture
    return square


def sheet(tiles: Sequence[tuple[Image, str]]) -> Image:
    """Close-ups in rows, each above its caption."""
    cell_width = SIDE + _GAP
    cell_height = SIDE + _CAPTION.line_height + 2 * _GAP
    rows = math.ceil(len(tiles) / _COLUMNS)
    columns = min(len(tiles), _COLUMNS)
    page = np.full((rows * cell_height + _GAP, columns * cell_width + _GAP, 3), _WHITE, np.uint8)
    for place, (picture, caption) in enumerate(tiles):
        row, column = divmod(place, _COLUMNS)
        x = _GAP + column * cell_width
        y = _GAP + row * cell_height
        page[y : y + SIDE, x : x + SIDE] = picture
        _CAPTION.draw(page, _CAPTION.wrap(caption, SIDE, max_lines=1)[0], x, y + SIDE + 2)
    return page
