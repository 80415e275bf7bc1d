"""Detections on an image, a video or a folder of either, as tables."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from whybox._model.model import Model
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import Message, Remedy, WhyboxError
from whybox.files import full_path
from whybox.media import GivenLevels, Levels, Media, distinct_stems, left_out, list_recordings, open_media, open_still
from whybox.media._levels import parse_levels
from whybox.progress import Progress, listening, say, silent, warn
from whybox.store._analysis_csv import note_range, write_detections


@dataclass(frozen=True)
class DetectionTable:
    """A table that was written: how many frames were looked at, how many rows it has, and the levels that were used.

    There are no levels for frames of 8 bits, and several only for a folder with images of several sizes.
    """

    path: Path
    frames: int
    detections: int
    levels: list[Levels]


@dataclass(frozen=True)
class DetectedFolder:
    """The tables that were written, and a sentence for each that could not be."""

    tables: list[DetectionTable]
    failures: list[str]


def detect_source(
    model: Model,
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    start: int = 0,
    stop: int | None = None,
    force: bool = False,
    levels: GivenLevels = None,
    progress: Progress = silent,
) -> DetectionTable:
    """Write a model's detections to a table in YORU's analysis layout. The table appears only when it is complete.

    Args:
        model: The detector, from `load_model`.
        source: An image, a video, or a folder. The frames of a folder are its images, in the order of their names.
        out: The table to write. Its name ends in `.csv`.
        start: The first frame, counted from 0.
        stop: The frame after the last. By default all frames from `start` are taken.
        force: Replace the table if it exists.
        levels: For frames of more than 8 bits, as in `open_media`.
        progress: Is called with what is being counted, how many are done, and of how many.

    Returns:
        The table's `path`, its numbers of `frames` and `detections`, and the `levels` that were used.
    """
    source = full_path(source)
    out = full_path(out)
    job = _Job(model, start, stop, levels, progress)
    _check_output(out, force)
    with listening(None):
        if not source.is_dir():
            return job.of_file(source, out)
        listed = list_recordings(source)
        if listed.videos:
            remedy = Remedy("Give a folder as {--out}, and each video gets its own table there.")
            if not listed.images:
                raise WhyboxError("invalid_config", f"{source} contains videos, which cannot share one table.", remedy)
            warn(Message(left_out(source, listed.videos, "images"), remedy))
        _warn_of_others(source, listed.others)
        return job.of_images(listed.images, source, out)


def detect_folder(
    model: Model,
    folder: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    start: int = 0,
    stop: int | None = None,
    force: bool = False,
    levels: GivenLevels = None,
    progress: Progress = silent,
) -> DetectedFolder:
    """Write a table for each video of a folder, and one for its images. One that fails does not stop the others.

    Args:
        model: The detector, from `load_model`.
        folder: The videos and images. Its subfolders are not searched.
        out: The folder for the tables: `<video>.csv` for a video, and `<folder>_images.csv` for the images.
        start: The first frame of each, counted from 0.
        stop: The frame after the last. By default all frames from `start` are taken.
        force: Replace the tables that exist.
        levels: For frames of more than 8 bits, as in `open_media`.
        progress: Is called with what is being counted, how many are done, and of how many.

    Returns:
        The `tables`, each as `detect_source` gives it, and the `failures` in words.
    """
    folder = full_path(folder)
    out = full_path(out)
    job = _Job(model, start, stop, levels, progress)
    if out.is_file():
        raise WhyboxError("invalid_config", f"{out} is a file. Give a folder for the tables.")
    listed = list_recordings(folder)
    sources = [*listed.videos, folder] if listed.images else listed.videos
    names = distinct_stems([*listed.videos, Path(f"{folder.name}_images.all")])
    done = DetectedFolder([], [])
    with listening(None):
        _warn_of_others(folder, listed.others)
        if not sources:
            raise WhyboxError("missing_data", f"There are no videos or images in {folder}. Name another folder.")
        for number, (source, name) in enumerate(zip(sources, names, strict=False), 1):
            say(f"{source.name} ({number} of {len(sources)})")
            table = out / f"{name}.csv"
            try:
                _check_output(table, force)
                if source == folder:
                    done.tables.append(job.of_images(listed.images, folder, table))
                else:
                    done.tables.append(job.of_file(source, table, whole_folder=True))
            except WhyboxError as error:
                if error.code == "cancelled":
                    raise
                done.failures.append(error.message.after(f"No table for {source.name}:"))
    return done


def _warn_of_others(folder: Path, others: Sequence[Path]) -> None:
    if others:
        warn(left_out(folder, others, "videos or images"))


def _check_output(out: Path, force: bool) -> None:
    if out.suffix.lower() != ".csv":
        raise WhyboxError("invalid_config", f"The table is CSV, so its name must end in .csv, unlike {out}.")
    if out.is_dir():
        raise WhyboxError("invalid_config", f"{out} is a folder. Give the name of the table itself.")
    if out.exists() and not force:
        remedy = Remedy("Choose another name, or replace it with {--force}.")
        raise WhyboxError("invalid_config", f"{out} exists.", remedy)


def _detect(model: Model, frames: Iterator[tuple[int | str, Image]]) -> Iterator[tuple[int | str, Sequence[Detection]]]:
    """Each frame's label with its detections. The model may read ahead, so the labels wait in a queue."""
    labels: deque[int | str] = deque()

    def pictures() -> Iterator[Image]:
        for label, pixels in frames:
            labels.append(label)
            yield pixels

    for detections in model.detect_each(pictures()):
        yield labels.popleft(), detections


