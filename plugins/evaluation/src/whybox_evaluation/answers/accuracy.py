"""Question 2: how good is the detector?"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import whybox
from whybox.progress import Progress
from whybox.questions import Answer, Number, Support, sentences_of
from whybox.text import counted, listed, some_of
from whybox_evaluation.answers.citations import CITATIONS
from whybox_evaluation.answers.evaluations import KeptEvaluation, comparisons, evaluations, of_each_model
from whybox_evaluation.report.answer import group_sentences, groups_differ, threshold_phrase
from whybox_evaluation.report.methods import interval_sentences, matching_sentences
from whybox_evaluation.report.numbers import Digits, is_clear

_AP50 = "Average precision at an overlap of 0.5 (AP .50)"
_MAP = "Mean average precision (mAP .50:.95)"
_LABELS = {
    "recall": "Labels that were found (recall)",
    "precision": "Detections that were correct (precision)",
    "ap50": _AP50,
    "map": _MAP,
}

_BIASES = {
    "nearly duplicate": "But some of these images are almost the same as training images.",
    "flatter": "But some of these images belong to a training set, so the numbers may be too good.",
    "model-labelled": "But some of the labels are a model's own boxes, so the numbers may be too good.",
    "not those of typical frames": "But some of these images were chosen because they are hard, and are not typical.",
}
"""Words of an evaluation's warnings, each with what the answer then says at once."""


def answers(project: whybox.Project) -> Iterator[Answer]:
    found = evaluations(project)
    own = of_each_model(found)
    for each in own:
        if each.out_of_date:
            yield Answer(each.detectors[:1], each.kept.result_id, out_of_date=each.out_of_date)
        else:
            yield _of_the_evaluated(each)
    told = {(each.detectors[0], each.labels) for each in own if not each.out_of_date}
    for each in comparisons(found):
        for place, detector in enumerate(each.detectors):
            if (detector, each.labels) not in told:
                told.add((detector, each.labels))
                yield _of_a_compared(each, place)
        yield _comparison(each)


def number(label: str, value: float, interval: list[float] | None, *, is_share: bool = True) -> Number:
    low, high = interval or (None, None)
    return Number(label, value, low, high, "percent" if is_share else "plain")


def _numbers(values: dict[str, Any]) -> dict[str, Number]:
    """`values` has a `value` and an `interval` for each figure that exists."""
    return {
        key: number(label, values[key]["value"], values[key]["interval"], is_share=key in ("recall", "precision"))
        for key, label in _LABELS.items()
        if key in values
    }


def _in_brief(numbers: dict[str, Number], evaluation: KeptEvaluation, never_found: Sequence[str] = ()) -> str:
    start = f"On {evaluation.images}"
    if "recall" not in numbers:
        return f"{start}, there is no labelled box, so the accuracy cannot be measured."
    if "precision" not in numbers:
        return f"{start}, the detector found nothing."
    sentence = (
        f"{start}, the detector found {numbers['recall'].shown} of the labelled boxes, and "
        f"{numbers['precision'].shown} of its detections were correct."
    )
    if never_found:
        sentence += f" It found no labelled box of {some_of(never_found)}."
    if biases := _biases(evaluation):
        return " ".join([sentence, *biases])
    if "near_duplicates" not in evaluation.figures:
        return f"{sentence} It was not checked whether these images were also used in training."
    return sentence


def _biases(evaluation: KeptEvaluation) -> list[str]:
    warnings = evaluation.figures["warnings"]
    first_fitting = (next((text for words, text in _BIASES.items() if words in it), "") for it in warnings)
    return list(dict.fromkeys(filter(None, first_fitting)))


def _weakest_classes(figures: dict[str, Any]) -> Iterator[str]:
    for key, count in (("recall", "labels"), ("precision", "predictions")):
        values = {name: row[key] for name, row in figures["class_details"].items() if row[count]}
        if len(set(values.values())) > 1:
            lowest = min(values.values())
            names = [f"“{name}”" for name, value in values.items() if value == lowest]
            yield f"{key.capitalize()} is lowest for {some_of(names)}, at {number('', lowest, None).shown}."


def _of_the_evaluated(evaluation: KeptEvaluation) -> Answer:
    figures = evaluation.figures
    intervals = figures.get("intervals", {})
    counts = {"recall": figures["labels"], "precision": figures["predictions"]}
    exist = [key for key in _LABELS if figures[key] is not None and counts.get(key, 1)]
    numbers = _numbers({key: {"value": figures[key], "interval": intervals.get(key)} for key in exist})
    digits = Digits(figures["labels"])
    never_found = [
        f"“{name}”" for name, row in figures["class_details"].items() if row["labels"] and not row["correct"]
    ]
    further = [" ".join(_weakest_classes(figures)), " ".join(group_sentences(figures, digits))]
    return Answer(
        evaluation.detectors[:1],
        evaluation.kept.result_id,
        [_in_brief(numbers, evaluation, never_found), *filter(None, further)],
        list(numbers.values()),
        [*figures["warnings"], *_limits(evaluation), _of_the_threshold(figures)],
        complete=bool(figures["labels"]),
        concern=groups_differ(figures) or not figures["correct"] or bool(never_found or _biases(evaluation)),
        support=functools.partial(_support, evaluation),
    )


