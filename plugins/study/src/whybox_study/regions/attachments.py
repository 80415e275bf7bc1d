"""Attaching files of keypoints and headings, and pictures of the empty arena, to a project's videos."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from whybox import open_media
from whybox.study.lookup import named_paths
from whybox_study.regions.api import PathLike, check_picture_size, origin_of, stored_scene
from whybox_study.regions.definitions import Background, Tracks
from whybox_study.regions.marks import read_track_file, with_tracks
from whybox_study.regions.positions import Missing
from whybox_study.regions.regions_file import RegionsFile
from whybox_study.regions.track_choice import files_by_video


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
    """Attach files of keypoints or headings, each to the video that it names or is named after.

    A file replaces the one that its video had. A file of several videos is attached to each that the project has.

    Args:
        project: The project's folder.
        files: DeepLabCut's or SLEAP's .csv, .h5 or .slp files, tables of headings, or folders of them.
        video: The video of a single file whose name does not say it.
        keys: Any of `heading` (the two keypoints that give it, tail first), `min_likelihood` (below which a keypoint
            is not used), `anticlockwise` (if a table's angles grow that way on the screen) and `flipped` (if the
            files have the project's flips already).

    Returns:
        For each video, its file's keypoints and the number of events whose box holds one of its animals.
    """
    with RegionsFile.editing(project) as regions_file:
        entries = []
        for name, path in files_by_video(regions_file.project, named_paths(files), video).items():
            values = {**keys, "file": regions_file.name_of(path), "video": name}
            entries.append(regions_file.checked(Tracks, values, path.name))
            regions_file.put(entries[-1])
        return [_match_with_events(regions_file, entry) for entry in entries]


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
        with open_media(image, levels="opencv") as media:
            check_picture_size(regions_file.project, entry.video, media)
        regions_file.put(entry)
    return entry
