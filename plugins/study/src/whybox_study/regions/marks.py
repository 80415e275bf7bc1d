"""From a project's files, or from a caller's values, to the `Marks` of one event."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Mapping

import numpy as np

from whybox import Origin, WhyboxError, open_media
from whybox.arrays import Array, Image
from whybox.media import GivenLevels
from whybox.study.lookup import current_sources
from whybox.text import encoding_hint
from whybox_study.memo import for_source, once
from whybox_study.regions.definitions import Background, Entry, Region, Tracks
from whybox_study.regions.positions import Marks
from whybox_study.regions.regions_file import RegionsFile
from whybox_study.regions.track_formats.poses import CENTRE, HEADINGS, key_of_wanted
from whybox_study.regions.tracks import Animal, TrackFile, read_tracks
from whybox_study.regions.video_names import stored_name_of

_WITHOUT_HOT_PIXELS = 0.999
_FAR_BRIGHTER = 3
"""Values of 14 bits or fewer come out at least four times too dark if they are taken for 16."""


def regions_file_of(origin: Origin) -> RegionsFile:
    """The project's regions.json, as it was when it was first asked for."""
    return once(origin, ("regions file",), lambda: RegionsFile(origin.project))


def with_regions_file(origin: Origin, regions_file: RegionsFile) -> Origin:
    """Let an origin use these entries, which need not be saved yet."""
    once(origin, ("regions file",), lambda: regions_file)
    return origin


def with_tracks(origin: Origin, track_file: TrackFile) -> Origin:
    """Let an origin use its video's tracks as they have been read already."""
    once(origin, ("tracks", origin.source.source_id), lambda: track_file)
    return origin


def frame_size(origin: Origin) -> tuple[int, int]:
    """The width and height of the event's frame."""
    width = origin.event.frame_width or origin.source.get("width")
    height = origin.event.frame_height or origin.source.get("height")
    return width, height


def flips_for(origin: Origin, entry: Entry) -> tuple[bool, bool]:
    """Whether the file that an entry names must be mirrored across, and down, to fit the event's frame."""
    if entry.flipped:
        return False, False
    return origin.source.h_flip, origin.source.v_flip


def given_picture(origin: Origin) -> Image | None:
    """The user's picture of the empty arena."""

    def read() -> Image | None:
        entry = regions_file_of(origin).entry_for(Background, origin.source.source_id)
        return _read_arena(origin, entry) if entry else None

    return for_source(origin, "given picture", read)


def _read_arena(origin: Origin, entry: Background) -> Image:
    """A picture of more than 8 bits must come out as bright as the source's frames."""
    source = origin.source
    flips = flips_for(origin, entry)
    pixels, bits = _read_picture(origin, entry.file, flips)
    if bits == 8:
        return pixels
    highest = int(np.quantile(pixels, _WITHOUT_HOT_PIXELS)) << (bits - 8)
    # A frame that was saved from a 10-bit or 12-bit video may have been stretched to 16 bits.
    if source.levels and source.bits and highest <= 2**source.bits:
        return _read_picture(origin, entry.file, flips, source.levels)[0]
    with open_media(source.path, levels=source.levels or "opencv") as media:
        usual = np.median(media.read(0).pixels)
    if usual > _FAR_BRIGHTER * (np.median(pixels) + 1):
        raise WhyboxError(
            "invalid_config",
            f"The empty arena {entry.file} has {bits} bits, and is nearly black beside the frames of {source.name}. "
            "Save the picture with 8 bits, as bright as the frames (in Fiji: Image > Type > 8-bit).",
        )
    return pixels


def _read_picture(
    origin: Origin, name: str, flips: tuple[bool, bool], levels: GivenLevels = "opencv"
) -> tuple[Image, int]:
    """The pixels, and the bits that the file has."""
    h_flip, v_flip = flips
    path = regions_file_of(origin).file(name)
    with open_media(path, v_flip=v_flip, h_flip=h_flip, levels=levels) as media:
        return media.read(0).pixels, media.bits


