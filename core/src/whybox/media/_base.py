"""What images and videos have in common."""

from __future__ import annotations

import abc
import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox.errors import WhyboxError
from whybox.hashes import frame_sha1
from whybox.media._levels import Levels

MAX_PIXELS = 64_000_000
"""The largest frame that whybox opens, as width × height."""

FrameProgress: TypeAlias = Callable[[int, int], None]
"""Called with the frames done and their total. From a `Progress`: `functools.partial(progress, "frames")`."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One decoded frame.

    Attributes:
        pixels: H×W×3 in BGR: contiguous, flipped as asked, and read-only.
        index: Counted from 0 in decoding order.
        timestamp_ms: The presentation time. None for an image, and where the decoder gives none.
        access: How the frame was read: `image`, `sequential` or `seek_verified`.
    """

    pixels: Image = field(repr=False)
    index: int
    timestamp_ms: float | None
    access: str

    @cached_property
    def sha1(self) -> str:
        """The hash of its pixels, as events and results store it."""
        return frame_sha1(self.pixels)


class Media(abc.ABC):
    """An open image or video; see `open_media`. Use it from one thread at a time."""

    kind: Literal["image", "video"]
    width: int
    height: int
    fps: float
    frame_count: int
    """As the container states it, which may be wrong. Where it states none, the packets are counted."""
    fourcc: str
    rotation: int = 0
    """The degrees clockwise by which a video's tag turned the frames, before any flip."""
    bits: int = 8
    """In how many bits the file stores a value."""
    levels: Levels | None = None
    """The file's values that became black and white. None for 8 bits, and where that was left to OpenCV."""

    def __init__(self, path: Path, *, v_flip: bool, h_flip: bool) -> None:
        self.path = path
        self.v_flip = v_flip
        self.h_flip = h_flip

    @abc.abstractmethod
    def read(self, index: int, progress: FrameProgress | None = None) -> Frame:
        """The frame at `index`, counted from 0 in decoding order.

        A seek is used only where it is proved to give the pixels of decoding in order, which takes one
        earlier pass over that frame. Rising indices take at most one pass, and the same index again is free.

        Args:
            index: The frame's number.
            progress: Called as `progress(done, total)` for the frames that are skipped on the way.
        """

    @abc.abstractmethod
    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """The frames from `start`, which must exist, up to `stop` or the real end."""

    def glimpses(self, indices: Iterable[int]) -> Iterator[Image]:
        """Pixels from at or near each of the `indices`, by quick seeks that nothing proves. Never explain these.

        Where a seek finds no frame, as past the end, there is none.
        """
        return (self.read(index).pixels for index in indices)

    def times_ms(self, progress: FrameProgress | None = None) -> Array:
        """When each frame is shown, counted from the first. No frame is decoded for this.

        Where the file has no times of its own, they follow from `fps`. Without that either, they are NaN.

        Args:
            progress: Called as `progress(done, total)` now and then, since the whole file is read.
        """
        return self._steady_times_ms(self.frame_count)

    def _steady_times_ms(self, count: int) -> Array:
        return np.arange(count) * (1000 / self.fps if self.fps else np.nan)

    def check_seeking(self, progress: FrameProgress | None = None) -> dict[str, Any] | None:
        """project.json's `seek_check`: whether OpenCV's plain seeks land right on a sample. None for an image.

        It decodes only the start of a video. `read` does not rely on it, and is exact either way.

        Args:
            progress: Called as `progress(done, total)` for the frames that are decoded.
        """
        return None

    def close(self) -> None:  # noqa: B027 - an image holds nothing open
        """Let go of the file. A later read opens it again."""

    def __enter__(self) -> Media:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _flipped(self, pixels: Array) -> Image:
        if self.v_flip:
            pixels = pixels[::-1]
        if self.h_flip:
            pixels = pixels[:, ::-1]
        flipped = np.ascontiguousarray(pixels)
        # Every reader of a frame gets the same array, and its hash is computed once.
        flipped.flags.writeable = False
        return flipped

    def _no_such_frame(self, index: int, reason: str) -> WhyboxError:
        return WhyboxError("invalid_config", f"{self.path} has no frame {index}: {reason}.")

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise WhyboxError(
                "invalid_config",
                f"{self.path} is {width}×{height} pixels, over the limit of {MAX_PIXELS // 10**6} "
                "megapixels a frame. Crop it or scale it down.",
            )


@contextlib.contextmanager
def quiet_opencv() -> Iterator[None]:
    """Hold back OpenCV's log while a file is opened: whybox reports the failures itself."""
    # OpenCV 4 has these two functions at its top level, and OpenCV 5 in utils.logging.
    log = getattr(cv2.utils, "logging", cv2)
    level = log.getLogLevel()
    log.setLogLevel(0)
    try:
        yield
    finally:
        log.setLogLevel(level)
