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
    "localisation": (
        "a box of the right class that fits badly",
        "Check that all boxes are drawn in the same way, and then label more frames.",
    ),
    "classification": (
        "a box of the wrong class",
        "Label more frames in which the classes are hard to tell apart.",
    ),
    "duplicate": (
        "a second box on a label that was found already",
        "Label more frames like those with the second box.",
    ),
    "background": (
        "a box on no label",
        "Check that no animal lacks its label, and then label more frames that show these places.",
    ),
    "both": (
        "a box of the wrong class that also fits badly",
        "Label more frames in which animals are close together, or the classes are hard to tell apart.",
    ),
    "missed": ("a label that the detector did not find", "Label more frames like those with the misses."),
}
"""What each kind of error is, and what to do if it is the most common."""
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
        sentences = [
            " ".join(
                [f"On {counted(figures['images'], 'image')}, the detector made {counts}.", *_commonest_kind(figures)]
            )
        ]
        sentences += [*_worst_videos(figures), Message("", _GRAB)]
        limits.append("A box of the wrong class, or one that fits badly, can count both as false and as a miss.")
        limits.append(
            "The advice is based on the errors on these images. We did not test whether following it helps. Do not "
            "train on the frames that you use for the evaluation."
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
    counts = {kind: figures["errors"][kind]["misses" if kind == "missed" else "false_positives"] for kind in _KINDS}
    kind = max(counts, key=counts.__getitem__)
    if list(counts.values()).count(counts[kind]) > 1:
        yield "No one kind of error is the most common. Label more frames like those with errors."
        return
    what, advice = _KINDS[kind]
    how_often = f"most common error ({counts[kind]:,} times)" if counts[kind] > 1 else "error"
    yield f"The {how_often} is {what}. {advice}"


def _error_share(row: dict[str, Any]) -> float:
    errors = sum(_errors(row))
    return float(errors / (errors + row["correct"])) if errors else 0.0


def _worst_videos(figures: dict[str, Any]) -> Iterator[str]:
    videos = [row for row in figures["errors_by"]["video"] if row["video"] != NO_VIDEO]
    worst = [row for row in videos[:_MOST_VIDEOS] if row["false_positives"] + row["misses"]]
    if worst and len(videos) > _MOST_VIDEOS:
        errors = sum(row["false_positives"] + row["misses"] for row in worst)
        images = sum(row["images"] for row in worst)
        yield (
            f"Look first at {listed([row['video'] for row in worst])}, with {errors:,} of the "
            f"{sum(_errors(figures)):,} errors on {images:,} of the {figures['images']:,} images."
        )


def _numbers(figures: dict[str, Any]) -> Iterator[Number]:
    """Of all classes together, and then of those with the highest shares of errors."""
    intervals = figures.get("intervals", {})
    ranked = sorted(figures["class_details"].items(), key=lambda item: -_error_share(item[1]))
    of_classes = [(f" ({name})", row, intervals.get("classes", {}).get(name, {})) for name, row in ranked]
    for ending, row, its_intervals in [("", figures, intervals), *(of_classes[:_MOST_CLASSES] if ranked[1:] else ())]:
        for key, count, words in (
            ("precision", "predictions", "Detections that were false"),
            ("recall", "labels", "Labels that were missed"),
        ):
            if row[count]:
                interval = its_intervals.get(key)
                yield number(f"{words}{ending}", 1 - row[key], interval and [1 - interval[1], 1 - interval[0]])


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
    methods = ["False detections and misses were sorted into kinds of error by the TIDE method."]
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
        sentences.append(f"Compared with {name}, {ours} avoids {only_theirs}, and makes {only_ours} of its own.")
    limits = ["These counts have no interval. Question 2 says whether one model is clearly better."]
    return Answer(evaluation.detectors, evaluation.kept.result_id, [" ".join(sentences)], limits=limits)
