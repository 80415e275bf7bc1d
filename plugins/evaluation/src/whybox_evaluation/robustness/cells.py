"""The figures at one strength, and whether they have fallen."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox.progress import silent
from whybox_evaluation.conventions import AT_50, CONVENTIONS
from whybox_evaluation.dataset import Boxes
from whybox_evaluation.intervals import Jackknife
from whybox_evaluation.robustness import warps
from whybox_evaluation.robustness.choice import UNCHANGED
from whybox_evaluation.robustness.frames import Frames
from whybox_evaluation.robustness.store import Found
from whybox_evaluation.robustness.sweep import Step
from whybox_evaluation.scores import Scoring

Status = Literal["holds", "fails", "unclear"]
RATES = ("precision", "recall")
FIGURES = (*RATES, "ap50")
ENOUGH = 10
"""Correct detections on the unchanged frames. With fewer, one error is more than the usual tolerance."""
LARGE_FALL = 0.5
"""It counts even with fewer."""
ENOUGH_TO_FAIL = 5
"""For a class by itself. With fewer, a couple of errors would be a large fall."""
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Figures:
    """Of one class or of all. As in `evaluate`, a share of nothing is 0."""

    precision: float
    recall: float
    ap50: float | None
    labels: int
    predictions: int
    correct: int
    intervals: dict[str, list[float] | None] = field(default_factory=dict)
    differences: dict[str, list[float] | None] = field(default_factory=dict)
    """The intervals of these figures minus the unchanged ones."""
    status: Status | None = None

    def has(self, figure: str) -> bool:
        """Whether it is a share of anything."""
        return getattr(self, figure) is not None and bool(self.predictions if figure == "precision" else self.labels)

    def falls_from(self, before: Figures) -> dict[str, float]:
        return {name: getattr(before, name) - getattr(self, name) for name in RATES if self.has(name)}

    def has_fallen(self, before: Figures, tolerance: float) -> bool:
        """A figure that was low from the start cannot fall by the tolerance, so to lose half of it counts too."""
        falls = self.falls_from(before)
        return any(fall - _ROUNDING > min(tolerance, getattr(before, name) / 2) for name, fall in falls.items())

    def may_fall_by(self, tolerance: float) -> bool:
        return any((self.differences.get(name) or [0])[0] < -tolerance for name in RATES)


@dataclass(frozen=True, eq=False)
class Cell:
    """The `overall` status is `fails` also if only one class has fallen."""

    step: Step
    overall: Figures
    classes: dict[str, Figures]
    in_view: Cell | None = None
    """If the new edge cuts animals off, the unchanged figures of the others. It is judged against those."""

    def of(self, class_name: str | None) -> Figures | None:
        return self.overall if class_name is None else self.classes.get(class_name)

    def is_unsure(self, tolerance: float, class_name: str | None = None) -> bool:
        """Whether it holds, although an interval does not rule out a fall by the tolerance."""
        figures = self.of(class_name)
        if not figures or figures.status != "holds":
            return False
        judged = [figures] if class_name else [figures, *self.classes.values()]
        return any(its.status == "holds" and its.may_fall_by(tolerance) for its in judged)

    def to_json(self) -> dict[str, Any]:
        change = self.step.change
        return {
            "change": change.name if change else UNCHANGED,
            "strength": self.step.strength if change else None,
            **vars(self.overall),
            "classes": {name: dict(vars(figures)) for name, figures in self.classes.items()},
            **({"unchanged_in_view": self.in_view.to_json()} if self.in_view else {}),
        }


class Scorer:
    """Scores each strength against the labels, or without labels against the `unchanged` detections."""

    def __init__(self, frames: Frames, model: whybox.Model, unchanged: Found, groups: Array, tolerance: float) -> None:
        self._frames = frames
        self._model = model
        self._groups = groups
        self._tolerance = tolerance
        self._sizes = unchanged.sizes
        self.dataset = frames.dataset
        if not frames.inputs:
            self.dataset = replace(self.dataset, truth=unchanged.boxes, names=model.class_names or None)
        self.reference = self.scoring(unchanged)
        self._jackknife = Jackknife(self.reference, groups, silent)
        self.unchanged = self._cell(Step(0), self.reference, self._jackknife if frames.inputs else None)

    def check_reference(self) -> None:
        if not self.reference.at_50.hit.any():
            found = "none of the labels" if self._frames.inputs else "nothing"
            raise WhyboxError(
                "missing_data",
                f"{self._model.name} finds {found} on the unchanged frames, so no change can make it worse.",
                Remedy("Check the {--model} and its {--conf}, and give frames on which it works."),
            )

    def _in_label_classes(self, boxes: Boxes) -> Boxes:
        inputs = self._frames.inputs
        return inputs.in_label_classes(boxes, None, self._model.name) if inputs else boxes

    def scoring(self, found: Found) -> Scoring:
        boxes = self._in_label_classes(found.boxes)
        truth = self.dataset.truth
        truth = warps.moved_labels(truth, found.matrices, self._sizes, found.sizes, np.unique(boxes.class_id))
        return Scoring(replace(self.dataset, truth=truth), boxes, CONVENTIONS["all-point"])

    def cell(self, step: Step, found: Found, scoring: Scoring) -> Cell:
        """The `scoring` is that of `found`."""
        in_view, earlier = None, self._jackknife
        if reference := self._reference_in_view(found):
            in_view, earlier = self._cell(Step(0), reference, None), Jackknife(reference, self._groups, silent)
        cell = self._cell(step, scoring, Jackknife(scoring, self._groups, silent), earlier)
        before = in_view or self.unchanged
        classes = {name: self._judged(its, before.of(name), ENOUGH_TO_FAIL) for name, its in cell.classes.items()}
        overall = self._judged(cell.overall, before.overall, 1)
        if any(its.status == "fails" for its in classes.values()):
            overall = replace(overall, status="fails")
        return Cell(step, overall, classes, in_view)

    def _reference_in_view(self, found: Found) -> Scoring | None:
        """The unchanged frames without what the new edge cuts off, which may have been easier or harder to find."""
        matcher, outcomes = self.reference.matcher, self.reference.at_50
        cut_labels = warps.are_cut(matcher.truth, found.matrices, self._sizes, found.sizes)
        cut = warps.are_cut(matcher.found, found.matrices, self._sizes, found.sizes)
        were_found = outcomes.found_by >= 0
        cut[outcomes.found_by[were_found]] = cut_labels[were_found]
        if not (cut.any() or cut_labels.any()):
            return None
        dataset = replace(self.dataset, truth=matcher.truth.take(np.flatnonzero(~cut_labels)))
        return Scoring(dataset, matcher.found.take(np.flatnonzero(outcomes.counted & ~cut)), CONVENTIONS["all-point"])

    def _judged(self, figures: Figures, before: Figures | None, least: int) -> Figures:
        status: Status = "unclear"
        if before and before.correct >= least:
            fall = max(figures.falls_from(before).values(), default=0) - _ROUNDING
            if before.correct >= ENOUGH:
                status = "fails" if figures.has_fallen(before, self._tolerance) else "holds"
            elif fall > max(LARGE_FALL, self._tolerance):
                status = "fails"
        return replace(figures, status=status)

    def _cell(
        self, step: Step, scoring: Scoring, jackknife: Jackknife | None, earlier: Jackknife | None = None
    ) -> Cell:
        def figures(slot: int | None) -> Figures:
            rates = scoring.rates((), slot)
            aps = scoring.ap[AT_50, scoring.labelled_slots if slot is None else [slot]]
            ap50 = float(aps.mean()) if len(aps) else math.nan
            name = None if slot is None else scoring.names[slot]
            intervals = jackknife.intervals(name) if jackknife else {}
            differences = jackknife.differences(earlier, name) if jackknife and earlier else {}
            return Figures(
                **{key: rates[key] for key in (*RATES, "labels", "predictions", "correct")},
                ap50=None if math.isnan(ap50) else ap50,
                intervals={key: intervals.get(key) for key in FIGURES},
                differences={key: differences.get(key) for key in FIGURES},
            )

        matcher = scoring.matcher
        present = np.union1d(matcher.slot, matcher.true_slot[matcher.regular]).tolist()
        return Cell(step, figures(None), {scoring.names[slot]: figures(slot) for slot in present})


def errors_by_image(scoring: Scoring) -> Array:
    """How many false detections and misses each frame has."""
    matcher = scoring.matcher
    outcomes = scoring.at_50
    false = matcher.found.image[outcomes.counted & ~outcomes.hit]
    missed = matcher.truth.image[matcher.regular & (outcomes.found_by < 0)]
    return np.bincount(np.concatenate([false, missed]), minlength=len(scoring.dataset.images))
