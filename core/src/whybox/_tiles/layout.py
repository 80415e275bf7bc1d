"""Where the tiles of a frame lie."""

from __future__ import annotations

import itertools

from whybox._tiles.tile import WHOLE_FRAME, Tile
from whybox.errors import Remedy, WhyboxError

MAX_TILES = 1000
"""Of one frame. Each is a pass of the network."""


def tiles_of(frame_shape: tuple[int, ...], size: tuple[int, int], overlap: float) -> list[Tile]:
    """All that the detector is run on: the tiles row by row, and then the whole frame.

    A frame that fits in one tile is run only once, as the whole frame.

    Args:
        frame_shape: The frame's height and width.
        size: A tile's height and width.
        overlap: The share of its side that a tile has in common with the next.

    Raises:
        WhyboxError: `invalid_config`, if there would be more than `MAX_TILES`.
    """
    height, width = frame_shape[:2]
    rows = _spans(height, size[0], overlap)
    columns = _spans(width, size[1], overlap)
    count = len(rows) * len(columns)
    if count > MAX_TILES:
        raise WhyboxError(
            "invalid_config",
            f"These settings cut a {width}×{height} frame into {count:,} tiles, and the limit is {MAX_TILES:,}.",
            Remedy("Use a larger {--tile} or a smaller {--tile-overlap}."),
        )
    whole = Tile(WHOLE_FRAME, (0, 0, width, height), (height, width))
    if count == 1:
        return [whole]
    places = enumerate(itertools.product(rows, columns), start=1)
    tiles = [Tile(number, (x0, y0, x1, y1), (height, width)) for number, ((y0, y1), (x0, x1)) in places]
    return [*tiles, whole]


def _spans(length: int, size: int, overlap: float) -> list[tuple[int, int]]:
    """Where the tiles start and end along one side. The last is moved back, so that it ends with the frame."""
    step = max(1, size - int(overlap * size))
    last = max(0, length - size)
    return [(start, min(start + size, length)) for start in (*range(0, last, step), last)]