def gather_marks(origin: Origin) -> Marks:
    """The regions that apply to an event, their masks, and the tracked animals on its frame."""
    regions_file = regions_file_of(origin)
    event = origin.event
    regions = regions_file.regions_on(event.source_id, event.event_id)
    for region in regions:
        regions_file.check_size(region, event.source_id)
    masks = {region.name: _mask(origin, region.mask, flips_for(origin, region)) for region in regions if region.mask}
    tracks = regions_file.entry_for(Tracks, event.source_id)
    if tracks is None:
        return Marks(regions, masks)
    track_file = once(origin, ("tracks", event.source_id), lambda: read_track_file(regions_file, tracks))
    animals = [_as_shown(origin, animal, tracks) for animal in track_file.frames.get(event.frame_index, ())]
    return Marks(regions, masks, animals, event.track_id)


def _mask(origin: Origin, name: str, flips: tuple[bool, bool]) -> Array:
    """It is read once, and is held with a bit for each pixel."""

    def packed() -> tuple[Array, int]:
        mask = mask_in(_read_picture(origin, name, flips)[0], name)
        return np.packbits(mask, axis=1), mask.shape[1]

    bits, width = once(origin, ("mask", name, flips), packed)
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


def read_track_file(regions_file: RegionsFile, tracks: Tracks) -> TrackFile:
    """A video's tracks on the frames of its events. They have every keypoint that is asked for."""
    project = regions_file.project
    frames = {event.frame_index for event in project.events.values() if event.source_id == tracks.video}
    wanted = _wanted_keypoints(regions_file, tracks)
    path = regions_file.file(tracks.file)
    choose = functools.partial(stored_name_of, project.sources[tracks.video], current_sources(project), path)
    track_file = read_tracks(path, frames, min_likelihood=tracks.min_likelihood, choose=choose)
    for name in wanted:
        if key_of_wanted(name) not in track_file.keypoints:
            has = "only headings" if track_file.form == HEADINGS else ", ".join(track_file.keypoints)
            cause = f"{path} has no keypoint {name}; it has {has}. Correct the name."
            raise WhyboxError("invalid_config", cause + encoding_hint(name))
    return track_file


def _wanted_keypoints(regions_file: RegionsFile, tracks: Tracks) -> list[str]:
    """Those of the heading, and of each region on the video or on one of its events."""
    of_events = [region for region in regions_file.all(Region) if region.event and region.video == tracks.video]
    wanted = list(tracks.heading or ())
    for region in [*regions_file.applying(Region, tracks.video), *of_events]:
        wanted += region.keypoints or ()
    return wanted


def _as_shown(origin: Origin, animal: Animal, tracks: Tracks) -> Animal:
    """On the frame as whybox shows it. Trackers put a pixel's centre at a whole number, and whybox its corner."""
    flips = flips_for(origin, tracks)
    signs = np.where(flips, -1, 1)
    corner = np.where(flips, frame_size(origin), 0)
    points = {name: corner + signs * np.add(point, 0.5) for name, point in animal.points.items()}
    direction = None
    if animal.heading is not None:
        turn = -1 if tracks.anticlockwise else 1
        direction = signs * (math.cos(animal.heading), math.sin(animal.heading) * turn)
    elif tracks.heading:
        tail, head = (points.get(key_of_wanted(name)) for name in tracks.heading)
        if tail is not None and head is not None and math.dist(tail, head) >= 1:
            direction = head - tail
            points.setdefault(CENTRE, (head + tail) / 2)
    return dataclasses.replace(
        animal,
        points={name: (float(x), float(y)) for name, (x, y) in points.items()},
        heading=None if direction is None else math.atan2(direction[1], direction[0]),
    )


def marks_from(given: object) -> Marks:
    """What was gathered, or a caller's list of regions: dicts as in `regions.json`, whose masks are arrays."""
    if isinstance(given, Marks):
        return given
    if not isinstance(given, list | tuple):
        raise WhyboxError("invalid_config", "Give the regions as a list of dicts, each with a name and a shape.")
    regions = []
    masks = {}
    for number, item in enumerate(given, 1):
        if isinstance(item, Region):
            region = item
        elif isinstance(item, Mapping) and isinstance(item.get("mask"), np.ndarray):
            region = Region.create({**item, "mask": "an array"}, f"Region {number}")
            masks[region.name] = item["mask"] > 0
        else:
            region = Region.create(item, f"Region {number}")
        regions.append(region)
    if len({region.name for region in regions}) < len(regions):
        raise WhyboxError("invalid_config", "Two of the regions have one name. Rename one of them.")
    return Marks(regions, masks)