@dataclass(frozen=True)
class _Job:
    """What is the same for all tables of one call."""

    model: Model
    start: int
    stop: int | None
    levels: GivenLevels
    progress: Progress

    def __post_init__(self) -> None:
        parse_levels(self.levels)
        if self.start < 0 or (self.stop is not None and self.stop <= self.start):
            cause = f"There are no frames from {self.start} up to {self.stop}."
            raise WhyboxError("invalid_config", f"{cause} Give A:B with 0 ≤ A < B.")

    def of_file(self, path: Path, out: Path, *, whole_folder: bool = False) -> DetectionTable:
        media = open_media(path, levels=self.levels, whole_folder=whole_folder)
        if media.kind == "image":
            return self.of_images([path], path, out)
        counts = write_detections(out, "frame", _detect(self.model, self._frames(media)))
        is_part = self.start > 0 or self.start + counts[0] == self.stop != media.frame_count
        note_range(out, range(self.start, self.start + counts[0]) if is_part else None)
        return DetectionTable(out, *counts, [media.levels] if media.levels else [])

    def of_images(self, paths: Sequence[Path], source: Path, out: Path) -> DetectionTable:
        if not paths:
            raise WhyboxError("missing_data", f"There are no images in {source}. Its subfolders are not searched.")
        if self.start >= len(paths):
            advice = f"Choose from 0 to {len(paths) - 1}."
            raise WhyboxError("invalid_config", f"{source} has no image {self.start}. {advice}")
        # YORU leaves out the extension, which would merge the rows of a.png and a.jpg.
        chosen = list(zip(distinct_stems(paths), paths, strict=True))[self.start : self.stop]
        whole_folder = source.is_dir()
        used = set()

        def images() -> Iterator[tuple[int | str, Image]]:
            for done, (label, path) in enumerate(chosen, 1):
                media = open_still(path, self.levels, whole_folder=whole_folder)
                if media.levels:
                    used.add(media.levels)
                yield label, media.read(0).pixels
                self.progress("images", done, len(chosen))

        counts = write_detections(out, "file_name", _detect(self.model, images()))
        return DetectionTable(out, *counts, sorted(used))

    def _frames(self, media: Media) -> Iterator[tuple[int | str, Image]]:
        with media:
            media.read(self.start, lambda done, total: self.progress("frames skipped", done, total))
            total = min(filter(None, (self.stop, media.frame_count)), default=self.start) - self.start
            for done, frame in enumerate(media.frames(self.start, self.stop), 1):
                yield frame.index, frame.pixels
                self.progress("frames", done, max(done, total))
