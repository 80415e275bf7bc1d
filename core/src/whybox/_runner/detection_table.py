"""Detections on an image, a folder of images or a video, as a table."""

from __future__ import annotations

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from whybox._model.frames import as_frame
from whybox._model.model import Model
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path
from whybox.media import Media, list_images, open_media
from whybox.progress import Progress, silent
from whybox.store._analysis_csv import write_detections


@dataclass(frozen=True)
class DetectionTable:
    """A table that was written: how many frames were looked at, and how many rows it has."""

    path: Path
    frames: int
    detections: int


def detect_source(
    model: Model,
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    start: int = 0,
    stop: int | None = None,
    force: bool = False,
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
        progress: Is called with what is being counted, how many are done, and of how many.

    Returns:
        The table's `path`, and its numbers of `frames` and `detections`.
    """
    source = full_path(source)
    out = full_path(out)
    _check_output(out, force)
    if start < 0 or (stop is not None and stop <= start):
        raise WhyboxError("invalid_config", f"There are no frames from {start} up to {stop}. Give A:B with 0 ≤ A < B.")
    first_column = "file_name"
    if source.is_dir():
        frames = _images(list_images(source), source, start, stop, progress)
    elif (media := open_media(source)).kind == "image":
        frames = _images([source], source, start, stop, progress)
    else:
        first_column = "frame"
        frames = _video(media, start, stop, progress)
    counts = write_detections(out, first_column, _detect(model, frames))
    return DetectionTable(out, *counts)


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


def _images(
    paths: Sequence[Path], source: Path, start: int, stop: int | None, progress: Progress
) -> Iterator[tuple[int | str, Image]]:
    if not paths:
        raise WhyboxError("missing_data", f"There are no images in {source}. Its subfolders are not searched.")
    if start >= len(paths):
        raise WhyboxError("invalid_config", f"{source} has no image {start}. Choose from 0 to {len(paths) - 1}.")
    chosen = paths[start:stop]
    stems = Counter(path.stem for path in paths)
    for done, path in enumerate(chosen, 1):
        # YORU leaves out the extension, which would merge the rows of a.png and a.jpg.
        label = path.stem if stems[path.stem] == 1 else path.name
        yield label, as_frame(path)
        progress("images", done, len(chosen))


def _video(media: Media, start: int, stop: int | None, progress: Progress) -> Iterator[tuple[int | str, Image]]:
    with media:
        media.read(start, lambda done, total: progress("frames skipped", done, total))
        total = min(filter(None, (stop, media.frame_count)), default=start) - start
        for done, frame in enumerate(media.frames(start, stop), 1):
            yield frame.index, frame.pixels
            progress("frames", done, max(done, total))
