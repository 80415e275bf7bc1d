"""Which pixels of a frame are the target animal's, and which are other animals'."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whybox import Detection
from whybox.arena import MARGIN, boxes_mask
from whybox.arrays import Array
from whybox.geometry import inside_mask, pixel_rect
from whybox_study.presence.masks import area, grown, joined_to, numbered
from whybox_study.presence.silhouette import FILLS_BOX, Finder, Presence, UserStatement

_ONE_ANIMAL = 1.5
"""In usual areas of a body. What is larger may be two animals that touch."""
_EDGE = 3


@dataclass(frozen=True)
class Occupants:
    """`others` are the other boxes that may hold an animal, and `undetected` marks animals that have no box."""

    target: Presence
    others: list[Detection]
    undetected: Array


def occupants(
    finder: Finder, target: Detection, others: Sequence[Detection], statement: UserStatement | None
) -> Occupants:
    """`others` are the frame's other boxes, and `statement` is what the user has said of the target's."""
    size = finder.frame.shape
    presence = finder.presence(target, statement)
    others = [box for box in others if _may_hold_one(finder, box)]
    in_other_boxes = boxes_mask(others, size) & ~inside_mask(target, size)
    animals = _animals(finder) & ~in_other_boxes
    if presence.body is None or presence.silhouette is None:
        undetected = grown(animals, _EDGE) & ~boxes_mask([target], size, MARGIN)
        return Occupants(presence, others, undetected)

    body = presence.body & ~in_other_boxes
    silhouette = presence.silhouette & ~in_other_boxes
    whole = joined_to(animals, body)
    if finder.movers and area(whole) <= _ONE_ANIMAL * finder.movers.area:  # the box has only a part of it
        body = whole
        silhouette |= grown(whole & ~silhouette, _EDGE)
    undetected = grown(animals & ~silhouette, _EDGE)
    return Occupants(replace(presence, body=body, silhouette=silhouette), others, undetected)


def _may_hold_one(finder: Finder, box: Detection) -> bool:
    """A box on a lamp or on the rim is no other animal. Contrast alone cannot rule one out."""
    x0, y0, x1, y1 = pixel_rect(box.box, finder.frame.shape)
    if finder.floor is None or area(finder.bodies[y0:y1, x0:x1]) > FILLS_BOX * (x1 - x0) * (y1 - y0):
        return True
    return finder.presence(box).holds != "none"


def _animals(finder: Finder) -> Array:
    """All that moves about and has the size and colour of an animal."""
    if finder.movers is None or finder.arena is None or finder.arena.blinking is None:
        return np.zeros(finder.frame.shape[:2], bool)
    _, labels = numbered(finder.bodies & ~finder.arena.blinking)
    inside = labels > 0
    areas = np.bincount(labels[inside], minlength=1)
    channels = finder.frame[inside].T
    colour_sums = np.column_stack([np.bincount(labels[inside], channel, minlength=1) for channel in channels])
    chosen = areas > finder.movers.area / 4
    for label in np.flatnonzero(chosen):
        chosen[label] = finder.looks_like_the_animals(colour_sums[label] / areas[label])
    return np.asarray(chosen[labels])
