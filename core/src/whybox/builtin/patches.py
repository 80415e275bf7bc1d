"""Where occlusion puts its patches."""

from __future__ import annotations

from whybox import WhyboxError
from whybox.arrays import Box, Rect
from whybox.errors import Remedy
from whybox.geometry import pixel_rect

MAX_PATCHES = 65_535
"""Per explanation. The map files count the patches on a pixel in 16 bits."""


def region_of(box: Box, frame_shape: tuple[int, ...], region: str, context_scale: float) -> Rect:
    """The pixels to tile: the whole frame (`full`), the `box`, or the box enlarged by `context_scale` (`context`)."""
    if region == "full":
        return 0, 0, frame_shape[1], frame_shape[0]
    if region == "context":
        box = _enlarged(box, context_scale)
    x0, y0, x1, y1 = pixel_rect(box, frame_shape)
    if x1 <= x0 or y1 <= y0:
        raise WhyboxError(
            "invalid_config", "The target's box covers no pixel of the frame.", Remedy("Use {--region} full.")
        )
    return x0, y0, x1, y1


def _enlarged(box: Box, scale: float) -> Box:
    x1, y1, x2, y2 = box
    centre_x = (x1 + x2) / 2
    centre_y = (y1 + y2) / 2
    reach_x = (x2 - x1) * scale / 2
    reach_y = (y2 - y1) * scale / 2
    return centre_x - reach_x, centre_y - reach_y, centre_x + reach_x, centre_y + reach_y


def _starts(low: int, high: int, size: int, stride: int) -> list[int]:
    last = max(low, high - size)
    return [*range(low, last, stride), last]


def tile(
    roi: Rect, frame_shape: tuple[int, ...], size: tuple[int, int], stride: tuple[int, int], *, relative: bool = False
) -> list[Rect]:
    """Patches row by row. The last on each axis ends with the region; a lone one may overhang it.

    `relative` tells whether the user gave the sizes as fractions.
    """
    x0, y0, x1, y1 = roi
    rows = _starts(y0, y1, size[0], stride[0])
    columns = _starts(x0, x1, size[1], stride[1])
    count = len(rows) * len(columns)
    if count > MAX_PATCHES:
        in_pixels = Remedy("Use a larger {--stride} or a smaller {--region}.")
        as_fraction = Remedy("Use a larger {--stride-fraction} or a smaller {--region}.")
        raise WhyboxError(
            "invalid_config",
            f"These settings make {count:,} patches, and the limit is {MAX_PATCHES:,}.",
            as_fraction if relative else in_pixels,
        )
    height, width = frame_shape[:2]
    return [(x, y, min(x + size[1], width), min(y + size[0], height)) for y in rows for x in columns]
