"""The false positives and misses at IoU 0.5, counted by confidence, by video and by place in the frame."""

from __future__ import annotations

from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox_evaluation.dataset import Boxes, Dataset
from whybox_evaluation.readers import video_and_frame
from whybox_evaluation.scores import Scoring

PLACES = (
    *("top left", "top", "top right"),
    *("left", "middle", "right"),
    *("bottom left", "bottom", "bottom right"),
)
"""The ninths of a frame."""
NO_VIDEO = "(no video in the name)"
_BANDS = 10


def error_groups(scoring: Scoring) -> dict[str, Any]:
    """The key `errors_by` of an evaluation's JSON. `place` is None if the images' sizes are unknown."""
    return {"score": _by_score(scoring), "video": _by_video(scoring), "place": _by_place(scoring)}


def videos_of(dataset: Dataset) -> list[str]:
    """For each image, the video that it is named after."""
    named = (video_and_frame(image.replace("\\", "/").rpartition("/")[2]) for image in dataset.images)
    return [parts[0] if parts else NO_VIDEO for parts in named]


def centres(boxes: Boxes, dataset: Dataset) -> Array | None:
    """As fractions of each image's width and height, or None if those are unknown."""
    points: Array = boxes.xywh[:, :2] + boxes.xywh[:, 2:] / 2
    if not dataset.in_pixels:
        return points
    if dataset.sizes is None or not (dataset.sizes > 0).all():
        return None
    return np.asarray(points / dataset.sizes.take(boxes.image, axis=0))


def _by_score(scoring: Scoring) -> list[dict[str, Any]]:
    band = np.clip((scoring.matcher.found.score * _BANDS).astype(int), 0, _BANDS - 1)
    predictions = np.bincount(band[scoring.at_50.counted], minlength=_BANDS).tolist()
    false = np.bincount(band[scoring.false], minlength=_BANDS).tolist()
    return [
        {"from": place / _BANDS, "to": (place + 1) / _BANDS, "predictions": count, "false_positives": false[place]}
        for place, count in enumerate(predictions)
        if count
    ]


def _by_video(scoring: Scoring) -> list[dict[str, Any]]:
    """Those with the most errors come first."""
    names, video_of = np.unique(videos_of(scoring.dataset), return_inverse=True)
    matcher = scoring.matcher
    counts = _counts(scoring, video_of[matcher.found.image], video_of[matcher.truth.image], len(names))
    images = np.bincount(video_of).tolist()
    rows = [{"video": name, "images": images[place], **counts[place]} for place, name in enumerate(names.tolist())]
    return sorted(rows, key=lambda row: -(row["false_positives"] + row["misses"]))


def _by_place(scoring: Scoring) -> list[dict[str, Any]] | None:
    found = centres(scoring.matcher.found, scoring.dataset)
    true = centres(scoring.matcher.truth, scoring.dataset)
    if found is None or true is None:
        return None
    counts = _counts(scoring, _ninth(found), _ninth(true), len(PLACES))
    return [{"place": place, **row} for place, row in zip(PLACES, counts, strict=True)]


def _ninth(points: Array) -> Array:
    thirds = (points >= 1 / 3).view(np.int8) + (points >= 2 / 3).view(np.int8)
    return np.asarray(3 * thirds[:, 1] + thirds[:, 0])


def _counts(scoring: Scoring, of_predictions: Array, of_labels: Array, size: int) -> list[dict[str, Any]]:
    """For each of `size` sets, given the set of each prediction and of each label."""
    columns = {
        "labels": of_labels[scoring.matcher.regular],
        "false_positives": of_predictions[scoring.false],
        "misses": of_labels[scoring.unfound],
    }
    counts = {name: np.bincount(sets, minlength=size).tolist() for name, sets in columns.items()}
    return [{name: column[place] for name, column in counts.items()} for place in range(size)]
