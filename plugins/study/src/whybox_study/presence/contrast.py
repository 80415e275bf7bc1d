"""What stands out from the floor around a box, on one frame alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox_study.presence.masks import area, joined_to, opened, pieces, smoothed, strongest

_CLEAR = 3.3
"""A body differs from the floor by so many times the floor's own spread."""
_LEAST_CONTRAST = 0.15
_LEAST_LEVELS = 8
_LEAST_SHARE = 0.04
"""Of the box."""
_STOUT = 0.22
"""The share of a body that its largest disc covers. A glint on a rim is thinner, and so is a worm."""
_MOSTLY = 0.6
"""The share of a body that lies in the box and its margin."""
_FAINT_PART = 0.22
"""Wings and legs have this share of the body's contrast."""


@dataclass(frozen=True, eq=False)
class Blob:
    """It is `apart` if it is a clear body that ends near the box, and does not run on as a rim or a wall does."""

    body: Array
    with_faint_parts: Array
    contrast: float
    colour: Array
    apart: bool


def standing_out(picture: Image, box: Array, near: Array) -> Blob | None:
    """The clearest dark or light thing in the `box`. The floor is what lies beyond the mask `near`."""
    beyond = ~near if area(~near) >= 20 else np.ones_like(near)
    soft = smoothed(picture)
    floor = np.full_like(soft, np.median(soft[beyond], axis=0))
    darker = strongest(cv2.subtract(floor, soft))
    lighter = strongest(cv2.subtract(soft, floor))
    spread = 1.48 * float(np.median(np.maximum(darker, lighter)[beyond]))  # a normal's sigma, from its median size

    def clearness(blob: Blob) -> tuple[bool, float]:
        return blob.apart, blob.contrast * math.sqrt(area(blob.body & box))

    blobs = [_blob(soft, floor, levels, spread, box, near) for levels in (darker, lighter)]
    return max(filter(None, blobs), key=clearness, default=None)


def _blob(soft: Image, floor: Image, levels: Array, spread: float, box: Array, near: Array) -> Blob | None:
    """`levels` says of each pixel of `soft` how much darker than the floor it is, or else how much lighter."""
    peak = float(np.quantile(levels[box], 1 - _LEAST_SHARE))
    if peak < max(_LEAST_LEVELS, spread):
        return None
    body, apart = _body(levels, peak, box, near)
    if area(body & box) < _LEAST_SHARE * area(box):
        return None
    colour = np.median(soft[body], axis=0)
    contrast = peak / max(float(colour.max()), float(floor[0, 0].max()), 1)
    clear = peak >= _CLEAR * spread
    least_contrast = _LEAST_CONTRAST if clear else 2 * _LEAST_CONTRAST
    if contrast < least_contrast:
        if not (apart and peak >= 2 * _CLEAR * spread):
            return None
        clear = False  # too faint to be sure of, but plain to see on so even a floor
    faint = strongest(cv2.absdiff(soft, floor)) > max(_FAINT_PART * peak, 2.5 * spread)
    return Blob(body, joined_to(faint & near, body), contrast, colour, apart and clear)


def _body(levels: Array, peak: float, box: Array, near: Array) -> tuple[Array, bool]:
    """The mask of what stands out, and whether that ends near the box."""
    thinnest = max(1, round(0.03 * math.sqrt(area(box))))
    # The second cut frees a body from a shadow or a rim that it touches.
    for cut in (0.5, 0.75):
        parts = list(pieces(opened(levels >= cut * peak, thinnest), box))
        of_body = _parts_of_a_body(parts, near)
        if sum(area(part & box) for part in of_body) >= _LEAST_SHARE * area(box):
            return np.any(of_body, axis=0) & near, True
    return np.any(parts, axis=0) & near, False


def _parts_of_a_body(parts: list[Array], near: Array) -> list[Array]:
    """Those that keep near the box, are stout, and are no specks beside the largest."""
    inside = [part for part in parts if area(part & near) >= _MOSTLY * area(part) and not _runs_on(part, near)]
    largest = max(map(area, inside), default=0)
    return [part for part in inside if 6 * area(part) > largest and _is_stout(part)]


def _is_stout(part: Array) -> bool:
    radius = float(cv2.distanceTransform(np.pad(part, 1).astype(np.uint8), cv2.DIST_L2, 3).max())
    return math.pi * radius**2 >= _STOUT * area(part)


def _runs_on(part: Array, near: Array) -> bool:
    """Whether it reaches the edge of the picture at a place that is far from the box."""
    far = part & ~near
    return bool(far[0].any() or far[-1].any() or far[:, 0].any() or far[:, -1].any())
