"""How the YOLOs turn a cell's numbers into a box. Each has a row for a candidate, in the network's input pixels.

The steps are in the vendors' order, since on a 4K frame float32's last digit is near the tolerance.
"""

from __future__ import annotations

import numpy as np

from whybox.arrays import Array
from whybox.grids._numbering import Cells, Reach


def from_anchors(shares: Array, cells: Cells, strides: Array, anchor_sizes: Array) -> Array:
    """YOLOv5's cx, cy, w, h, from the sigmoids of its first four numbers. `anchor_sizes` is levels × anchors × 2."""
    doubled = shares * 2
    centre = (doubled[:, :2] + (_corners(cells) - 0.5)) * strides[cells.level, None]
    size = doubled[:, 2:] ** 2 * anchor_sizes[cells.level, cells.anchor]
    return np.concatenate([centre, size], axis=1)


def reach_of_anchors(anchor_sizes: Array) -> Reach:
    """A centre is σ·2 − ½ cells from its cell's corner, and a side is (σ·2)² anchors."""
    return Reach(centred=True, slack=1.0, largest=(4 * anchor_sizes.max(axis=1)).tolist())


def corners_from_sides(sides: Array, cells: Cells, strides: Array) -> Array:
    """x1, y1, x2, y2, from the distances in cells between a cell's centre and the left, top, right and bottom side."""
    centre = _corners(cells) + 0.5
    corners = np.concatenate([centre - sides[:, :2], centre + sides[:, 2:]], axis=1)
    return np.asarray(corners * strides[cells.level, None])


def from_sides(sides: Array, cells: Cells, strides: Array) -> Array:
    """The same box as cx, cy, w, h."""
    corners = corners_from_sides(sides, cells, strides)
    low = corners[:, :2]
    high = corners[:, 2:]
    return np.concatenate([(low + high) / 2, high - low], axis=1)


def from_turned_sides(sides: Array, cos: Array, sin: Array, cells: Cells, strides: Array) -> Array:
    """cx, cy, w, h of a rotated box, given a column of its angle's cosine and one of its sine."""
    before, after = np.hsplit(sides, 2)
    along, across = np.hsplit((after - before) / 2, 2)
    shift = np.hstack([along * cos - across * sin, along * sin + across * cos])
    return np.asarray(np.hstack([shift + (_corners(cells) + 0.5), before + after]) * strides[cells.level, None])


def reach_of_sides(bins: int) -> Reach | None:
    """A distribution over `bins` gives no negative distance, so the box holds its cell's centre. A plain number can."""
    return Reach(farthest=bins - 1) if bins > 1 else None


def _corners(cells: Cells) -> Array:
    return np.stack([cells.x, cells.y], axis=1).astype(np.float32)
