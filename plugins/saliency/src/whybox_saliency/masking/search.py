"""The smallest part of the frame that gives the score by itself, and takes it away when it is hidden."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from whybox import Explainer, Result, Subject
from whybox.arrays import Array, Rect
from whybox.geometry import inside_mask
from whybox.settings import Spelled
from whybox_saliency.faithfulness import box_area
from whybox_saliency.masking.cell_scores import CellScorer, Grid
from whybox_saliency.masking.cell_search import CellSearch
from whybox_saliency.masking.settings import MaskingSettings, check_positive, hidden_frame

SMALLEST_CELL = 8
CELLS_ACROSS = 18
CORE_AREAS = np.geomspace(0.05, 1.5, 12)
"""The sizes, in areas of the box, among which the core's is chosen."""
NEARLY = 0.1
"""How much of the score the core may do worse by than the best of those sizes."""


class SearchSettings(MaskingSettings):
    cell_size: Annotated[int | None, Spelled("N")] = Field(
        None,
        ge=1,
        le=4096,
        description="Side of the finest cells, in frame pixels. Default: an 18th of the box's, and at least 8.",
    )
    pace: float = Field(
        0.13,
        ge=0.02,
        le=0.5,
        description="Share of the finest cells that a round drops. A smaller share is slower, and gives a better map.",
    )


class Search(Explainer[SearchSettings]):
    name = "search"
    description = "finds the smallest part of the frame that gives the score alone, and takes it away when hidden"
    settings = SearchSettings

    def validate(self, subject: Subject, settings: SearchSettings) -> None:
        check_positive(subject, settings)

    def explain(self, subject: Subject, settings: SearchSettings) -> Result:
        check_positive(subject, settings)
        area = box_area(subject.target)
        scorer = CellScorer(subject, hidden_frame(subject))
        side = settings.cell_size or max(SMALLEST_CELL, round(math.sqrt(area) / CELLS_ACROSS))
        grid = Grid(side, *subject.frame.shape[:2])
        order = CellSearch(scorer, grid, area, settings.pace).order(subject.progress)
        ranks = np.argsort(order)

        growth = _growth(scorer, grid, ranks, area)
        best = growth.smallest_that_decides()
        priority = grid.spread(_priorities(ranks, growth.counts[best]))
        core = priority > 0.5
        pixels_so_far = np.cumsum(grid.sums(np.ones(priority.shape, bool))[order])

        alone_score = growth.alone * scorer.original
        without_score = growth.without * scorer.original
        notes = [
            f"The core (above 0.5) is {core.sum() / area:.0%} of the box's area · shown alone it scores "
            f"{alone_score[best]:.3g} · with it hidden the frame scores {without_score[best]:.3g}",
            f"{scorer.count} trials, down to cells of {side} px · other parts may give the score too",
        ]
        if growth.alone[0] > 0.5:
            notes.append(f"With all hidden the score is still {alone_score[0]:.3g}: try another baseline")
        elif growth.gaps.max() < 0.5:
            notes.append("No small part was found that decides the score, so the map means little")
        return Result(
            arrays={
                "priority": priority,
                "curve_pixels": np.insert(pixels_so_far, 0, 0)[growth.counts].astype(np.int64),
                "curve_alone": alone_score,
                "curve_without": without_score,
                "roi": np.array(_surroundings(core | inside_mask(subject.target, core.shape)), np.int32),
            },
            map="priority",
            map_definition="The order in which the search gave up the cells, 1 for the last. Those above 0.5 are the "
            "core: the smallest set that it found to give the score when shown alone, and to take it away when "
            "hidden. The values are ranks, not amounts of score.",
            scale_label="Kept longest by the search (the core is above 0.5)",
            notes=notes,
            columns={
                "reference_score": scorer.original,
                "matching_status": scorer.reference.status,
                "n_perturbations": scorer.count,
            },
            meta={
                "cell_size": side,
                "core_pixels": int(core.sum()),
                "core_alone_score": float(alone_score[best]),
                "core_hidden_score": float(without_score[best]),
            },
        )


@dataclass(frozen=True)
class _Growth:
    """The shares of the score with the best `counts` cells shown alone, and hidden. The first count is 0."""

    counts: Array
    alone: Array
    without: Array

    @property
    def gaps(self) -> Array:
        """How much of the score each set decides, without the empty one."""
        return np.asarray(np.minimum(self.alone, 1) - np.minimum(self.without, 1))[1:]

    def smallest_that_decides(self) -> int:
        """The place in `counts` of the core."""
        return 1 + int(np.argmax(self.gaps >= self.gaps.max() - NEARLY))


def _growth(scorer: CellScorer, grid: Grid, ranks: Array, area: int) -> _Growth:
    sizes = np.clip(np.ceil(CORE_AREAS * area / grid.side**2), 1, grid.count).astype(int)
    counts = np.unique([0, *sizes])
    alone = scorer.growing(grid, (ranks < count for count in counts), alone=True)
    without = scorer.growing(grid, (ranks < count for count in counts), alone=False)
    return _Growth(counts, alone, without)


def _priorities(ranks: Array, core_cells: int) -> Array:
    """From 1 down to 0.5 within the core, and from 0.25 down outside it."""
    along = ranks / core_cells
    return np.where(along < 1, 1 - along / 2, 0.25 / np.maximum(along, 1) ** 2).astype(np.float32)


def _surroundings(mask: Array) -> Rect:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    margin = max(width, height) // 3
    return (
        max(0, x - margin),
        max(0, y - margin),
        min(mask.shape[1], x + width + margin),
        min(mask.shape[0], y + height + margin),
    )
