"""Which predictions overlap which true boxes, and by how much."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox.geometry import shared_areas
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.rows import spans, stable_order

_CHUNK = 1 << 16
"""Pairs that are worked on at a time, so that they stay in the processor's cache."""
_DENSE = 128
"""From this many true boxes in an image, a spatial index is faster than trying every pair."""
_MOST_PAIRS = 2_000_000
"""That overlap in one such image."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Predictions and true boxes that overlap, ordered by prediction and then by true box."""

    found: Array
    true: Array
    iou: Array

    def __getitem__(self, rows: Array) -> Pairs:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Pairs(self.found[rows], self.true[rows], self.iou[rows])


class _Edges(NamedTuple):
    """The sides of many upright boxes."""

    left: Array
    top: Array
    right: Array
    bottom: Array


def overlaps(found: Boxes, truth: Boxes, images: int, *, extra_pixel: bool = False) -> Pairs:
    """The overlapping pairs within each image, of any classes. `truth` is ordered by image.

    The overlap with a crowd is the share of the prediction that lies in it.
    """
    rotated = found.corners is not None or truth.corners is not None
    grow = 1.0 if extra_pixel and not rotated else 0.0
    found_edges, found_area = _edges_and_areas(found.xywh, grow)
    true_edges, true_area = _edges_and_areas(truth.xywh, grow)
    if rotated:
        found_hulls = hulls(found.outlines())
        true_hulls = hulls(truth.outlines())
        found_area = polygon_areas(found_hulls)
        true_area = polygon_areas(true_hulls)
    crowd = truth.flag("crowd")
    parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for i, j in _candidates(found.image, truth.image, images, found_edges, true_edges):
        if rotated:
            shared = np.minimum(shared_areas(found_hulls[i], true_hulls[j]), np.minimum(found_area[i], true_area[j]))
        else:
            shared = _shared_upright(found_edges, i, true_edges, j)
        real = np.flatnonzero(shared > 0)
        i, j = i[real], j[real]
        shared = shared[real]
        union = np.where(crowd[j], found_area[i], found_area[i] + true_area[j] - shared)
        parts.append((i, j, shared / union))
    pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True)))
    in_order = (pairs.found[1:] >= pairs.found[:-1]).all()
    return pairs if in_order else pairs[stable_order(pairs.found)]


def areas(boxes: Boxes) -> Array:
    """Of the boxes as they are drawn, upright or rotated."""
    return boxes.xywh[:, 2] * boxes.xywh[:, 3] if boxes.corners is None else polygon_areas(hulls(boxes.corners))


def shares_covered(found: Boxes, truth: Boxes, pairs: Pairs) -> Array:
    """For each pair, the share of the true box that lies within the prediction."""
    true_area = areas(truth.take(pairs.true))
    shared = pairs.iou * (areas(found.take(pairs.found)) + true_area) / (1 + pairs.iou)
    return np.asarray(np.minimum(shared / np.maximum(true_area, np.finfo(float).tiny), 1))


def _edges_and_areas(xywh: Array, grow: float) -> tuple[_Edges, Array]:
    x, y, width, height = xywh.T
    width = width + grow
    height = height + grow
    return _Edges(x.copy(), y.copy(), x + width, y + height), width * height


def _shared_upright(found: _Edges, i: Array, true: _Edges, j: Array) -> Array:
    width = np.minimum(found.right[i], true.right[j]) - np.maximum(found.left[i], true.left[j])
    height = np.minimum(found.bottom[i], true.bottom[j]) - np.maximum(found.top[i], true.top[j])
    return np.asarray(width * height)


def _candidates(
    found_image: Array, true_image: Array, images: int, found: _Edges, true: _Edges
) -> Iterator[tuple[Array, Array]]:
    """The pairs whose upright boxes meet, as rows `i` of the predictions and rows `j` of the true boxes."""
    per_image = np.bincount(true_image, minlength=images)
    first = np.cumsum(per_image) - per_image
    dense = per_image >= _DENSE
    yield from _by_trying_all(found, true, first[found_image], np.where(dense, 0, per_image)[found_image])
    if not dense.any():
        return
    order = stable_order(found_image)
    bounds = np.searchsorted(found_image[order], np.arange(images + 1))
    for image in np.flatnonzero(dense):
        rows = order[bounds[image] : bounds[image + 1]]
        yield from _by_spatial_index(found, rows, true, first[image], per_image[image])


def _by_trying_all(found: _Edges, true: _Edges, firsts: Array, counts: Array) -> Iterator[tuple[Array, Array]]:
    """Each prediction is tried with its `counts` true boxes from `firsts` on."""
    cuts = np.searchsorted(np.cumsum(counts), np.arange(_CHUNK, counts.sum(), _CHUNK)).tolist()
    for start, stop in pairwise([0, *cuts, len(counts)]):
        i = np.repeat(np.arange(start, stop), counts[start:stop])
        j = spans(firsts[start:stop], counts[start:stop])
        meet = np.flatnonzero((found.left.take(i) < true.right.take(j)) & (true.left.take(j) < found.right.take(i)))
        i, j = i.take(meet), j.take(meet)
        meet = np.flatnonzero((found.top.take(i) < true.bottom.take(j)) & (true.top.take(j) < found.bottom.take(i)))
        yield i.take(meet), j.take(meet)


def _by_spatial_index(
    found: _Edges, rows: Array, true: _Edges, first: int, count: int
) -> Iterator[tuple[Array, Array]]:
    """For one image, which has the predictions `rows`, and `count` true boxes from `first` on."""
    import shapely

    tree = shapely.STRtree(shapely.box(*(edge[first : first + count] for edge in true)))
    at_once = min(2048, 1 + 2 * _MOST_PAIRS // count)
    total = 0
    for part in np.array_split(rows, 1 + len(rows) // at_once):
        i, j = tree.query(shapely.box(*(edge[part] for edge in found)))
        total += len(i)
        if total > _MOST_PAIRS:
            raise WhyboxError(
                "missing_data",
                f"In the image with {count:,} labels, over {_MOST_PAIRS:,} pairs of a label and a prediction overlap.",
                Remedy("Remove repeated boxes, or predict with suppression ({--iou})."),
            )
        by_row = np.lexsort((j, i))
        yield part[i[by_row]], j[by_row] + first


def hulls(corners: Array) -> Array:
    """The convex hull of each four points, as four corners that turn the same way."""
    offsets = corners - corners.mean(axis=1, keepdims=True)
    angles = np.arctan2(offsets[..., 1], offsets[..., 0])
    ring = np.take_along_axis(corners, np.argsort(angles)[..., None], axis=1)
    before = np.roll(ring, 1, axis=1)
    turns = _cross(ring - before, np.roll(ring, -1, axis=1) - ring)
    # At most one of four points lies within the others.
    inside = (turns < 0) & (np.arange(4) == turns.argmin(axis=1)[:, None])
    return np.where(inside[..., None], before, ring)


def polygon_areas(rings: Array) -> Array:
    return np.asarray(np.abs(_cross(rings[:, 2] - rings[:, 0], rings[:, 3] - rings[:, 1])) / 2)


def _cross(a: Array, b: Array) -> Array:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])
