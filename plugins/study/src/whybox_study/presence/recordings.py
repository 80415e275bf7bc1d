"""The empty arena of each of a project's videos, and of each set of its still images."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from whybox import Origin, Project
from whybox.arrays import Array, Image
from whybox.hashes import frame_sha1
from whybox.store.records import SourceRecord
from whybox.store.tables import as_name
from whybox.study.units import recordings
from whybox_study.frame_samples import FrameSample, sample_of, stored, video_sample
from whybox_study.memo import once
from whybox_study.presence.arena import drop_blank_frames, empty_arena
from whybox_study.presence.change import gain_of
from whybox_study.presence.movers import Movers, find_movers
from whybox_study.presence.silhouette import Arena
from whybox_study.regions.marks import given_picture
from whybox_study.regions.regions_file import size_of

SAMPLE = 21
"""The frames that are looked at."""
_FORMAT = "whybox-arena-1"
_LONG = 600
"""In a longer video, seeking is quicker than reading through it. Any frames will do for the empty arena."""
_HELD = 3
"""Events come video by video, so only the latest few arenas stay in memory."""


def arena_of(origin: Origin) -> Arena | None:
    """None for a single frame, unless the user has given a picture of its empty arena."""
    sources = same_recording(origin)
    given = given_picture(origin)
    names = [(source.quick_id or source.path, *source.pixel_settings) for source in sources]
    key = (_FORMAT, SAMPLE, *names, None if given is None else frame_sha1(given))
    held = origin.memo.setdefault(__name__, {})
    if key not in held:
        arrays = stored(origin.project, "arena", key, lambda: _make(origin, sources, given))
        if len(held) == _HELD:
            oldest = next(iter(held))
            del held[oldest]
        held[key] = _from_arrays(arrays, given=given is not None)
    arena: Arena | None = held[key]
    return arena


def same_recording(origin: Origin) -> list[SourceRecord]:
    """A video alone, or a sample of the still images that may show the same arena as this one."""
    if origin.source.kind != "image":
        return [origin.source]
    return once(origin, ("stills",), lambda: _sets_of_stills(origin.project))[origin.source.source_id]


def _sets_of_stills(project: Project) -> dict[str, list[SourceRecord]]:
    """Stills that are named after their recording go with that, and the others with their whole folder."""
    recording_of = recordings(project)
    in_folder = defaultdict(list)
    in_recording = defaultdict(list)
    for source in project.sources.values():
        if source.kind != "image":
            continue
        path = PureWindowsPath(source.path)
        folder = (path.parent, size_of(source))
        in_folder[folder].append(source)
        recording = recording_of[source.source_id]
        if as_name(path.stem).startswith(recording):
            in_recording[folder, recording].append(source)
    series = [stills for stills in in_recording.values() if len(stills) > 1]
    samples: dict[str, list[SourceRecord]] = {}
    for stills in (*in_folder.values(), *series):  # a still's recording replaces its folder
        places = np.linspace(0, len(stills) - 1, min(SAMPLE, len(stills))).round().astype(int)
        sample = [stills[place] for place in places]
        samples |= {source.source_id: sample for source in stills}
    return samples


def _readable_stills(origin: Origin, sources: list[SourceRecord]) -> Iterator[Image]:
    for source in sources:
        if source is origin.source or source.verify() == "ok":
            with origin.project.open_source(source) as media:
                yield media.read(0).pixels


@contextlib.contextmanager
def _sample(origin: Origin, sources: list[SourceRecord]) -> Iterator[FrameSample]:
    if origin.source.kind == "image":
        with sample_of(_readable_stills(origin, sources)) as sample:
            yield sample
        return
    seek_check = origin.source.get("seek_check") or {}
    with origin.project.open_source(origin.source) as media:
        if media.frame_count > _LONG and seek_check.get("status") != "failed":
            middles = (np.arange(SAMPLE) + 0.5) * media.frame_count / SAMPLE
            with sample_of(media.glimpses(middles.astype(int).tolist())) as sample:
                if sample.count == SAMPLE:
                    yield sample
                    return
        with video_sample(media, SAMPLE, origin.progress) as sample:
            yield sample


def _make(origin: Origin, sources: list[SourceRecord], given: Image | None) -> dict[str, Array]:
    """An `Arena` as arrays to store. There are none if no empty arena can be had."""
    with _sample(origin, sources) as sample:
        drop_blank_frames(sample)
        if given is None and sample.count < 2:
            return {}
        picture = empty_arena(sample) if given is None else given
        if picture.shape != sample.shape:
            return {}
        movers, blinking = find_movers(sample, picture)
        lights = [gain_of(frame, picture).tolist() for frame in sample]
        facts = {"movers": movers and dataclasses.asdict(movers), "lights": lights}
    return {"picture": picture, "blinking": blinking, "facts": np.array(json.dumps(facts))}


def _from_arrays(arrays: dict[str, Array], *, given: bool) -> Arena | None:
    if not arrays:
        return None
    facts: dict[str, Any] = json.loads(arrays["facts"].item())
    movers = Movers(**facts["movers"]) if facts["movers"] else None
    return Arena(arrays["picture"], movers, arrays["blinking"], facts["lights"], given)
