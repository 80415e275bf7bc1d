"""The pictures with which the report opens: events with their silhouettes, and where the empty boxes lie."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

import whybox
from whybox.arrays import Image
from whybox.geometry import as_rotated, corners
from whybox.preview import View
from whybox.progress import Progress
from whybox.text import counted
from whybox_study.figures.run_data import spread
from whybox_study.presence import tiles
from whybox_study.regions.results import region_results
from whybox_study.reporting.boxes import Boxes, frame_sizes
from whybox_study.reporting.checks import data_uri
from whybox_study.reporting.verdicts import Verdict
from whybox_study.statistics.result import Statistics

_MOST = 12
"""Close-ups of a class. Up to a third each are kept for the empty and the unsure boxes."""


@dataclass(frozen=True)
class Tile:
    uri: str
    event_id: str
    score: float
    holds: str
    """`animal`, `none` or `unsure`; empty if the run did not look."""
    words: str


@dataclass(frozen=True)
class Opening:
    """The pictures of one class."""

    tiles: list[Tile]
    caption: str
    places_uri: str | None


def pictures(
    result: Statistics, verdicts: Sequence[Verdict], warnings: list[str], progress: Progress
) -> dict[str, Opening]:
    """By class. An event whose frame cannot be read is named in `warnings`."""
    openings, unread = {}, []
    with whybox.Revisit(result.run, progress=progress) as revisit:
        for verdict in verdicts:
            events = _events_of(result, verdict.class_name)
            shown, places = {}, None
            chosen = _chosen(events, verdict.boxes)
            for event_id in sorted(chosen, key=lambda it: _place_in_videos(result.run, it)):
                try:
                    frame = revisit.frame(event_id)
                except whybox.WhyboxError:
                    unread.append(event_id)
                    continue
                shown[event_id] = _tile(revisit, event_id, frame, verdict.boxes is not None)
                if verdict.boxes and event_id in verdict.boxes.empty and places is None:
                    places = _png(_places(revisit, frame, verdict.boxes.empty))
            in_order = [shown[event_id] for event_id in chosen if event_id in shown]
            openings[verdict.class_name] = Opening(in_order, _caption(len(shown), len(events), verdict.boxes), places)
    if unread:
        warnings.append(
            f"The verdict lacks the pictures of {counted(len(unread), 'event')}, whose videos or images are missing "
            "or have changed. `whybox doctor DIR` says more."
        )
    return openings


def _events_of(result: Statistics, class_name: str) -> list[str]:
    """From the highest score to the lowest."""
    scores = {row.event_id: row.score for row in result.events if row.class_name == class_name}
    return sorted(scores, key=lambda event_id: -scores[event_id])


def _place_in_videos(run: whybox.Run, event_id: str) -> tuple[str, int]:
    row = run.result(event_id)
    return row["video_id"], row["frame_index"]


def _chosen(events: list[str], boxes: Boxes | None) -> list[str]:
    """Boxes with an animal, then unsure ones, then empty ones, each at even steps of the score."""
    empty, unsure = (set(boxes.empty), set(boxes.unsure)) if boxes else (set(), set())
    kinds = [
        [it for it in events if it not in empty and it not in unsure],
        [it for it in events if it in unsure],
        [it for it in events if it in empty],
    ]
    counts = [min(len(kind), _MOST // 3) for kind in kinds]
    for place in sorted(range(3), key=lambda it: -len(kinds[it])):
        counts[place] = min(len(kinds[place]), counts[place] + _MOST - sum(counts))
    return [event_id for kind, count in zip(kinds, counts, strict=True) if count for event_id in spread(kind, count)]


def _tile(revisit: whybox.Revisit, event_id: str, frame: Image, looked: bool) -> Tile:
    box = region_results(revisit.run, event_id).box if looked else None
    picture = tiles.close_up(frame, revisit.event(event_id).detection, box.outline if box else [])
    score = revisit.run.result(event_id)["original_score"]
    return Tile(_png(picture), event_id, score, box.holds if box else "", tiles.CONTENT[box.holds] if box else "")


def _places(revisit: whybox.Revisit, frame: Image, empty: Sequence[str]) -> Image:
    """Boxes of a frame of another size are scaled to this one."""
    height, width = frame.shape[:2]
    view, sizes = View.fit((0, 0, width, height), 480, 360), frame_sizes(revisit.run)
    picture = view.picture(frame).copy()
    for event in map(revisit.event, empty):
        zoom = np.divide((width, height), sizes[event.source_id])
        view.outline(picture, corners(as_rotated(event.detection)) * zoom, tiles.BOX_COLOUR, 1)
    return picture


def _png(picture: Image) -> str:
    return data_uri(cv2.imencode(".png", picture)[1].tobytes())


def _caption(shown: int, total: int, boxes: Boxes | None) -> str:
    which = f"All {counted(total, 'event')}" if shown == total else f"{shown} of {total} events"
    if boxes is None:
        return f"{which}, at even steps of the score. Check that each orange box holds an animal: this run did not."
    rare = " Boxes without a sure animal are always among them." if shown < total and boxes.empty + boxes.unsure else ""
    return (
        f"{which}, at even steps of the score.{rare} Orange is the detector's box. "
        "Blue is the animal, as it was found without the detector."
    )
