"""Looking at what the events' boxes hold, and telling whybox: by answers or by labels."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from whybox import Event, Origin, Project, WhyboxError
from whybox.arrays import Image
from whybox.errors import Remedy
from whybox.files import new_folder, write_atomically
from whybox.progress import Progress, silent, warn
from whybox.study.lookup import as_list
from whybox_study.presence import tiles
from whybox_study.presence.evidence import look_at
from whybox_study.presence.labels import LabelFolder
from whybox_study.presence.silhouette import Presence
from whybox_study.presence.user_marks import answers_for, statement_of_labels
from whybox_study.regions.api import ADD_EVENTS, PathLike, ids_with_sources, origin_of, source_ids
from whybox_study.regions.definitions import Answer, Labels
from whybox_study.regions.marks import with_regions_file
from whybox_study.regions.regions_file import RegionsFile
from whybox_study.regions.results import Evidence, Holds
from whybox_study.regions.shapes import outline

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
    """Say of each event whether its box holds an animal. It needs no model.

    The pictures replace the project's `regions/animals-1.png`, `animals-2.png` and so on.

    Args:
        project: The project's folder.
        events: The ids of the events to look at. The default is all.
        progress: Called after each event, and while an empty arena is made.

    Returns:
        What each box holds, video by video. A video that is missing or has changed is left out, with a warning.
    """
    opened = Project.open(project)
    chosen = [origin_of(opened, event_id).event for event_id in as_list(events) or ids_with_sources(opened)]
    if not chosen:
        raise WhyboxError("missing_data", f"{project} has no events.", ADD_EVENTS)
    chosen.sort(key=lambda event: (event.source_id, event.frame_index))

    sheets = _Sheets(opened.root / "regions")
    found = []
    for origin, frame in _frames(opened, chosen, progress):
        _, presence = look_at(origin, frame)
        found.append(
            Found(
                event=origin.event.event_id,
                video=origin.source.name,
                class_name=origin.event.detection.class_name,
                holds=presence.holds,
                evidence=presence.evidence,
                why=presence.why,
                picture=sheets.add(origin.event, frame, presence),
            )
        )
        progress("events", len(found), len(chosen))
    if not found:
        remedy = Remedy("`whybox doctor DIR` says more.", action="check_files")
        raise WhyboxError("missing_data", "No event's video or image can be read.", remedy)
    sheets.save()
    return found


def _frames(project: Project, events: list[Event], progress: Progress) -> Iterator[tuple[Origin, Image]]:
    memo: dict[Any, Any] = {}
    for source_id, of_source in itertools.groupby(events, lambda event: event.source_id):
        source = project.sources[source_id]
        if problem := source.problem(source.verify()):
            warn(problem.message.after(f"The events of {source.name} are not shown."))
            continue
        with project.open_source(source) as media:
            for event in of_source:
                origin = Origin(project, source, event, memo, progress)
                yield origin, origin.read_frame(media).pixels


class _Sheets:
    """Pictures with the close-ups of the events. Nothing is written before `save`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[Path, bytes] = {}
        self._tiles: list[tuple[Image, str]] = []

    def add(self, event: Event, frame: Image, presence: Presence) -> Path:
        """Gives the file that will show the event."""
        path = self._path(len(self._files) + 1)
        rings = [] if presence.silhouette is None else outline(presence.silhouette)
        caption = f"{event.event_id}: {tiles.CONTENT[presence.holds]}"
        self._tiles.append((tiles.close_up(frame, event.detection, rings), caption))
        if len(self._tiles) == _PER_SHEET:
            self._finish_sheet()
        return path

    def save(self) -> None:
        """Earlier sheets beyond the new ones are removed, since they would pass for current."""
        if self._tiles:
            self._finish_sheet()
        with new_folder(self._folder):
            write_atomically(self._files)
            number = len(self._files) + 1
            while self._path(number).exists():
                self._path(number).unlink()
                number += 1

    def _finish_sheet(self) -> None:
        _, png = cv2.imencode(".png", tiles.sheet(self._tiles))
        self._files[self._path(len(self._files) + 1)] = png.tobytes()
        self._tiles = []

    def _path(self, number: int) -> Path:
        return self._folder / f"animals-{number}.png"


def answer(project: PathLike, events: str | Iterable[str], animal: bool | None) -> list[str]:
    """Say whether these events' boxes hold an animal. The next regions run takes that before all other evidence.

    Args:
        project: The project's folder.
        events: The ids of the events.
        animal: True or False. None takes an earlier answer back.

    Returns:
        The ids of the events.
    """
    if animal is not None and not isinstance(animal, bool):
        raise WhyboxError("invalid_config", f"The answer is True, False or None, not {animal!r}.")
    event_ids = as_list(events)
    with RegionsFile.editing(project) as regions_file:
        for event_id in event_ids:
            origin = origin_of(regions_file.project, event_id, regions_file)
            for earlier in answers_for(origin):
                regions_file.remove(earlier)
            if animal is not None:
                regions_file.put(_answer_entry(origin.event, animal))
    return event_ids


def list_answers(project: PathLike) -> dict[str, bool]:
    """The answers that were given with `answer`.

    Args:
        project: The project's folder.

    Returns:
        By the id of each event that has an answer, whether its box holds an animal.
    """
    opened = Project.open(project)
    memo: dict[Any, Any] = {}
    found = {}
    for event_id, event in opened.events.items():
        source = opened.sources.get(event.source_id)
        if source and (answers := answers_for(Origin(opened, source, event, memo))):
            found[event_id] = answers[0].animal
    return found


def _answer_entry(event: Event, animal: bool) -> Answer:
    box = [round(value, 1) for value in event.detection.box]
    values = {"video": event.source_id, "frame": event.frame_index, "box": box, "animal": animal}
    return Answer.create(values, event.event_id)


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
    """Let a folder of YOLO labels say where the animals are.

    Args:
        project: The project's folder.
        folder: Has `NAME.txt` for the image NAME, and `NAME_12.txt` for frame 12 of the video NAME. On a frame that
            has a file, every animal must have a label.
        video: The one video or image that the labels are for. Without it, they are for all.
        flipped: Whether the labels have the project's flips already.

    Returns:
        How many events' boxes lie on a label, and how many lie on none.

    Raises:
        WhyboxError: If the folder has no file for any of those videos or images.
    """
    with RegionsFile.editing(project) as regions_file:
        opened = regions_file.project
        values = {"folder": regions_file.name_of(folder), "video": video, "flipped": flipped}
        entry = regions_file.checked(Labels, values, str(folder))
        regions_file.put(entry)
        labels = LabelFolder(regions_file.file(entry.folder))
        covered = set(source_ids(opened, entry.video))
        if not any(labels.has(opened.sources[source_id]) for source_id in covered):
            raise WhyboxError(
                "invalid_config",
                f"{folder} has no label file for the project's videos or images. Name each as its image, or as "
                "VIDEO_12.txt for frame 12 of a video.",
            )
        events = [event for event in opened.events.values() if event.source_id in covered]
        is_on_label = _count_on_labels(regions_file, events)
    return AttachedLabels(entry.folder, len(events), on_label=is_on_label[True], off_label=is_on_label[False])


def _count_on_labels(regions_file: RegionsFile, events: list[Event]) -> Counter[bool]:
    project = regions_file.project
    counts: Counter[bool] = Counter()
    memo: dict[Any, Any] = {}
    for event in events:
        origin = with_regions_file(Origin(project, project.sources[event.source_id], event, memo), regions_file)
        if statement := statement_of_labels(origin):
            counts[statement.animal] += 1
    return counts
