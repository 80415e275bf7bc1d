"""Stills of more than 8 bits: which of them are one recording, and the levels that they share."""

from __future__ import annotations

import bisect
import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from whybox.errors import Message, Remedy, WhyboxError, reading
from whybox.media._folders import list_images
from whybox.media._image import DeepStill, deep_still, deep_values, netpbm_maximum
from whybox.media._index import file_stamp
from whybox.media._levels import Choice, Levels, extremes, measured_levels, spread, warn_if_clipped
from whybox.media._tiff import is_stack, is_tiff, stated_depth
from whybox.progress import warn

_COUNTER = re.compile(r"[0-9]{3,}(?=[^0-9]*$)")
_NEARLY_BLACK = 1 / 16


class _Folder(NamedTuple):
    """A folder as it was at one time."""

    path: Path
    stamp: tuple[int, int]


def levels_of_still(path: Path, still: DeepStill, *, choice: Choice, whole_folder: bool) -> Levels | None:
    if choice == "auto":
        return _default_levels(path, still, whole_folder=whole_folder)
    return choice if isinstance(choice, Levels) else None


def _default_levels(path: Path, still: DeepStill, *, whole_folder: bool) -> Levels:
    """The levels of a still's recording: the deep stills of its size in its folder, or else its numbered series."""
    members = _recording_of(path, still, whole_folder=whole_folder)
    if len(members) < 2:
        members = [path]
        name = path.name
    else:
        name = f"the {len(members)} images from {members[0].name} to {members[-1].name}"
    sample = list(_extremes_of(members[place] for place in spread(len(members))))
    stated = _stated_depth(members[0])
    if stated and all(low >= 0 and high < 2**stated for low, high in sample):
        return Levels.of_bits(stated)
    levels = measured_levels(name, sample)
    _warn_of_misfit(path, levels, name)
    return levels


def _recording_of(path: Path, still: DeepStill, *, whole_folder: bool) -> Sequence[Path]:
    """The stills that share their levels with this one, in the order of their names."""
    series = None if whole_folder else _series_of(path)
    if not (whole_folder or series):
        return [path]
    folder = _Folder(path.parent, file_stamp(path.parent))
    members = _recordings(folder, series).get(still.size, [])
    place = bisect.bisect_left(members, path.name, key=lambda member: member.name)
    if path not in members[place : place + 1]:  # a folder's time of change does not show every change
        _images_by_series.cache_clear()
        _recordings.cache_clear()
        members = _recordings(folder, series).get(still.size, [])
    return members


def _warn_of_misfit(path: Path, levels: Levels, recording: str) -> None:
    highest = _extremes(path, file_stamp(path))[1]
    if highest > levels.white:
        warn_if_clipped(deep_values(path), levels, recording)
    elif highest <= levels.white * _NEARLY_BLACK:
        cause = f"Some of {recording} are nearly black beside the others."
        remedy = Remedy("If they are from another camera, put them into another folder, or give {--levels}.")
        warn(Message(cause, remedy), once=True)


def _series_of(path: Path) -> str | None:
    """The name without its counter, as in `frame_####.tif`. None if it has no counter of three digits or more."""
    stem, count = _COUNTER.subn(lambda counter: "#" * len(counter[0]), path.stem)
    return stem + path.suffix if count else None


@functools.lru_cache(maxsize=16)
def _images_by_series(folder: _Folder) -> dict[str | None, list[Path]]:
    """Under None are all the folder's images."""
    found: dict[str | None, list[Path]] = defaultdict(list)
    with contextlib.suppress(WhyboxError):  # a file may be readable in a folder that cannot be listed
        for path in list_images(folder.path):
            for series in {None, _series_of(path)}:
                found[series].append(path)
    return dict(found)


@functools.lru_cache(maxsize=64)
def _recordings(folder: _Folder, series: str | None) -> dict[tuple[int, int], Sequence[Path]]:
    """The deep stills of a folder or a series, by their size. Only headers are read."""
    by_size = defaultdict(list)
    for path in _images_by_series(folder).get(series, ()):
        with contextlib.suppress(WhyboxError):  # a bad file is reported when it is opened itself
            if path.is_file() and (still := deep_still(path)) and not (is_tiff(path) and is_stack(path)):
                by_size[still.size].append(path)
    return dict(by_size)


def _extremes_of(paths: Iterable[Path]) -> Iterable[tuple[int, int]]:
    for path in paths:
        with contextlib.suppress(WhyboxError):
            yield _extremes(path, file_stamp(path))


@functools.lru_cache(maxsize=4096)
def _extremes(path: Path, stamp: tuple[int, int]) -> tuple[int, int]:
    return extremes(deep_values(path))


def _stated_depth(path: Path) -> int | None:
    """The camera's bits, if the file says that they are fewer than 16."""
    if is_tiff(path):
        return stated_depth(path)
    with reading(path), path.open("rb") as file:
        bits = (netpbm_maximum(file.read(1024)) or 0).bit_length()
    return bits if 8 < bits < 16 else None
