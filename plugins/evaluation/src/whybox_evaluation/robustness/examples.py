"""One frame under each change, with its labels and its detections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array, Image
from whybox_evaluation.robustness.cells import Cell, Scorer
from whybox_evaluation.robustness.effects import resized
from whybox_evaluation.robustness.frames import Frames
from whybox_evaluation.robustness.store import Store

_SIDE = 400
_MOST_BOXES = 300


@dataclass(frozen=True, eq=False)
class Example:
    """A small picture. The outlines are N×4×2, in its pixels."""

    cell: Cell
    pixels: Image
    labels: Array
    correct: Array
    false: Array


def examples(
    cells: Sequence[Cell], worse: Mapping[int, Array], frames: Frames, scorer: Scorer, store: Store
) -> tuple[str, list[Example]]:
    """The name of a frame, and its pictures: unchanged, and then as in each of the `cells`.

    It is the labelled frame that most often fares as the whole does. `worse` says for each step which frames have more
    errors than before.
    """
    count = len(scorer.dataset.images)
    matcher = scorer.reference.matcher
    fit = np.zeros(count)
    for cell in cells:
        fit += worse[cell.step.number] == (cell.overall.status == "fails")
    fit -= len(cells) * worse[0]
    candidates = np.unique(matcher.truth.image[matcher.regular])
    image = int(candidates[fit[candidates].argmax()])
    shown = [scorer.unchanged, *cells]
    pictures = [_example(cell, image, pixels, scorer, store) for _, pixels in frames.read({image}) for cell in shown]
    return scorer.dataset.images[image], pictures


def _example(cell: Cell, image: int, frame: Image, scorer: Scorer, store: Store) -> Example:
    scoring = scorer.scoring(store.found(cell.step.number, len(scorer.dataset.images)))
    matcher = scoring.matcher
    changed = cell.step.apply(frame).pixels
    scale = min(_SIDE / max(changed.shape), 1)
    here = (matcher.found.image == image) & scoring.at_50.counted
    found = matcher.found.outlines() * scale
    return Example(
        cell,
        resized(changed, scale),
        labels=matcher.truth.outlines()[(matcher.truth.image == image) & matcher.regular][:_MOST_BOXES] * scale,
        correct=found[here & scoring.at_50.hit][:_MOST_BOXES],
        false=found[here & ~scoring.at_50.hit][:_MOST_BOXES],
    )
