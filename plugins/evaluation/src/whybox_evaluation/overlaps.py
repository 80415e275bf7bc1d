"""Which predictions overlap which true boxes, and by how much."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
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


def overlaps(found: Boxes, truth: Boxes, images: int, *, extra_pixel: bool = False) -> Pairs:
    """The overlapping pairs within each image, of any classes. `truth` is ordered by image.

    The overlap with a crowd is the share of the prediction that lies in it.
    """
    rotated = found.corners is not None or truth.corners is not None
    grow = 1.0 if extra_pixel and not rotated else 0.0
    (a, area_a), (b, area_b) = _edges(found.xywh, grow), _edges(truth.xywh, grow)
    if rotated:
        hull_a, hull_b = hulls(found.outlines()), hulls(truth.outlines())
        area_a, area_b = polygon_areas(hull_a), polygon_areas(hull_b)
    crowd = truth.flag("crowd")
    parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for i, j in _candidates(found.image, truth.image, images, a, b):
        if rotated:
            shared = np.minimum(shared_areas(hull_a[i], hull_b[j]), np.minimum(area_a[i], area_b[j]))
        else:
            width = np.minimum(a[2][i], b[2][j]) - np.maximum(a[0][i], b[0][j])
            shared = width * (np.minimum(a[3][i], b[3][j]) - np.maximum(a[1][i], b[1][j]))
        real = np.flatnonzero(shared > 0)
        i, j, shared = i[real], j[real], shared[real]
        parts.append((i, j, shared / np.where(crowd[j], area_a[i], area_a[i] + area_b[j] - shared)))
    pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True)))
    return pairs if (pairs.found[1:] >= pairs.found[:-1]).all() else pairs[stable_order(pairs.found)]


def _edges(xywh: Array, grow: float) -> tuple[list[Array], Array]:
    x, y, width, height = xywh.T
    width, height = width + grow, height + grow
    return [x.copy(), y.copy(), x + width, y + height], width * height


def _candidates(
    image_a: Array, image_b: Array, images: int, a: list[Array], b: list[Array]
) -> Iterator[tuple[Array, Array]]:
    """The pairs whose upright boxes meet."""
    per_image = np.bincount(image_b, minlength=images)
    first, dense = np.cumsum(per_image) - per_image, per_image >= _DENSE
    counts = np.where(dense, 0, per_image)[image_a]
    ends = np.cumsum(counts)
    cuts = np.searchsorted(ends, np.arange(_CHUNK, counts.sum(), _CHUNK)).tolist()
    for start, stop in pairwise([0, *cuts, len(counts)]):
        count = counts[start:stop]
        i, j = np.repeat(np.arange(start, stop), count), spans(first[image_a[start:stop]], count)
        for low, high in ((0, 2), (1, 3)):
            meet = np.flatnonzero((a[low].take(i) < b[high].take(j)) & (b[low].take(j) < a[high].take(i)))
            i, j = i.take(meet), j.take(meet)
        yield i, j
    if dense.any():
        import shapely

        order = stable_order(image_a)
        bounds = np.searchsorted(image_a[order], np.arange(images + 1))
        for image in np.flatnonzero(dense):
            rows, start = order[bounds[image] : bounds[image + 1]], first[image]
            tree = shapely.STRtree(shapely.box(*(edge[start : start + per_image[image]] for edge in b)))
            pairs = 0
            for part in np.array_split(rows, 1 + len(rows) // min(2048, 1 + 2 * _MOST_PAIRS // per_image[image])):
                i, j = tree.query(shapely.box(*(edge[part] for edge in a)))
                if (pairs := pairs + len(i)) > _MOST_PAIRS:
                    raise WhyboxError(
                        "missing_data",
                        f"In the image with {per_image[image]:,} labels, over {_MOST_PAIRS:,} pairs of a label and a "
                        "prediction overlap. Remove repeated boxes, or predict with suppression (--iou).",
                    )
                by_row = np.lexsort((j, i))
                yield part[i[by_row]], j[by_row] + start


def hulls(corners: Array) -> Array:
    """The convex hull of each four points, as four corners that turn the same way."""
    offsets = corners - corners.mean(axis=1, keepdims=True)
    ring = np.take_along_axis(corners, np.argsort(np.arctan2(offsets[..., 1], offsets[..., 0]))[..., None], axis=1)
    before = np.roll(ring, 1, axis=1)
    turns = _cross(ring - before, np.roll(ring, -1, axis=1) - ring)
    # At most one of four points lies within the others.
    inside = (turns < 0) & (np.arange(4) == turns.argmin(axis=1)[:, None])
    return np.where(inside[..., None], before, ring)


def polygon_areas(rings: Array) -> Array:
    return np.asarray(np.abs(_cross(rings[:, 2] - rings[:, 0], rings[:, 3] - rings[:, 1])) / 2)


def _cross(a: Array, b: Array) -> Array:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])
