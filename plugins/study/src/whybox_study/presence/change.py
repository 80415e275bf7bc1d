"""What differs between a frame and the empty arena."""

from __future__ import annotations

import math

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox_study.presence.masks import area, closed, joined_to, smoothed, strongest

FAINT = 0.08
"""The contrast from which a change counts at all."""
_SHARP = 0.12
"""The step in contrast that makes an edge."""
_LEAST_LEVELS = 5
"""Grey levels by which a pixel must differ, however free of noise the camera is."""
_NOISE = 3
"""Or so many times the median difference."""
_GAIN_VALUES = 12_000
"""About so many values of a frame are enough to measure its light."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def gain_of(frame: Image, arena: Image) -> Array:
    """For each channel, the factor by which the frame's light differs from the arena's."""
    step = max(1, round(math.sqrt(frame.size / _GAIN_VALUES)))

    def colours(picture: Image) -> Array:
        return picture[::step, ::step].reshape(-1, 3).astype(np.float32) + 1

    in_frame = colours(frame)
    in_arena = colours(arena)
    brightness = in_arena.mean(axis=1)
    lit = brightness >= np.median(brightness)
    return np.asarray(np.median(in_frame[lit] / in_arena[lit], axis=0))


def relit(picture: Image, gain: Array) -> Image:
    """With each channel multiplied by its gain."""
    table = np.clip(np.rint(np.arange(256)[:, None, None] * gain), 0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(picture, table), np.uint8)


def contrast_between(frame: Image, arena: Image) -> Array:
    """For each pixel, the difference as a share of the lighter of the two, or 0 where it may be noise.

    A pixel that fits any neighbour in the arena has not changed, so a camera may tremble by a pixel.
    """
    frame = smoothed(frame)
    arena = smoothed(arena)
    lighter = cv2.subtract(frame, cv2.dilate(arena, _NEIGHBOURS))
    darker = cv2.subtract(cv2.erode(arena, _NEIGHBOURS), frame)
    levels = strongest(cv2.max(lighter, darker))
    noise = float(np.median(strongest(cv2.absdiff(frame, arena))[::3, ::3]))
    levels[levels <= max(_LEAST_LEVELS, _NOISE * noise)] = 0
    return np.asarray(levels / np.maximum(strongest(cv2.max(frame, arena)), 1).astype(np.float32))


def with_faint_parts(body: Array, contrast: Array) -> Array:
    """A body with its wings and legs. They have edges, which the soft shade around an animal has not."""
    reach = max(1, round(0.025 * math.sqrt(area(body))))
    side = 2 * reach + 1
    steps = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
    changed = contrast > FAINT
    edges = joined_to(changed & (steps > _SHARP), body)
    return joined_to(closed(edges, 3 * reach) & changed, body)
