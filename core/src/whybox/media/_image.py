"""Still images: Pillow checks the file, and OpenCV gives the pixels."""

from __future__ import annotations

import contextlib
import io
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image

from whybox.arrays import Array
from whybox.errors import WhyboxError, describe, reading
from whybox.files import check_size
from whybox.media._base import MAX_PIXELS, Frame, FrameProgress, Media, quiet_opencv
from whybox.media._folders import IMAGE_SUFFIXES
from whybox.media._levels import Levels, as_bgr, to_8_bits
from whybox.media._tiff import Pages, is_tiff

MAX_IMAGE_BYTES = 2**30
"""Twice the largest frame, uncompressed, in four channels of 16 bits."""

_FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP")
_JPEG_END = b"\xff\xd9"
_TIFF_BITS = 258
_PNG_BITS_AT = 24


def image_format(path: Path) -> str | None:
    """Pillow's name for the file's format, judged by its first bytes; None if it may be a video."""
    with path.open("rb") as file:
        head = file.read(16)
    if path.suffix.lower() in {".mjpeg", ".mjpg"}:  # JPEGs end to end, so it starts as one image does
        return None
    if path.suffix.lower() in {".heic", ".heif"}:  # FFmpeg would give one tile of it
        raise WhyboxError("missing_data", f"{path} is a HEIF photo, which OpenCV cannot read. Save it as PNG.")
    PIL.Image.init()
    for name, (_, accepts) in PIL.Image.OPEN.items():
        if name in _FORMATS and accepts and accepts(head):
            return name
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise WhyboxError(
            "missing_data",
            f"{path} is damaged, or is not the image that its name says. "
            "Copy it again from the original, or save it as PNG or JPEG.",
        )
    return None


class DeepStill(NamedTuple):
    """What the header says of an image with more than 8 bits."""

    size: tuple[int, int]
    bits: int


def deep_still(path: Path) -> DeepStill | None:
    """None for an image of 8 bits, and for one whose header cannot be read."""
    with contextlib.suppress(Exception), warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore")
        head = file.read(1024)
        file.seek(0)
        image = _parse(file, str(image_format(path)))
        if 8 < (bits := _bits(image, head)) <= 16 and image.width * image.height <= MAX_PIXELS:
            return DeepStill(image.size, bits)
    return None


def _bits(image: Any, head: bytes) -> int:
    """Pillow's mode does not tell for colour images, which it reduces to 8 bits."""
    if image.format == "TIFF":
        return int(np.max(image.tag_v2.get(_TIFF_BITS, 1)))
    if image.format == "PNG":
        return head[_PNG_BITS_AT]
    if image.format == "PPM":
        return 16 if (netpbm_maximum(head) or 0) > 255 else 8
    if image.format == "JPEG2000" and (size_marker := head.find(b"\xff\x4f\xff\x51")) >= 0:
        return (head[size_marker + 42] & 0x7F) + 1
    return 8


def netpbm_maximum(head: bytes) -> int | None:
    """The value of white, from the start of a PGM or PPM file."""
    found = re.match(rb"P[2356]\s+[0-9]+\s+[0-9]+\s+([0-9]{1,5})\s", re.sub(rb"#.*", b"", head))
    return int(found[1]) if found else None


def deep_values(path: Path) -> Array:
    """An image of more than 8 bits as H×W grey or H×W×3 BGR, with the file's own values."""
    check_size(path, MAX_IMAGE_BYTES, "Save the picture alone, as PNG.")
    if is_tiff(path):  # OpenCV misreads planar and inverted values of 16 bits
        with contextlib.closing(Pages(path)) as pages:
            if not pages.unsupported():
                return pages.values(0)
    with reading(path), quiet_opencv():
        data = np.fromfile(path, np.uint8)
        values = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if values is None or values.dtype not in (np.uint16, np.int16):
        raise WhyboxError(
            "missing_data", f"OpenCV cannot decode the values of {path}. Copy it again, or save it as a 16-bit PNG."
        )
    return values


