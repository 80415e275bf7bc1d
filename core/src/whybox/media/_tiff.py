"""The pages of a TIFF file, read by tifffile: plain, BigTIFF, ImageJ and OME."""

from __future__ import annotations

import contextlib
import logging
import math
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError, describe, reading
from whybox.media._codecs import require_codec

_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_ZERO = 0
_BLACK_IS_ZERO = 1
_RGB = 2
_PALETTE = 3
_YCBCR = 6
_JPEG = 7
_ORIENTATION = 274
_MAX_SAMPLE_VALUE = 281
_SECONDS = {"sec": 1.0, "s": 1.0, "ms": 0.001, "msec": 0.001, "min": 60.0}


def is_tiff(path: Path) -> bool:
    with reading(path), path.open("rb") as file:
        return file.read(4) in _SIGNATURES


def is_stack(path: Path) -> bool:
    """Whether a file is a TIFF of several pictures. One that cannot be parsed is left to the reader of images."""
    try:
        with contextlib.closing(Pages(path)) as pages:
            return pages.count > 1 or pages.is_cut
    except WhyboxError:
        return False


def stated_depth(path: Path) -> int | None:
    """The camera's bits, if a TIFF file says that they are fewer than 16."""
    with contextlib.suppress(WhyboxError), contextlib.closing(Pages(path)) as pages:
        return pages.stated_depth()
    return None


