"""Small pictures of boxes with their surroundings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox.preview import Style

_SIDE = 220
# BGR, and apart for colour-blind readers too. The page's legend names these colours.
_PREDICTION = (0, 94, 213)
_LABEL = (178, 114, 0)
_TITLE = Style(13, 0)
_TAG = Style(11, 0)


@dataclass(frozen=True, eq=False)
class Outline:
    """A label or a prediction, with its four corners in pixels."""

    corners: Array
    text: str
    is_label: bool
    thickness: int = 1


def crop_of(pixels: Image, title: str, subjects: Sequence[Outline], others: Sequence[Outline]) -> bytes:
    """A JPEG that is centred on the `subjects`. The `others` are drawn where they reach into it."""
    low = np.min([outline.corners for outline in subjects], axis=(0, 1))
    high = np.max([outline.corners for outline in subjects], axis=(0, 1))
    side = max(1.8 * (high - low).max(), 64)
    zoom = _SIDE / side
    origin = (low + high - side) / 2 - (0, _TITLE.line_height / 2 / zoom)
    shift = (zoom - 1) / 2 - origin * zoom  # OpenCV counts from the centre of the first pixel
    matrix = np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])
    crop = np.asarray(cv2.warpAffine(pixels, matrix, (_SIDE, _SIDE), borderValue=(235, 235, 235)), np.uint8)
    in_view = []
    for outline in (*others, *subjects):
        points = ((outline.corners - origin) * zoom).round().clip(-(2**20), 2**20).astype(np.int32)
        if (points.max(axis=0) > 0).all() and (points.min(axis=0) < _SIDE).all():
            cv2.polylines(crop, [points], True, _colour(outline), outline.thickness, cv2.LINE_AA)
            in_view.append((outline, points))
    for outline, points in in_view[-4:]:
        _add_tag(crop, outline, points)
    crop[: _TITLE.line_height] = 255
    _TITLE.draw(crop, _one_line(_TITLE, title, _SIDE - 12), 7, 0)
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _colour(outline: Outline) -> tuple[int, int, int]:
    return _LABEL if outline.is_label else _PREDICTION


def _one_line(style: Style, text: str, width: int) -> str:
    return "".join(style.wrap(text, width, max_lines=1))


def _add_tag(crop: Image, outline: Outline, points: Array) -> None:
    """In white on the box's colour: above a label and below a prediction, so that the two do not collide."""
    text = _one_line(_TAG, outline.text, _SIDE - 40)
    height = _TAG.line_height
    width = _TAG.width(text) + 10
    page = np.full((height, width, 3), 255, np.uint8)
    _TAG.draw(page, text, 5, 0)
    paper = page / 255
    top = points[:, 1].min() - height if outline.is_label else points[:, 1].max()
    y = int(np.clip(top, _TITLE.line_height, _SIDE - height))
    x = int(np.clip(points[:, 0].min(), 0, _SIDE - width))
    crop[y : y + height, x : x + width] = paper * _colour(outline) + (1 - paper) * 255
