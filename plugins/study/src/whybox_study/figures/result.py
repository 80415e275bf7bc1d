"""What `figure` gives, and what `figures.json` records of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whybox.reports.figures import Drawing
from whybox.store.documents import pack_remedies
from whybox.store.output import VERSION
from whybox_study.statistics.result import Statistics


@dataclass
class Figures:
    """A run's drawings. `figures["mean_maps"]` gives one by its name."""

    run_id: str
    statistics: Statistics = field(repr=False)
    drawings: list[Drawing] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """For each kind of figure that was not made, a sentence that says why."""
    failed: list[str] = field(default_factory=list)
    """Those of the `skipped` that the run allows, and that a fault prevented."""
    warnings: list[str] = field(default_factory=list)
    alignment: str | None = None
    limit: float | None = None
    """The end of the colour scale. It and the `alignment` are None if no map was drawn."""
    folder: Path | None = None
    files: list[Path] = field(default_factory=list)

    def __getitem__(self, name: str) -> Drawing:
        return {drawing.name: drawing for drawing in self.drawings}[name]

    def to_json(self) -> dict[str, Any]:
        """All but the pictures, as JSON values."""
        return {
            "kind": "whybox_figures",
            "version": VERSION,
            "run_id": self.run_id,
            "alignment": self.alignment,
            "limit": self.limit,
            "skipped": self.skipped,
            "failed": self.failed,
            "warnings": self.warnings,
            **self.statistics.origin,
            "figures": [{"name": each.name, "title": each.title, "caption": each.caption} for each in self.drawings],
        }

    def record(self) -> dict[str, Any]:
        """What `figures.json` holds."""
        return pack_remedies(self.to_json())
