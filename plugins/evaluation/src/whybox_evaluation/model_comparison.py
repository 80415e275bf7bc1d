"""Several models on the same images: the figures of each, and how the evaluated one differs from the others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from whybox_evaluation.compared_models import Compared
from whybox_evaluation.error_changes import ErrorChanges
from whybox_evaluation.intervals import Jackknife
from whybox_evaluation.model_facts import model_record
from whybox_evaluation.scores import Scoring
from whybox_evaluation.uncertainty import Resampling, allow_for_each_other, differences, figures_with_intervals

_TELLING_COUNT = 10
_TELLING_SHARE = 0.05
"""So many predictions under another model's threshold are more than the chance of a small sample."""


def compare_models(
    own: Compared, scoring: Scoring, ours: Jackknife, others: Mapping[Compared, Scoring], resampling: Resampling
) -> tuple[dict[str, Any], dict[str, ErrorChanges]]:
    """The keys `models` and `comparisons` of an evaluation's JSON, and the changes of errors against each model."""
    classes = scoring.listed_names

    def row(model_name: str, jackknife: Jackknife) -> dict[str, Any]:
        of_classes = {each: figures_with_intervals(jackknife, each) for each in classes}
        return {"name": model_name, **figures_with_intervals(jackknife), "classes": of_classes}

    models = [row(own.name, ours)]
    comparisons: list[dict[str, Any]] = []
    changes = {}
    for rival, other in others.items():
        theirs = resampling.jackknife(other)
        models.append(row(rival.name, theirs))
        changes[rival.name] = ErrorChanges(scoring, other)
        comparisons.append(
            {
                "other": rival.given,
                "name": rival.name,
                "model": model_record(rival.model) if rival.model else None,
                "note": resampling.note(ours.differences(theirs), "difference", ours, theirs),
                "unequal_thresholds": _unequal_thresholds({own: scoring, rival: other}),
                **differences(ours, theirs),
                "classes": {each: differences(ours, theirs, each) for each in classes},
                **changes[rival.name].counts(),
            }
        )
    allow_for_each_other([compared["map"] for compared in comparisons if "map" in compared])
    keys: dict[str, Any] = {"models": models, "comparisons": comparisons}
    if len(comparisons) == 1:
        keys["comparison"] = comparisons[0]
    return keys, changes


def _unequal_thresholds(pair: Mapping[Compared, Scoring]) -> str:
    """A sentence if one model's predictions were cut off higher than the other's, which lowers its AP and recall."""
    scores = {model: scoring.matcher.found.score for model, scoring in pair.items()}
    if not all(map(len, scores.values())):
        return ""
    floors = {it: it.model.adapter.options.conf if it.model else float(scores[it].min()) for it in pair}
    lenient, strict = sorted(floors, key=floors.__getitem__)
    weaker = int((scores[lenient] < floors[strict]).sum())
    least = 1 if lenient.model and strict.model else max(_TELLING_COUNT, _TELLING_SHARE * len(scores[lenient]))
    if weaker < least:
        return ""
    return (
        f"{strict.name} has no prediction under a confidence of {floors[strict]:.2g}, and {lenient.name} has "
        f"{weaker:,}. If their thresholds differ, the comparison is not fair: predict again with one threshold."
    )
