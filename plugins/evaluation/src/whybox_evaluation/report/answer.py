"""The main results of an evaluation in plain sentences, from the keys of `Evaluation.to_json`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from whybox.reports import Answer
from whybox.text import counted
from whybox_evaluation.mistakes import KINDS
from whybox_evaluation.readers import first_few
from whybox_evaluation.report.numbers import Digits, excludes_zero, is_clear, threshold_text

_INTERVAL = "95% interval "
_MOST_NAMED = 4
"""Of models, or of differences between groups. The tables have the rest."""


def answer(figures: dict[str, Any]) -> Answer:
    digits = Digits(figures["labels"])
    paragraphs = [
        _accuracy(figures, digits),
        [*_weakest_classes(figures, digits), *_errors(figures)],
        _models(figures, digits),
        group_sentences(figures, digits),
    ]
    return Answer(list(filter(None, map(" ".join, paragraphs))))


def threshold_phrase(figures: dict[str, Any]) -> str:
    """Which predictions count."""
    conf = figures.get("model", {}).get("conf_thresh")
    lowest = figures["lowest_score"]
    if conf is not None:
        return f"at a score threshold of {conf:g}"
    if lowest is None:
        return "without any detection"
    return f"with all its saved predictions, whose scores are at least {threshold_text(lowest, None)}"


def _accuracy(figures: dict[str, Any], digits: Digits) -> Iterator[str]:
    intervals = figures.get("intervals", {})

    def figure(key: str, word: str = "") -> str:
        return digits.with_interval(figures[key], intervals.get(key), word=word)

    source = f" of {counted(intervals['groups'], intervals['unit'])}" if intervals.get("draws") else ""
    source = "" if intervals.get("unit") == "image" else source
    split = f" in the split {figures['split']}" if figures.get("split") else ""
    images = counted(figures["images"], "image")
    name = figures["models"][0]["name"] if "models" in figures else figures["name"]
    yield f"{name} was tested on {images}{source}{split}, {threshold_phrase(figures)}."
    if figures["labels"]:
        found = f"{figures['correct']:,} of {counted(figures['labels'], 'labelled box', 'labelled boxes')}"
        yield f"It found {found}, so its recall is {figure('recall', _INTERVAL)}."
    if figures["predictions"]:
        right = f"{figures['correct']:,} of its {counted(figures['predictions'], 'detection')}"
        yield f"It was right in {right}, so its precision is {figure('precision')}."
    if figures["map"] is not None:
        yield f"Its AP .50 is {figure('ap50')}, and its mAP .50:.95 is {figure('map')}."


def _weakest_classes(figures: dict[str, Any], digits: Digits) -> Iterator[str]:
    for key, count in (("recall", "labels"), ("precision", "predictions")):
        values = {name: row[key] for name, row in figures["class_details"].items() if row[count]}
        if len(set(values.values())) > 1:
            lowest = min(values.values())
            names = [name for name, value in values.items() if value == lowest]
            classes = f"{'class' if len(names) == 1 else 'classes'} {first_few(names)}"
            yield f"{key.capitalize()} is lowest for the {classes}, at {digits.share(lowest)}."


def _errors(figures: dict[str, Any]) -> Iterator[str]:
    false = figures["predictions"] - figures["correct"]
    misses = figures["labels"] - figures["correct"]
    if not (false or misses):
        return
    yield f"The detector has {counted(false, 'false detection')} and {counted(misses, 'miss', 'misses')}."
    kind, row = max(figures["errors"].items(), key=lambda item: item[1]["false_positives"])
    if false > 1 and 2 * row["false_positives"] > false:
        many = "All false detections" if row["false_positives"] == false else "Most false detections"
        yield f"{many} ({row['false_positives']:,}) are of the kind “{kind}”: {KINDS[kind]}."


def _models(figures: dict[str, Any], digits: Digits) -> Iterator[str]:
    comparisons = [compared for compared in figures.get("comparisons", ()) if "map" in compared]
    if not comparisons:
        return
    models = figures["models"]
    ours = models[0]["name"]
    if any(compared["unequal_thresholds"] for compared in comparisons):
        yield "The models may have had different thresholds, so their figures do not show which is better."
        return
    if len(models) > 2:
        highest = max(model["map"]["value"] for model in models)
        best = first_few(model["name"] for model in models if model["map"]["value"] == highest)
        yield f"Of the {len(models)} models, the highest mAP on these images is {digits.share(highest)}, of {best}."
    if len(comparisons) > _MOST_NAMED:
        return
    for compared in comparisons:
        row = compared["map"]
        yield f"The mAP of {ours} minus that of {compared['name']} is {digits.difference(row)}."
        if is_clear(row):
            yield f"So {ours if row['difference'] > 0 else compared['name']} is better by that measure."
        elif excludes_zero(row["interval"]):
            yield f"Among {len(comparisons)} comparisons, chance could explain that."
        elif row["interval"]:
            yield "The interval includes 0, so these images do not show which of the two is better."


def groups_differ(figures: dict[str, Any]) -> bool:
    """Whether the precision or the recall of a class differs clearly between two groups."""
    return "animal_groups" in figures and any(is_clear(row) for _, row in _group_differences(figures))


def group_sentences(figures: dict[str, Any], digits: Digits) -> Iterator[str]:
    if "animal_groups" not in figures:
        return
    rows = list(_group_differences(figures))
    tested = [(words, row) for words, row in rows if row["interval"]]
    clear = [(words, row) for words, row in tested if is_clear(row)]
    made = counted(len(tested), "comparison")
    if clear:
        yield f"The detector's accuracy seems to differ between the groups of animals, in {len(clear)} of {made}."
        clear.sort(key=lambda item: -abs(item[1]["difference"]))
        yield from (f"{words} is {digits.difference(row)}." for words, row in clear[:_MOST_NAMED])
        yield "That can look like a difference in behaviour."
        if any(words.startswith("The precision") for words, _ in clear):
            yield "Precision is also lower wherever a class is rarer, even if the detector works alike."
    elif tested:
        widest = max(abs(end) for _, row in tested for end in row["interval"])
        yield f"No clear difference in precision or recall was found between the groups of animals, in {made}."
        if doubtful := sum(excludes_zero(row["interval"]) for _, row in tested):
            yield f"In {doubtful} of them the interval leaves out 0, which chance could explain among so many."
        yield f"The intervals do not rule out differences of up to {digits.share(widest)}."
    if untested := [(words, row) for words, row in rows if not row["interval"]]:
        words, row = max(untested, key=lambda item: abs(item[1]["difference"]))
        yield f"For {counted(len(untested), 'comparison')} of the groups there is no interval, and so no conclusion."
        if row["difference"]:
            yield f"The largest of these: {words[0].lower()}{words[1:]} is {digits.difference(row)}."


def _group_differences(figures: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Of precision and recall, each with the words for it.

    They are for each class, because the figures of all classes together also differ if the groups behave differently.
    """
    for pair in figures["animal_groups"]["differences"]:
        for name, found in pair["classes"].items():
            of = f" of {name}" if len(pair["classes"]) > 1 else ""
            for key in ("precision", "recall"):
                if key in found:
                    yield f"The {key}{of} in {pair['group']} minus that in {pair['other']}", found[key]
