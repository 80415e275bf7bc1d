"""A project's events: listing and removing them, correcting their purposes, and adding those of a draw."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whybox.errors import Message, Remedy, WhyboxError
from whybox.geometry import iou
from whybox.store._detection_csv import NO_TRACK
from whybox.store._events import Event, Purpose
from whybox.store._project import Project
from whybox.store._purposes import checked_purpose
from whybox.study._selection import Draw, Filter, Selection
from whybox.study.lookup import PathLike, SourceNames, as_list

_SAME_IOU = 0.98
_CHOSEN_BY_HAND = Message(
    "You named one frame of one video, so its new events count as chosen by hand, and statistics leave them out.",
    Remedy("`whybox events purpose` changes that.", action="change_purpose"),
)


@dataclass(frozen=True)
class Chosen:
    """What a draw gave. `new` of its `events` were not in the project yet; `tables` has a report on each table."""

    events: list[Event]
    new: int
    eligible: int
    notes: list[str]
    tables: list[dict[str, Any]] = field(default_factory=list)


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
    start, stop = selection.frames or (0, None)
    by_hand = len(videos) == 1 and stop == start + 1
    if by_hand:
        events = [dataclasses.replace(event, purpose="chosen") for event in events]
    on_frame: dict[tuple[str, int], list[Event]] = {}
    for event in project.events.values():
        if event.origin != "box":
            on_frame.setdefault((event.source_id, event.frame_index), []).append(event)
    twins = [
        next((it for it in on_frame.get((e.source_id, e.frame_index), ()) if is_twin(e, it)), None) for e in events
    ]
    before = len(project.events)
    added = iter(project.add_events(event for event, twin in zip(events, twins, strict=True) if twin is None))
    stored = [twin or next(added) for twin in twins]
    told = list(notes)
    if by_hand:
        told.append(_CHOSEN_BY_HAND)
    else:
        stored = [_as_drawn(project, old, new) for old, new in zip(stored, events, strict=True)]
    if drawn.short_groups:
        short = f"{drawn.short_groups} groups have" if selection.per else "There are"
        told.append(f"{short} fewer than {selection.count} detections that meet the conditions.")
    if len(models := {event.model_id for event in project.events.values() if event.model_id}) > 1:
        told.append(f"The project's events are now of {' and '.join(sorted(models))}, and a run has one model.")
    return Chosen(stored, len(project.events) - before, drawn.eligible, told)


def _as_drawn(project: Project, stored: Event, drawn: Event) -> Event:
    """An event that was chosen by hand becomes what the draw would have added."""
    project.adopt(stored.source_id)
    if stored.purpose == "drawn":
        return stored
    if stored.track_id is None and drawn.track_id is not None:
        project.set_track(stored.event_id, drawn.track_id)
    return project.set_purpose(stored.event_id, "drawn")


def is_twin(new: Event, old: Event) -> bool:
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
    """A project's events, or those that have one of the `ids`, are of one of the videos and meet the conditions.

    The conditions are `class_`, `min_score`, `max_score`, `track` and `frames`.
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
    """Remove the events that `list_events` gives, and return them. Their results stay, and no id is used again."""
    with Project.editing(Project.open(project).root) as opened:
        events = _named(opened, "remove", as_list(ids), as_list(video), everything, conditions)
        opened.remove_events([event.event_id for event in events])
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
    """Make the events that `list_events` gives `drawn`, `chosen` or `error`, and return them.

    Statistics count the drawn events. No run needs to be repeated.
    """
    checked_purpose(purpose)
    with Project.editing(Project.open(project).root) as opened:
        events = _named(opened, "change", as_list(ids), as_list(video), everything, conditions)
        return [opened.set_purpose(event.event_id, purpose) for event in events]


def _named(
    project: Project, verb: str, ids: list[str], videos: list[str], everything: bool, conditions: dict[str, Any]
) -> list[Event]:
    """The events to change. All of them are meant only if the user says so."""
    if everything == bool(ids or videos or any(value is not None for value in conditions.values())):
        remedy = Remedy("Name the events to {verb} by id or by condition, or else give {--all}.", verb=verb)
        raise WhyboxError("invalid_config", "", remedy)
    return _matching(project, ids, videos, conditions)


def _matching(project: Project, ids: list[str], videos: list[str], conditions: dict[str, Any]) -> list[Event]:
    if unknown := [name for name in ids if name not in project.events]:
        remedy = Remedy("`whybox events list` lists them.", action="list_events")
        raise WhyboxError("missing_data", f"{project.root} has no event {unknown[0]}.", remedy)
    names, events = SourceNames(project), list(project.events.values())
    sources, wanted = {names.one(name).source_id for name in videos}, set(ids)
    class_names = {event.detection.class_id: event.detection.class_name for event in events}
    mask = Filter.create("the events", conditions).mask(event_arrays(events), class_names)
    return [
        event
        for event, fits in zip(events, mask, strict=True)
        if fits and (not wanted or event.event_id in wanted) and (not sources or event.source_id in sources)
    ]
