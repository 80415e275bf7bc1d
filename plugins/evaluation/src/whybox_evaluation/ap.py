"""From matches to average precision and recall. A figure is NaN for a class without true boxes."""

from __future__ import annotations

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.conventions import AT_50, AT_75, THRESHOLDS
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.matcher import Matcher, Matches
from whybox_evaluation.overlaps import areas
from whybox_evaluation.rows import spans, sums_before

AREAS = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}


def curve_areas(curve: Array, rank: Array, positives: Array, recall_points: int | None) -> Array:
    """The AP of many precision-recall curves, from their true positives alone.

    `curve` is sorted, and indexes `positives`. `rank` counts from 1 along a curve.
    """
    hits = np.bincount(curve, minlength=len(positives))
    starts = np.cumsum(hits) - hits
    precision = (np.arange(1, len(curve) + 1) - starts[curve]) / rank
    if recall_points is None:
        # Complex numbers are ordered by their real part first, so the running maximum restarts with each curve.
        envelope = np.maximum.accumulate((1j * precision - curve)[::-1]).imag[::-1]
        return np.asarray(np.bincount(curve, envelope, len(positives)) / np.where(positives > 0, positives, np.nan))
    places = np.clip(_hits_needed(positives, recall_points) - 1, 0, hits[:, None])
    # The highest precision from each point to the next; a further point ends the curve.
    cuts = starts[:, None] + np.column_stack([places, hits])
    highest = np.maximum.reduceat(np.append(precision, 0), cuts.ravel()).reshape(cuts.shape)[:, :-1]
    highest[places == hits[:, None]] = 0
    envelope = np.maximum.accumulate(highest[:, ::-1], axis=1)
    return np.where(positives > 0, envelope.mean(axis=1), np.nan)


def _hits_needed(positives: Array, recall_points: int) -> Array:
    """For each curve, how many true positives it takes to reach each of the evenly spaced recalls."""
    recalls = np.linspace(0, 1, recall_points)
    boxes = np.maximum(positives, 1)[:, None]
    needed = np.ceil(recalls * boxes) - 1
    for _ in range(2):  # as the division rounds, which is what the other tools compare
        needed += needed / boxes < recalls
    return np.asarray(needed.astype(int))


def average_precision(
    matcher: Matcher, matches: Matches, wanted: Array, counted: Array | None = None, copies: Array | None = None
) -> Array:
    """AP by threshold and class, of the `wanted` true boxes.

    A prediction that took another box is ignored, and so is one that took none and is not `counted`.
    `copies` says how many times each image counts.
    """
    classes = len(matcher.class_ids)
    slot = matcher.slot[matches.found]
    curve = matches.level * classes + slot
    weight = np.ones(len(matcher.found), np.int32) if copies is None else copies[matcher.found.image]
    hits = wanted[matches.true] * weight[matches.found]
    if counted is not None:
        weight = weight * counted
    # The predictions that outrank each match in its class. An earlier match counts by its hits, not by its weight.
    before = np.concatenate([[0], np.cumsum(weight)])
    ahead = before[matches.found] - before[matcher.bounds][slot] + sums_before(hits - weight[matches.found], curve)
    positives = _positives(matcher, wanted if copies is None else wanted * copies[matcher.truth.image])
    rows = np.flatnonzero(hits)
    curve = np.repeat(curve[rows], hits[rows])
    rank = spans(ahead[rows] + 1, hits[rows])
    ap = curve_areas(curve, rank, np.tile(positives, len(THRESHOLDS)), matcher.convention.recall_points)
    return ap.reshape(len(THRESHOLDS), classes)


def _positives(matcher: Matcher, weights: Array) -> Array:
    return np.bincount(matcher.true_slot, weights, len(matcher.class_ids))


def mean(values: Array) -> float | None:
    """The mean of the figures that exist."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else None


def coco_numbers(
    matcher: Matcher, matches: Matches, ap: Array, listed: Array, *, in_pixels: bool
) -> dict[str, float | None]:
    """COCO's twelve numbers over the `listed` classes, in its order. Areas need pixels."""

    def recall(matches: Matches, wanted: Array, most: int) -> float | None:
        hits = wanted[matches.true] & (matcher.place_in_image[matches.found] < most)
        found = np.bincount(matcher.true_slot[matches.true], hits, len(listed)) / len(THRESHOLDS)
        positives = _positives(matcher, wanted)
        return mean((found / np.where(positives > 0, positives, np.nan))[listed])

    precisions: dict[str, float | None] = {f"ap_{size}": None for size in AREAS}
    recalls: dict[str, float | None] = {f"ar_{size}": None for size in AREAS}
    if in_pixels:
        true_area = _areas(matcher.truth)
        found_area = _areas(matcher.found)
        for size, (low, high) in AREAS.items():
            wanted = matcher.regular & (true_area >= low) & (true_area <= high)
            counted = (found_area >= low) & (found_area <= high)
            of_size = matcher.match(wanted)
            precisions[f"ap_{size}"] = mean(average_precision(matcher, of_size, wanted, counted)[:, listed])
            recalls[f"ar_{size}"] = recall(of_size, wanted, 100)
    means = headline(ap[:, listed])
    return {
        "ap": means["map"],
        "ap50": means["ap50"],
        "ap75": means["ap75"],
        **precisions,
        **{f"ar_{most}": recall(matches, matcher.regular, most) for most in (1, 10, 100)},
        **recalls,
    }


def headline(ap: Array) -> dict[str, float | None]:
    """The three usual means of AP by threshold and class."""
    return {"map": mean(ap), "ap50": mean(ap[AT_50]), "ap75": mean(ap[AT_75])}


def _areas(boxes: Boxes) -> Array:
    return areas(boxes) if boxes.area is None else boxes.area
