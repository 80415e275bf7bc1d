"""The page of an evaluation: the answer, the figures, the methods, and then the galleries."""

from __future__ import annotations

from typing import TYPE_CHECKING

from whybox.errors import WhyboxError
from whybox.progress import Progress
from whybox.reports import Advice, Gallery, Heading, Part, as_html, as_page
from whybox.reports.figures import Drawing
from whybox_evaluation.mistakes import KINDS
from whybox_evaluation.report import drawings, tables
from whybox_evaluation.report.answer import answer
from whybox_evaluation.report.error_map import error_map
from whybox_evaluation.report.gallery import pictures, worst
from whybox_evaluation.report.methods import methods_paragraph, what_was_used
from whybox_evaluation.report.summary import Sections

if TYPE_CHECKING:
    from whybox_evaluation.result import Evaluation

DRAWINGS = {
    "accuracy": drawings.accuracy,
    "precision_recall": drawings.precision_recall,
    "thresholds": drawings.thresholds,
    "models": drawings.models,
    "groups": drawings.groups,
    "error_map": error_map,
}
_SECTIONS = {
    "answer": (),
    "accuracy": ("accuracy", "precision_recall"),
    "threshold": ("thresholds",),
    "models": ("models",),
    "groups": ("groups",),
    "errors": (),
    "methods": (),
}
"""In their order, each with the figures that stand below its heading."""
_MOST_ERRORS_IN_PAGE = 2000
_MOST_ERRORS_IN_NOTEBOOK = 12
_MOST_SUSPECTS = 24
_MOST_CHANGES = 24
"""Of the mended errors, and of the added ones, against each model."""
_MOST_ROWS = 10


class Page:
    def __init__(self, result: Evaluation, progress: Progress) -> None:
        self._result = result
        self._figures = result.to_json()
        self._progress = progress
        self._made: dict[str, Drawing | None] = {}

    @property
    def drawings(self) -> dict[str, Drawing]:
        """Those that apply, by name."""
        return {drawing.name: drawing for drawing in self.drawn(*DRAWINGS)}

    def document(self) -> str:
        parts = [*self._results(), *self._suspects(), *self._changes(), *self._errors(_MOST_ERRORS_IN_PAGE)]
        return as_page(f"Evaluation of {self._result.name}", parts)

    def notebook_view(self) -> str:
        return as_html([*self._results(), *self._errors(_MOST_ERRORS_IN_NOTEBOOK)])

    def section(self, name: str) -> list[Part]:
        """One of `_SECTIONS`. It is empty if it does not apply."""
        if name not in _SECTIONS:
            raise WhyboxError("invalid_config", f"The section is one of {', '.join(_SECTIONS)}, not {name!r}.")
        figures = self._figures
        if name == "answer":
            return [answer(figures), *map(Advice, self._result.warnings)]
        if name == "methods":
            return [Heading("Methods"), methods_paragraph(figures), what_was_used(figures)]
        parts: list[Part] = getattr(Sections(figures, self._result.scoring, in_full=True), name)()
        if not parts:
            return []
        if name == "errors":
            return [*parts, *self._error_groups()]
        heading, *rest = parts
        return [heading, *self.drawn(*_SECTIONS[name]), *rest]

    def drawn(self, *names: str) -> list[Drawing]:
        """Each is drawn once, when it is first needed."""
        for name in names:
            if name not in self._made:
                self._made[name] = DRAWINGS[name](self._figures, self._result.scoring)
        return [drawing for name in names if (drawing := self._made[name])]

    def _results(self) -> list[Part]:
        return [part for name in _SECTIONS for part in self.section(name)]

    def _error_groups(self) -> list[Part]:
        by = self._figures["errors_by"]
        made = {
            "The classes that were confused:": tables.confused_classes(self._result.errors, _MOST_ROWS),
            "The false detections by their score:": tables.errors_by_score(self._figures),
        }
        if len(by["video"]) > 1:
            made["The videos with the most errors:"] = tables.errors_by(by["video"], "video", _MOST_ROWS)
        if by["place"]:
            made["The errors in each ninth of the frame:"] = tables.errors_by(by["place"], "place", _MOST_ROWS)
        parts: list[Part] = [*self.drawn("error_map")]
        for introduction, table in made.items():
            if len(table.rows) > 1:
                parts += [introduction, table]
        return parts

    def _suspects(self) -> list[Part]:
        suspects = self._result.suspect_labels(_MOST_SUSPECTS)
        if not suspects:
            return []
        introduction = (
            "Here a sure detection disagrees with the labels, and the most suspect come first. Often the model "
            "is the one that is wrong, so look before you change a label. Labels are blue and detections orange."
        )
        shown = pictures(suspects, self._result.scoring, self._progress)
        return [Heading("Labels to check"), introduction, Gallery(shown)]

    def _changes(self) -> list[Part]:
        parts: list[Part] = []
        for name, changes in self._result.error_changes.items():
            for errors, title in (
                (changes.mended, f"Errors of {name} that are fixed"),
                (changes.added, f"Errors that are added, against {name}"),
            ):
                if errors:
                    shown = pictures(worst(errors, _MOST_CHANGES), self._result.scoring, self._progress)
                    parts += [Heading(f"{title}: {len(errors):,}"), *_share(len(shown), len(errors)), Gallery(shown)]
        return parts

    def _errors(self, most: int) -> list[Part]:
        errors = self._result.errors
        if not errors:
            return []
        kinds = list(KINDS)
        shown = sorted(worst(errors, most), key=lambda error: (error.type, kinds.index(error.kind)))
        return [
            Heading(f"The false detections and misses of {self._result.name}"),
            "Labels are blue and detections orange. The thick outline is the error.",
            *_share(len(shown), len(errors)),
            Gallery(pictures(shown, self._result.scoring, self._progress)),
        ]


def _share(shown: int, total: int) -> list[Part]:
    if shown == total:
        return []
    return [f"These are {shown:,} of {total:,}, with the false detections of the highest scores. The CSV file has all."]
