"""Parts of animals that have stayed in the empty arena, because they cover the same place on most frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from whybox.arena import difference
from whybox.arrays import Array, Image
from whybox.geometry import pixel_rect
from whybox_study.presence.masks import area, grown, numbered, pieces

_MOST_CHANGES = 50
_LEAST_PIXELS = 8
_LEAST_SHARE = 0.03
"""Of the change that a remnant touches."""
_GAP = 3
"""The pixels between a change and a remnant that smoothing takes from the change."""
_ALIKE = 0.25
"""A remnant's colour differs from the animal's by less than this share of the animal's difference from the floor."""
_SPECKLED = 3
"""A floor with so many other spots of the animal's colour nearby has such spots of its own, as gravel has."""


@dataclass(frozen=True, eq=False)
class Remnant:
    """It may as well be a mark on the floor that an animal touches. The masks are of the whole frame."""

    mask: Array
    """Where it is in the empty arena, with a thin margin."""
    standing: Array
    """The part that this frame has too."""
    floor_colour: Array


def remnants(
    frame: Image, floor: Image, changed: Array, reach: int, is_of_animals: Callable[[Array], bool]
) -> Iterator[Remnant]:
    """What has an animal's colour in the empty arena `floor`, touches what has `changed`, and ends within `reach`.

    A wall or a rim runs on, and so is none.
    """
    moving = frame[changed]
    _, labels, stats, _ = cv2.connectedComponentsWithStats(changed.astype(np.uint8))
    for label in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_CHANGES] + 1:
        x, y, width, height, _ = stats[label].tolist()
        x0, y0, x1, y1 = pixel_rect((x - reach, y - reach, x + width + reach, y + height + reach), frame.shape)
        window = np.s_[y0:y1, x0:x1]
        change = labels[window] == label
        bare = np.median(floor[window][::3, ::3], axis=(0, 1)).astype(np.uint8)
        colour = _animal_colour(frame[window], floor[window], change, bare)
        has_come = area(_alike(moving, colour, bare)) >= _LEAST_PIXELS
        if not (has_come or is_of_animals(colour)):  # such as a lamp that an animal covers
            continue
        for spot in _spots(floor[window], change, colour, bare):
            mask = np.zeros_like(changed)
            standing = np.zeros_like(changed)
            mask[window] = grown(spot, 2)
            standing[window] = spot & _nearer(frame[window], colour, bare)
            yield Remnant(mask, standing, bare)


def _animal_colour(frame: Image, floor: Image, change: Array, bare: Array) -> Array:
    """A change is an animal that has come, or one that has left. So the colour may be in either picture."""
    colours = np.vstack([frame[change], floor[change]])
    unlike = np.abs(colours.astype(int) - bare).max(axis=1)
    return np.asarray(np.median(colours[unlike >= np.quantile(unlike, 0.75)], axis=0).astype(np.uint8))


def _alike(colours: Array, colour: Array, bare: Array) -> Array:
    """For each of the `colours`, whether it is the animal's."""
    animal = colour.astype(int)
    return np.asarray(np.abs(colours - animal).max(axis=-1) < _ALIKE * np.abs(animal - bare).max())


def _nearer(picture: Image, colour: Array, bare: Array) -> Array:
    """The pixels that are more like the animal than like the bare floor."""
    return np.asarray(difference(picture, colour) < difference(picture, bare))


def _spots(floor: Image, change: Array, colour: Array, bare: Array) -> Iterator[Array]:
    like_animal = _nearer(floor, colour, bare)
    labels = numbered(like_animal)[1]
    enclosed = np.bincount(labels.ravel()) >= max(_LEAST_PIXELS, _LEAST_SHARE * area(change))
    enclosed[np.concatenate([[0], labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = False
    if not enclosed.any():
        return
    touching = list(pieces(enclosed[labels], grown(change, _GAP)))
    if area(enclosed) - len(touching) >= _SPECKLED:
        return
    for spot in touching:
        if _alike(np.median(floor[spot], axis=0), colour, bare):
            yield spot
