"""The answer, and the paragraph for the methods of a paper."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import TYPE_CHECKING

import cv2

from whybox.text import counted, listed
from whybox_evaluation.intervals import METHOD
from whybox_evaluation.robustness import new_setup, warps
from whybox_evaluation.robustness.cells import ENOUGH, ENOUGH_TO_FAIL, LARGE_FALL
from whybox_evaluation.robustness.changes import BuiltIn, FrameChange
from whybox_evaluation.robustness.findings import capitalised, cells_of, strengths_in_words

if TYPE_CHECKING:
    from whybox_evaluation.robustness.result import Robustness

_MOST_NAMED = 3
_SETTINGS = {
    "conf_thresh": "confidence threshold {:g}",
    "iou_thresh": "NMS IoU threshold {:g}",
    "input_size": "input size {} px",
    "tile": "tiles of {} px",
}


def answer(result: Robustness) -> list[str]:
    """The failures come first, and the worst of them before the others."""
    findings = result.findings
    failing = sorted((each for each in findings if each.status == "fails"), key=lambda each: each.fall, reverse=True)
    sentences = [_opening(result, len(failing)), *_of_new_setup(result), *(each.text for each in failing)]
    if holding := [each.tried for each in findings if each.status == "holds"]:
        sentences.append(f"The detector is little harmed by {listed(holding)}: it still works at every strength tried.")
    unsure = [
        each.change.title
        for each in findings
        if each.status == "holds" and any(it.is_unsure(result.tolerance) for it in cells_of(each.change, result.cells))
    ]
    if unsure:
        sentences.append(f"For {listed(unsure)}, the intervals do not rule out a failure in other {result.unit}s.")
    return sentences + [each.text for each in findings if each.status == "unclear"]


def _opening(result: Robustness, failing: int) -> str:
    before = result.unchanged.overall
    frames = counted(result.frames, "frame")
    start = (
        f"On {frames} as they are, it has a precision of {before.precision:.2f} and a recall of {before.recall:.2f}."
    )
    if not result.has_labels:
        start = f"No labels were used, so all figures are of agreement with its detections on {frames} as they are."
    return (
        f"{result.model['name']} fails under {failing or 'none'} of {counted(len(result.changes), 'change')}. {start} "
        f"“Fails” means that precision or recall falls by more than {result.tolerance:g} or to less than half, overall "
        "or for a class."
    )


def _of_new_setup(result: Robustness) -> Iterator[str]:
    if len(result.new) <= _MOST_NAMED:
        for placed in result.new:
            parts = [f"{words} {placed.in_words(axis)}" for axis, words in new_setup.AXES.items()]
            yield f"New set-up, {placed.name}: {'; '.join(parts)}."
        return
    for axis, words in new_setup.AXES.items():
        counts = Counter(placed.where(axis) or "not measured" for placed in result.new)
        parts = [f"{count} {where}" for where, count in counts.most_common()]
        yield f"New set-up, {words} of {len(result.new)} recordings: {listed(parts)}."


def model_in_words(result: Robustness) -> str:
    model = dict(result.model)
    for key, sides in (("input_size", model["input_size"]), ("tile", (model.get("tile") or ())[::-1])):
        if sides and isinstance(sides, list | tuple):
            model[key] = "×".join(map(str, sides))
    facts = [f"SHA-256 {model['sha256']}" if model["sha256"] else "a Python object, without a hash"]
    facts += [form.format(model[key]) for key, form in _SETTINGS.items() if model.get(key) is not None]
    return f"{model['name']} ({'; '.join(facts)})"


def frames_in_words(result: Robustness) -> str:
    frames = f"{counted(result.frames, 'frame')} of {counted(result.groups, result.unit)}"
    labels = result.unchanged.overall.labels
    if result.has_labels:
        return f"{frames}, with {counted(labels, 'label')} from {result.origin}"
    return f"{frames}, spaced evenly in {result.origin}, on which it made {counted(labels, 'detection')}"


def methods(result: Robustness) -> str:
    return " ".join(_methods(result))


def _methods(result: Robustness) -> Iterator[str]:
    yield (
        f"We tested the robustness of the detector {model_in_words(result)} with whybox {version('whybox')} "
        f"(OpenCV {cv2.__version__}) on {frames_in_words(result)}."
    )
    changes = listed([_described(change, result) for change in result.changes])
    yield f"We changed each frame in one way at a time, and ran the detector again. The changes were {changes}."
    yield (
        f"The detections were compared with {result.against}. One was correct if it had the class of a box there and "
        "an IoU of at least 0.5 with it. AP is the area under the all-point interpolated precision envelope."
    )
    if not result.has_labels:
        yield "These figures measure agreement, and not accuracy."
    if any(change.name in ("magnification", "rotation", "mirroring") for change in result.changes):
        yield (
            "Where the frame moved, the boxes moved with it. A box of which the new edge cut off more than "
            f"{1 - warps.IN_VIEW:.0%} was ignored, with the detections on it, in the unchanged frames too."
        )
    yield (
        f"The detector was said to fail at a strength if precision or recall fell by more than {result.tolerance:g} "
        f"or to less than half, overall or for a class with at least {ENOUGH} correct detections on the unchanged "
        "frames, and otherwise to still work."
    )
    before = [cell.in_view or result.unchanged for cell in result.cells]
    if any(figures.correct < ENOUGH for cell in before for figures in (cell.overall, *cell.classes.values())):
        yield (
            f"With fewer than {ENOUGH}, only a fall of more than {max(LARGE_FALL, result.tolerance):g} was judged, and "
            f"for a class only with at least {ENOUGH_TO_FAIL}."
        )
    if result.has_intervals:
        yield f"The 95% intervals are from leaving out each {result.unit} in turn ({METHOD})."
    if result.new:
        yield (
            f"A new set-up was measured on {new_setup.SAMPLE} frames of each recording: brightness as the mean grey "
            "level, defocus as the radius that makes the steepest edges as soft, and animal size as the "
            "width of the bodies that the detector found at any of several zooms, each against the tested "
            "frames' median."
        )


def _described(change: FrameChange, result: Robustness) -> str:
    how = change.method if isinstance(change, BuiltIn) else "a function of our own"
    facts = [strengths_in_words(change, cells_of(change, result.cells)), how]
    return f"{change.title} ({'; '.join(filter(None, facts))})"


def title(result: Robustness) -> str:
    return capitalised(f"would {result.model['name']} work in another lab?")
