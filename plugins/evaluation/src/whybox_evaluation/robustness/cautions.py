"""What a reader must know before trusting a sweep."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

import whybox
from whybox.errors import Message
from whybox.study.animals import MIN_ANIMALS
from whybox.text import counted
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.groups import Grouping
from whybox_evaluation.robustness import warps
from whybox_evaluation.robustness.cells import ENOUGH, Cell, Scorer
from whybox_evaluation.robustness.store import Found
from whybox_evaluation.robustness.sweep import Step


def of_the_sample(unchanged: Cell, grouping: Grouping, groups: int) -> Iterator[str]:
    if unchanged.overall.correct < ENOUGH:
        found = counted(unchanged.overall.correct, "correct detection")
        yield f"The unchanged frames have only {found}. It takes {ENOUGH} to say that it still works. Add frames."
    elif rare := [name for name, figures in unchanged.classes.items() if figures.correct < ENOUGH]:
        yield (
            f"Where the detector still works, it may still fail for {first_few(rare)}. A class needs {ENOUGH} correct "
            "detections on the unchanged frames to be judged in full."
        )
    yield from grouping.warnings
    if groups < MIN_ANIMALS:
        yield (
            f"There are no intervals, as the frames are of {counted(groups, grouping.unit)}. It takes at least "
            f"{MIN_ANIMALS} to speak for others."
        )


class OfSteps:
    """Collects the changes at which the figures are to be read with care."""

    def __init__(self, model: whybox.Model, scorer: Scorer) -> None:
        self._model = model
        self._is_upright = scorer.dataset.truth.corners is None
        self._aslant: dict[str, None] = {}
        self._capped: dict[str, Message] = {}

    def look_at(self, step: Step, found: Found) -> None:
        name = f"{step.change.name} {step.strength:g}" if step.change else "the unchanged frames"
        if self._is_upright and warps.is_aslant(found.matrices):
            self._aslant[name] = None
        most = int(np.bincount(found.boxes.image).max(initial=0))
        any_box = whybox.Detection(box=(0, 0, 1, 1), score=1, class_id=0, class_name="")  # only their number matters
        if warning := self._model.adapter.cut_off([any_box] * most):
            self._capped[name] = warning

    def warnings(self) -> Iterator[str]:
        if self._model.adapter.fixed_thresholds:
            yield f"{self._model.name}: {self._model.adapter.fixed_thresholds}"
        if self._aslant:
            yield (
                f"An upright box does not say exactly where its animal lies after {first_few(self._aslant)}, so the "
                "figures there may be too low. Quarter turns and rotated labels are exact."
            )
        if self._capped:
            yield next(iter(self._capped.values())).after(f"The model reached its cap at {first_few(self._capped)}.")
