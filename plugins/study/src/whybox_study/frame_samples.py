"""Evenly spaced frames of a recording, their order statistics, and a store for what is made of them."""

from __future__ import annotations

import contextlib
import io
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

import cv2
import numpy as np

from whybox import Project, WhyboxError
from whybox.arrays import Array, Image
from whybox.errors import writing
from whybox.files import new_folder, read_arrays, write_atomically
from whybox.hashes import json_sha256
from whybox.media import Media
from whybox.progress import Progress, warn

_BYTES_AT_ONCE = 2**25


class FrameSample:
    """Frames of one size. They wait in a file, so memory does not grow with their size."""

    def __init__(self, file: IO[bytes], frames: Iterable[Image]) -> None:
        self._file = file
        self._numbers: list[int] = []
        self.shape: tuple[int, ...] = (0, 0, 3)
        for number, frame in enumerate(frames):
            file.write(frame.tobytes())
            self._numbers.append(number)
            self.shape = frame.shape

    @property
    def count(self) -> int:
        return len(self._numbers)

    def keep(self, chosen: Iterable[bool]) -> None:
        """Go on with only some of the frames."""
        self._numbers = list(itertools.compress(self._numbers, chosen))

    def __iter__(self) -> Iterator[Image]:
        size = int(np.prod(self.shape))
        for number in self._numbers:
            yield self._read(number * size, size).reshape(self.shape)

    def ranked(self, ranks: Sequence[int], gains: Array | None = None) -> list[Image]:
        """For each rank, a picture of each pixel's value of that rank, 0 being the darkest.

        Each frame is first multiplied by its row of `gains`, which has a factor for each channel.
        """
        size = int(np.prod(self.shape))
        pictures = np.empty((len(ranks), size), np.uint8)
        step = _BYTES_AT_ONCE // self.count // 3 * 3
        for start in range(0, size, step):
            length = min(step, size - start)
            rows = [self._read(number * size + start, length) for number in self._numbers]
            if gains is not None:
                rows = [_multiplied(row, gain) for row, gain in zip(rows, gains, strict=True)]
            stacked = np.array(rows)
            for picture, rank in zip(pictures, ranks, strict=True):
                picture[start : start + step] = _of_rank(stacked, rank)
        return list(pictures.reshape(-1, *self.shape))

    def _read(self, start: int, size: int) -> Array:
        self._file.seek(start)
        return np.frombuffer(self._file.read(size), np.uint8)


def _multiplied(row: Array, gain: Array) -> Array:
    """A row of BGR values, with each channel multiplied by its gain."""
    return np.asarray(cv2.transform(row.reshape(1, -1, 3), np.diag(gain)).ravel())


def _of_rank(rows: Array, rank: int) -> Array:
    """Each column's value of this rank. It is found bit by bit, which is many times faster than sorting."""
    value = np.zeros(rows.shape[1], np.uint8)
    for bit in reversed(range(8)):
        higher = value | np.uint8(1 << bit)
        count_below = (rows < higher).sum(axis=0, dtype=np.uint8)
        value = np.where(count_below <= rank, higher, value)
    return value


@contextlib.contextmanager
def sample_of(frames: Iterable[Image]) -> Iterator[FrameSample]:
    """A sample of these frames, whose file lasts until the block ends."""
    with writing(tempfile.gettempdir()), tempfile.TemporaryFile() as file:
        yield FrameSample(file, frames)


@contextlib.contextmanager
def video_sample(media: Media, most: int, progress: Progress) -> Iterator[FrameSample]:
    """Up to `most` frames. Of a short video it takes all, or all but one if that makes their number odd."""

    def frames(count: int) -> Iterator[Image]:
        odd_count = count if count % 2 else count - 1
        wanted = 2 if count == 2 else min(most, odd_count)
        indices = np.linspace(0, count - 1, wanted).round().astype(int).tolist()
        for done, index in enumerate(indices, 1):
            yield media.read(index).pixels
            progress("background", done, wanted)

    with contextlib.ExitStack() as stack:
        try:
            sample = stack.enter_context(sample_of(frames(media.frame_count or _count_frames(media))))
        except WhyboxError as error:
            if error.code not in ("invalid_config", "missing_data"):
                raise
            sample = stack.enter_context(sample_of(frames(_count_frames(media))))  # the header's count was too high
        yield sample


def _count_frames(media: Media) -> int:
    count = 0
    try:
        for _ in media.frames():
            count += 1
    except WhyboxError as error:
        if not count:
            raise
        warn(error.message.after(f"The empty arena of {media.path.name} is made from its first {count} frames only:"))
    return count


def stored(project: Project, kind: str, key: Sequence[Any], make: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    """The arrays that `make` gives. They are kept in the project's index, for as long as the `key` is the same."""
    path = project.index_folder / f"{kind}-{json_sha256([*key, cv2.__version__])[:24]}.npz"
    with contextlib.suppress(WhyboxError):  # making it anew mends a missing or damaged file
        return dict(read_arrays(path))
    arrays = make()
    content = io.BytesIO()
    np.savez(content, **arrays)  # type: ignore[arg-type]
    try:
        with new_folder(path.parent):
            write_atomically({path: content.getvalue()})
    except WhyboxError as error:
        warn(error.message.after("The empty arena is not kept for later:"))
    return arrays
