"""Close-ups of boxes with the outlines of their animals, for a person to check."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from whybox import Detection
from whybox.arrays import Image
from whybox.geometry import as_rotated, corners
from whybox.preview import Style, View

SIDE = 220
BOX_COLOUR, OUTLINE_COLOUR = (0, 159, 230), (255, 190, 40)
"""Orange and sky blue, in BGR."""
CONTENT = {"animal": "animal", "none": "no animal", "unsure": "not sure"}
_CONTEXT = 1.7
_COLUMNS, _GAP = 6, 10
_CAPTION = Style(15, 30)


def close_up(frame: Image, box: Detection, outline: Sequence[Sequence[Sequence[float]]]) -> Image:
    """A square around the box, with white where the frame ends."""
    x1, y1, x2, y2 = box.box
    size = np.array(frame.shape[1::-1])
    sides = np.minimum(max(round(_CONTEXT * max(x2 - x1, y2 - y1)), 8), size)
    left, top = np.clip((np.array([x1 + x2, y1 + y2]) - sides) // 2, 0, size - sides).astype(int).tolist()
    view = View.fit((left, top, left + int(sides[0]), top + int(sides[1])), SIDE, SIDE)
    picture = view.picture(frame).copy()
    view.outline(picture, corners(as_rotated(box)), BOX_COLOUR, 2)
    for ring in outline:
        if len(ring) > 1:
            view.outline(picture, np.array(ring), OUTLINE_COLOUR, 2)
    below, right = SIDE - view.height, SIDE - view.width
    return np.asarray(cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(255,) * 3), np.uint8)


def sheet(tiles: Sequence[tuple[Image, str]]) -> Image:
    """Close-ups in rows, each above its caption."""
    across, down = SIDE + _GAP, SIDE + _CAPTION.line_height + 2 * _GAP
    rows, columns = -(-len(tiles) // _COLUMNS), min(len(tiles), _COLUMNS)
    page = np.full((rows * down + _GAP, columns * across + _GAP, 3), 255, np.uint8)
    for place, (picture, caption) in enumerate(tiles):
        x, y = _GAP + place % _COLUMNS * across, _GAP + place // _COLUMNS * down
        page[y : y + SIDE, x : x + SIDE] = picture
        _CAPTION.draw(page, _CAPTION.wrap(caption, SIDE, max_lines=1)[0], x, y + SIDE + 2)
    return page
