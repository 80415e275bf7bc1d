"""Some builds of OpenCV give black or earlier pixels for an interlaced frame, and report success."""

from __future__ import annotations

import contextlib
import functools
import tempfile
from pathlib import Path

import cv2

from whybox.errors import Remedy, WhyboxError
from whybox.media._decoder import Decoder
from whybox.media._pyav import Frames

_SIDE = 16
_LUMAS = (60, 200, 130)
_TOLERANCE = 4


@functools.cache
def decodes_interlaced() -> bool:
    """Whether this OpenCV gives the true pixels of a small interlaced clip. False also if that cannot be tried."""
    area = _SIDE * _SIDE
    clip = f"YUV4MPEG2 W{_SIDE} H{_SIDE} F25:1 It C420\n".encode("ascii")
    for luma in _LUMAS:
        clip += b"FRAME\n" + bytes([luma]) * area + bytes([128]) * (area // 2)
    with contextlib.suppress(OSError, WhyboxError), tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "interlaced.y4m")
        path.write_bytes(clip)
        with contextlib.closing(Decoder(path)) as decoder:
            return all(_shows(decoder, (luma - 16) * 255 / 219) for luma in _LUMAS)
    return False


def _shows(decoder: Decoder, grey: float) -> bool:
    pixels = decoder.pixels() if decoder.grab() else None
    return pixels is not None and bool(abs(pixels - grey).max() <= _TOLERANCE)


def fault_in_words() -> str:
    return (
        f"OpenCV {cv2.__version__} gives black or wrong frames for interlaced videos, so whybox refuses them. "
        "OpenCV 4.10 to 4.12 and 5.1 read them correctly."
    )


class InterlaceGuard:
    """For such a build: decodes beside OpenCV, since a video may turn interlaced at any frame."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._frames: Frames | None = None
        self._progressive = 0  # so many frames from the start are known to be

    def check(self, index: int) -> None:
        """Raise unless all frames up to `index` are progressive."""
        while self._progressive <= index:
            if self._frames is None:
                self._frames = Frames(self._path)
            if not self._frames.grab():
                self._progressive = index + 1
            elif self._frames.frame.interlaced_frame:
                self.close()
                start = f" from frame {self._progressive} on" if self._progressive else ""
                remedy = Remedy("`whybox doctor` says how to install one of them.")
                raise WhyboxError("missing_data", f"{self._path} is interlaced{start}. {fault_in_words()}", remedy)
            else:
                self._progressive = max(self._progressive, self._frames.position)

    def close(self) -> None:
        if self._frames is not None:
            self._frames.close()
        self._frames = None
