"""Detections that are at hand, recorded as a project's events."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from whybox._identity.target import Reproduction, find_target
from whybox._model.model import Model
from whybox.detections import Detection
from whybox.errors import Message, Remedy, WhyboxError
from whybox.media import Frame, GivenLevels, Levels, Media, open_media
from whybox.progress import say, warn
from whybox.store._events import Event, Purpose
from whybox.store._project import Project
from whybox.store._purposes import checked_purpose
from whybox.store.records import SourceRecord, flips_in_words, levels_in_words
from whybox.study._events import twin_of
from whybox.study.lookup import PathLike, current_sources, full_path


def open_as_recorded(project: PathLike, source: PathLike, levels: GivenLevels = None) -> Media:
    """An image or video with the flips and levels that the project has for it, if the project exists and has it."""
    root = full_path(project)
    path = full_path(source)
    if os.path.isfile(root / "project.json"):  # noqa: PTH113 - never raises
        opened = Project.open(root)
        for record in current_sources(opened):
            if Path(record.path) == path and record.verify() == "ok":
                if levels is not None:
                    _check_levels(record, levels)
                media = opened.open_source(record)
                if levels is None:
                    tell_recorded_levels(record, media)
                return media
    return open_media(source, index_folder=root / "index", levels=levels)


def _check_levels(record: SourceRecord, levels: GivenLevels) -> None:
    with open_media(record.path, levels=levels) as media:
        whole = Levels.of_bits(media.bits)
        if (media.levels or whole) == tuple(record.levels or whole):
            return
    remedy = Remedy(
        "Give {--levels} {recorded} to read it in that way, or use another project. "
        "If it has no events yet, you can change them: whybox add DIR {name} --levels {levels}",
        action="change_levels",
        recorded=Levels(*record.levels) if record.levels else "opencv",
        name=record.name,
        levels=media.levels or "opencv",
    )
    raise WhyboxError("invalid_config", f"The project has {record.name} {levels_in_words(record.levels)}.", remedy)


def tell_recorded_levels(record: SourceRecord, media: Media) -> None:
    """Say how a source of more than 8 bits is read, since a new reading of the file might differ."""
    if record.levels:
        say(f"{record.name} is read {levels_in_words(record.levels)}, as the project has it.")
    elif media.bits == 16:
        cause = f"The project has {record.name} without levels, so its 16-bit values are divided by 256."
        remedy = Remedy("If the frames are too dark, add it again with {--levels} auto.", action="change_levels")
        warn(Message(cause, remedy), once=True)


def frame_cells(media: Media, frame: Frame) -> dict[str, Any]:
    """What an event says about its frame."""
    return {
        "frame_index": frame.index,
        "timestamp_ms": frame.timestamp_ms,
        "frame_sha1": frame.sha1,
        "frame_access": frame.access,
        "v_flip": media.v_flip,
        "h_flip": media.h_flip,
        "frame_width": frame.pixels.shape[1],
        "frame_height": frame.pixels.shape[0],
    }


def detected_event(found: Detection, index: int | None, **cells: Any) -> Event:
    """The event of a model's own detection, or of a miss."""
    return Event(
        detection=dataclasses.replace(found, values={}),
        detection_index=index,
        target_class=found.class_id,
        origin="box" if found.miss else "adapter",
        **cells,
    )


def record_detections(
    project: Project,
    model: Model,
    media: Media,
    frame: Frame,
    chosen: Iterable[tuple[int | None, Detection]],
    note: str | None = None,
    purpose: Purpose = "chosen",
) -> list[Event]:
    """Add the source, the model and an event for each (place in the frame's list, detection) to a project in edit."""
    incidental = purpose != "drawn"
    source_id = project.add_source(media, incidental=incidental).source_id
    model_id = project.add_model(model, incidental=incidental).model_id
    cells = {"source_id": source_id, "model_id": model_id, "note": note, "purpose": purpose}
    cells |= frame_cells(media, frame)
    imported = [
        event
        for event in project.events.values()
        if event.origin == "csv_import"
        and (event.source_id, event.model_id, event.frame_index) == (source_id, model_id, frame.index)
    ]
    events = []
    for index, found in chosen:
        event = detected_event(found, index, **cells)
        # A detection that came from a table would otherwise be in the sample twice.
        twin = None if found.miss else twin_of(event, imported)
        events.append(twin or event)
    stored = project.add_events(events)
    if purpose == "drawn":
        return [project.set_purpose(event.event_id, "drawn") for event in stored]
    return stored


def add_detections(
    model: Model,
    project: str | os.PathLike[str],
    source: str | os.PathLike[str],
    frame: int,
    detections: Iterable[Detection],
    note: str | None = None,
    *,
    purpose: Purpose = "chosen",
    levels: GivenLevels = None,
) -> list[str]:
    """Make events of detections on an image or on a video's frame.

    An event that the project already has keeps its id and its note. One that is drawn stays drawn.

    Args:
        model: The detector, from `load_model`.
        project: The project's folder. It is made if it does not exist.
        source: The image or video. If the project has it, it is read with its recorded flips and levels.
        frame: The frame of a video, counted from 0. It is 0 for an image.
        detections: From `model.detect` or `model.candidate_at`.
        note: A note to keep with each new event.
        purpose: `chosen` for detections picked by hand, `error` for a detector's errors, and `drawn` if you have
            sampled them yourself, so that statistics count them.
        levels: For a source of more than 8 bits, as in `open_media`.

    Returns:
        The events' ids, in the order of the detections.

    Raises:
        WhyboxError: If the model does not find one of the detections again on that frame.
    """
    checked_purpose(purpose)
    given: list[Detection] = [detections] if isinstance(detections, Detection) else list(detections)
    if not all(isinstance(found, Detection) for found in given):
        raise WhyboxError("invalid_config", "Give detections from model.detect(frame) or model.candidate_at(...).")
    if not given:
        return []
    with open_as_recorded(project, source, levels) as media:
        shown = media.read(frame)
        again = _found_again(model, media, shown, given)
        with Project.editing(project) as opened:
            chosen = [(found.index, found.detection) for found in again]
            events = record_detections(opened, model, media, shown, chosen, note, purpose)
    return [event.event_id for event in events]


def _found_again(model: Model, media: Media, frame: Frame, given: list[Detection]) -> list[Reproduction]:
    present = model.detect(frame.pixels)
    # A caller is likely to have detected on the frame as the file has it.
    flipped = media.v_flip or media.h_flip
    try:
        return [find_target(model.adapter, frame.pixels, found, present, same_score=flipped) for found in given]
    except WhyboxError as error:
        if not flipped or error.code != "target_not_reproduced":
            raise
        raise WhyboxError(
            "target_not_reproduced",
            f"The project has {media.path.name} {flips_in_words(media.v_flip, media.h_flip)}, and {model.name} does "
            "not give these detections on the flipped frame. Detect on that frame, or use another project.",
        ) from error
