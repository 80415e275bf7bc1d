"""The baseline that shows the empty arena of a fixed camera where the animal was."""

from __future__ import annotations

import contextlib
import io
import logging
import tempfile
from pathlib import Path

import cv2
import numpy as np

from whybox import Baseline, Detection, Origin, PerturbationSettings, Subject, WhyboxError
from whybox.arrays import Array, Image
from whybox.errors import writing
from whybox.files import new_folder, write_atomically
from whybox.floor import floor_colour
from whybox.hashes import json_sha256
from whybox.ingredients import Fill
from whybox.masks import MARGIN, boxes_mask
from whybox.media import Media
from whybox.progress import Progress
from whybox_study.camera import moved
from whybox_study.regions.definitions import Background
from whybox_study.regions.floor import difference
from whybox_study.regions.gathering import book_of, read_picture
from whybox_study.regions.shapes import other_animals

log = logging.getLogger("whybox")

SAMPLE = 41
"""Frames in a median."""

_FEWEST = 5
_BYTES_AT_ONCE = 2**25
_UNLIKE = 24
"""Grey levels at which two pixels differ."""
_STILL_SHARE = 0.8
_FORMAT = "whybox-background-1"


def median_frame(media: Media, progress: Progress) -> Image:
    """The median of evenly spaced frames. They wait on disk, so memory does not grow with their size."""
    with contextlib.suppress(WhyboxError):  # the container's count may be wrong, or the video's end damaged
        return _median(media, media.frame_count, progress)
    count = 0
    with contextlib.suppress(WhyboxError):
        for _ in media.frames():
            count += 1
    return _median(media, count, progress)


def _median(media: Media, count: int, progress: Progress) -> Image:
    if count < _FEWEST:
        raise WhyboxError(
            "missing_data",
            f"{media.path.name} {'is a still image' if media.kind == 'image' else 'has too few frames'}, so no "
            "empty arena can be made from it. Give one with `whybox regions background`, or use --baseline floor.",
        )
    indices = np.linspace(0, count - 1, min(SAMPLE, count - 1 + count % 2)).round().astype(int).tolist()
    median = np.empty(media.height * media.width * 3, np.uint8)
    with writing(tempfile.gettempdir()), tempfile.TemporaryFile() as file:
        for done, index in enumerate(indices, 1):
            file.write(media.read(index).pixels.tobytes())
            progress("background", done, len(indices))
        step = _BYTES_AT_ONCE // len(indices)
        for start in range(0, median.size, step):
            part = np.empty((len(indices), min(step, median.size - start)), np.uint8)
            for number, row in enumerate(part):
                file.seek(number * median.size + start)
                file.readinto(row.data)
            median[start : start + step] = _middle(part)
    return median.reshape(media.height, media.width, 3)


def _middle(rows: Array) -> Array:
    """The median of an odd number of uint8 rows, found bit by bit: many times faster than by sorting."""
    middle = np.zeros(rows.shape[1], np.uint8)
    for bit in reversed(range(8)):
        trial = middle | np.uint8(1 << bit)
        middle = np.where((rows >= trial).sum(axis=0, dtype=np.uint8) > len(rows) // 2, trial, middle)
    return middle


def _gather(origin: Origin, settings: PerturbationSettings) -> Image:
    """Only the latest video's is held, since events come video by video."""
    source, latest = origin.source, origin.memo.get(__name__)
    if latest is None or latest[0] != source.source_id:
        given = book_of(origin).applying(Background, source.source_id)
        image = read_picture(origin, given[0].file, flipped=given[0].flipped) if given else _stored_median(origin)
        latest = origin.memo[__name__] = source.source_id, image
    arena: Image = latest[1]
    return arena


def _stored_median(origin: Origin) -> Image:
    source = origin.source
    key = json_sha256([_FORMAT, source.quick_id or source.path, source.v_flip, source.h_flip, SAMPLE, cv2.__version__])
    path: Path = origin.project.index_folder / f"background-{key[:24]}.npz"
    # Whatever is wrong with the file, making it anew mends it. A zip file checks its own contents.
    with contextlib.suppress(Exception), path.open("rb") as file:
        return np.asarray(np.load(file, allow_pickle=False)["median"], np.uint8)
    with origin.project.open_source(source) as media:
        median = median_frame(media, origin.progress)
    content = io.BytesIO()
    np.savez(content, median=median)
    try:
        with new_folder(path.parent):
            write_atomically({path: content.getvalue()})
    except WhyboxError as error:
        log.warning("The empty arena of %s is not kept for later: %s", source.name, error.message)
    return median


def _prepare_background(subject: Subject, settings: PerturbationSettings) -> Fill:
    arena, frame = subject.given.get(BACKGROUND.name), subject.frame
    if not isinstance(arena, np.ndarray) or (arena.shape, arena.dtype) != (frame.shape, frame.dtype):
        raise WhyboxError(
            "invalid_config",
            f"The baseline background needs the empty arena as a {frame.shape[1]}×{frame.shape[0]} BGR image. Give it "
            'with `whybox regions background` or, in memory, as given={"background": image}; or use --baseline floor.',
        )
    animals = [subject.target, *other_animals(subject.target, subject.detections)]
    ghosts = [*subject.detect(arena), *(animal for animal in animals if _is_still(animal, animals, frame, arena))]
    _check_camera(subject, arena, ~boxes_mask([*animals, *ghosts], frame.shape, MARGIN))
    empty = arena.copy()
    for ghost in ghosts:
        empty[boxes_mask([ghost], frame.shape, MARGIN)] = floor_colour(arena, ghost, ghosts)
    if ghosts:
        subject.notes.append("An animal seems to sit in the empty arena. Its box is filled with the floor's colour.")
    return lambda rect, patch_id: empty[rect[1] : rect[3], rect[0] : rect[2]]


def _is_still(animal: Detection, animals: list[Detection], frame: Image, arena: Image) -> bool:
    """Whether most of what stands out in its box is in the empty arena too."""
    body = boxes_mask([animal], frame.shape) & (difference(frame, floor_colour(frame, animal, animals)) > _UNLIKE)
    return bool(body.any() and (difference(frame, arena)[body] <= _UNLIKE).mean() > _STILL_SHARE)


def _check_camera(subject: Subject, arena: Image, open_floor: Array) -> None:
    """Another view is refused. Light that changes everywhere alike is noted."""
    if cause := moved(subject.frame, arena, open_floor):
        raise WhyboxError(
            "invalid_config",
            f"{cause}, as when the camera or the arena moves. The baseline background needs a fixed view; "
            "use --baseline floor.",
        )
    change = subject.frame[open_floor][::7].astype(np.int16) - arena[open_floor][::7]
    if len(change) and (light := float(np.abs(np.median(change, axis=0)).max())) > _UNLIKE / 2:
        subject.notes.append(f"The light differs from the empty arena's by {light:.0f} grey levels.")


BACKGROUND = Baseline(
    name="background",
    description="the empty arena of a fixed camera: the median of the video's frames",
    prepare=_prepare_background,
    gather=_gather,
    label=lambda _: "empty arena",
)
