"""Where occlusion puts its patches."""

from __future__ import annotations

from whybox import WhyboxError
from whybox.arrays import Box, Rect
from whybox.geometry import pixel_rect

MAX_PATCHES = 65_535
"""Per explanation. The map files count the patches on a pixel in 16 bits."""


def region_of(box: Box, frame_shape: tuple[int, ...], region: str, context_scale: float) -> Rect:
    if region == "full":
        return 0, 0, frame_shape[1], frame_shape[0]
    if region == "context":
        x1, y1, x2, y2 = box
        cx, cy = (x1 + x2) / 2, (y1 + y2) / 2
        reach_x, reach_y = (x2 - x1) * context_scale / 2, (y2 - y1) * context_scale / 2
        box = (cx - reach_x, cy - reach_y, cx + reach_x, cy + reach_y)
    x0, y0, x1, y1 = pixel_rect(box, frame_shape)
    if x1 <= x0 or y1 <= y0:
        raise WhyboxError("invalid_config", "The target's box covers no pixel of the frame. Use --region full.")
    return x0, y0, x1, y1


def _starts(low: int, high: int, size: int, stride: int) -> list[int]:
    last = max(low, high - size)
    return [*range(low, last, stride), last]


def tile(roi: Rect, frame_shape: tuple[int, ...], size: tuple[int, int], stride: tuple[int, int]) -> list[Rect]:
    """Patches row by row. The last on each axis ends with the region; a lone one may overhang it."""
    x0, y0, x1, y1 = roi
    rows, columns = _starts(y0, y1, size[0], stride[0]), _starts(x0, x1, size[1], stride[1])
    if len(rows) * len(columns) > MAX_PATCHES:
        raise WhyboxError(
            "invalid_config",
            f"These settings make {len(rows) * len(columns):,} patches, and the limit is {MAX_PATCHES:,}. "
            "Use a larger --stride or a smaller --region.",
        )
    height, width = frame_shape[:2]
    return [(x, y, min(x + size[1], width), min(y + size[0], height)) for y in rows for x in columns]
