"""From a project's files, or from a caller's values, to the `Marks` of one event."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from whybox import Origin, WhyboxError, open_media
from whybox.arrays import Array, Image
from whybox_study.regions.definitions import Background, Region, Tracks
from whybox_study.regions.positions import Marks
from whybox_study.regions.regions_file import Book
from whybox_study.regions.tracks import CENTRE, HEADINGS, Animal, TrackFile, key_of, read_tracks

_T = TypeVar("_T")


def once(origin: Origin, key: tuple[Any, ...], make: Callable[[], _T]) -> _T:
    """What `make` gave or raised the first time in this sitting. So an edit during a run changes nothing in it."""
    key = (__name__, *key)
    if key not in origin.memo:
        try:
            origin.memo[key] = make()
        except WhyboxError as error:
            origin.memo[key] = error
    if isinstance(origin.memo[key], WhyboxError):
        raise WhyboxError(origin.memo[key].code, origin.memo[key].message)
    made: _T = origin.memo[key]
    return made


def for_source(origin: Origin, key: str, make: Callable[[], _T]) -> _T:
    """What `make` gave for the event's source. Only the latest source's is held, since events come in that order."""
    source_id, place = origin.source.source_id, (__name__, "latest", key)
    if origin.memo.get(place, (None,))[0] != source_id:
        origin.memo[place] = source_id, make()
    made: _T = origin.memo[place][1]
    return made


def book_of(origin: Origin) -> Book:
    return once(origin, ("book",), lambda: Book(origin.project))


def with_book(origin: Origin, book: Book) -> Origin:
    once(origin, ("book",), lambda: book)
    return origin


def read_picture(origin: Origin, name: str, *, flipped: bool) -> Image:
    """An image that goes with the event's video, with the same flips."""
    v_flip, h_flip = origin.source.v_flip and not flipped, origin.source.h_flip and not flipped
    with open_media(book_of(origin).file(name), v_flip=v_flip, h_flip=h_flip) as media:
        return media.read(0).pixels


def given_picture(origin: Origin) -> Image | None:
    """The user's picture of the empty arena."""

    def read() -> Image | None:
        entries = book_of(origin).applying(Background, origin.source.source_id)
        return read_picture(origin, entries[0].file, flipped=entries[0].flipped) if entries else None

    return for_source(origin, "given picture", read)


def gather_marks(origin: Origin) -> Marks:
    book, event = book_of(origin), origin.event
    regions = book.regions_on(event.source_id, event.event_id)
    for region in regions:
        book.check_size(region, event.source_id)
    masks = {region.name: _mask(origin, region.mask, region.flipped) for region in regions if region.mask}
    for tracks in book.applying(Tracks, event.source_id):
        read = once(origin, ("tracks", event.source_id), lambda: read_for(book, tracks))  # noqa: B023
        size = event.frame_width or origin.source.get("width"), event.frame_height or origin.source.get("height")
        flips = origin.source.h_flip and not tracks.flipped, origin.source.v_flip and not tracks.flipped
        animals = [_as_shown(animal, tracks, size, flips) for animal in read.frames.get(event.frame_index, ())]
        return Marks(regions, masks, animals, event.track_id)
    return Marks(regions, masks)


def _mask(origin: Origin, name: str, flipped: bool) -> Array:
    def packed() -> tuple[Array, int]:
        mask = mask_in(read_picture(origin, name, flipped=flipped), name)
        return np.packbits(mask, axis=1), mask.shape[1]

    bits, width = once(origin, ("mask", name, flipped, origin.source.v_flip, origin.source.h_flip), packed)
    return np.unpackbits(bits, axis=1, count=width).astype(bool)


def mask_in(picture: Image, name: str) -> Array:
    """The pixels that are over half as light as the lightest, so that 0 and 1 will do, and so will a JPEG."""
    light = picture.max(axis=2)
    if light.min() > light.max() // 2 or not light.any():
        raise WhyboxError(
            "invalid_config",
            f"The mask {name} has no light part on a dark ground. Save it as an 8-bit image without transparency, "
            "white where the region is and black elsewhere.",
        )
    return np.asarray(light > light.max() // 2)


def read_for(book: Book, tracks: Tracks) -> TrackFile:
    """A video's tracks on the frames of its events. They have every keypoint that is asked for."""
    events = [event for event in book.project.events.values() if event.source_id == tracks.video]
    own = [region for region in book.all(Region) if region.event and region.video == tracks.video]
    regions = [*book.applying(Region, tracks.video), *own]
    wanted = [*(tracks.heading or ()), *(name for region in regions for name in region.keypoints or ())]
    path, frames = book.file(tracks.file), {event.frame_index for event in events}
    read = read_tracks(path, frames, min_likelihood=tracks.min_likelihood, expect=wanted)
    if unknown := [name for name in wanted if key_of(name) not in read.keypoints]:
        has = "only headings" if read.form == HEADINGS else ", ".join(read.keypoints)
        raise WhyboxError("invalid_config", f"{path} has no keypoint {unknown[0]}; it has {has}. Correct the name.")
    return read


def _as_shown(animal: Animal, tracks: Tracks, size: tuple[int, int], flips: tuple[bool, bool]) -> Animal:
    """Trackers put a pixel's centre at a whole number, and whybox its corner."""
    signs = np.where(flips, -1, 1)
    points = {name: np.where(flips, size, 0) + signs * np.add(point, 0.5) for name, point in animal.points.items()}
    way = None
    if animal.heading is not None:
        way = signs * (math.cos(animal.heading), math.sin(animal.heading) * (-1 if tracks.anticlockwise else 1))
    elif tracks.heading:
        tail, head = (points.get(key_of(name)) for name in tracks.heading)
        if tail is not None and head is not None and math.dist(tail, head) >= 1:
            way = head - tail
            points.setdefault(CENTRE, (head + tail) / 2)
    heading = None if way is None else math.atan2(way[1], way[0])
    return dataclasses.replace(
        animal, points={k: (float(x), float(y)) for k, (x, y) in points.items()}, heading=heading
    )


def marks_from(given: object) -> Marks:
    """What was gathered, or a caller's list of regions: dicts as in `regions.json`, whose masks are arrays."""
    if isinstance(given, Marks):
        return given
    if not isinstance(given, list | tuple):
        raise WhyboxError("invalid_config", "Give the regions as a list of dicts, each with a name and a shape.")
    regions, masks = [], {}
    for number, item in enumerate(given, 1):
        pixels = item.get("mask") if isinstance(item, Mapping) else None
        values = {**item, "mask": "an array"} if isinstance(pixels, np.ndarray) else item
        regions.append(values if isinstance(values, Region) else Region.create(values, f"Region {number}"))
        if isinstance(pixels, np.ndarray):
            masks[regions[-1].name] = pixels > 0
    if len({region.name for region in regions}) < len(regions):
        raise WhyboxError("invalid_config", "Two of the regions have one name. Rename either.")
    return Marks(regions, masks)
