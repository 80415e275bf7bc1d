"""Accuracy in each group of animals, such as a genotype, and the differences between the groups."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np

from whybox.study.animals import MIN_ANIMALS
from whybox_evaluation.readers import first_few
from whybox_evaluation.scores import Scoring
from whybox_evaluation.uncertainty import Resampling, allow_for_each_other, differences, figures_with_intervals

MOST_FOR_ALL_PAIRS = 6
"""Of more groups, each is compared with the first alone."""


def animal_groups(scoring: Scoring, group_of: list[str | None], resampling: Resampling) -> dict[str, Any]:
    """The key `animal_groups` of an evaluation's JSON. `group_of` has the group of each image."""
    names = sorted(set(filter(None, group_of)))
    matcher = scoring.matcher
    groups = {}
    jackknives = {}
    for name in names:
        among = np.array([group == name for group in group_of])
        jackknife = jackknives[name] = resampling.jackknife(scoring, among)
        groups[name] = {
            "animals": len(np.unique(resampling.animal_of[among])),
            "images": int(among.sum()),
            "labels": int((among[matcher.truth.image] & matcher.regular).sum()),
            **figures_with_intervals(jackknife),
            "classes": {each: figures_with_intervals(jackknife, each) for each in scoring.listed_names},
        }
    pairs = list(combinations(names, 2))
    if len(names) > MOST_FOR_ALL_PAIRS:
        pairs = pairs[: len(names) - 1]
    compared: list[dict[str, Any]] = []
    for first, second in pairs:
        ours = jackknives[first]
        theirs = jackknives[second]
        classes = {each: differences(ours, theirs, each) for each in scoring.listed_names}
        of_all = differences(ours, theirs)
        if _labelled_classes(groups[first]) != _labelled_classes(groups[second]):
            # Each group's AP is a mean over its own classes.
            of_all = {key: row for key, row in of_all.items() if key in ("precision", "recall")}
        compared.append({"group": first, "other": second, **of_all, "classes": classes})
    of_classes = [found for pair in compared for found in pair["classes"].values()]
    allow_for_each_other([found[key] for found in of_classes for key in ("precision", "recall") if key in found])
    return {"groups": groups, "differences": compared, "note": _note(groups, resampling.unit)}


def _labelled_classes(group: dict[str, Any]) -> set[str]:
    return {name for name, figures in group["classes"].items() if "recall" in figures}


def _note(groups: dict[str, Any], unit: str) -> str:
    """Why some figures have no interval. Empty if all have one."""
    if small := [name for name, group in groups.items() if group["animals"] < MIN_ANIMALS]:
        return f"An interval needs {MIN_ANIMALS} {unit}s, and there are fewer in {first_few(small)}."
    rows = [row for group in groups.values() for figures in group["classes"].values() for row in figures.values()]
    if all(row["interval"] for row in rows):
        return ""
    return f"A figure has no interval if fewer than {MIN_ANIMALS} {unit}s have its boxes, or if it is the same in all."
