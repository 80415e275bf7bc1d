"""The tracked animals in a file from DeepLabCut or SLEAP, or in a table of headings."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from whybox import WhyboxError
from whybox.errors import reading
from whybox_study.regions.track_formats.corrections import without_corrected
from whybox_study.regions.track_formats.csv_file import CsvFile
from whybox_study.regions.track_formats.poses import DEEPLABCUT, HEADINGS, SLEAP, Instance, Poses

MIN_LIKELIHOOD = {DEEPLABCUT: 0.6, SLEAP: 0.2, HEADINGS: 0.0}
"""What each program itself takes for a point that it has found."""
HDF5_SUFFIXES = (".h5", ".hdf5", ".slp")

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


@dataclass(frozen=True)
class Animal:
    """One animal on one frame, with the keypoints that are sure. The heading is in radians from +x towards +y."""

    points: dict[str, tuple[float, float]]
    heading: float | None = None
    track: int | None = None


@dataclass(frozen=True)
class TrackFile:
    """What was read of a file. Its `form` is DeepLabCut, SLEAP or headings."""

    form: str
    keypoints: list[str]
    frames: dict[int, list[Animal]]


class _Reader(Protocol):
    def videos(self) -> dict[str, bool]:
        """The paths of the videos that the file names, and whether it has frames of each. It is asked before `read`."""

    def read(self, frames: Collection[int], video: str | None) -> Poses:
        """Some frames of one of those videos. `video` is None if the file names none."""


def videos_in(path: Path) -> list[str]:
    """The paths of the videos that a file says it is of. They are only names: nothing is opened."""
    with _reader(path) as reader:
        return [video for video, has_frames in reader.videos().items() if has_frames]


def read_tracks(
    path: Path,
    frames: Collection[int],
    *,
    min_likelihood: float | None = None,
    choose: Callable[[Sequence[str]], str] | None = None,
) -> TrackFile:
    """The animals on some `frames`, in the file's own coordinates. Of several videos, `choose` picks one."""
    with _reader(path) as reader:
        videos = reader.videos()
        if len(videos) <= 1:
            video = next(iter(videos), None)
        elif choose is None:
            raise WhyboxError("invalid_config", f"{path} has {len(videos)} videos. Export the one that you need.")
        else:
            video = choose(list(videos))
            if not videos[video]:
                raise WhyboxError("invalid_config", f"{path} has no frame of {video}. Give that video's predictions.")
        poses = reader.read(frames, video)
    least = MIN_LIKELIHOOD[poses.form] if min_likelihood is None else min_likelihood
    found = {frame: list(_animals(instances, least)) for frame, instances in poses.frames.items()}
    return TrackFile(poses.form, poses.keypoints, found)


def _animals(instances: Sequence[Instance], least: float) -> Iterator[Animal]:
    for instance in without_corrected(instances):
        points = {
            keypoint: (x, y)
            for keypoint, (x, y, likelihood) in instance.points.items()
            if math.isfinite(x + y) and (likelihood is None or likelihood >= least)
        }
        has_only_heading = instance.heading is not None and not instance.points
        if points or has_only_heading:
            yield Animal(points, instance.heading, instance.track)


@contextlib.contextmanager
def _reader(path: Path) -> Iterator[_Reader]:
    suffix = path.suffix.lower()
    if suffix in (".pickle", ".pkl"):
        raise WhyboxError(
            "invalid_config",
            f"{path} is a pickle, which could run code, so whybox does not open it. Give DeepLabCut's .h5 or .csv "
            "file. For several animals, its stitch_tracklets writes them.",
        )
    if suffix in (".xlsx", ".xls"):
        raise WhyboxError("invalid_config", f"{path} is a workbook. Save it as CSV.")
    with reading(path), path.open("rb") as file:
        is_hdf5 = suffix in HDF5_SUFFIXES or file.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE
    if not is_hdf5:
        with contextlib.ExitStack() as stack:
            yield CsvFile(path, stack)
        return
    from whybox_study.regions.track_formats.hdf5_kinds import hdf5_reader  # only these files need h5py

    with hdf5_reader(path) as reader:
        yield reader
