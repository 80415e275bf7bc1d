"""The galleries of errors and of suspect labels: which are shown, and a picture and a caption of each."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from whybox.arrays import Array, Image
from whybox.errors import WhyboxError
from whybox.progress import Progress
from whybox.reports import Picture
from whybox_evaluation.mistakes import Mistake
from whybox_evaluation.readers.folder import read_image
from whybox_evaluation.report.crops import Outline, crop_of
from whybox_evaluation.scores import Scoring
from whybox_evaluation.suspects import Suspect

Subject = Mistake | Suspect
_THICK = 3


def pictures(subjects: Sequence[Subject], scoring: Scoring, progress: Progress) -> list[Picture]:
    """In the order given. One has no JPEG if its image is not at hand, and says so if that could not be read."""
    dataset = scoring.dataset
    made: dict[int, Picture] = {}
    by_image = sorted(range(len(subjects)), key=lambda place: subjects[place].image_index)
    for image, places in groupby(by_image, lambda place: subjects[place].image_index):
        path = dataset.paths[image]
        pixels = None
        problems = []
        try:
            pixels = read_image(path, dataset.levels) if path else None
        except WhyboxError as error:
            problems.append(str(error.message))
        for place in places:
            subject = subjects[place]
            jpeg = None if pixels is None else jpeg_of(subject, pixels, scoring)
            kind = [] if jpeg else [_title(subject)]  # a picture has it already
            made[place] = Picture(jpeg, subject.image, [*kind, *_caption(subject), *problems])
        progress("errors drawn", len(made), len(subjects))
    return [made[place] for place in range(len(subjects))]


def worst(errors: Sequence[Mistake], most: int) -> list[Mistake]:
    """The most confident false positives, and then misses, in equal parts."""
    misses = [error for error in errors if error.type == "miss"]
    false = sorted((error for error in errors if error.type != "miss"), key=lambda error: -(error.score or 0))
    misses = misses[: max(most // 2, most - len(false))]
    return false[: most - len(misses)] + misses


def _title(subject: Subject) -> str:
    if isinstance(subject, Suspect):
        return f"{subject.kind.replace('_', ' ')}?"
    if subject.kind == "missed":
        return "miss"
    kind = "on no label" if subject.kind == "background" else subject.kind
    return f"{'miss' if subject.type == 'miss' else 'false detection'}: {kind}"


def _caption(subject: Subject) -> list[str]:
    if isinstance(subject, Suspect):
        label = f"label {subject.label_class}, line {subject.line}" if subject.line else "no label"
        return [f"{label}; detection {subject.predicted_class} {subject.score:.2f}"]
    if subject.type == "false_positive":
        overlap = [] if subject.iou is None else [f"IoU {_iou(subject.iou)} with label {subject.other_class}"]
        return [f"detection {subject.class_name} {subject.score:.2f}", *overlap]
    if subject.iou is None:
        return [f"label {subject.class_name}", "No detection covers a tenth of it."]
    prediction = f"detection {subject.other_class} {subject.score:.2f}"
    return [f"label {subject.class_name}", f"{prediction} covers {subject.covered:.0%} of it, IoU {_iou(subject.iou)}"]


def _iou(value: float) -> str:
    """Rounded down, so that a near miss is never shown as 0.50."""
    return f"{np.floor(round(value * 100, 6)) / 100:.2f}"


def jpeg_of(subject: Subject, pixels: Image, scoring: Scoring) -> bytes:
    """The boxes in question with their surroundings, and the other labels there."""
    height, width = pixels.shape[:2]
    scale = np.array((1, 1) if scoring.dataset.in_pixels else (width, height))
    outlines = _outlines(subject, scale)
    others = []
    start, stop = np.searchsorted(scoring.matcher.truth.image, [subject.image_index, subject.image_index + 1])
    for row in range(start, stop):
        facts = scoring.labels.facts(row)
        label = Outline(np.array(facts["corners"]) * scale, facts["class_name"], is_label=True)
        if not any(shown.is_label and np.array_equal(shown.corners, label.corners) for shown in outlines):
            others.append(label)
    return crop_of(pixels, _title(subject), outlines, others)


def _outlines(subject: Subject, scale: Array) -> list[Outline]:
    """The one in question is thick, and last."""
    label: tuple[list[list[float]] | None, str | None]
    prediction: tuple[list[list[float]] | None, str | None]
    if isinstance(subject, Suspect):
        label = (subject.label_corners, subject.label_class)
        prediction = (subject.predicted_corners, subject.predicted_class)
        is_of_label = subject.label_corners is not None
    else:
        is_of_label = subject.type == "miss"
        own = (subject.corners, subject.class_name)
        other = (subject.other_corners, subject.other_class)
        label, prediction = (own, other) if is_of_label else (other, own)
    outlines = []
    if label[0]:
        outlines.append(Outline(np.array(label[0]) * scale, str(label[1]), True, _THICK if is_of_label else 1))
    if prediction[0]:
        text = f"{prediction[1]} {subject.score:.2f}"
        outlines.append(Outline(np.array(prediction[0]) * scale, text, False, 1 if is_of_label else _THICK))
    return sorted(outlines, key=lambda outline: outline.thickness)