class ImageMedia(Media):
    """An image, as a source of one frame."""

    kind = "image"
    fps = 0.0
    frame_count = 1
    fourcc = "image"

    def __init__(
        self,
        path: Path,
        format_name: str,
        *,
        v_flip: bool,
        h_flip: bool,
        levels_of: Callable[[DeepStill], Levels | None],
    ) -> None:
        super().__init__(path, v_flip=v_flip, h_flip=h_flip)
        try:
            with warnings.catch_warnings(), quiet_opencv():
                warnings.simplefilter("ignore")
                self._check(format_name)
                pixels = self._decode(levels_of)
        except (WhyboxError, MemoryError):
            raise
        except Exception as error:  # Pillow's parsers raise errors of many types
            raise WhyboxError(
                "missing_data",
                f"{path} is a damaged, incomplete or unusual {format_name} image ({describe(error)}). "
                "Copy it again from the original, or save it as an 8-bit PNG.",
            ) from error
        if pixels is None:
            raise WhyboxError(
                "missing_data",
                f"{path} is a {format_name} image that OpenCV cannot decode: it is damaged, or of an "
                "unsupported kind such as 32-bit. Copy it again, or save it as an 8-bit PNG.",
            )
        self.height, self.width = pixels.shape[:2]
        self._frame = Frame(self._flipped(pixels), 0, None, "image")

    def _decode(self, levels_of: Callable[[DeepStill], Levels | None]) -> Array | None:
        if still := deep_still(self.path):
            self.bits = still.bits
            self.levels = levels_of(still)
        # The whole range of 16 bits is left to OpenCV, so that the pixels are those that YORU sees.
        if self.levels and (self.levels, self.bits) != (Levels.of_bits(16), 16):
            return as_bgr(to_8_bits(deep_values(self.path), self.levels))
        return cv2.imdecode(np.fromfile(self.path, np.uint8), cv2.IMREAD_COLOR)

    def read(self, index: int, progress: FrameProgress | None = None) -> Frame:
        if index != 0:
            raise self._no_such_frame(index, "an image has 1 frame. Ask for frame 0")
        return self._frame

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        if stop is None or start < stop:
            yield self.read(start)

    def _check(self, format_name: str) -> None:
        """Refuse what OpenCV would decode only in part, without a word."""
        with self.path.open("rb") as file:
            image = _parse(file, format_name)
            self._check_size(*image.size)
            pages = 1 if format_name in ("JPEG", "TIFF") else getattr(image, "n_frames", 1)
            if pages > 1:
                raise WhyboxError(
                    "missing_data",
                    f"{self.path} is an animated {format_name}, a stack of {pages} images. "
                    "Save it as a TIFF stack or an AVI video (in Fiji: File > Save As).",
                )
            if format_name == "TIFF" and image.is_animated:  # raises unless the others are known to be thumbnails
                Pages(self.path).close()
            check_size(self.path, MAX_IMAGE_BYTES, "Save the picture alone, as PNG.")
            if format_name == "JPEG":
                _check_jpeg(self.path.read_bytes(), scan_start=file.tell())
            elif format_name == "PNG":
                image.verify()
            else:
                image.seek(0)
                image.load()


def _parse(file: io.BufferedIOBase, format_name: str) -> Any:
    # Not PIL.Image.open: ultralytics replaces it with one that installs a package when a file is bad.
    factory: Any = PIL.Image.OPEN[format_name][0]
    return factory(file, "")


def _check_jpeg(data: bytes, *, scan_start: int) -> None:
    """Raise if the pixel data stops early, which libjpeg would make up for with grey."""
    end = data.find(_JPEG_END, scan_start)
    if end < 0:
        raise EOFError("the file stops before the image ends")

    def thumbnail(padding: bytes) -> bytes:
        image = _parse(io.BytesIO(data[:end].rstrip(b"\xff") + padding + _JPEG_END), "JPEG")
        image.draft(None, (1, 1))
        return bytes(image.tobytes())

    # A camera or a repair tool may have closed a partial image with an end marker. A decoder that
    # has all its pixels ignores further bytes; one that lacks some takes them for pixels.
    if thumbnail(b"") != thumbnail(bytes(range(255)) * 4):
        raise EOFError("part of the pixel data is missing")
