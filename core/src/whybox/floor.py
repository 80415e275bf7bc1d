"""The colour of the floor that an animal stands on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from whybox.arrays import Array, Image
from whybox.detections import Detection
from whybox.masks import MARGIN, box_of, boxes_mask, rasterise


def floor_colour(image: Image, animal: Detection, animals: Sequence[Detection]) -> Array:
    """The median colour around an animal, outside all the animals."""
    free = ~boxes_mask([animal, *animals], image.shape, MARGIN)
    around = free & rasterise(box_of(animal, scale=2), image.shape)
    pixels = next((image[mask] for mask in (around, free) if mask.any()), image.reshape(-1, 3))
    return np.asarray(np.median(pixels, axis=0).round(), np.uint8)
