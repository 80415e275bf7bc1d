"""Outlines of masks, and how the boxes of animals lie to each other."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from whybox import Detection
from whybox.arena import MARGIN, Shape, box_of
from whybox.arrays import Array, Rect
from whybox.geometry import as_rotated

_SAME_ANIMAL = 0.7
"""The `overlap` from which two boxes are of one animal."""
_RINGS_KEPT = 40


def bounds(mask: Array) -> Rect:
    """The smallest rectangle that holds a mask."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return x, y, x + width, y + height


def outline(mask: Array) -> list[list[list[float]]]:
    """The longest rings around a mask, through its outermost pixels and simplified, for drawing."""
    rings = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    longest = sorted(rings, key=lambda ring: -cv2.arcLength(ring, True))[:_RINGS_KEPT]
    return [(cv2.approxPolyDP(ring, 0.8, True)[:, 0] + 0.5).tolist() for ring in longest]


def disc(x: float, y: float, radius: float) -> Shape:
    return shapely.Point(x, y).buffer(radius, quad_segs=64)


def centre_of(animal: Detection) -> Array:
    return np.array(as_rotated(animal)[:2])


def share_in_box(animal: Detection, points: Array) -> float:
    """The share of these points, each an x and a y, that lie in the animal's box or its margin."""
    return float(shapely.contains_xy(box_of(animal, margin=MARGIN), *points.T).mean())


def overlap(first: Shape, second: Shape) -> float:
    """The share of the smaller shape that lies in the other."""
    smaller = min(first.area, second.area)
    return float(first.intersection(second).area / smaller) if smaller > 0 else 0.0


def other_animals(target: Detection, detections: Sequence[Detection]) -> list[Detection]:
    """A detector may box one animal twice, as `fly` and as `wing extension`. That is no other animal."""
    target_box = box_of(target)
    others = []
    for detection in detections:
        box = box_of(detection)
        if box.area > 0 and overlap(target_box, box) < _SAME_ANIMAL:
            others.append(detection)
    return others
