"""Deletion and insertion curves: does the score rest on the pixels that a map ranks first?

The best pixels are taken in 20 equal steps, up to the area of the target's box. Deletion hides them, and insertion
shows them alone. Faithfulness is the area under the insertion curve minus that under the deletion curve.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

import whybox
from whybox import Detection, Edit, Outcome, PerturbationSettings, Result, Subject, WhyboxError
from whybox.arrays import Array, Image
from whybox.geometry import as_rotated

STEPS = 20
BLUR_SIGMA = 30
RANDOM_CELL = 16
"""The side of the random control's cells, in pixels."""


def _mean_colour(frame: Image) -> Array:
    return np.full_like(frame, np.rint(cv2.mean(frame)[:3]))


def _blurred(frame: Image) -> Array:
    sigma = BLUR_SIGMA * max(1, max(frame.shape) / 640)
    return cv2.GaussianBlur(frame, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)


FILLS: Mapping[str, Callable[[Image], Array]] = {"mean": _mean_colour, "blur": _blurred}
"""From a frame to the same frame with all of it hidden."""


@dataclass(frozen=True)
class Curves:
    """The target's confidence as a share of its original one, capped at 1, with 0 to `STEPS` steps taken."""

    deletion: Array
    insertion: Array

    @property
    def deletion_area(self) -> float:
        return _area(self.deletion)

    @property
    def insertion_area(self) -> float:
        return _area(self.insertion)

    @property
    def faithfulness(self) -> float:
        """From -1 to 1."""
        return self.insertion_area - self.deletion_area


def _area(curve: Array) -> float:
    return float((curve[1:] + curve[:-1]).mean() / 2)


def controls(target: Detection, shape: tuple[int, ...], seed: int = 0) -> dict[str, Array]:
    """Two maps that never look at the detector: `random` cells, and the pixels nearest the box's `centre` first."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    cells = np.random.default_rng(seed).random((shape[0] // RANDOM_CELL + 1, shape[1] // RANDOM_CELL + 1))
    cx, cy = as_rotated(target)[:2]
    return {
        "random": cells[rows // RANDOM_CELL, columns // RANDOM_CELL],
        "centre": -np.hypot(columns + 0.5 - cx, rows + 0.5 - cy),
    }


def box_area(target: Detection) -> int:
    """In pixels; that of the rotated box if there is one."""
    width, height = as_rotated(target)[2:4]
    return max(1, round(width * height))


def top_pixels(values: Array, count: int, seed: int = 0) -> Array:
    """Flat indices of a map's best pixels, best first. Undefined ones come last, and ties are broken at random."""
    keys = -np.where(np.isnan(values), -np.inf, values).ravel()
    count = min(count, keys.size)
    contenders = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
    shuffled = np.random.default_rng(seed).permutation(contenders)
    return shuffled[np.argsort(keys[shuffled], kind="stable")[:count]]


def scores_of(outcomes: Sequence[Outcome]) -> Array:
    """Each outcome's score, or 0 if re-detection gave none."""
    return np.array([outcome.score or 0.0 for outcome in outcomes], np.float64)


def _confidences(outcomes: Sequence[Outcome]) -> Array:
    """Where several boxes match the target, the closest counts, whatever the subject's settings."""
    closest = [each.match.score if each.match and each.n_overlapping else 0.0 for each in outcomes]
    return np.asarray(np.maximum(scores_of(outcomes), closest))


def curves(subject: Subject, maps: Mapping[str, Array], fill: str = "mean", seed: int = 0) -> dict[str, Curves]:
    """The curves of each frame-sized map under one of `FILLS`. The subject's score is the confidence."""
    if fill not in FILLS:
        raise WhyboxError("invalid_config", f"There is no fill {fill!r}. Use one of: {', '.join(FILLS)}.")
    frame = subject.frame
    for name, values in maps.items():
        if values.shape != frame.shape[:2]:
            raise WhyboxError("invalid_config", f"The map {name} has the shape {values.shape}, not the frame's.")
    original = subject.scorer_on().reference_score
    if original <= 0:
        raise WhyboxError("score_unavailable", "The target has no confidence to lose, so no map can be judged by it.")
    hidden = FILLS[fill](frame)
    rankings = [top_pixels(values, box_area(subject.target), seed) for values in maps.values()]

    def sweep(backdrop: Image | None, source: Image) -> Array:
        """One curve for each map, as pixels of `source` replace those of `backdrop`, or else of the frame."""
        scorer = subject.scorer_on(backdrop)
        start = frame if backdrop is None else backdrop
        edits = (edit for ranking in rankings for edit in _steps(start, source, ranking))
        scores = _confidences(scorer(edits, STEPS * len(rankings))).reshape(-1, STEPS)
        from_step_0 = np.insert(scores, 0, _confidences([scorer.reference]), axis=1)
        return np.asarray(np.minimum(from_step_0 / original, 1))

    deletions = sweep(None, hidden)
    insertions = sweep(hidden, frame)
    return {name: Curves(deletions[row], insertions[row]) for row, name in enumerate(maps)}


def _steps(start: Image, source: Image, ranking: Array) -> Iterator[Edit]:
    """Edits of `start` that take ever more of the ranked pixels from `source`."""
    canvas = start.copy()
    for step in range(1, STEPS + 1):
        taken = ranking[: max(1, round(len(ranking) * step / STEPS))]
        rows, columns = np.divmod(taken, start.shape[1])
        canvas[rows, columns] = source[rows, columns]
        x0, y0 = int(columns.min()), int(rows.min())
        x1, y1 = int(columns.max()) + 1, int(rows.max()) + 1
        yield Edit((x0, y0, x1, y1), canvas[y0:y1, x0:x1].copy())


def measure(
    model: whybox.Model,
    frame: Image,
    target: Detection,
    maps: Mapping[str, Array],
    fills: Sequence[str] = tuple(FILLS),
    **settings: Any,
) -> dict[str, dict[str, Curves]]:
    """`curves` by fill and then by map, with the identity checks and the engine's audit of `whybox.explain`.

    `settings` are those of any method that hides pixels, such as `identity`, `seed` and `engine`.
    """
    found: dict[str, dict[str, Curves]] = {}

    class Measure(whybox.Explainer[PerturbationSettings]):
        name = "faithfulness"
        description = "deletion and insertion curves"
        settings = PerturbationSettings

        def explain(self, subject: Subject, settings: PerturbationSettings) -> Result:
            found.update({fill: curves(subject, maps, fill, settings.seed) for fill in fills})
            return Result(arrays={})

    whybox.explain(model, frame, target, method=Measure(), **settings)
    return found
