"""Which cells of a grid could predict a box that overlaps a given one.

With a and b the parts of a box and of its rival that lie outside their intersection along one axis,
each as a share of the intersection, 1 / IoU is at least 1 + Σ(a + b) over the two axes. A rival whose
centre is d sides from the box's centre has a + b ≥ 2d, and one that contains a point d sides outside the
box has b ≥ d. So the IoU falls with the distance of the rival's cell, whatever the network does.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from whybox.arrays import Array
from whybox.grids import Reach

_SAFETY = 1.001  # for rounding, in float32, of the boxes and of the overlaps


def reachable(
    reach: Reach, boxes: Array, iou: float, level: int, stride: int, shape: tuple[int, int], clip: Array | None = None
) -> Array:
    """boxes × H × W: whether the cell's box could overlap the box by `iou`.

    Rotated boxes overlap by probabilistic IoU. `clip` is the box to which upright ones are cut first.
    """
    centres = [((np.arange(size) + 0.5) * stride).astype(np.float32) for size in shape[::-1]]
    boxes = boxes.astype(np.float32)
    rotated = boxes.shape[1] == 5
    if iou <= 0 or (rotated and reach.slack):  # the bound on a rotated box is for one that contains its cell's centre
        return np.ones((len(boxes), *shape), bool)
    if rotated:
        return _rotated(boxes, iou, reach.farthest * stride, *centres)
    budget = (1 / iou - 1) * _SAFETY
    costs = []
    sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1e-6)
    for axis, places in enumerate(centres):
        low = boxes[:, axis, None]
        high = boxes[:, axis + 2, None]
        side = sides[:, axis, None]
        nearest = np.clip((low + high) / 2, places - reach.slack * stride, places + reach.slack * stride)
        if clip is not None:
            nearest = np.clip(nearest, clip[axis], clip[axis + 2])
        cost = np.maximum(np.maximum(low - nearest, nearest - high), 0) / side
        # The box must stretch from there far enough into the other to overlap it that much.
        cost[(cost > 0) & ((cost + iou * (1 + cost)) * side > reach.farthest * stride * _SAFETY)] = np.inf
        if reach.centred:
            by_centre = np.abs(2 * nearest - low - high) / side
            if clip is not None:  # cutting moves a centre, but only of a box that gets to the edge
                edge = np.where(2 * nearest < low + high, low - clip[axis], clip[axis + 2] - high)
                by_centre = np.minimum(by_centre, np.maximum(edge, 0) / side)
            cost = np.maximum(cost, by_centre)
        costs.append(cost)
    if reach.largest is not None:
        share = np.minimum(np.array(reach.largest[level]) / sides, 1).prod(axis=1)
        costs[0][share * _SAFETY < iou] = np.inf
    return np.asarray(costs[1][:, :, None] <= budget - costs[0][:, None, :])


def _rotated(boxes: Array, iou: float, farthest: float, xs: Array, ys: Array) -> Array:
    cx, cy, width, height, angle = boxes.T[:, :, None, None]
    dx = xs - cx
    dy = ys[:, None] - cy
    cos = np.cos(angle)
    sin = np.sin(angle)
    # Under a pixel the vendor's guards against dividing by zero take over, and nothing is ruled out.
    tiny = np.minimum(width, height) < 1
    along = (dx * cos + dy * sin) / np.maximum(width, 1)
    across = (dy * cos - dx * sin) / np.maximum(height, 1)
    to_point, to_centre = _deviations(iou)
    radius = to_centre * np.maximum(width, height) / math.sqrt(12) + farthest / math.sqrt(2)
    return np.asarray((12 * (along**2 + across**2) <= to_point**2) & (dx**2 + dy**2 <= radius**2) | tiny)


@functools.cache
def _deviations(iou: float) -> tuple[float, float]:
    """How far from a box's Gaussian, in its deviations, any point of an overlapping box can lie, and its centre.

    Seen along any direction, two Gaussians agree no less than they do in the plane, and a box's
    points lie within √6 of its deviations from its centre. So try every ratio of deviations.
    """
    agreement = 1 - (1 - min(iou, 0.999)) ** 2
    ratio = np.geomspace(1, 2 / agreement**2, 4000)
    left = np.log(np.sqrt(2 * ratio / (1 + ratio**2)) / agreement)
    centre = np.sqrt(4 * (1 + ratio**2) * np.maximum(left, 0))
    return float((centre + math.sqrt(6) * ratio)[left >= 0].max() * 1.01), float(centre.max() * 1.01)
