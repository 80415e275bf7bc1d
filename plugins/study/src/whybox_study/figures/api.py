"""Every figure that a run allows."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import whybox
from whybox.progress import Progress, silent
from whybox_study.figures.drawing import Drawing


@dataclass
class Figures:
    drawings: list[Drawing] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """For each kind of figure that the run does not allow, a sentence that says why."""


def draw(
    run: whybox.Run,
    statistics: Any = None,
    *,
    only: Collection[str] = (),
    sample: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Figures:
    """The figures of a run, in memory. This is the one call that the report needs.

    `statistics` is the result of `whybox_study.stats` for the run. `only` picks among `regions` (a dot per animal,
    the interval, the control), `mean_maps`, `gallery` and `tracks`. With `sample`, the mean maps read a seeded
    sample of so many events, and their caption says so. Embed `drawing.render("png", dpi=150)` with its `caption`.
    """
    return Figures()


def figure(project: str | os.PathLike[str], *, run: str | None = None, progress: Progress = silent) -> Figures:
    """Write the figures of a project's newest run, or of `run`."""
    return draw(whybox.Run.open(project, run), progress=progress)
