"""SLEAP keeps a prediction beside the instance that a person has made from it. Only one of them is an animal."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from whybox_study.regions.track_formats.poses import Instance

_NEAR = 0.2
"""Two instances are of one animal if half of their keypoints are nearer than this share of its length."""


def without_corrected(instances: Sequence[Instance]) -> list[Instance]:
    """A frame's instances, less the predictions that a person has corrected."""
    placed = [instance for instance in instances if instance.by_person]
    if not placed:
        return list(instances)
    predictions = [instance for instance in instances if not instance.by_person]
    corrected = {prediction for instance in placed for prediction in _predictions_of(instance, predictions)}
    return [instance for instance in instances if instance not in corrected]


def _predictions_of(placed: Instance, predictions: Sequence[Instance]) -> list[Instance]:
    """By the file's own link, or else by the track, or else by place."""
    if placed.corrects is not None and placed.corrects in predictions:
        return [placed.corrects]
    if placed.identity is not None:
        if of_track := [prediction for prediction in predictions if prediction.identity == placed.identity]:
            return of_track
        predictions = [prediction for prediction in predictions if prediction.identity is None]
    places = _places(placed)
    if not places or not predictions:
        return []
    xs, ys = zip(*places.values(), strict=True)
    length = math.hypot(max(xs) - min(xs), max(ys) - min(ys))
    nearest = min(predictions, key=lambda prediction: _distance(places, prediction))
    return [nearest] if _distance(places, nearest) <= _NEAR * length else []


def _places(instance: Instance) -> dict[str, tuple[float, float]]:
    return {name: (x, y) for name, (x, y, _) in instance.points.items() if math.isfinite(x + y)}


def _distance(places: dict[str, tuple[float, float]], prediction: Instance) -> float:
    distances = [math.dist(places[name], place) for name, place in _places(prediction).items() if name in places]
    return statistics.median_low(distances) if distances else math.inf
