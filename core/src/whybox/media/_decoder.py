"""OpenCV's FFmpeg backend, with a count of the frames that it has given."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import sys
from pathlib import Path
from typing import Protocol

import cv2

from whybox.arrays import Array
from whybox.errors import ErrorCode, WhyboxError
from whybox.hashes import json_sha256
from whybox.media._base import quiet_opencv


def for_opencv(path: Path, code: ErrorCode, remedy: str) -> str:
    """A path as text. OpenCV crashes on one that is not Unicode."""
    if re.search(r"[\ud800-\udfff]", str(path)):
        raise WhyboxError(code, f"The path {str(path)!a} is not Unicode. {remedy}")
    return str(path)


class Decoding(Protocol):
    """What a video needs of a decoder."""

    position: int

    @property
    def fps(self) -> float: ...
    @property
    def time_ms(self) -> float: ...
    @property
    def is_intra(self) -> bool: ...
    def grab(self) -> bool: ...
    def pixels(self) -> Array | None: ...
    def seek(self, index: int) -> None: ...
    def close(self) -> None: ...


class Decoder:
    """One open capture of a video."""

    def __init__(self, path: Path, *parameters: int) -> None:
        name = for_opencv(path, "missing_data", "Rename the file or its folder.")
        _quieten_ffmpeg()
        with quiet_opencv():
            self.capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG, parameters)
        self.capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # the default differs between OpenCV versions
        self.position = 0
        """The index of the frame that `grab` decodes next. After a seek, it is only a guess."""

    def grab(self) -> bool:
        grabbed = self.capture.grab()
        self.position += grabbed
        return grabbed

    def pixels(self) -> Array | None:
        ok, pixels = self.capture.retrieve()
        return pixels if ok else None

    def seek(self, index: int) -> None:
        self.capture.set(cv2.CAP_PROP_POS_FRAMES, index)

    @property
    def fps(self) -> float:
        return self.capture.get(cv2.CAP_PROP_FPS)

    @property
    def bits(self) -> int:
        """The depth of a value, from FFmpeg's four-byte tag for the layout. Big-endian layouts have it reversed."""
        tag = (int(self.capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)) & 0xFFFFFFFF).to_bytes(4, "little")
        for name in (tag, tag[::-1]):
            if re.match(rb"[YG][1-4]|\xba", name) and 8 < name[3] <= 16:  # grey, planar or Bayer
                return name[3]
            if name in (b"RGB\x30", b"BGR\x30", b"RBA\x40", b"BRA\x40"):  # packed in 48 or 64 bits
                return 16
        return 8

    @property
    def time_ms(self) -> float:
        """The presentation time of the frame last grabbed; 0 also where it is unknown."""
        return self.capture.get(cv2.CAP_PROP_POS_MSEC)

    @property
    def is_intra(self) -> bool:
        return self.capture.get(cv2.CAP_PROP_FRAME_TYPE) == ord("I")

    def close(self) -> None:
        self.capture.release()


def _quieten_ffmpeg() -> None:
    """OpenCV reads FFmpeg's log level from a variable when it first opens a video. -8 is "quiet"."""
    level = os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if sys.platform == "win32":  # its FFmpeg uses an older C library than Python, with its own copy of the variables
        ctypes.cdll.msvcrt._wputenv(f"OPENCV_FFMPEG_LOGLEVEL={level}")


def decoder_id() -> str:
    """All that may change which frames a file gives: OpenCV's build, its FFmpeg, and the options for that."""
    return json_sha256([_build(), os.environ.get("OPENCV_FFMPEG_CAPTURE_OPTIONS", "")])


@functools.cache
def _build() -> str:
    return cv2.getBuildInformation()
