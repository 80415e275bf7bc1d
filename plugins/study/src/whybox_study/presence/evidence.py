"""All that a project knows of the animal in an event's box, gathered for the regions method."""

from __future__ import annotations

import logging
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace

from whybox import Event, Origin, Project, WhyboxError
from whybox.arrays import Image
from whybox.hashes import given_hash
from whybox.media import Media
from whybox_study.presence.cutouts import Cutout, cut_out
from whybox_study.presence.recordings import arena_of, same_recording
from whybox_study.presence.silhouette import Arena, Finder, Presence, Word
from whybox_study.presence.user_marks import weightiest, word_in_project
from whybox_study.regions.marks import for_source, gather_marks, given_picture, once
from whybox_study.regions.positions import Marks, Scene

log = logging.getLogger("whybox")

_CANDIDATES = 100
"""Of each class, the first videos or images among which a partner is chosen."""
_TRIES = 3


@dataclass(frozen=True)
class Partner:
    """Another event, with which the animal changes places."""

    name: str
    class_name: str
    vacated: Image
    animal: Cutout
    elsewhere: bool
    """Whether it is of another video or image."""


@dataclass(frozen=True)
class Clues:
    marks: Marks
    word: Word | None = None
    arena: Arena | None = None
    partner: Partner | None = None
    user_hash: str | None = None


def gather_clues(origin: Origin) -> Clues:
    clues = own_clues(origin)
    return replace(clues, partner=_partner(origin), user_hash=user_hash(origin, clues.marks, clues.word))


def own_clues(origin: Origin) -> Clues:
    """Without a partner, which only the moving test needs."""
    return Clues(gather_marks(origin), word_in_project(origin), arena_of(origin))


def user_hash(origin: Origin, marks: Marks, word: Word | None) -> str | None:
    """Of all that the user has said or drawn, so that a run can be told from one that is out of date."""
    return given_hash({"marks": marks, "word": word, "arena": given_picture(origin)})


def look_at(origin: Origin, frame: Image) -> tuple[Finder, Presence]:
    """What an event's box holds. It needs no model."""
    event = origin.event
    beside = once(origin, ("frames",), lambda: _by_frame(origin.project))[event.source_id, event.frame_index]
    finder = Finder(frame, arena_of(origin), [it.detection for it in beside])
    word = weightiest(word_in_project(origin), Scene(event.detection, [], gather_marks(origin)), frame.shape)
    return finder, finder.presence(event.detection, word)


def event_frame(media: Media, event: Event) -> Image:
    frame = media.read(event.frame_index)
    if event.frame_sha1 not in (None, frame.sha1):
        raise WhyboxError(
            "frame_mismatch",
            f"Frame {event.frame_index} of {media.path} is not the one that {event.event_id} was made from. "
            "`whybox doctor DIR` says more.",
        )
    return frame.pixels


def _by_frame(project: Project) -> dict[tuple[str, int], list[Event]]:
    frames = defaultdict(list)
    for event in project.events.values():
        frames[event.source_id, event.frame_index].append(event)
    return frames


def _partner(origin: Origin) -> Partner | None:
    """The events of one class in one video share a partner."""
    class_name = origin.event.detection.class_name
    held: dict[str, Partner | None] = for_source(origin, "partners", dict)
    if class_name not in held:
        partners = (_as_partner(origin, event) for event in _candidates(origin))
        held[class_name] = next(filter(None, partners), None)
    return held[class_name]


def _candidates(origin: Origin) -> list[Event]:
    """A few of another class, and then a few of the same. Those of other recordings come first.

    Among them the order is arbitrary but fixed, so that videos get different partners, and keep them.
    """
    source, class_name = origin.source, origin.event.detection.class_name
    own = {it.source_id for it in same_recording(origin)}
    firsts = once(origin, ("firsts",), lambda: _first_events(origin.project))
    fitting = firsts.get((source.get("width"), source.get("height")), [])

    def order(event: Event) -> tuple[bool, int]:
        return event.source_id in own, zlib.crc32(f"{source.source_id} {event.source_id}".encode())

    others = sorted((it for it in fitting if it.detection.class_name != class_name), key=order)
    same = sorted((it for it in fitting if it.detection.class_name == class_name), key=order)
    chosen = [*others[:_TRIES], *[it for it in same if it.source_id != source.source_id][:_TRIES]]
    return sorted(chosen, key=lambda it: it.source_id == source.source_id)


def _first_events(project: Project) -> dict[tuple[int, int], list[Event]]:
    """For each size of frame, the first event of each class in each video. Drawn events are preferred."""
    events = [it for it in project.events.values() if it.source_id in project.sources and it.origin != "box"]
    firsts: dict[tuple[tuple[int, int], str], dict[str, Event]] = defaultdict(dict)
    for event in [it for it in events if project.in_sample(it)] or events:
        source = project.sources[event.source_id]
        of_class = firsts[(source.get("width"), source.get("height")), event.detection.class_name]
        if len(of_class) < _CANDIDATES:
            of_class.setdefault(event.source_id, event)
    by_size: dict[tuple[int, int], list[Event]] = defaultdict(list)
    for (size, _), of_class in firsts.items():
        by_size[size] += of_class.values()
    return by_size


def _as_partner(origin: Origin, event: Event) -> Partner | None:
    """None if its box holds no animal with an outline, or its file cannot be read."""
    source = origin.project.sources[event.source_id]
    try:
        with origin.project.open_source(source) as media:
            frame = event_frame(media, event)
        finder, presence = look_at(replace(origin, source=source, event=event), frame)
    except WhyboxError as error:
        log.warning("No animal is moved into %s: %s", source.name, error.message)
        return None
    animal, vacated = cut_out(finder, event.detection, presence)
    if animal is None or presence.holds != "animal":
        return None
    elsewhere = event.source_id != origin.source.source_id
    return Partner(source.name, event.detection.class_name, vacated, animal, elsewhere)
