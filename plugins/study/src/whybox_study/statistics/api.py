"""`stats`: from a run to its tables."""

from __future__ import annotations

import os

from whybox.progress import Progress, silent
from whybox_study.statistics.result import Statistics

PathLike = str | os.PathLike[str]


def stats(
    project: PathLike,
    *,
    run: str | None = None,
    compare: str | None = None,
    unit: str = "animal",
    units: PathLike | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    progress: Progress = silent,
) -> Statistics:
    """Summarise a run over animals. Files are written only with `out`."""
    raise NotImplementedError
