"""The gallery of errors: which are shown, and a picture of each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox.errors import WhyboxError
from whybox.progress import Progress
from whybox_evaluation.dataset import Dataset
from whybox_evaluation.mistakes import Mistake
from whybox_evaluation.readers.folder import read_image

_SIDE = 220
# BGR, and apart for colour-blind readers too. The page's legend has the same colours.
_PREDICTION = (0, 94, 213)
_LABEL = (178, 114, 0)


@dataclass(frozen=True)
class Entry:
    """One error. It has no `jpeg` if its image is not at hand, and a `problem` if that could not be read."""

    mistake: Mistake
    jpeg: bytes | None
    problem: str | None


def gallery(errors: Sequence[Mistake], dataset: Dataset, most: int, progress: Progress) -> list[Entry]:
    """At most `most` of the errors, by image."""
    shown = _worst(errors, most)
    entries = []
    for image, mistakes in groupby(shown, lambda mistake: mistake.image_index):
        path = dataset.paths[image]
        pixels = None
        problem = None
        try:
            pixels = read_image(path, dataset.levels) if path else None
        except WhyboxError as error:
            problem = error.message
        for mistake in mistakes:
            jpeg = None if pixels is None else crop_of(pixels, mistake, dataset.in_pixels)
            entries.append(Entry(mistake, jpeg, problem))
        progress("errors drawn", len(entries), len(shown))
    return entries


def _worst(errors: Sequence[Mistake], most: int) -> list[Mistake]:
    """Misses and the most confident false positives in equal parts, in their order."""
    misses = [place for place, error in enumerate(errors) if error.type == "miss"]
    false = [place for place, error in enumerate(errors) if error.type != "miss"]
    false.sort(key=lambda place: -(errors[place].score or 0))
    misses = misses[: max(most // 2, most - len(false))]
    false = false[: most - len(misses)]
    return [errors[place] for place in sorted(misses + false)]


def crop_of(pixels: Image, mistake: Mistake, in_pixels: bool) -> bytes:
    """The error with its surroundings, as a JPEG."""
    height, width = pixels.shape[:2]
    scale = (1, 1) if in_pixels else (width, height)
    outlines = [np.array(corners) * scale for corners in (mistake.corners, mistake.other_corners) if corners]
    low = np.min(outlines, axis=(0, 1))
    high = np.max(outlines, axis=(0, 1))
    side = max(1.6 * (high - low).max(), 64)
    zoom = _SIDE / side
    origin = (low + high - side) / 2
    shift = (zoom - 1) / 2 - origin * zoom  # OpenCV counts from the centre of the first pixel
    matrix = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])
    crop = cv2.warpAffine(pixels, matrix, (_SIDE, _SIDE), borderValue=(235, 235, 235))

    def draw(outline: Array, colour: tuple[int, int, int], thickness: int) -> None:
        points = ((outline - origin) * zoom).round().astype(np.int32)
        cv2.polylines(crop, [points], True, colour, thickness, cv2.LINE_AA)

    is_miss = mistake.type == "miss"
    if mistake.other_corners:
        draw(outlines[1], _PREDICTION if is_miss else _LABEL, thickness=1)
    draw(outlines[0], _LABEL if is_miss else _PREDICTION, thickness=3)
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
