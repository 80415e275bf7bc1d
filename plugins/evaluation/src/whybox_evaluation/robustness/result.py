"""`Robustness`: what a sweep has found."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

from whybox.reports import as_html, as_text
from whybox.store.documents import plain
from whybox.study.kept import Kept
from whybox_evaluation.robustness import page, sentences
from whybox_evaluation.robustness.cells import Cell
from whybox_evaluation.robustness.changes import FrameChange
from whybox_evaluation.robustness.examples import Example
from whybox_evaluation.robustness.findings import Finding, cells_of, finding_of
from whybox_evaluation.robustness.new_setup import Placed

KIND = "whybox_robustness"
VERSION = 1


@dataclass(eq=False, repr=False)
class Robustness:
    """What `measure_robustness` has found. Print it for the answer and the table. A notebook shows the whole page.

    Attributes:
        model: The weights' name and hash, and the settings.
        has_labels: Without labels, the figures are of agreement with the detections on the unchanged frames.
        frames: How many were changed.
        warnings: What a reader must know.
        page: The HTML file, if one was written.
        kept: Its record in the project, if it has one.
    """

    model: dict[str, Any]
    has_labels: bool
    origin: str
    frames: int
    unit: str
    groups: int
    tolerance: float
    changes: list[FrameChange]
    unchanged: Cell
    cells: list[Cell]
    warnings: list[str]
    new: list[Placed] = field(default_factory=list)
    example_name: str = ""
    examples: list[Example] = field(default_factory=list)
    page: Path | None = None
    kept: Kept | None = None

    @functools.cached_property
    def findings(self) -> list[Finding]:
        """One for each change, with its `status` and its `text`."""
        return [finding_of(change, self.cells, self.unchanged) for change in self.changes]

    @property
    def results(self) -> list[dict[str, Any]]:
        """For each `change` and `strength`: `precision`, `recall`, `ap50`, and the same under `classes`."""
        return [cell.to_json() for cell in self.cells]

    @property
    def answer(self) -> list[str]:
        """The main results, in sentences."""
        return sentences.answer(self)

    @property
    def against(self) -> str:
        """What the detections were compared with, in words."""
        return "the labels" if self.has_labels else "its own detections on the unchanged frames"

    @property
    def has_intervals(self) -> bool:
        """Whether there were enough animals or videos for intervals."""
        return any(cell.overall.intervals["recall"] for cell in (self.unchanged, *self.cells))

    @property
    def mpc(self) -> float | None:
        """The mean performance under corruption: AP .50, averaged over each change's strengths and then over all."""
        aps = [[cell.overall.ap50 for cell in cells_of(change, self.cells)] for change in self.changes]
        means = [fmean(known) for its in aps if (known := [ap for ap in its if ap is not None])]
        return fmean(means) if means else None

    @property
    def rpc(self) -> float | None:
        """`mpc` as a share of the unchanged frames' AP .50."""
        before = self.unchanged.overall.ap50
        return self.mpc / before if before and self.mpc is not None else None

    def to_json(self) -> dict[str, Any]:
        """All figures and sentences, as JSON values."""
        of_classes = [
            finding_of(change, self.cells, self.unchanged, name)
            for name in self.unchanged.classes
            for change in self.changes
        ]
        document = {
            "kind": KIND,
            "version": VERSION,
            "whybox": version("whybox"),
            "model": self.model,
            "against": "labels" if self.has_labels else "unchanged_detections",
            "origin": self.origin,
            "frames": self.frames,
            "unit": self.unit,
            "groups": self.groups,
            "tolerance": self.tolerance,
            "answer": self.answer,
            "unchanged": self.unchanged.to_json(),
            "results": self.results,
            "findings": [finding.to_json() for finding in (*self.findings, *of_classes)],
            "mpc": self.mpc,
            "rpc": self.rpc,
            "new": [placed.to_json() for placed in self.new],
            "methods": sentences.methods(self),
            "warnings": self.warnings,
        }
        return dict(plain(document))

    def __repr__(self) -> str:
        return as_text(page.summary(self))

    def _repr_html_(self) -> str:
        return as_html(page.parts(self, page.drawings(self)))
