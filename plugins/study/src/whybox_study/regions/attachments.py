"""Attaching files of keypoints and headings, and pictures of the empty arena, to a project's videos."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whybox import Project, WhyboxError, open_media
from whybox.errors import Remedy, reading
from whybox.study.lookup import current_sources, folded, named_paths
from whybox_study.regions.api import PathLike, check_picture_size, origin_of, stored_scene
from whybox_study.regions.definitions import Background, Tracks
from whybox_study.regions.marks import read_track_file, with_tracks
from whybox_study.regions.positions import Missing
from whybox_study.regions.regions_file import RegionsFile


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
    """Attach CSV files of keypoints or headings, each to the video that it is named after.

    A file replaces the one that its video had.

    Args:
        project: The project's folder.
        files: Files from DeepLabCut or SLEAP, tables of headings, or folders of them.
        video: The video of a single file whose name does not say it.
        keys: Any of `heading` (the two keypoints that give it, tail first), `min_likelihood` (below which a keypoint
            is not used), `anticlockwise` (if a table's angles grow that way on the screen) and `flipped` (if the
            files have the project's flips already).

    Returns:
        For each file, its keypoints and the number of events whose box holds one of its animals.
    """
    paths = [path for given in named_paths(files) for path in _csv_files(given)]
    if video is not None and len(paths) != 1:
        remedy = Remedy("{--video} goes with one file, and there are {count}.", count=len(paths))
        raise WhyboxError("invalid_config", "", remedy)
    with RegionsFile.editing(project) as regions_file:
        by_video: dict[str, Tracks] = {}
        for path in paths:
            name = regions_file.name_of(path)
            values = {**keys, "file": name, "video": video or _video_named_in(path, regions_file.project)}
            entry = regions_file.checked(Tracks, values, path.name)
            if earlier := by_video.get(entry.video):
                raise WhyboxError("invalid_config", f"{earlier.file} and {entry.file} are of one video. Give one.")
            by_video[entry.video] = entry
            regions_file.put(entry)
        return [_match_with_events(regions_file, entry) for entry in by_video.values()]


def _csv_files(path: Path) -> list[Path]:
    with reading(path):
        if not path.is_dir():
            return [path]
        visible = [file for file in path.iterdir() if not file.name.startswith(".")]
    found = sorted(file for file in visible if file.suffix.lower() == ".csv")
    if not found:
        raise WhyboxError("missing_data", f"{path} has no CSV file. Export the keypoints as CSV; HDF5 is not read.")
    return found


def _video_named_in(path: Path, project: Project) -> str:
    """The id of the source with the longest name that the file is named after."""
    name = folded(path.stem).removesuffix(".analysis")
    by_length = defaultdict(list)
    for source in current_sources(project):
        stem = folded(os.path.splitext(source.name)[0])  # noqa: PTH122 - the name may be of another system
        if _is_named_after(name, stem):
            by_length[len(stem)].append(source.source_id)
    longest = by_length[max(by_length, default=0)]
    if len(longest) != 1:
        raise WhyboxError(
            "invalid_config",
            f"The name {path.name} does not say which video it is of.",
            Remedy("Give it alone, with {--video}."),
        )
    return longest[0]


def _is_named_after(name: str, video: str) -> bool:
    """DeepLabCut writes a1DLC_resnet50….csv for a1.mp4, and SLEAP labels.v001.000_a1.analysis.csv."""
    if name.endswith(f"_{video}"):
        return True
    rest = name.removeprefix(video)
    return name.startswith(video) and (rest.startswith("dlc") or not rest[:1].isalnum())


def _match_with_events(regions_file: RegionsFile, entry: Tracks) -> Attached:
    project = regions_file.project
    track_file = read_track_file(regions_file, entry)
    event_ids = [event.event_id for event in project.events.values() if event.source_id == entry.video]
    matched = 0
    for event_id in event_ids:
        origin = with_tracks(origin_of(project, event_id, regions_file), track_file)
        with contextlib.suppress(Missing):
            stored_scene(origin).animal()
            matched += 1
    return Attached(
        video=project.sources[entry.video].name,
        file=entry.file,
        form=track_file.form,
        keypoints=track_file.keypoints,
        events=len(event_ids),
        matched=matched,
    )


def attach_background(
    project: PathLike, image: PathLike, *, video: str | None = None, flipped: bool = False
) -> Background:
    """Give a picture of the empty arena, for finding the animals and for the baseline `background`.

    Args:
        project: The project's folder.
        image: The picture's file. It has the size of the frames.
        video: The video or image whose arena it shows. Without it, the picture is for all.
        flipped: Whether the picture has the project's flips already.

    Returns:
        The entry as it was stored in regions.json.
    """
    with RegionsFile.editing(project) as regions_file:
        values = {"file": regions_file.name_of(image), "video": video, "flipped": flipped}
        entry = regions_file.checked(Background, values, str(image))
        with open_media(image) as media:
            check_picture_size(regions_file.project, entry.video, media)
        regions_file.put(entry)
    return entry
