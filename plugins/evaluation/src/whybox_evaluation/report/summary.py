"""The sections of an evaluation's report that the terminal and the page share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from whybox.reports import Heading, Part, as_text
from whybox.text import counted
from whybox_evaluation.report import tables
from whybox_evaluation.report.answer import answer
from whybox_evaluation.report.methods import what_was_used
from whybox_evaluation.report.numbers import Digits

if TYPE_CHECKING:
    from whybox_evaluation.result import Evaluation
    from whybox_evaluation.scores import Scoring


def summary(result: Evaluation) -> str:
    """For the terminal, without the warnings."""
    sections = Sections(result.to_json(), result.scoring, in_full=False)
    parts = [*sections.accuracy(), *sections.threshold(), *sections.models(), *sections.groups(), *sections.errors()]
    return as_text([answer(sections.figures), *parts, Heading("What was used"), what_was_used(sections.figures)])


class Sections:
    """Each is empty if it does not apply. Unless `in_full`, the models' figures are not divided by class."""

    def __init__(self, figures: dict[str, Any], scoring: Scoring, *, in_full: bool) -> None:
        self.figures = figures
        self._scoring = scoring
        self._in_full = in_full
        self._digits = Digits(figures["labels"])

    def accuracy(self) -> list[Part]:
        figures = self.figures
        parts: list[Part] = [Heading("Each class"), tables.classes(figures, self._digits)]
        parts.append(tables.further_figures(figures, self._digits))
        if coco := figures.get("coco"):
            parts.append(tables.coco(coco, self._digits))
        notes = [self._interval_note(), *figures["notes"]]
        if figures.get("near_duplicates") == []:
            notes.append("No image nearly duplicates a training image.")
        return [*parts, *filter(None, [" ".join(filter(None, notes))])]

    def _interval_note(self) -> str:
        intervals = self.figures.get("intervals")
        if not intervals:
            return "There are no intervals, because whybox was not told which animal or video each image shows."
        if not any(intervals[key] for key in tables.MAIN):
            return str(intervals["note"])
        blocks = f", in {intervals['draws']} random blocks" if intervals["draws"] < intervals["groups"] else ""
        over = f"In brackets are 95% intervals over {counted(intervals['groups'], intervals['unit'])}{blocks}."
        return f"{over} {intervals['note']}".strip()

    def threshold(self) -> list[Part]:
        table = tables.best_thresholds(self.figures, self._scoring, self._digits)
        if len(table.rows) == 1:
            return []
        sentences = [
            "The best threshold is the one with the highest F1, which weighs precision and recall equally.",
            "It was chosen on these images, so confirm it on others.",
        ]
        if at_the_limit := self._best_at_the_lowest_score():
            sentences.append(
                f"For {', '.join(at_the_limit[:5])}, it keeps every detection, so a lower one may be better. "
                "Evaluate again with a lower threshold to find out."
            )
        return [Heading("The score threshold"), table, " ".join(sentences)]

    def _best_at_the_lowest_score(self) -> list[str]:
        """The classes that still have misses when their best threshold drops nothing."""
        scoring = self._scoring
        return [
            name
            for name, row in self.figures["class_details"].items()
            if (best := row["best_f1"])
            and best["recall"] < 1
            and scoring.score_below(best["threshold"], scoring.names.index(name)) is None
        ]

    def models(self) -> list[Part]:
        figures = self.figures
        if "models" not in figures:
            return []
        notes = dict.fromkeys(compared["note"] for compared in figures["comparisons"])
        return [
            Heading("The models"),
            tables.models(figures, self._digits, by_class=self._in_full),
            tables.model_differences(figures, self._digits, by_class=self._in_full),
            " ".join(["The differences are on the same images.", *filter(None, notes)]),
            tables.error_changes(figures),
        ]

    def groups(self) -> list[Part]:
        if "animal_groups" not in self.figures:
            return []
        notes = [self.figures["animal_groups"]["note"]]
        if len(self.figures["class_details"]) > 1:
            notes.append("Compare class by class: the numbers of all classes also depend on how common each class is.")
        return [
            Heading("The groups of animals"),
            tables.groups(self.figures, self._digits),
            tables.group_differences(self.figures, self._digits),
            *filter(None, notes),
        ]

    def errors(self) -> list[Part]:
        if not any(kind["count"] for kind in self.figures["errors"].values()):
            return []
        return [Heading("The errors"), tables.errors_by_kind(self.figures, self._digits)]
