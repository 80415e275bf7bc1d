"""What replaces hidden pixels. Each acts on the frame, before any preprocessing."""

from __future__ import annotations

import cv2
import numpy as np

from whybox import Baseline, PerturbationSettings
from whybox.arena import floor_colour, outside_of
from whybox.arrays import Array, Rect
from whybox.ingredients import Fill, Scene

_COLOUR_NAMES = {
    (180, 105, 255): " (hot pink #FF69B4)",
    (0, 0, 0): " (black)",
    (114, 114, 114): " (YOLOv5 letterbox grey)",
}
_OUTSIDE_NOTE = "Outside the arena, patches take the colour found there. The map cannot show if that colour matters."


def _cut(image: Array, rect: Rect) -> Array:
    x0, y0, x1, y1 = rect
    return image[y0:y1, x0:x1]


def _mean_colour(pixels: Array) -> Array:
    totals = np.array(cv2.sumElems(pixels)[:3])
    return np.asarray(np.rint(totals / (pixels.size // 3)), np.uint8)


def _floor(scene: Scene, settings: PerturbationSettings) -> Fill:
    colour = floor_colour(scene.frame, scene.target, scene.detections)
    outside = outside_of(scene.frame, scene.target, colour)

    def fill(rect: Rect, patch_id: int) -> Array:
        # A square of floor in a black surround would be a new object. A patch on the arena's edge still gets floor.
        if outside is None or not _cut(outside.mask, rect).all():
            return colour
        if _OUTSIDE_NOTE not in scene.notes:
            scene.notes.append(_OUTSIDE_NOTE)
        return outside.colour

    return fill


def _constant(scene: Scene, settings: PerturbationSettings) -> Fill:
    colour = np.array(settings.baseline_value, np.uint8)
    return lambda rect, patch_id: colour


def _constant_label(settings: PerturbationSettings) -> str:
    colour = settings.baseline_value
    return f"constant BGR {colour}{_COLOUR_NAMES.get(colour, '')}"


def _image_mean(scene: Scene, settings: PerturbationSettings) -> Fill:
    colour = _mean_colour(scene.frame)
    return lambda rect, patch_id: colour


def _patch_mean(scene: Scene, settings: PerturbationSettings) -> Fill:
    return lambda rect, patch_id: _mean_colour(_cut(scene.frame, rect))


def _blur(scene: Scene, settings: PerturbationSettings) -> Fill:
    blurred = cv2.GaussianBlur(scene.frame, (0, 0), settings.baseline_sigma, borderType=cv2.BORDER_REFLECT)
    return lambda rect, patch_id: _cut(blurred, rect)


def _noise(scene: Scene, settings: PerturbationSettings) -> Fill:
    def fill(rect: Rect, patch_id: int) -> Array:
        generator = np.random.default_rng((settings.seed, patch_id))
        return generator.integers(0, 256, _cut(scene.frame, rect).shape, np.uint8)

    return fill


BASELINES = [
    Baseline(
        name="floor",
        description="the floor's colour: the median around the target, outside the animals",
        prepare=_floor,
        label=lambda _: "floor colour",
    ),
    Baseline(
        name="constant",
        description="one colour, which is the baseline value",
        prepare=_constant,
        label=_constant_label,
    ),
    Baseline(
        name="image_mean",
        description="the frame's mean colour",
        prepare=_image_mean,
        label=lambda _: "image mean",
    ),
    Baseline(
        name="patch_mean",
        description="the patch's mean colour",
        prepare=_patch_mean,
        label=lambda _: "patch mean",
    ),
    Baseline(
        name="blur",
        description="the frame under a Gaussian blur, as wide as the baseline sigma",
        prepare=_blur,
        label=lambda settings: f"Gaussian blur, sigma {settings.baseline_sigma:g} px",
    ),
    Baseline(name="noise", description="uniform noise, made from the seed and the patch's number", prepare=_noise),
]
