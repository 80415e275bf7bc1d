"""What each change does, in a sentence that a lab can act on."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from whybox.text import listed
from whybox_evaluation.robustness import warps
from whybox_evaluation.robustness.cells import Cell, Figures, Status
from whybox_evaluation.robustness.changes import FrameChange

_ALMOST_NONE = 0.05
"""Of the recall on the unchanged frames."""


@dataclass(frozen=True)
class Finding:
    """What one change does to one class, or with `class_name` None to all."""

    change: FrameChange
    class_name: str | None
    status: Status
    tried: str
    """Its title, with the range of strengths."""
    text: str
    worst: Cell
    """The failing strength with the lowest F1, or else the greatest strength."""
    fall: float
    """Of F1 there."""

    def to_json(self) -> dict[str, Any]:
        return {
            "change": self.change.name,
            "title": self.change.title,
            "is_light": self.change.is_light,
            "class_name": self.class_name,
            "status": self.status,
            "tried": self.tried,
            "text": self.text,
        }


class _Fall(NamedTuple):
    size: float
    rate: str
    class_name: str | None


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def cells_of(change: FrameChange, cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.step.change is change]


def finding_of(change: FrameChange, cells: Sequence[Cell], unchanged: Cell, class_name: str | None = None) -> Finding:
    """`cells` are those of the whole sweep."""
    return _Wording(change, cells_of(change, cells), unchanged, class_name).finding()


def strengths_in_words(change: FrameChange, cells: Sequence[Cell]) -> str:
    return change.amount(listed([f"{cell.step.strength:g}" for cell in cells]))


@dataclass(frozen=True)
class _Wording:
    change: FrameChange
    cells: list[Cell]
    unchanged: Cell
    class_name: str | None

    def finding(self) -> Finding:
        change = self.change
        failing = self._with("fails")
        unclear = self._with("unclear")
        clauses = [self._holding(), self._at("fails", failing), self._at("cannot be judged", unclear)]
        said = "; ".join(filter(None, clauses))
        sentences = [f"{capitalised(change.title)}: the detector {said}."]
        for side in self._sides():
            if of_side := [cell for cell in side if cell in failing]:
                sentences.append(self._failure(max(reversed(of_side), key=self._badness)))
        status: Status = "fails" if failing else "unclear" if unclear else "holds"
        farthest = max(self.cells, key=lambda cell: abs(cell.step.strength - (change.neutral or 0)))
        worst = min(failing, key=_f1, default=farthest)
        span = self._span(self.cells)
        tried = f"{change.title} ({span})" if span else change.title
        return Finding(
            change, self.class_name, status, tried, " ".join(sentences), worst, _f1(self.unchanged) - _f1(worst)
        )

    def _with(self, status: Status) -> list[Cell]:
        statuses = [figures.status if (figures := cell.of(self.class_name)) else "unclear" for cell in self.cells]
        return [cell for cell, its in zip(self.cells, statuses, strict=True) if its == status]

    def _sides(self) -> list[list[Cell]]:
        """The strengths below the neutral one, and the others. Each list leads away from it."""
        neutral = self.change.neutral
        below = [cell for cell in self.cells if neutral is not None and cell.step.strength < neutral]
        return [below[::-1], self.cells[len(below) :]]

    def _at(self, verb: str, cells: list[Cell]) -> str:
        amount = strengths_in_words(self.change, cells)
        return "" if not cells else f"{verb} at {amount}" if amount else verb

    def _holding(self) -> str:
        holding = self._with("holds")
        return f"still works {self._span(holding)}".strip() if holding else ""

    def _span(self, cells: list[Cell]) -> str:
        """A range, if no other strength lies between these and the neutral one. Between two turns anything may be."""
        change = self.change
        if not change.amount("1"):
            return ""
        below, above = (list(itertools.takewhile(cells.__contains__, side)) for side in self._sides())
        is_range = change.neutral is not None and change.function is not warps.rotation
        if not is_range or len(below) + len(above) < len(cells):
            return f"at {strengths_in_words(change, cells)}"
        if all(self._sides()):
            low, high = (side[-1].step.strength if side else change.neutral for side in (below, above))
            return f"from {change.amount(f'{low:g} to {high:g}')}"
        return f"{'down to' if below else 'up to'} {strengths_in_words(change, (below or above)[-1:])}"

    def _before(self, cell: Cell) -> Cell:
        return cell.in_view or self.unchanged

    def _largest(self, cell: Cell) -> _Fall:
        """Among all classes together and each that can be judged, or else of the one class."""
        names = [self.class_name]
        if self.class_name is None and len(self.unchanged.classes) > 1:
            names += self.unchanged.classes
        falls = [_Fall(0, "recall", self.class_name)]
        for name in names:
            before = self._before(cell).of(name)
            if before and (now := cell.of(name)) and now.status != "unclear":
                falls += [_Fall(size, rate, name) for rate, size in now.falls_from(before).items()]
        return max(falls, key=lambda fall: fall.size)

    def _badness(self, cell: Cell) -> tuple[bool, float]:
        figures = cell.of(self.class_name)
        return bool(figures and figures.labels and not figures.correct), self._largest(cell).size

    def _failure(self, cell: Cell) -> str:
        amount = strengths_in_words(self.change, [cell])
        was_just_named = len(self._with("fails")) == 1 and not self._with("unclear")
        start = "" if not amount else "At that strength, " if was_just_named else f"At {amount}, "
        return capitalised(f"{start}{self._what_fell(cell)}.")

    def _what_fell(self, cell: Cell) -> str:
        figures = _existing(cell, self.class_name)
        if not figures.predictions:
            return "it finds nothing" if self.class_name is None else f"it finds no {self.class_name}"
        if figures.recall < _ALMOST_NONE * _existing(self._before(cell), self.class_name).recall and figures.labels:
            found = f"{figures.correct:,} of {figures.labels:,} boxes"
            return f"it finds almost nothing: {found} are found with the right class and place"
        fall = self._largest(cell)
        before = getattr(_existing(self._before(cell), fall.class_name), fall.rate)
        now = getattr(_existing(cell, fall.class_name), fall.rate)
        subject = fall.rate if fall.class_name is None else f"the {fall.rate} of {fall.class_name}"
        return f"{subject} falls from {before:.2f} to {now:.2f}" + (" in what stays in view" if cell.in_view else "")


def _f1(cell: Cell) -> float:
    figures = cell.overall
    return 2 * figures.correct / max(figures.labels + figures.predictions, 1)


def _existing(cell: Cell, class_name: str | None) -> Figures:
    return cell.overall if class_name is None else cell.classes[class_name]
