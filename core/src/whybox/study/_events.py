"""A project's events: listing and removing them, correcting their purposes, and adding those of a draw."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from whybox.errors import Message, Remedy, WhyboxError
from whybox.geometry import iou
from whybox.store._detection_csv import NO_TRACK
from whybox.store._events import Event, Purpose
from whybox.store._project import Project
from whybox.store._purposes import checked_purpose
from whybox.study._removal import remove
from whybox.study._selection import Draw, Filter, Selection
from whybox.study.lookup import PathLike, SourceNames, as_list
from whybox.text import listed

_SAME_IOU = 0.98
_CHOSEN_BY_HAND = Message(
    "You named one frame of one video, so its new events count as chosen by hand, and statistics leave them out.",
    Remedy("`whybox events purpose` changes that.", action="change_purpose"),
)


class TableSetting(TypedDict):
    """The flips and channel order with which the model gives a table's boxes, and how many of those tried it found.

    `lag` is by how many frames the times of an older real-time table are usually late. It is 0 for other tables.
    """

    v_flip: bool
    h_flip: bool
    channel_order: str
    found: int
    tried: int
    score_difference: float
    lag: int


class TableReport(TypedDict):
    """What became of a table's rows. `skipped` and `rejected` count them by reason."""

    path: Path
    layout: str
    sources: list[str]
    detections: int
    setting: TableSetting | None
    skipped: dict[str, int]
    rejected: dict[str, int]
    rejected_rows: list[dict[str, Any]]
    notes: list[str]


@dataclass(frozen=True)
class Chosen:
    """What a draw gave.

    Args:
        events: The drawn events, with their ids.
        new: How many of them were not in the project yet.
        eligible: How many detections met the conditions.
        notes: Sentences for the user.
        tables: After an import, a report on each table.
    """

    events: list[Event]
    new: int
    eligible: int
    notes: list[str]
    tables: list[TableReport] = field(default_factory=list)


def add_drawn(
    project: Project,
    events: Sequence[Event],
    drawn: Draw,
    selection: Selection,
    videos: Sequence[str],
    notes: Iterable[str] = (),
) -> Chosen:
    """Add events to a project in edit. A detection that it has already counts once, and becomes drawn.

    To name one frame of one of the `videos` is no draw, so such events are chosen by hand.
    """
    notes = list(notes)
    count_before = len(project.events)
    start, stop = selection.frames or (0, None)
    if len(videos) == 1 and stop == start + 1:
        stored = _add_once(project, [dataclasses.replace(event, purpose="chosen") for event in events])
        notes.append(_CHOSEN_BY_HAND)
    else:
        stored = _add_once(project, events)
        stored = [_as_drawn(project, old, new) for old, new in zip(stored, events, strict=True)]
    if drawn.short_groups:
        opening = f"{drawn.short_groups} groups have" if selection.per else "There are"
        notes.append(f"{opening} fewer than {selection.count} detections that meet the conditions.")
    models = sorted({event.model_id for event in project.events.values() if event.model_id})
    if len(models) > 1:
        names = listed([project.shown_name(model) for model in models])
        notes.append(f"The project's events are now of {names}, and a run has one model.")
    return Chosen(stored, len(project.events) - count_before, drawn.eligible, notes)


def _add_once(project: Project, events: Sequence[Event]) -> list[Event]:
    """For each event, the project's event of the same detection. It is added if there is none."""
    on_frame: dict[tuple[str, int], list[Event]] = {}
    for event in project.events.values():
        if event.origin != "box":
            on_frame.setdefault((event.source_id, event.frame_index), []).append(event)
    twins = [twin_of(event, on_frame.get((event.source_id, event.frame_index), ())) for event in events]
    new = [event for event, twin in zip(events, twins, strict=True) if twin is None]
    added = iter(project.add_events(new))
    return [twin or next(added) for twin in twins]


def _as_drawn(project: Project, stored: Event, drawn: Event) -> Event:
    """An event that was chosen by hand becomes what the draw would have added."""
    project.adopt(stored.source_id)
    if stored.purpose == "drawn":
        return stored
    if stored.track_id is None and drawn.track_id is not None:
        project.set_track(stored.event_id, drawn.track_id)
    return project.set_purpose(stored.event_id, "drawn")


def twin_of(event: Event, on_its_frame: Iterable[Event]) -> Event | None:
    """The first of the other events that is of the same detection."""
    return next((other for other in on_its_frame if _is_twin(event, other)), None)


