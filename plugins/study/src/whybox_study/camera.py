"""Whether a frame shows the same view as the empty arena."""

from __future__ import annotations

import math

import cv2
import numpy as np

from whybox.arrays import Array, Image

_UNLIKE, _MOVED_SHARE = 24, 0.1
"""Grey levels at which two pixels differ, and the share of the arena that may differ so from the empty one."""
_FAINT, _PATTERN_SHARE, _BETTER = 3, 0.01, 0.2
"""The grey levels of a faint pattern, the share of the floor that must have one, and the gain in correlation by which
another place must fit it better."""


def moved(frame: Image, arena: Image, open_floor: Array) -> str | None:
    """Why `frame` is not the view that `arena` shows, or None if it is. `open_floor` marks pixels with no animal."""
    change = (frame[open_floor][::7].astype(np.int16) - arena[open_floor][::7]).reshape(-1, 3)
    if not len(change):
        return None
    shift = np.median(change, axis=0)
    if (share := float((np.abs(change - shift).max(axis=1) > _UNLIKE).mean())) > _MOVED_SHARE:
        return f"Outside the animals, {share:.0%} of this frame is unlike the empty arena"
    if (far := _displacement(frame, arena, open_floor)) > 1.5:
        return f"The floor's pattern lies {far:.0f} pixels from where the empty arena has it"
    return None


def _displacement(frame: Image, arena: Image, open_floor: Array) -> float:
    """How far the floor's pattern has moved, however faint it is. 0 unless another place clearly fits better."""

    def pattern(image: Image) -> Array:
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
        return np.asarray(np.clip((cv2.blur(grey, (3, 3)) - cv2.blur(grey, (15, 15))) / _FAINT, -1, 1) * open_floor)

    now, then, reach = pattern(frame), pattern(arena), min(open_floor.shape) // 4
    fits = cv2.matchTemplate(np.pad(then, reach), now, cv2.TM_CCORR)
    _, best, _, (x, y) = cv2.minMaxLoc(fits)
    least = max(_BETTER * float(np.linalg.norm(now) * np.linalg.norm(then)), _PATTERN_SHARE * open_floor.sum())
    return math.hypot(x - reach, y - reach) if best - fits[reach, reach] > least else 0.0