def _of_the_threshold(figures: dict[str, Any]) -> str:
    return (
        f"The detector was tested {threshold_phrase(figures)}. Another threshold gives other numbers, also for the "
        "average precision."
    )


def _limits(evaluation: KeptEvaluation) -> Iterator[str]:
    figures = evaluation.figures
    yield (
        f"The labels come from {evaluation.place}. If the model was trained on these images, or on other frames of "
        "the same videos, it will probably do worse on new videos."
    )
    intervals = figures.get("intervals")
    if not intervals:
        yield "There are no intervals, because it is not known which video or animal each image shows."
    elif intervals["note"] and not any(intervals["note"] in warning for warning in figures["warnings"]):
        yield intervals["note"]
    yield "The labels are taken to be true. A wrong label counts as an error of the detector."


def _support(evaluation: KeptEvaluation, progress: Progress) -> Support:
    from whybox_evaluation.report.page import Page

    page = Page(evaluation.opened, progress)
    figures = page.drawn("accuracy", "groups")
    details = [part for name in ("accuracy", "threshold", "groups") for part in page.section(name)]
    details = [part for part in details if not any(part is figure for figure in figures)]
    alone = {key: value for key, value in evaluation.figures.items() if key != "comparisons"}
    return Support(figures, details, _methods(evaluation, alone), CITATIONS)


def _methods(evaluation: KeptEvaluation, figures: dict[str, Any]) -> list[str]:
    rest = sentences_of(" ".join([*matching_sentences(figures), *interval_sentences(figures)]))
    boxes = counted(figures["labels"], "labelled box", "labelled boxes")
    return [f"Accuracy was measured on {evaluation.images}, with {boxes}.", *rest]


def _of_a_compared(evaluation: KeptEvaluation, place: int) -> Answer:
    numbers = _numbers(evaluation.figures["models"][place])
    return Answer(
        [evaluation.detectors[place]],
        evaluation.kept.result_id,
        [_in_brief(numbers, evaluation)],
        list(numbers.values()),
        list(_limits(evaluation)),
        complete="recall" in numbers,
        concern=bool(_biases(evaluation)),
    )


def _comparison(evaluation: KeptEvaluation) -> Answer:
    ours, *others = (detector.name for detector in evaluation.detectors)
    compared = evaluation.figures["comparisons"]
    rows = {name: row["map"] for name, row in zip(others, compared, strict=True) if "map" in row}
    unfair = [row["unequal_thresholds"] for row in compared if row["unequal_thresholds"]]
    sentence = "The models had different thresholds, so their numbers do not show which is better."
    if not unfair:
        sentence = " ".join(_which_is_better(ours, rows)) or "The models cannot be compared without labelled boxes."
    numbers = [
        number(f"{_MAP} of {ours} minus that of {name}", row["difference"], row["interval"], is_share=False)
        for name, row in rows.items()
    ]
    limits = [*unfair, "Another measure, such as recall for one class, may favour another model. See the details."]
    if len(others) > 1:
        limits.append(f"Each model was compared only with {ours}, and not with the others.")
    support = functools.partial(_comparison_support, evaluation)
    return Answer(evaluation.detectors, evaluation.kept.result_id, [sentence], numbers, limits, support=support)


def _which_is_better(ours: str, rows: dict[str, Any]) -> Iterator[str]:
    clear = {name: row["difference"] for name, row in rows.items() if is_clear(row)}
    if better := [name for name, difference in clear.items() if difference < 0]:
        yield f"By mean average precision, {some_of(better)} {'are' if better[1:] else 'is'} better than {ours}."
    if worse := [name for name, difference in clear.items() if difference > 0]:
        yield f"By mean average precision, {ours} is better than {some_of(worse)}."
    if unclear := [name for name in rows if name not in clear]:
        yield f"These images do not show whether {ours} is better or worse than {listed(unclear, 'or')}."


def _comparison_support(evaluation: KeptEvaluation, progress: Progress) -> Support:
    from whybox_evaluation.report.page import Page

    page = Page(evaluation.opened, progress)
    figures = page.drawn("models")
    details = [part for part in page.section("models") if not any(part is figure for figure in figures)]
    alone = {key: value for key, value in evaluation.figures.items() if key != "comparisons"}
    said = _methods(evaluation, alone)
    methods = [sentence for sentence in _methods(evaluation, evaluation.figures) if sentence not in said]
    return Support(
        figures, details, [f"The models were compared on the same {evaluation.images}.", *methods], CITATIONS
    )