def _is_twin(new: Event, old: Event) -> bool:
    """Whether two events of one frame are of the same detection."""
    return (
        (new.detection.class_id, new.target_class) == (old.detection.class_id, old.target_class)
        and (new.model_id is None or old.model_id in (None, new.model_id))
        and (new.frame_sha1 is None or old.frame_sha1 in (None, new.frame_sha1))
        and iou(new.detection, old.detection) >= _SAME_IOU
    )


def event_arrays(events: Sequence[Event]) -> dict[str, Any]:
    """What `Filter.mask` needs."""
    return {
        "score": np.array([event.detection.score for event in events], float),
        "class_id": np.array([event.detection.class_id for event in events], np.int64),
        "track": np.array([NO_TRACK if event.track_id is None else event.track_id for event in events], np.int64),
        "frame": np.array([event.frame_index for event in events], np.int64),
    }


def list_events(
    project: PathLike, ids: str | Iterable[str] = (), *, video: PathLike | Iterable[PathLike] = (), **conditions: Any
) -> list[Event]:
    """A project's events, or those that meet all that is given.

    Args:
        project: The project's folder.
        ids: Only the events with this id or these ids.
        video: Only those of this video or image, or of these. Give names, paths or ids.
        conditions: `class_` (names or ids), `min_score`, `max_score`, `track`, and `frames` (a number, or `"A:B"`
            for A up to but not including B).

    Raises:
        WhyboxError: If the project has no such id, video or class.
    """
    return _matching(Project.open(project), as_list(ids), as_list(video), conditions)


def remove_events(
    project: PathLike,
    ids: str | Iterable[str] = (),
    *,
    video: PathLike | Iterable[PathLike] = (),
    everything: bool = False,
    **conditions: Any,
) -> list[Event]:
    """Remove the events that `list_events` gives, and return them. Their results stay, and no id is used again.

    `undo_removal` brings them back.

    Args:
        project: The project's folder.
        ids: Only the events with this id or these ids.
        video: Only those of this video or image, or of these.
        everything: Remove every event. Give either this, or ids, videos or conditions.
        conditions: Those of `list_events`.
    """
    events = _to_change(Project.open(project), "remove", as_list(ids), as_list(video), everything, conditions)
    if events:
        remove(project, [event.event_id for event in events])
    return events


def set_purpose(
    project: PathLike,
    purpose: Purpose,
    ids: str | Iterable[str] = (),
    *,
    video: PathLike | Iterable[PathLike] = (),
    everything: bool = False,
    **conditions: Any,
) -> list[Event]:
    """Correct why the events that `list_events` gives are in the project, and return them.

    Statistics count the drawn events. No run needs to be repeated.

    Args:
        project: The project's folder.
        purpose: `drawn` for a sample, `chosen` for events picked by hand, or `error` for a detector's errors.
        ids: Only the events with this id or these ids.
        video: Only those of this video or image, or of these.
        everything: Change every event. Give either this, or ids, videos or conditions.
        conditions: Those of `list_events`.
    """
    checked_purpose(purpose)
    with Project.editing(Project.open(project).root) as opened:
        events = _to_change(opened, "change", as_list(ids), as_list(video), everything, conditions)
        return [opened.set_purpose(event.event_id, purpose) for event in events]


def _to_change(
    project: Project, verb: str, ids: list[str], videos: list[str], everything: bool, conditions: dict[str, Any]
) -> list[Event]:
    """The events to change. All of them are meant only if the user says so."""
    some_are_named = bool(ids or videos or any(value is not None for value in conditions.values()))
    if everything == some_are_named:
        remedy = Remedy("Name the events to {verb} by id or by condition, or else give {--all}.", verb=verb)
        raise WhyboxError("invalid_config", "", remedy)
    return _matching(project, ids, videos, conditions)


def _matching(project: Project, ids: list[str], videos: list[str], conditions: dict[str, Any]) -> list[Event]:
    if unknown := [name for name in ids if name not in project.events]:
        remedy = Remedy("`whybox events list` lists them.", action="list_events")
        raise WhyboxError("missing_data", f"{project.root} has no event {unknown[0]}.", remedy)
    names = SourceNames(project)
    sources = {name if name in project.removed_ids else names.one(name).source_id for name in videos}
    wanted = set(ids)
    events = list(project.events.values())
    class_names = {event.detection.class_id: event.detection.class_name for event in events}
    mask = Filter.create("the events", conditions).mask(event_arrays(events), class_names)
    return [
        event
        for event, fits in zip(events, mask, strict=True)
        if fits and (not wanted or event.event_id in wanted) and (not sources or event.source_id in sources)
    ]