class Pages:
    """An open TIFF file. Thumbnails and the levels of a pyramid are no pages.

    Attributes:
        count: How many pages it has, or should have.
        is_cut: Whether its list of pages breaks off.
        first: tifffile's first page.
    """

    def __init__(self, path: Path) -> None:
        import tifffile

        self._path = path
        with self._parsing("its list of pages"), contextlib.ExitStack() as undo:
            self._file: Any = undo.enter_context(tifffile.TiffFile(path))
            self.first: Any = self._file.pages[0]
            self._imagej: dict[str, Any] = self._file.imagej_metadata or {}
            self._places = self._full_pages()
            stated = self._stated_count()
            # ImageJ lists only the first page of a stack over 4 GB. The pixels of the others follow it.
            self._end_to_end = stated > len(self._places) and self.first.is_final
            self.count = max(stated, len(self._places))
            self.is_cut = not self._end_to_end and (stated > len(self._places) or self._breaks_off())
            undo.pop_all()

    def close(self) -> None:
        self._file.close()

    @contextlib.contextmanager
    def _parsing(self, part: str) -> Iterator[None]:
        log = logging.getLogger("tifffile")
        was_disabled = log.disabled
        log.disabled = True
        try:
            yield
        except (WhyboxError, MemoryError):
            raise
        except Exception as error:  # parsers and codecs raise errors of many types
            if "imagecodecs" in str(error):  # tifffile has no exception of its own for a missing codec
                require_codec("imagecodecs", self._path)
            raise WhyboxError(
                "missing_data",
                f"{self._path} is cut short or damaged: {part} cannot be read ({describe(error)}). "
                "Copy it again from the original, or use only the frames before the break.",
            ) from error
        finally:
            log.disabled = was_disabled

    def _full_pages(self) -> Sequence[int]:
        pages = self._file.pages
        places = range(len(pages))
        if not any(self._is_thumbnail(place) for place in {*places[:2], places[-1]}):
            return places
        full = [place for place in places if not self._is_thumbnail(place)] or [0]
        self.first = pages[full[0]]
        return full

    def _is_thumbnail(self, place: int) -> bool:
        with contextlib.suppress(Exception):  # a damaged page is reported when it is read
            return bool(self._file.pages[place].aspage().is_reduced)
        return False

    def _stated_count(self) -> int:
        if self._imagej:
            return int(self._imagej.get("images", 1))
        # A program that saves one page of a stack may copy the stack's description.
        is_alone = len(self._places) == 1 and '"truncated": true' not in self.first.description
        return 1 if is_alone and not self._breaks_off() else math.prod(self._array_shape())

    def _array_shape(self) -> list[int]:
        """The axes beyond a page's own, in a file that tifffile wrote from an array."""
        shape = re.match(r'\{"shape": \[([0-9, ]+)\]', self.first.description)
        sizes = [int(size) for size in shape[1].split(",")] if shape else []
        for place in range(len(sizes)):
            if math.prod(sizes[place:]) == self.first.size:
                return sizes[:place]
        return []

    def _breaks_off(self) -> bool:
        """The last page of a whole file points to no other."""
        layout = self._file.tiff
        handle = self._file.filehandle
        with contextlib.suppress(Exception):
            handle.seek(self._file.pages[len(self._file.pages) - 1].offset)
            tags = struct.unpack(layout.tagnoformat, handle.read(layout.tagnosize))[0]
            handle.seek(tags * layout.tagsize, 1)
            following = int.from_bytes(handle.read(layout.offsetsize), "big" if layout.byteorder == ">" else "little")
            return following not in (0, self.first.offset)
        return True

    def axes(self) -> dict[str, int]:
        """What the pages run through, where the file says so: the length of each axis that is longer than 1."""
        description = self.first.description
        if self._imagej:
            sizes = {name: self._imagej.get(name, 1) for name in ("channels", "slices", "frames")}
        elif self._file.is_ome:
            names = {"C": "channels", "Z": "slices", "T": "frames"}
            sizes = {names[axis]: int(size) for axis, size in re.findall(r'\bSize([CZT])="([0-9]+)"', description)}
            sizes["channels"] = sizes.get("channels", 1) // self.first.samplesperpixel
            sizes["positions"] = len(re.findall(r"<(?:\w+:)?Pixels\b", description))
        else:
            sizes = {f"steps of axis {place}": size for place, size in enumerate(self._array_shape())}
        return {name: size for name, size in sizes.items() if isinstance(size, int) and size > 1}

    def fps(self) -> float:
        """From ImageJ's frame interval, or else its rate. 0 if the file gives neither."""
        interval = self._imagej.get("finterval")
        unit = _SECONDS.get(self._imagej.get("tunit", "sec"))
        rate = 1 / (interval * unit) if isinstance(interval, int | float) and interval and unit else None
        rate = rate or self._imagej.get("fps")
        return float(rate) if isinstance(rate, int | float) and 0 < rate < math.inf else 0.0

    def stated_depth(self) -> int | None:
        """The camera's bits, if they are fewer than 16: by packing, a tag, OME's metadata or Micro-Manager's."""
        stated = [self.first.bitspersample]
        highest = int(np.max(self.first.tags.valueof(_MAX_SAMPLE_VALUE, 0)))
        if highest & (highest + 1) == 0:  # some programs put the picture's own maximum there
            stated.append(highest.bit_length())
        text = f"{self.first.description} {self._imagej.get('Info', '')}"
        stated += map(int, re.findall(r'(?:SignificantBits="|"BitDepth": ?"?)([0-9]{1,2})\b', text))
        return next((bits for bits in stated if 8 < bits < 16), None)

    def unsupported(self) -> str | None:
        """What the pages are, in words, if they cannot be made into frames."""
        page = self.first
        if page.dtype not in (np.uint8, np.uint16, np.int16) or page.bitspersample < 8:
            return f"{page.bitspersample}-bit values of the type {page.dtype}"
        is_grey = page.photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _PALETTE) and page.samplesperpixel == 1
        is_colour = page.photometric == _RGB or (page.photometric, page.compression) == (_YCBCR, _JPEG)
        if not (is_grey or is_colour) or page.imagedepth > 1:
            return "pages that are neither grey nor RGB"
        return "pages with a tag that turns them" if page.tags.valueof(_ORIENTATION, 1) not in (0, 1) else None

    def values(self, index: int) -> Array:
        """A page as H×W grey or H×W×3 BGR, with the file's own values."""
        with self._parsing(f"frame {index}"):
            page = self.first if self._end_to_end else self._listed(index)
            values = self._following(index) if self._end_to_end else page.asarray(maxworkers=1)
            if page.axes.startswith("S"):
                values = np.moveaxis(values, 0, -1)
            if page.photometric == _WHITE_IS_ZERO:
                values = 2**page.bitspersample - 1 - values
            # On 16 bits, a palette is only how ImageJ shows the values.
            if page.photometric == _PALETTE and values.dtype == np.uint8:
                colours = page.colormap.T
                values = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)[values]
            return np.ascontiguousarray(values[..., 2::-1] if values.ndim == 3 else values)

    def _listed(self, index: int) -> Any:
        if index >= len(self._places):
            raise EOFError("the file stops before it")
        page = self._file.pages[self._places[index]].aspage()
        if (page.shape, page.dtype) != (self.first.shape, self.first.dtype):
            raise WhyboxError(
                "missing_data",
                f"Page {index} of {self._path} has another size or depth than the first, so the file is no video. "
                "Save its pictures as separate files.",
            )
        ends = [start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=True)]
        # tifffile would fill in a missing strip with black.
        if not all(page.dataoffsets) or not all(page.databytecounts) or max(ends) > self._file.filehandle.size:
            raise EOFError("part of its pixels is missing")
        return page

    def _following(self, index: int) -> Array:
        page = self.first
        handle = self._file.filehandle
        start = page.dataoffsets[0] + index * page.nbytes
        if start + page.nbytes > handle.size:
            raise EOFError("the file stops before it")
        handle.seek(start)
        stored = np.frombuffer(handle.read(page.nbytes), page.dtype.newbyteorder(self._file.byteorder))
        return np.asarray(stored.astype(page.dtype).reshape(page.shape))
