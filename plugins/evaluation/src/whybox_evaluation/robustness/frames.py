"""The frames of a sweep, which are read again whenever they are needed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from whybox.arrays import Image
from whybox.media import GivenLevels, Media, distinct_stems, open_media, open_still
from whybox.store.records import SourceRecord
from whybox_evaluation.dataset import Boxes, Dataset
from whybox_evaluation.inputs import Inputs
from whybox_evaluation.readers.folder import image_sizes


@dataclass(frozen=True)
class Recording:
    """A video or a still image."""

    name: str
    path: Path
    opener: Callable[[], Media]
    is_still: bool
    size: tuple[int, int]
    length: int = 1
    taken: dict[int, int] = field(default_factory=dict)
    """For each frame that is used, by its place in the dataset, its number in the recording."""


def video_recording(name: str, opener: Callable[[], Media]) -> Recording:
    """The file is opened at once, so that one that cannot be read stops the sweep before it begins."""
    with opener() as media:
        size = (media.width, media.height)
        return Recording(name, media.path, opener, media.kind == "image", size, max(media.frame_count, 1))


def video_recordings(paths: Sequence[Path], levels: GivenLevels, index_folder: Path | None = None) -> list[Recording]:
    return [
        video_recording(name, partial(open_media, path, levels=levels, index_folder=index_folder, whole_folder=True))
        for path, name in zip(paths, distinct_stems(paths), strict=True)
    ]


def still_recordings(names: Sequence[str], paths: Sequence[Path], levels: GivenLevels) -> list[Recording]:
    return [
        Recording(name, path, partial(open_still, path, levels, whole_folder=True), True, size)
        for name, path, size in zip(names, paths, image_sizes(paths), strict=True)
    ]


def evenly(count: int, most: int) -> list[int]:
    """At most `most` of the numbers below `count`, each from the middle of an equal stretch."""
    taken = min(count, most)
    return [(2 * place + 1) * count // (2 * taken) for place in range(taken)]


@dataclass(frozen=True)
class Frames:
    """The `dataset` is in pixels. It has no labels if there are no `inputs`."""

    dataset: Dataset
    recordings: list[Recording]
    inputs: Inputs | None = None
    warnings: list[str] = field(default_factory=list)
    origin: str = ""
    """The name of the labels' folder or file, or else of what was sampled."""
    folders: list[Path] = field(default_factory=list)
    """Those that hold the frames or the labels."""
    files: list[Path] = field(default_factory=list)
    """Further files on which the result depends."""
    sources: list[SourceRecord] | None = None
    """If the frames are of a project's videos and images, their records."""

    @classmethod
    def sampled(cls, recordings: Sequence[Recording], most: int) -> Frames:
        """At most so many frames without labels, shared out among the recordings and spread over each."""
        used = [recordings[place] for place in evenly(len(recordings), most)]
        counts = {}
        left = most
        for done, place in enumerate(sorted(range(len(used)), key=lambda place: used[place].length)):
            counts[place] = min(used[place].length, left // (len(used) - done))
            left -= counts[place]
        names: list[str] = []
        paths: list[Path | None] = []
        sizes = []
        for place, recording in enumerate(used):
            numbers = evenly(recording.length, counts[place])
            used[place] = replace(recording, taken=dict(enumerate(numbers, len(names))))
            names += [recording.name if recording.is_still else f"{recording.name}_{number}" for number in numbers]
            paths += [recording.path if recording.is_still else None] * len(numbers)
            sizes += [recording.size] * len(numbers)
        nothing = np.empty(0, np.int64)
        no_labels = Boxes(nothing, nothing, np.empty((0, 4)), nothing)
        return cls(Dataset(names, paths, no_labels, None, in_pixels=True, sizes=np.array(sizes, float)), used)

    def read(self, wanted: Collection[int] | None = None) -> Iterator[tuple[int, Image]]:
        """Each frame with its place in the dataset. Those of one size come together, which is fastest to detect on.

        Frames without labels are found by quick seeks. Where a video is shorter than it says, some never come.
        """
        for recording in sorted(self.recordings, key=lambda recording: recording.size):
            taken = recording.taken
            asked = [image for image in sorted(taken, key=taken.__getitem__) if wanted is None or image in wanted]
            if not asked:
                continue
            with recording.opener() as media:
                if self.inputs or recording.is_still:
                    yield from ((image, media.read(taken[image]).pixels) for image in asked)
                    continue
                with contextlib.closing(media.glimpses(taken.values())) as glimpses:  # type: ignore[type-var]
                    for image, pixels in zip(taken, glimpses, strict=False):
                        if wanted is None or image in wanted:
                            yield image, pixels
