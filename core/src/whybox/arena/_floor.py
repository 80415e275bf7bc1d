"""The colour of the floor that an animal stands on, and what lies outside its arena."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from whybox.arena._masks import MARGIN, box_of, boxes_mask, rasterise
from whybox.arrays import Array, Image
from whybox.detections import Detection

_LEAST_CONTRAST = 24
"""Grey levels. Two colours that are closer may be one floor, however dark it is."""
_EDGE_SHARE = 0.25
"""How much of the frame's edge must have the outside's colour. Less may be a lamp or a mark."""
_LEAST_ARENA = 3
"""The smallest arena, in areas of the animal's box."""


@dataclass(frozen=True)
class Outside:
    """A plain surround of the arena, such as a black mask.

    Args:
        colour: Its BGR colour.
        mask: Its H×W pixels, with the small things that lie on it.
    """

    colour: Array
    mask: Array


def difference(first: Image, second: Array) -> Array:
    """For each pixel, the largest difference in any channel.

    Args:
        first: A BGR image.
        second: An image of the same size, or one BGR colour.
    """
    if second.ndim != 3:
        second = np.full_like(first, second)
    blue, green, red = cv2.split(cv2.absdiff(first, second))
    return np.asarray(cv2.max(cv2.max(blue, green), red))


def floor_colour(image: Image, animal: Detection, animals: Sequence[Detection]) -> Array:
    """The median colour around an animal, outside all the animals. At a wall, it is the colour on the animal's side.

    Args:
        image: The BGR frame.
        animal: The detection around which to look.
        animals: The frame's detections, whose boxes are not floor.
    """
    free = ~boxes_mask([animal, *animals], image.shape, MARGIN)
    around = free & rasterise(box_of(animal, scale=2), image.shape)
    if around.any():
        colour = _median(image[around])
    elif free.any():
        colour = _median(image[free])
    else:
        colour = _median(image)
    underfoot = _colour_inside_wall(image, animal, colour)
    return colour if underfoot is None else underfoot


def outside_of(image: Image, animal: Detection, floor: Array) -> Outside | None:
    """What surrounds the arena, if that is of one colour, very unlike the floor, and reaches the frame's edge.

    Args:
        image: The BGR frame.
        animal: A detection, which is taken to be in the arena.
        floor: The BGR colour of the floor.
    """
    edge = _edge(image)
    unlike = edge[_very_unlike(edge, floor)]
    if len(unlike) < _EDGE_SHARE * len(edge):
        return None
    colour = _median(unlike)
    plain = _is_nearly(image, colour, floor) & ~boxes_mask([animal], image.shape, MARGIN)
    if _edge(plain).mean() < _EDGE_SHARE:
        return None
    return Outside(colour, ~_arenas(plain, animal))


def _arenas(plain: Array, animal: Detection) -> Array:
    """The islands in the outside that hold the animal, or could. `plain` has the pixels of the outside's colour."""
    labels = cv2.connectedComponents(plain.view(np.uint8))[1]
    reaches_edge = plain & np.isin(labels, np.unique(_edge(labels)))
    rest = ~reaches_edge
    _, islands, statistics, _ = cv2.connectedComponentsWithStats(rest.view(np.uint8))
    is_arena = statistics[:, cv2.CC_STAT_AREA] >= box_of(animal).area
    is_arena[islands[boxes_mask([animal], plain.shape)]] = True
    return np.asarray(rest & is_arena[islands])


def _colour_inside_wall(image: Image, animal: Detection, around: Array) -> Array | None:
    """The floor's colour if `around` is that of the outside, as it is in a corner of the arena. Otherwise None."""
    # Most of an animal lies in the diamond between the middles of its box's sides.
    corners = shapely.get_coordinates(box_of(animal))
    diamond = shapely.Polygon((corners[:-1] + corners[1:]) / 2)
    close = rasterise(box_of(animal, margin=MARGIN), image.shape) & ~rasterise(diamond, image.shape)
    if not close.any():
        return None
    colour = _median(image[close])
    if not _very_unlike(colour, around):
        return None
    body = image[rasterise(box_of(animal, scale=0.3), image.shape)]
    is_the_animals = not len(body) or _is_nearly(_median(body)[None, None], colour, around).all()
    if is_the_animals:
        return None
    if _is_nearly(image, colour, around).sum() < _LEAST_ARENA * box_of(animal).area:
        return None
    outside = outside_of(image, animal, colour)
    if outside is None or _very_unlike(outside.colour, around):
        return None
    return colour


def _median(pixels: Array) -> Array:
    return np.asarray(np.median(pixels.reshape(-1, 3), axis=0).round(), np.uint8)


def _edge(image: Array) -> Array:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _distance(colours: Array, colour: Array) -> Array:
    return np.asarray(np.abs(colours.astype(int) - colour).max(axis=-1))


def _very_unlike(colours: Array, colour: Array) -> Array:
    """Whether they differ by more than half of the brighter one, which uneven light seldom does."""
    brighter = np.maximum(colours.max(axis=-1), colour.max())
    return np.asarray(_distance(colours, colour) > np.maximum(brighter / 2, _LEAST_CONTRAST))


def _is_nearly(image: Image, colour: Array, other: Array) -> Array:
    """The pixels that are less than a quarter of the way from `colour` to `other`."""
    return np.asarray(difference(image, colour) < _distance(colour, other) / 4)
