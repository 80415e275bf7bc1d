"""The pictures of each class: events with the outlines of their animals, and where the empty boxes lie."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

import whybox
from whybox.arrays import Image
from whybox.errors import Message
from whybox.geometry import as_rotated, corners
from whybox.preview import View
from whybox.progress import Progress
from whybox.reports import Gallery, Part, Picture, Plate
from whybox.text import counted
from whybox_study.figures.export import png_bytes
from whybox_study.figures.run_data import position_in_videos, spread
from whybox_study.presence import tiles
from whybox_study.regions.results import region_results
from whybox_study.reporting.boxes import Boxes, frame_sizes
from whybox_study.reporting.verdicts import Verdict
from whybox_study.statistics.caveats import CHECK_FILES
from whybox_study.statistics.result import Statistics

_DPI_OF_PLACES = 170
_MOST = 12
"""Close-ups of a class. Up to a third each are kept for the empty and the unsure boxes."""


def pictures(
    result: Statistics, verdicts: Sequence[Verdict], warnings: list[str], progress: Progress
) -> dict[str, list[Part]]:
    """By class. Events whose frames cannot be read are counted in `warnings`."""
    by_class: dict[str, list[Part]] = {}
    unread = 0
    with whybox.Revisit(result.run, progress=progress) as revisit:
        for verdict in verdicts:
            events = _events_of(result, verdict.class_name)
            chosen = _chosen(events, verdict.boxes)
            close_ups, places = _of_a_class(revisit, chosen, verdict.boxes)
            unread += len(chosen) - len(close_ups)
            caption = _caption(len(close_ups), len(events), verdict.boxes)
            by_class[verdict.class_name] = [Gallery(close_ups), caption, *places] if close_ups else []
    if unread:
        cause = (
            f"The verdict lacks the pictures of {counted(unread, 'event')}, whose videos or images are missing "
            "or have changed."
        )
        warnings.append(Message(cause, CHECK_FILES))
    return by_class


def _of_a_class(
    revisit: whybox.Revisit, chosen: Sequence[str], boxes: Boxes | None
) -> tuple[list[Picture], list[Plate]]:
    shown = {}
    places: list[Plate] = []
    for event_id in sorted(chosen, key=lambda name: position_in_videos(revisit.run, name)):
        try:
            frame = revisit.frame(event_id)
        except whybox.WhyboxError:
            continue  # `pictures` counts these, and warns
        shown[event_id] = _tile(revisit, event_id, frame, looked_for_animal=boxes is not None)
        if boxes and event_id in boxes.empty and not places:
            png = png_bytes(_places(revisit, frame, boxes.empty))
            caption = "All of them are drawn on the frame of one."
            places.append(Plate(png, "Where the boxes without an animal lie", caption, _DPI_OF_PLACES))
    return [shown[event_id] for event_id in chosen if event_id in shown], places


def _events_of(result: Statistics, class_name: str) -> list[str]:
    """From the highest score to the lowest."""
    scores = {row.event_id: row.score for row in result.events if row.class_name == class_name}
    return sorted(scores, key=lambda event_id: -scores[event_id])


def _chosen(events: list[str], boxes: Boxes | None) -> list[str]:
    """Boxes with an animal, then unsure ones, then empty ones, each at even steps of the score."""
    empty = set(boxes.empty if boxes else ())
    unsure = set(boxes.unsure if boxes else ())
    kinds = [
        [event_id for event_id in events if event_id not in empty and event_id not in unsure],
        [event_id for event_id in events if event_id in unsure],
        [event_id for event_id in events if event_id in empty],
    ]
    counts = [min(len(kind), _MOST // 3) for kind in kinds]
    # The room that is left goes to the commonest kind first.
    for index in sorted(range(3), key=lambda index: -len(kinds[index])):
        room = _MOST - sum(counts)
        counts[index] = min(len(kinds[index]), counts[index] + room)
    chosen = []
    for kind, count in zip(kinds, counts, strict=True):
        chosen += spread(kind, count)
    return chosen


def _tile(revisit: whybox.Revisit, event_id: str, frame: Image, *, looked_for_animal: bool) -> Picture:
    box = region_results(revisit.run, event_id).box if looked_for_animal else None
    picture = tiles.close_up(frame, revisit.event(event_id).detection, box.outline if box else [])
    score = revisit.run.result(event_id)["original_score"]
    assert score is not None  # it was explained
    jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
    return Picture(jpeg, tiles.CONTENT[box.holds] if box else "", [f"{event_id}, score {score:.2f}"])


def _places(revisit: whybox.Revisit, frame: Image, empty: Sequence[str]) -> Image:
    """Boxes of a frame of another size are scaled to this one."""
    height, width = frame.shape[:2]
    view = View.fit((0, 0, width, height), 480, 360)
    sizes = frame_sizes(revisit.run)
    picture = view.picture(frame).copy()
    for event in map(revisit.event, empty):
        zoom = np.divide((width, height), sizes[event.source_id])
        view.outline(picture, corners(as_rotated(event.detection)) * zoom, tiles.BOX_COLOUR, 1)
    return picture


def _caption(shown: int, total: int, boxes: Boxes | None) -> str:
    which = f"All {counted(total, 'event')}" if shown == total else f"{shown} of {total} events"
    if boxes is None:
        return f"{which}, from high scores to low. This run did not check that each orange box contains an animal."
    rare = ""
    if shown < total and (boxes.empty or boxes.unsure):
        rare = " Boxes that may contain no animal are shown more often than they occur."
    return (
        f"{which}, from high scores to low.{rare} Orange is the detector's box. "
        "Blue is the animal, as it was found without the detector."
    )
