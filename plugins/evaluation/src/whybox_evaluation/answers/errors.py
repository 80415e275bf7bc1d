"""Question 5: where does the detector fail, and what should be labelled next?"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import whybox
from whybox.errors import Message, Remedy
from whybox.progress import Progress
from whybox.questions import Answer, Number, Support
from whybox.reports import Gallery, Heading, Part
from whybox.text import counted, listed
from whybox_evaluation.answers.accuracy import number
from whybox_evaluation.answers.citations import CITATIONS
from whybox_evaluation.answers.evaluations import KeptEvaluation, comparisons, evaluations, of_each_model
from whybox_evaluation.error_groups import NO_VIDEO

_KINDS = {
    "localisation": "a box of the right class that fits badly",
    "classification": "a box on a labelled animal, but of the wrong class",
    "duplicate": "a second box on a label that was found already",
    "background": "a box on no label",
    "both": "a box of the wrong class that also fits badly",
}
_MOST_VIDEOS = 3
_MOST_CLASSES = 6
_MOST_PICTURES = 12
_GRAB = Remedy(
    "`whybox grab VIDEO --model WEIGHTS --out FOLDER` picks the frames that are most worth labelling.",
    action="grab_frames",
)
_COLOURS = "Labels are blue and detections are orange."


def answers(project: whybox.Project) -> Iterator[Answer]:
    found = evaluations(project)
    for each in of_each_model(found):
        if each.out_of_date:
            yield Answer(each.detectors[:1], each.kept.result_id, out_of_date=each.out_of_date)
        else:
            yield _answer(each)
    yield from map(_changes, comparisons(found))


def _errors(row: dict[str, Any]) -> tuple[int, int]:
    """The false detections and the misses, of one class or of all."""
    return row["predictions"] - row["correct"], row["labels"] - row["correct"]


def _answer(evaluation: KeptEvaluation) -> Answer:
    figures = evaluation.figures
    false, misses = _errors(figures)
    counts = f"{counted(false, 'false detection')} and {counted(misses, 'miss', 'misses')}"
    sentences = [f"On {evaluation.images}, the detector made no error."]
    limits = ["Only the labelled images were checked. The detector may fail in situations that they do not show."]
    if false or misses:
        sentences = [" ".join([f"The detector made {counts}.", *_commonest_kind(figures), *_next_labels(figures)])]
        sentences += [*_worst_videos(figures), Message("", _GRAB)]
        limits.append(
            "The advice follows the numbers of errors on these images, and was not tested by retraining. Keep the "
            "frames that you train on apart from those that you evaluate on."
        )
    return Answer(
        evaluation.detectors[:1],
        evaluation.kept.result_id,
        sentences,
        list(_numbers(figures)),
        limits,
        complete=bool(figures["labels"]),
        support=functools.partial(_support, evaluation),
    )


def _commonest_kind(figures: dict[str, Any]) -> Iterator[str]:
    counts = {kind: figures["errors"][kind]["false_positives"] for kind in _KINDS}
    kind = max(counts, key=counts.__getitem__)
    if list(counts.values()).count(counts[kind]) == 1 and sum(counts.values()) > 1:
        yield f"The most common false detection ({counts[kind]:,}) is {_KINDS[kind]}."


def _error_share(row: dict[str, Any]) -> float:
    errors = sum(_errors(row))
    return float(errors / (errors + row["correct"])) if errors else 0.0


def _next_labels(figures: dict[str, Any]) -> Iterator[str]:
    shares = {name: _error_share(row) for name, row in figures["class_details"].items()}
    if len(set(shares.values())) > 1:
        worst = [f"“{name}”" for name, share in shares.items() if share == max(shares.values())]
        yield f"The share of errors is highest for {listed(worst[:_MOST_CLASSES])}, so label more of that first."


def _worst_videos(figures: dict[str, Any]) -> Iterator[str]:
    videos = [row for row in figures["errors_by"]["video"] if row["video"] != NO_VIDEO]
    worst = [row for row in videos[:_MOST_VIDEOS] if row["false_positives"] + row["misses"]]
    if worst and len(videos) > _MOST_VIDEOS:
        errors = sum(row["false_positives"] + row["misses"] for row in worst)
        images = sum(row["images"] for row in worst)
        yield (
            f"The most errors are in {listed([row['video'] for row in worst])}: {errors:,} of "
            f"{sum(_errors(figures)):,}, on {images:,} of the {figures['images']:,} images."
        )


def _numbers(figures: dict[str, Any]) -> Iterator[Number]:
    """The class with the highest share of errors comes first."""
    intervals = figures.get("intervals", {}).get("classes", {})
    ranked = sorted(figures["class_details"].items(), key=lambda item: -_error_share(item[1]))
    for name, row in ranked[:_MOST_CLASSES]:
        for key, count, words in (
            ("precision", "predictions", "Detections that were false"),
            ("recall", "labels", "Labels that were missed"),
        ):
            if row[count]:
                interval = intervals.get(name, {}).get(key)
                yield number(f"{words} ({name})", 1 - row[key], interval and [1 - interval[1], 1 - interval[0]])


def _support(evaluation: KeptEvaluation, progress: Progress) -> Support:
    from whybox_evaluation.report.gallery import pictures, worst
    from whybox_evaluation.report.page import Page

    result = evaluation.opened
    page = Page(result, progress)
    figures: list[Part] = []
    if result.errors:
        shown = pictures(worst(result.errors, _MOST_PICTURES), result.scoring, progress)
        figures = [Gallery(shown), f"The false detections with the highest scores, and some misses. {_COLOURS}"]
    details = page.section("errors")
    methods = ["False detections and misses were sorted into the kinds of error of TIDE."]
    if suspects := result.suspect_labels(_MOST_PICTURES):
        introduction = (
            "Here a detection with a high score disagrees with the labels. Often the detector is wrong, and not the "
            f"label, so look before you change one. {_COLOURS}"
        )
        details += [Heading("Labels to check"), introduction, Gallery(pictures(suspects, result.scoring, progress))]
    return Support(figures, details, methods, CITATIONS)


def _changes(evaluation: KeptEvaluation) -> Answer:
    ours, *others = (detector.name for detector in evaluation.detectors)
    sentences = []
    for name, row in zip(others, evaluation.figures["comparisons"], strict=True):
        only_theirs, only_ours = (counted(sum(row[key].values()), "error") for key in ("mended", "added"))
        sentences.append(
            f"{name} makes {only_theirs} that {ours} does not, and {ours} makes {only_ours} that it does not."
        )
    limits = ["These counts have no interval. Question 2 says whether one model is clearly better."]
    return Answer(evaluation.detectors, evaluation.kept.result_id, [" ".join(sentences)], limits=limits)
