"""Small operations on masks and pictures."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from whybox.arrays import Array, Image


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def grown(mask: Array, radius: int) -> Array:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), _disc(radius)) > 0)


def opened(mask: Array, radius: int) -> Array:
    """Without its parts that are thinner than a disc of this radius."""
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, _disc(radius)) > 0)


def closed(mask: Array, radius: int) -> Array:
    """With its holes filled, and its gaps that are thinner than a disc of this radius."""
    solid = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, _disc(radius))
    rings = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(cv2.drawContours(solid, rings, -1, (1,), cv2.FILLED) > 0)


def numbered(mask: Array) -> tuple[int, Array]:
    """For each pixel, the number of its connected piece, with 0 outside the mask. First, how many numbers there are."""
    return cv2.connectedComponents(mask.astype(np.uint8))


def pieces(mask: Array, within: Array) -> Iterator[Array]:
    """Each connected piece of a mask that has a pixel `within` another."""
    labels = numbered(mask)[1]
    for label in np.unique(labels[mask & within]):
        yield labels == label


def joined_to(mask: Array, seed: Array) -> Array:
    """The `seed`, and the pieces of a mask that touch it."""
    count, labels = numbered(mask | seed)
    chosen = np.zeros(count, bool)
    chosen[labels[seed]] = True
    return np.asarray(chosen[labels])


def area(mask: Array) -> int:
    return int(np.count_nonzero(mask))


def strongest(picture: Array) -> Array:
    """Each pixel's largest channel."""
    blue, green, red = cv2.split(picture)
    return np.asarray(cv2.max(cv2.max(blue, green), red))


def smoothed(picture: Image) -> Image:
    return np.asarray(cv2.blur(picture, (3, 3)), np.uint8)


def shifted(mask: Array, across: int, down: int) -> Array:
    height, width = mask.shape
    moved = cv2.warpAffine(mask.astype(np.uint8), np.array([[1, 0, across], [0, 1, down]], np.float32), (width, height))
    return np.asarray(moved > 0)
