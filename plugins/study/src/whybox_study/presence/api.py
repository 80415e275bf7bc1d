"""Looking at what the events' boxes hold, and telling whybox: by answers or by labels."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from whybox import Event, Origin, Project, WhyboxError
from whybox.arrays import Image
from whybox.files import new_folder, write_atomically
from whybox.progress import Progress, silent
from whybox.study.lookup import as_list
from whybox_study.presence import tiles
from whybox_study.presence.evidence import event_frame, look_at
from whybox_study.presence.labels import LabelFolder
from whybox_study.presence.user_marks import answers_for, word_of_labels
from whybox_study.regions.api import PathLike, origin_of
from whybox_study.regions.definitions import Answer, Labels
from whybox_study.regions.marks import with_book
from whybox_study.regions.regions_file import Book
from whybox_study.regions.results import Evidence, Holds
from whybox_study.regions.shapes import outline

log = logging.getLogger("whybox")

_PER_SHEET = 30


@dataclass(frozen=True)
class Found:
    """What an event's box `holds`, by which `evidence`, and the file that has its `picture`."""

    event: str
    video: str
    class_name: str
    holds: Holds
    evidence: Evidence
    why: str
    picture: Path


def find_animals(
    project: PathLike, events: str | Iterable[str] | None = None, *, progress: Progress = silent
) -> list[Found]:
    """Say of each event, or of those named, whether its box holds an animal. It needs no model.

    The pictures replace the project's `regions/animals-1.png`, `animals-2.png` and so on.
    """
    opened = Project.open(project)
    chosen = [origin_of(opened, name).event for name in as_list(events) or opened.events]
    if not chosen:
        raise WhyboxError("missing_data", f"{project} has no events. `whybox events pick` adds some.")
    chosen.sort(key=lambda event: (event.source_id, event.frame_index))
    folder = opened.root / "regions"
    found: list[Found] = []
    sheets: dict[Path, bytes] = {}
    shown: list[tuple[Image, str]] = []
    for done, (origin, frame) in enumerate(_frames(opened, chosen, progress), 1):
        event, presence = origin.event, look_at(origin, frame)[1]
        path = folder / f"animals-{len(sheets) + 1}.png"
        whose = event.event_id, origin.source.name, event.detection.class_name
        found.append(Found(*whose, presence.holds, presence.evidence, presence.why, path))
        rings = [] if presence.silhouette is None else outline(presence.silhouette)
        caption = f"{event.event_id}: {tiles.CONTENT[presence.holds]}"
        shown.append((tiles.close_up(frame, event.detection, rings), caption))
        if len(shown) == _PER_SHEET:
            sheets[path], shown = _png(shown), []
        progress("events", done, len(chosen))
    if not found:
        raise WhyboxError("missing_data", "No event's video or image can be read. `whybox doctor DIR` says more.")
    if shown:
        sheets[found[-1].picture] = _png(shown)
    _replace_sheets(folder, sheets)
    return found


def _png(shown: list[tuple[Image, str]]) -> bytes:
    return cv2.imencode(".png", tiles.sheet(shown))[1].tobytes()


def _frames(project: Project, events: list[Event], progress: Progress) -> Iterator[tuple[Origin, Image]]:
    memo: dict[Any, Any] = {}
    for source_id, of_source in itertools.groupby(events, lambda event: event.source_id):
        source = project.sources[source_id]
        if problem := source.problem(source.verify()):
            log.warning("The events of %s are not shown. %s", source.name, problem.message)
            continue
        with project.open_source(source) as media:
            for event in of_source:
                yield Origin(project, source, event, memo, progress), event_frame(media, event)


def _replace_sheets(folder: Path, sheets: dict[Path, bytes]) -> None:
    """Earlier sheets beyond the new ones would pass for current."""
    with new_folder(folder):
        write_atomically(sheets)
        number = len(sheets) + 1
        while (earlier := folder / f"animals-{number}.png").exists():
            earlier.unlink()
            number += 1


def answer(project: PathLike, events: str | Iterable[str], animal: bool | None) -> list[str]:
    """Say whether these events' boxes hold an animal. None takes an answer back. The next regions run uses it."""
    if animal is not None and not isinstance(animal, bool):
        raise WhyboxError("invalid_config", f"The answer is True, False or None, not {animal!r}.")
    names = as_list(events)
    with Book.editing(project) as book:
        for name in names:
            origin = origin_of(book.project, name, book)
            for earlier in answers_for(origin):
                book.remove(earlier)
            if animal is not None:
                event = origin.event
                box = [round(value, 1) for value in event.detection.box]
                values = {"video": event.source_id, "frame": event.frame_index, "box": box, "animal": animal}
                book.put(Answer.create(values, name))
    return names


@dataclass(frozen=True)
class AttachedLabels:
    """Of the `events`, how many have a box `on_label`, and how many are on a labelled frame but `off_label`."""

    folder: str
    events: int
    on_label: int
    off_label: int


def attach_labels(
    project: PathLike, folder: PathLike, *, video: str | None = None, flipped: bool = False
) -> AttachedLabels:
    """Let a folder of YOLO labels say where the animals are, for one `video` or else for all."""
    with Book.editing(project) as book:
        entry = book.checked(Labels, {"folder": book.name_of(folder), "video": video, "flipped": flipped}, str(folder))
        book.put(entry)
        sources, events = book.project.sources, book.project.events.values()
        events_of = [it for it in events if it.source_id in sources and entry.video in (None, it.source_id)]
        labels = LabelFolder(book.file(entry.folder))
        if not any(labels.has(source) for source in sources.values() if entry.video in (None, source.source_id)):
            raise WhyboxError(
                "invalid_config",
                f"{folder} has no label file for the project's videos or images. Name each as its image, or as "
                "VIDEO_12.txt for frame 12 of a video.",
            )
        memo: dict[Any, Any] = {}
        origins = (with_book(Origin(book.project, sources[it.source_id], it, memo), book) for it in events_of)
        words = [word.animal for word in map(word_of_labels, origins) if word]
    return AttachedLabels(entry.folder, len(events_of), words.count(True), words.count(False))
