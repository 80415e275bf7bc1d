"""Warnings that follow from the results."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from whybox.errors import Message, Remedy
from whybox.text import counted, some_of
from whybox_behaviour.correction.estimator import MIN_MARKS
from whybox_behaviour.correction.shares import Correction, UnequalError
from whybox_behaviour.groups import ALL, Comparison
from whybox_behaviour.words import points

if TYPE_CHECKING:
    from whybox_behaviour.result import Behaviour

_FLOOR_SLACK = 0.02
_ROWS_TO_SHOW_A_FLOOR = 200


def caveats(result: Behaviour) -> Iterator[str]:
    yield from _of_the_input(result)
    for name, measures in result.classes.items():
        if measures.correction:
            yield from _of_a_correction(name, measures.correction)
            yield from (
                _unequal(name, row, "marked frames") for row in measures.correction.unequal_errors if _clear(row)
            )
        if measures.agreement:
            yield from (_unequal(name, row, "scoring") for row in measures.agreement.unequal_errors if _clear(row))
    is_checked = any(measures.correction or measures.agreement for measures in result.classes.values())
    if is_checked and any(len(parts) > 1 for parts in result.cast.in_each_video().values()):
        yield "Marks and scorings are of whole frames. For them, a video with several animals counts as one."
    if result.scoring and not any(measures.agreement for measures in result.classes.values()):
        yield "The scoring has none of these classes in these videos, so nothing is compared with it."


def _of_the_input(result: Behaviour) -> Iterator[str]:
    detections = result.detections
    n_rows = sum(len(recording.rows) for recording in detections.recordings)
    is_known = detections.model is not None or n_rows >= _ROWS_TO_SHOW_A_FLOOR
    if is_known and result.rule.threshold < detections.floor - (0 if detections.model else _FLOOR_SLACK):
        cause = f"No detection scores under {detections.floor:g}, so that is the threshold in effect."
        yield Message(cause, Remedy("To count lower scores, detect again with a lower {--conf}."))
    with_holes = [recording.name for recording in detections.analysed if recording.has_holes]
    if with_holes:
        cause = f"Frames are missing within {some_of(with_holes)}. They count in no share, and they end a bout."
        yield Message(cause, Remedy("{--max-gap} joins the bouts around them.", action="close_gaps"))


def _of_a_correction(name: str, correction: Correction) -> Iterator[str]:
    for row in (correction.overall, *correction.groups):
        if row.corrected is None:
            where = "" if row.group == ALL else f" in {row.group}"
            marked = counted(row.n_marked, "marked frame")
            cause = f"{name} is not corrected{where}: it has {marked}, and needs {MIN_MARKS}."
            yield Message(cause, Remedy("Mark those that are left, or pick more with {--draw}.", action="draw_frames"))
            if not where:
                return


def _clear(row: UnequalError | Comparison) -> bool:
    return row.conclusion in ("higher", "lower")


def _unequal(name: str, row: UnequalError | Comparison, evidence: str) -> str:
    is_estimate = row.low is not None and row.low != row.high  # it is exact if every frame is marked
    interval = f" (95% interval {points(row.low or 0)} to {points(row.high or 0)})" if is_estimate else ""
    return (
        f"The detector's error in {name} differs between the groups. By the {evidence}, it adds "
        f"{points(row.difference or 0)} points to the share of {row.first} minus that of {row.second}{interval}. "
        "Do not report the detector's own difference."
    )
