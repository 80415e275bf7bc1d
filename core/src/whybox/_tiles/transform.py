"""How a frame reaches the network through one of its tiles, and how that tile's map is put in the frame."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from whybox._tiles.tile import WHOLE_FRAME, Tile
from whybox.arrays import Array, Image, Rect
from whybox.transform import Transform


@dataclass(frozen=True, kw_only=True)
class TileTransform(Transform):
    """The frame is cut to `tile_xyxy`, and goes on by `of_tile`. A map is 0 outside the tile, which was not seen."""

    tile_xyxy: Rect
    of_tile: Transform

    def apply(self, frame: Image) -> Array:
        x0, y0, x1, y1 = self.tile_xyxy
        return self.of_tile.apply(frame[y0:y1, x0:x1])

    def boxes_to_frame(self, boxes: Array) -> Array:
        return np.asarray(self.of_tile.boxes_to_frame(boxes) + np.array(self.tile_xyxy[:2] * 2, boxes.dtype))

    def grid_to_frame(self, grid: Array, stride: int) -> Array:
        return self._in_frame(self.of_tile.grid_to_frame(grid, stride))

    def shares_to_frame(self, shares: Array) -> Array:
        return self._in_frame(self.of_tile.shares_to_frame(shares))

    def _in_frame(self, values: Array) -> Array:
        x0, y0, x1, y1 = self.tile_xyxy
        placed = np.zeros(self.frame_shape, values.dtype)
        placed[y0:y1, x0:x1] = values
        return placed


def through_tile(tile: Tile, of_tile: Transform) -> Transform:
    """The transform of the frame, from that of its tile."""
    if tile.number == WHOLE_FRAME:
        return of_tile
    scale_x, scale_y = of_tile.box_scale
    offset_x, offset_y = of_tile.box_offset
    values = {field.name: getattr(of_tile, field.name) for field in fields(Transform)}
    values["frame_shape"] = tile.frame_shape
    values["box_offset"] = (offset_x - tile.rect[0] * scale_x, offset_y - tile.rect[1] * scale_y)
    return TileTransform(**values, tile_xyxy=tile.rect, of_tile=of_tile)
