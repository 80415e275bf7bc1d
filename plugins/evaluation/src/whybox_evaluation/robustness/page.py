"""What the terminal and the page show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from whybox.reports import Advice, Answer, Heading, Part, Table
from whybox_evaluation.robustness import new_setup, sentences
from whybox_evaluation.robustness.cells import FIGURES, Cell, Figures
from whybox_evaluation.robustness.findings import strengths_in_words

if TYPE_CHECKING:
    from whybox.reports.figures import Drawing
    from whybox_evaluation.robustness.result import Robustness

_MOST_CLASSES = 6
"""That get a table each. The CSV file has them all."""
_UNSURE = "works*"


def drawings(result: Robustness) -> list[Drawing]:
    from whybox_evaluation.robustness import figures  # matplotlib takes long to load

    return [figures.curves(result), figures.pictures(result)]


def summary(result: Robustness) -> list[Part]:
    return [*result.answer, *_table(result, None, with_intervals=False), *_new_setup(result)]


def parts(result: Robustness, figures: Sequence[Drawing]) -> list[Part]:
    shown: list[Part] = [Answer(result.answer)]
    shown.append(f"The detector is {sentences.model_in_words(result)}. It saw {sentences.frames_in_words(result)}.")
    shown += [Advice(warning) for warning in result.warnings]
    shown += [Heading("Figures"), *figures]
    if result.new:
        shown += [Heading("The new set-up"), *_new_setup(result)]
    shown += [Heading("All classes together"), *_table(result, None, with_intervals=True)]
    if result.mpc is not None and result.rpc is not None:
        shown.append(
            f"The mean AP .50 under these changes is {result.mpc:.2f}, which is {result.rpc:.0%} of that on the "
            "unchanged frames (mPC and rPC; Michaelis et al. 2019). Compare it only with a sweep of the same strengths."
        )
    if 1 < len(result.unchanged.classes) <= _MOST_CLASSES:
        for name in result.unchanged.classes:
            shown += [Heading(f"The class {name}"), *_table(result, name, with_intervals=True)]
    return [*shown, Heading("Methods"), sentences.methods(result)]


def _table(result: Robustness, class_name: str | None, *, with_intervals: bool) -> Iterator[Part]:
    truth = "labels" if result.has_labels else "to find again"
    rows = [["change", "strength", "result", "precision", "recall", "AP .50", truth, "detections"]]
    for cell in (result.unchanged, *result.cells):
        if figures := cell.of(class_name):
            numbers = [_number(figures, name, with_intervals) for name in FIGURES]
            verdict = _verdict(cell, class_name, (cell.in_view or result.unchanged).overall, result.tolerance)
            rows.append([*_names(cell), verdict, *numbers, f"{figures.labels:,}", f"{figures.predictions:,}"])
    yield Table(rows, text_columns=3)
    notes = []
    if with_intervals and result.has_intervals:
        notes.append(f"In brackets are 95% intervals over {result.unit}s.")
    if any(cell.in_view for cell in result.cells):
        notes.append("Where the new edge cuts animals off, the verdict compares only those that stay in view.")
    if any(row[2] == _UNSURE for row in rows):
        notes.append(
            f"* It works on these frames, but the 95% interval over {result.unit}s does not rule out a fall of more "
            f"than {result.tolerance:g} in others."
        )
    if notes:
        yield " ".join(notes)


def _names(cell: Cell) -> list[str]:
    change = cell.step.change
    return [change.title, strengths_in_words(change, [cell])] if change else ["unchanged", ""]


def _verdict(cell: Cell, class_name: str | None, before: Figures, tolerance: float) -> str:
    figures = cell.of(class_name)
    if figures is None or figures.status is None:
        return ""
    if figures.status == "unclear":
        return "too few"
    if class_name is None and figures.status == "fails" and not figures.has_fallen(before, tolerance):
        return "fails in a class"
    if figures.status == "fails":
        return "fails"
    return _UNSURE if cell.is_unsure(tolerance, class_name) else "works"


def _number(figures: Figures, name: str, with_interval: bool) -> str:
    if not figures.has(name):
        return "-"
    interval = figures.intervals.get(name) if with_interval else None
    return f"{getattr(figures, name):.2f}" + (" ({:.2f}–{:.2f})".format(*interval) if interval else "")


def _new_setup(result: Robustness) -> Iterator[Part]:
    if not result.new:
        return
    rows = [["recording", *new_setup.AXES.values()]]
    for placed in result.new:
        rows.append([placed.name, *map(placed.in_words, new_setup.AXES)])
    yield Table(rows, text_columns=len(rows[0]))
    yield (
        "Each is measured against the tested frames. A new set-up may differ in other ways too, and changes may add "
        "up. Only labels of its own frames show how well the detector does there."
    )
    if any(placed.strengths["magnification"] is None for placed in result.new):
        yield "Where the animal size is not measured, the detector found no animal with confidence at any zoom."
