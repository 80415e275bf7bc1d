"""Attaching files of keypoints and headings, and pictures of the empty arena, to a project's videos."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whybox import WhyboxError, open_media
from whybox.errors import reading
from whybox.study.lookup import current_sources, folded, named_paths
from whybox_study.regions.api import PathLike, check_size, origin_of, stored_scene
from whybox_study.regions.definitions import Background, Tracks
from whybox_study.regions.marks import once, read_for
from whybox_study.regions.positions import Missing
from whybox_study.regions.regions_file import Book


@dataclass(frozen=True)
class Attached:
    """A file of tracks, and for how many of its video's `events` an animal in it fits the box."""

    video: str
    file: str
    form: str
    keypoints: list[str]
    events: int
    matched: int


def attach_tracks(
    project: PathLike, files: PathLike | Iterable[PathLike], *, video: str | None = None, **keys: Any
) -> list[Attached]:
    """Attach CSV files, or folders of them, each to the video that it is named after. One replaces an earlier one.

    `keys` are `heading` (two keypoints, tail first), `min_likelihood`, `anticlockwise` and `flipped`.
    """
    paths = [path for given in named_paths(files) for path in _tables(given)]
    if video is not None and len(paths) != 1:
        raise WhyboxError("invalid_config", f"--video goes with one file, and there are {len(paths)}.")
    with Book.editing(project) as book:
        entries: dict[str, Tracks] = {}
        for path in paths:
            values = {**keys, "file": book.name_of(path), "video": video or _namesake(book, path)}
            entry = book.checked(Tracks, values, path.name)
            if entries.setdefault(entry.video, entry) is not entry:
                raise WhyboxError(
                    "invalid_config", f"{entries[entry.video].file} and {entry.file} are of one video. Give one."
                )
            book.put(entry)
        return [_tried(book, entry) for entry in entries.values()]


def _tables(path: Path) -> list[Path]:
    with reading(path):
        if not path.is_dir():
            return [path]
        found = sorted(it for it in path.iterdir() if it.suffix.lower() == ".csv" and not it.name.startswith("."))
    if not found:
        raise WhyboxError("missing_data", f"{path} has no CSV file. Export the keypoints as CSV; HDF5 is not read.")
    return found


def _namesake(book: Book, path: Path) -> str:
    """DeepLabCut writes a1DLC_resnet50….csv for a1.mp4, and SLEAP labels.v001.000_a1.analysis.csv."""
    name = folded(path.stem).removesuffix(".analysis")
    fitting: dict[int, list[str]] = {}
    for source in current_sources(book.project):
        stem = folded(os.path.splitext(source.name)[0])  # noqa: PTH122 - the name may be of another system
        after = name.removeprefix(stem)
        begins = name.startswith(stem) and (after.startswith("dlc") or not after[:1].isalnum())
        if begins or name.endswith(f"_{stem}"):
            fitting.setdefault(len(stem), []).append(source.source_id)
    if not fitting or len(fitting[max(fitting)]) > 1:
        raise WhyboxError(
            "invalid_config", f"The name {path.name} does not say which video it is of. Give it alone, with --video."
        )
    return fitting[max(fitting)][0]


def _tried(book: Book, entry: Tracks) -> Attached:
    read, matched = read_for(book, entry), 0
    events = [event.event_id for event in book.project.events.values() if event.source_id == entry.video]
    for event_id in events:
        origin = origin_of(book.project, event_id, book)
        once(origin, ("tracks", entry.video), lambda: read)
        with contextlib.suppress(Missing):
            stored_scene(origin).animal()
            matched += 1
    return Attached(book.project.sources[entry.video].name, entry.file, read.form, read.keypoints, len(events), matched)


def attach_background(
    project: PathLike, image: PathLike, *, video: str | None = None, flipped: bool = False
) -> Background:
    """Let the baseline `background` use a picture of the empty arena, for one `video` or image or else for all."""
    with Book.editing(project) as book:
        entry = book.checked(Background, {"file": book.name_of(image), "video": video, "flipped": flipped}, str(image))
        with open_media(image) as media:
            check_size(book, entry.video, media)
        book.put(entry)
    return entry
