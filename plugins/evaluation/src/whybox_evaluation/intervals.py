"""Intervals from resampling whole videos or animals, whose frames are not independent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.progress import Progress
from whybox_evaluation.ap import average_precision, headline
from whybox_evaluation.scoring import Scoring

FIGURES = ("map", "ap50", "ap75", "precision", "recall")
FEW_GROUPS = 10


def resample(
    scorings: Sequence[Scoring], groups: Sequence[str], draws: int, seed: int, progress: Progress
) -> tuple[Array, dict[str, Any]]:
    """The figures by draw, model and `FIGURES`, and the facts of the draws. Every model gets the same draws."""
    names, group = np.unique(groups, return_inverse=True)
    count, random = len(names), np.random.default_rng(seed)
    figures, lacking = np.empty((draws if count > 1 else 0, len(scorings), len(FIGURES))), 0
    for draw in range(len(figures)):
        copies = np.bincount(random.integers(count, size=count), minlength=count)[group]
        for model, scoring in enumerate(scorings):
            figures[draw, model], whole = figures_of(scoring, copies)
        lacking += not whole
        progress("draws", draw + 1, draws)
    return figures, {"groups": count, "draws": len(figures), "seed": seed, "draws_lacking_a_class": lacking}


def figures_of(scoring: Scoring, copies: Array) -> tuple[Array, bool]:
    """`FIGURES` if each image counted so many times, and whether every class with labels still has some."""
    matcher, verdicts = scoring.matcher, scoring.at_50
    ap = average_precision(matcher, scoring.matches, matcher.regular, copies=copies)
    weight = copies[matcher.found.image]
    correct, labels = weight @ verdicts.hit, copies[matcher.truth.image] @ matcher.regular
    rates = correct / max(weight @ verdicts.counted, 1), correct / labels if labels else None
    whole = not np.isnan(ap[0, scoring.listed & (scoring.positives > 0)]).any()
    return np.array([*headline(ap[:, scoring.listed]).values(), *rates], float), whole


def percentiles(figures: Array) -> dict[str, list[float] | None]:
    """The 95% interval of each figure, over the draws that have it."""
    known = [column[~np.isnan(column)] for column in figures.T]
    return {
        name: np.percentile(values, [2.5, 97.5]).tolist() if len(values) else None
        for name, values in zip(FIGURES, known, strict=True)
    }
