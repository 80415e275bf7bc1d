"""All that a project knows of the animal in an event's box, gathered for the regions method."""

from __future__ import annotations

import zlib
from collections import defaultdict
from dataclasses import dataclass, replace

from whybox import Event, Origin, Project, WhyboxError
from whybox.arrays import Image
from whybox.hashes import given_hash
from whybox.progress import warn
from whybox_study.memo import for_source, once
from whybox_study.presence.cutouts import Cutout, cut_out
from whybox_study.presence.recordings import arena_of, same_recording
from whybox_study.presence.silhouette import Arena, Finder, Presence, UserStatement
from whybox_study.presence.user_marks import statement_in_project, strongest_statement
from whybox_study.regions.marks import gather_marks, given_picture
from whybox_study.regions.positions import Marks, Scene
from whybox_study.regions.regions_file import size_of

_CANDIDATES = 100
"""Of each class, the first videos or images among which a partner is chosen."""
_TRIES = 3


@dataclass(frozen=True)
class Partner:
    """Another event, with which the animal changes places."""

    name: str
    class_name: str
    vacated: Image
    """Its frame without the animals."""
    animal: Cutout
    elsewhere: bool
    """Whether it is of another video or image."""


@dataclass(frozen=True)
class EventEvidence:
    """What the regions method gathers for an event. Stored runs hold a hash in which the fields' names have a part."""

    marks: Marks
    word: UserStatement | None = None
    """What the user's answers or labels say of the box."""
    arena: Arena | None = None
    partner: Partner | None = None
    user_hash: str | None = None


def gather_evidence(origin: Origin) -> EventEvidence:
    own = own_evidence(origin)
    return replace(own, partner=_partner(origin), user_hash=user_hash(origin, own.marks, own.word))


def own_evidence(origin: Origin) -> EventEvidence:
    """Without a partner, which only the moving test needs."""
    return EventEvidence(gather_marks(origin), statement_in_project(origin), arena_of(origin))


def user_hash(origin: Origin, marks: Marks, statement: UserStatement | None) -> str | None:
    """Of all that the user has said or drawn, so that a run can be told from one that is out of date."""
    return given_hash({"marks": marks, "word": statement, "arena": given_picture(origin)})


def look_at(origin: Origin, frame: Image) -> tuple[Finder, Presence]:
    """What an event's box holds. It needs no model."""
    event = origin.event
    by_frame = once(origin, ("frames",), lambda: _events_by_frame(origin.project))
    boxes = [other.detection for other in by_frame[event.source_id, event.frame_index]]
    finder = Finder(frame, arena_of(origin), boxes)
    stored = statement_in_project(origin)
    scene = Scene(event.detection, [], gather_marks(origin))
    return finder, finder.presence(event.detection, strongest_statement(stored, scene, frame.shape))


def _events_by_frame(project: Project) -> dict[tuple[str, int], list[Event]]:
    frames = defaultdict(list)
    for event in project.events.values():
        frames[event.source_id, event.frame_index].append(event)
    return frames


def _partner(origin: Origin) -> Partner | None:
    """The events of one class in one video share a partner."""
    class_name = origin.event.detection.class_name
    by_class: dict[str, Partner | None] = for_source(origin, "partners", dict)
    if class_name not in by_class:
        by_class[class_name] = _first_partner(origin)
    return by_class[class_name]


def _first_partner(origin: Origin) -> Partner | None:
    for event in _candidates(origin):
        if partner := _as_partner(origin, event):
            return partner
    return None


def _candidates(origin: Origin) -> list[Event]:
    """A few of another class, and then a few of the same. Those of other recordings come first.

    Among them the order is arbitrary but fixed, so that videos get different partners, and keep them.
    """
    source_id = origin.source.source_id
    class_name = origin.event.detection.class_name
    own_recording = {source.source_id for source in same_recording(origin)}

    def order(event: Event) -> tuple[bool, int]:
        return event.source_id in own_recording, zlib.crc32(f"{source_id} {event.source_id}".encode())

    by_size = once(origin, ("first events",), lambda: _first_events(origin.project))
    events = sorted(by_size.get(size_of(origin.source), []), key=order)
    elsewhere = [event for event in events if event.source_id != source_id]
    other_class = [event for event in events if event.detection.class_name != class_name]
    same_class = [event for event in elsewhere if event.detection.class_name == class_name]
    chosen = other_class[:_TRIES] + same_class[:_TRIES]
    return sorted(chosen, key=lambda event: event.source_id == source_id)


def _first_events(project: Project) -> dict[tuple[int, int], list[Event]]:
    """For each size of frame, the first event of each class in each video. Drawn events are preferred."""
    usable = [
        event for event in project.events.values() if event.source_id in project.sources and event.origin != "box"
    ]
    drawn = [event for event in usable if project.in_sample(event)]
    by_size_and_class: dict[tuple[tuple[int, int], str], dict[str, Event]] = defaultdict(dict)
    for event in drawn or usable:
        size = size_of(project.sources[event.source_id])
        by_source = by_size_and_class[size, event.detection.class_name]
        if len(by_source) < _CANDIDATES:
            by_source.setdefault(event.source_id, event)
    by_size: dict[tuple[int, int], list[Event]] = defaultdict(list)
    for (size, _), by_source in by_size_and_class.items():
        by_size[size] += by_source.values()
    return by_size


def _as_partner(origin: Origin, event: Event) -> Partner | None:
    """None if its box holds no animal with an outline, or its file cannot be read."""
    source = origin.project.sources[event.source_id]
    its_origin = replace(origin, source=source, event=event)
    try:
        finder, presence = look_at(its_origin, its_origin.read_frame().pixels)
    except WhyboxError as error:
        warn(error.message.after(f"No animal is moved into {source.name}:"))
        return None
    animal, vacated = cut_out(finder, event.detection, presence)
    if animal is None or presence.holds != "animal":
        return None
    elsewhere = event.source_id != origin.source.source_id
    return Partner(source.name, event.detection.class_name, vacated, animal, elsewhere)
