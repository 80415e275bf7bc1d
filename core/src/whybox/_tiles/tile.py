"""One tile, and the ways between its pixels and the frame's."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from whybox.arrays import Box, Image, Obb, Rect
from whybox.detections import Candidate, Detection, Edit
from whybox.errors import WhyboxError

WHOLE_FRAME = 0
"""The number of the further pass over the whole frame. Its candidates keep the indices that they have without tiles."""
CANDIDATES_PER_TILE = 10_000_000
"""A candidate's index is its tile's number times this, plus its index in the tile. Excel shows all the digits."""
_AT_EDGE_PX = 2
_LOCATOR_KEYS = ("tile", "tile_xyxy")


@dataclass(frozen=True)
class Tile:
    """A part of a frame that the detector is given as if it were a frame.

    Args:
        number: From 1, row by row, or `WHOLE_FRAME`.
        rect: Its pixels in the frame.
        frame_shape: The frame's height and width.
    """

    number: int
    rect: Rect
    frame_shape: tuple[int, int]

    @property
    def shape(self) -> tuple[int, int]:
        """Its height and width."""
        x0, y0, x1, y1 = self.rect
        return y1 - y0, x1 - x0

    def __str__(self) -> str:
        x0, y0, x1, y1 = self.rect
        return "the whole frame" if self.number == WHOLE_FRAME else f"tile {self.number} (x {x0}–{x1}, y {y0}–{y1})"

    def crop(self, frame: Image) -> Image:
        """Its pixels. They are a copy, so a detector that draws on them cannot change the next tile."""
        x0, y0, x1, y1 = self.rect
        return frame[y0:y1, x0:x1].copy()

    def share_of(self, box: Box) -> float:
        """The share of a box's area that lies in the tile. What lies off the frame does not count."""
        height, width = self.frame_shape
        on_frame = _area_within(box, (0, 0, width, height))
        return _area_within(box, self.rect) / on_frame if on_frame else 0.0

    def may_cut(self, box: Box) -> bool:
        """Whether a box reaches an edge of the tile behind which the frame goes on."""
        height, width = self.frame_shape
        x0, y0, x1, y1 = self.rect
        at_start = (x0 > 0 and box[0] <= x0 + _AT_EDGE_PX) or (y0 > 0 and box[1] <= y0 + _AT_EDGE_PX)
        at_end = (x1 < width and box[2] >= x1 - _AT_EDGE_PX) or (y1 < height and box[3] >= y1 - _AT_EDGE_PX)
        return at_start or at_end

    def part_of(self, edit: Edit, frame: Image) -> Edit | None:
        """An edit of the frame as an edit of the tile, or None if it changes no pixel of the tile."""
        left, top, right, bottom = self.rect
        edit_left, edit_top, edit_right, edit_bottom = edit.rect
        x0 = max(left, edit_left)
        y0 = max(top, edit_top)
        x1 = min(right, edit_right)
        y1 = min(bottom, edit_bottom)
        if x0 >= x1 or y0 >= y1:
            return None
        pixels = edit.pixels[y0 - edit_top : y1 - edit_top, x0 - edit_left : x1 - edit_left]
        if np.array_equal(pixels, frame[y0:y1, x0:x1]):
            return None
        return Edit((x0 - left, y0 - top, x1 - left, y1 - top), pixels)

    def to_frame(self, found: Detection) -> Detection:
        """A detection on the tile as one on the frame, with a candidate that names the tile."""
        left, top = self.rect[:2]
        box = found.box if found.obb else self._limited(found.box)
        return replace(
            found,
            box=_moved(box, left, top),
            obb=found.obb and _moved_obb(found.obb, left, top),
            candidate=found.candidate and self._named(found.candidate),
        )

    def to_tile(self, found: Detection) -> Detection:
        """The way back from `to_frame`."""
        left, top = self.rect[:2]
        return replace(
            found,
            box=self.box_in_tile(found.box),
            obb=found.obb and _moved_obb(found.obb, -left, -top),
            candidate=found.candidate and _unnamed(found.candidate),
        )

    def box_in_tile(self, box: Box) -> Box:
        """A box of the frame in the tile's pixels. It may reach past the tile."""
        return _moved(box, -self.rect[0], -self.rect[1])

    def has(self, candidate: Candidate) -> bool:
        """Whether a candidate is of this tile. One that was stored may be of another layout."""
        same_place = candidate.locator.get("tile_xyxy", list(self.rect)) == list(self.rect)
        return candidate.index // CANDIDATES_PER_TILE == self.number and same_place

    def _limited(self, box: Box) -> Box:
        """As in SAHI, a box starts within its tile, and ends no further from the tile's corner than a frame does."""
        height, width = self.frame_shape
        x1, y1, x2, y2 = box
        return _between(x1, width), _between(y1, height), _between(x2, width), _between(y2, height)

    def _named(self, candidate: Candidate) -> Candidate:
        if not 0 <= candidate.index < CANDIDATES_PER_TILE:
            raise WhyboxError(
                "model_unsupported",
                f"The model gives a candidate the index {candidate.index}. "
                f"With tiles, an index must be from 0 to {CANDIDATES_PER_TILE - 1:,}. Run it without tiles.",
            )
        locator = {"tile": self.number, "tile_xyxy": list(self.rect), **candidate.locator}
        return Candidate(self.number * CANDIDATES_PER_TILE + candidate.index, locator)


def _unnamed(candidate: Candidate) -> Candidate:
    locator = {key: value for key, value in candidate.locator.items() if key not in _LOCATOR_KEYS}
    return Candidate(candidate.index % CANDIDATES_PER_TILE, locator)


def _between(value: float, highest: int) -> float:
    return float(min(max(value, 0), highest))


def _moved(box: Box, right: int, down: int) -> Box:
    x1, y1, x2, y2 = box
    return x1 + right, y1 + down, x2 + right, y2 + down


def _moved_obb(obb: Obb, right: int, down: int) -> Obb:
    cx, cy, width, height, angle = obb
    return cx + right, cy + down, width, height, angle


def _area_within(box: Box, rect: Rect) -> float:
    width = min(box[2], rect[2]) - max(box[0], rect[0])
    height = min(box[3], rect[3]) - max(box[1], rect[1])
    return max(width, 0) * max(height, 0)
