"""What an evaluation found."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.progress import Progress, silent
from whybox_evaluation.ap import coco_numbers, headline
from whybox_evaluation.conventions import THRESHOLDS
from whybox_evaluation.error_groups import error_groups
from whybox_evaluation.mistakes import Mistake, Mistakes
from whybox_evaluation.scores import CONFUSION_IOU, CONFUSION_SCORE, Scoring

if TYPE_CHECKING:
    import whybox
    from whybox.reports import Part
    from whybox.study.kept import Kept
    from whybox_evaluation.error_changes import ErrorChanges
    from whybox_evaluation.error_events import Added
    from whybox_evaluation.suspects import Suspect

IOU_METHOD = "polygon (rotation preserved)"
_TRAINER = (
    "The AP that a training program prints will differ from these, because it also counts the detections with a "
    "score down to 0.001, and interpolates differently."
)
_WEAK = 0.01
"""With predictions of less confidence than this, the threshold explains little of a difference from a trainer's AP."""


@dataclass(eq=False, repr=False)
class Evaluation:
    """The figures of one model, as `evaluate` gives them. Print it for a summary; a notebook shows it with its plots.

    A figure that does not exist, such as the AP of a class without labels, is None.

    Args:
        name: The start of the result files' names.
        scoring: The matches of predictions and labels, from which the figures are computed.
        top: Each k of precision@k.
        extras: The keys of `to_json` that do not follow from `scoring` alone, such as the model and the intervals.
        warnings: What to know before trusting the figures.
        model: The model that predicted, if it is at hand.
        label_folders: Where `save` refuses to write.
        is_tree: Whether it refuses their subfolders too.
        split: The split of the dataset that is scored, if it has splits.
        split_note: A sentence that says so, and names the others.
        error_changes: By the name of each compared model: the errors that are `mended` and `added` against it.
        kept: The result that its project keeps, if it has a project.
    """

    name: str
    scoring: Scoring
    top: tuple[int, ...]
    extras: dict[str, Any]
    warnings: list[str]
    model: whybox.Model | None
    label_folders: list[Path]
    is_tree: bool
    split: str | None = None
    split_note: str | None = None
    error_changes: dict[str, ErrorChanges] = field(default_factory=dict)
    kept: Kept | None = None

    @property
    def map(self) -> float | None:
        """AP averaged over the classes and the IoU thresholds 0.50 to 0.95."""
        return self._headline["map"]

    @property
    def ap50(self) -> float | None:
        """The mean AP over the classes at IoU 0.5, or None if no class has a label."""
        return self._headline["ap50"]

    @property
    def ap75(self) -> float | None:
        """The same at IoU 0.75."""
        return self._headline["ap75"]

    @property
    def precision(self) -> float:
        """The share of the predictions that are right at IoU 0.5."""
        return float(self._figures["precision"])

    @property
    def recall(self) -> float:
        """The share of the labels that are found at IoU 0.5."""
        return float(self._figures["recall"])

    @property
    def classes(self) -> dict[str, dict[str, float | None]]:
        """`ap` and `ap50` by class name."""
        return dict(self._figures["classes"])

    @cached_property
    def errors(self) -> list[Mistake]:
        """Every false positive and miss at IoU 0.5, by image."""
        return self._mistakes.listed()

    def curves(self) -> dict[str, dict[str, list[float]]]:
        """By each class that has labels: its precision envelope at IoU 0.5, and its AP at each threshold."""
        scoring = self.scoring
        curves = {}
        for slot in scoring.labelled_slots.tolist():
            recall, _, envelope = scoring.curve(scoring.at_50, slot)
            columns = {"recall": recall, "precision": envelope, "threshold": THRESHOLDS, "ap": scoring.ap[:, slot]}
            curves[scoring.names[slot]] = {key: np.nan_to_num(values).tolist() for key, values in columns.items()}
        return curves

    def threshold_curves(self) -> dict[str, dict[str, list[float]]]:
        """By each class that has labels: the `precision`, `recall` and `f1` from each `threshold` of confidence up."""
        scoring = self.scoring
        return {
            scoring.names[slot]: {key: values.tolist() for key, values in scoring.by_threshold(slot).items()}
            for slot in scoring.labelled_slots.tolist()
        }

    def suspect_labels(self, most: int = 100) -> list[Suspect]:
        """The labels that a confident prediction disagrees with, the most suspect first. No label is changed.

        Args:
            most: How many to give at most.
        """
        from whybox_evaluation.suspects import suspects

        return suspects(self.scoring, most)

    def picture(self, error: Mistake | Suspect) -> bytes:
        """An error with its kind and its surroundings, as a JPEG. Predictions are orange and labels blue.

        Args:
            error: One of `errors`, of `error_changes` or of `suspect_labels`.
        """
        from whybox_evaluation.readers.folder import read_image
        from whybox_evaluation.report.gallery import jpeg_of

        dataset = self.scoring.dataset
        pixels = read_image(dataset.image_files("A picture")[error.image_index], dataset.levels)
        return jpeg_of(error, pixels, self.scoring)

    def explain(self, error: Mistake, model: whybox.Model | None = None, **settings: Any) -> whybox.Explanation:
        """Explain one error in memory: a false positive's detection, or the model's best candidate at a missed label.

        Args:
            error: One of `errors`.
            model: The model that predicted. Default: the one that `evaluate` was given.
            settings: Those of `whybox.explain`, such as `method`.
        """
        from whybox_evaluation.error_events import explain_error

        return explain_error(self, self._model_to_explain(model), error, settings)

    def parts(self, section: str) -> list[Part]:
        """The sentences, tables and figures of one section of its page. There are none if that does not apply.

        Args:
            section: `answer`, `accuracy`, `threshold`, `models`, `groups`, `errors` or `methods`.
        """
        from whybox_evaluation.report.page import Page

        return Page(self, silent).section(section)

    def to_json(self) -> dict[str, Any]:
        """Every figure, as `whybox evaluate --json` prints it."""
        return {**self._figures, **self.extras, "warnings": list(self.warnings)}

    def save(self, out: str | os.PathLike[str], *, progress: Progress = silent) -> Path:
        """Write YORU's result files and plots, the tables of errors, the figures, and the page.

        Args:
            out: A folder apart from the labels. Only earlier results in it are replaced.
            progress: Called as errors and plots are drawn.

        Returns:
            The path of the page, `index.html`.
        """
        from whybox_evaluation.report.files import check_destination, write_results

        check_destination(out, self.name, self.label_folders, deep=self.is_tree)
        return write_results(self, full_path(out), progress)

    def explain_errors(
        self, project: str | os.PathLike[str], model: whybox.Model | None = None, *, progress: Progress = silent
    ) -> Added:
        """Add the errors to a project as events, which a run then explains.

        Args:
            project: The project's folder. It is made if it does not exist.
            model: The model that predicted. Default: the one that `evaluate` was given.
            progress: Called as errors are found again and added.

        Returns:
            The ids of the `events`, and in `left_out` a sentence for each error that could not become one.
        """
        from whybox_evaluation.error_events import add_errors

        return add_errors(self, self._model_to_explain(model), project, progress)

    def _model_to_explain(self, model: whybox.Model | None) -> whybox.Model:
        model = model or self.model
        if not model:
            raise WhyboxError("invalid_config", "Errors are explained by the model that made them. Give the model.")
        return model

    @cached_property
    def _headline(self) -> dict[str, float | None]:
        return headline(self.scoring.ap[:, self.scoring.listed])

    @cached_property
    def _mistakes(self) -> Mistakes:
        return Mistakes(self.scoring)

    @cached_property
    def _figures(self) -> dict[str, Any]:
        scoring = self.scoring
        if scoring.matcher.convention.name != "coco":
            return self._usual_figures()
        with ThreadPoolExecutor(1) as other_core:
            arguments = (scoring.matcher, scoring.matches, scoring.ap, scoring.listed)
            coco = other_core.submit(coco_numbers, *arguments, in_pixels=scoring.dataset.in_pixels)
            return {**self._usual_figures(), "coco": coco.result()}

    def _usual_figures(self) -> dict[str, Any]:
        scoring = self.scoring
        matcher = scoring.matcher
        dataset = scoring.dataset
        details = {scoring.names[slot]: self._class_figures(slot) for slot in np.flatnonzero(scoring.listed).tolist()}
        lowest = float(matcher.found.score.min()) if len(matcher.found) else None
        return {
            "name": self.name,
            "ap_method": matcher.convention.description,
            "iou_method": IOU_METHOD,
            "images": len(dataset.images),
            "split": self.split,
            **self._headline,
            **scoring.rates(self.top),
            "classes": {name: {"ap": row["ap"], "ap50": row["ap50"]} for name, row in details.items()},
            "class_details": details,
            "errors": self._mistakes.summary(),
            "errors_by": error_groups(scoring),
            "confusion": self._confusion(),
            "lowest_score": lowest,
            "notes": self._notes(lowest),
        }

    def _class_figures(self, slot: int) -> dict[str, Any]:
        means = headline(self.scoring.ap[:, slot : slot + 1])
        return {
            "id": int(self.scoring.matcher.class_ids[slot]),
            "ap": means["map"],
            "ap50": means["ap50"],
            "ap75": means["ap75"],
            **self.scoring.rates(self.top, slot),
        }

    def _confusion(self) -> dict[str, Any]:
        counts: list[list[int | None]] = self.scoring.confusion.tolist()
        counts[-1][-1] = None  # background that was rightly left alone cannot be counted
        return {
            "definition": f"rows predicted, columns true; score > {CONFUSION_SCORE}, IoU > {CONFUSION_IOU}",
            "classes": [*self.scoring.names, "background"],
            "counts": counts,
        }

    def _notes(self, lowest: float | None) -> list[str]:
        """Only those that apply."""
        notes = [self.split_note] if self.split_note else []
        if self.scoring.has_ties:
            order = (
                "image id, then the order of the file"
                if self.scoring.dataset.coco_ids
                else "sorted file name, then line"
            )
            notes.append(f"Ties of confidence go by {order}.")
        if self.model and lowest is not None and lowest >= _WEAK:
            notes.append(_TRAINER)
        return notes

    def __repr__(self) -> str:
        from whybox_evaluation.report.summary import summary

        return "\n".join([summary(self), *(f"Warning: {warning}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        from whybox_evaluation.report.page import Page

        return Page(self, silent).notebook_view()
