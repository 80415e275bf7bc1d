"""A TIFF stack as a video: frame n is its n-th page."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from whybox.arrays import Image
from whybox.errors import WhyboxError
from whybox.media._base import Frame, FrameProgress, Media
from whybox.media._index import file_stamp
from whybox.media._levels import Choice, Levels, Measure, as_bgr, extremes, spread, to_8_bits, warn_if_clipped
from whybox.media._tiff import Pages
from whybox.progress import warn


class StackMedia(Media):
    """Pages are read directly, so a stack needs no index."""

    kind = "video"
    fourcc = "TIFF"

    def __init__(self, path: Path, *, v_flip: bool, h_flip: bool, levels: Choice, measure: Measure) -> None:
        super().__init__(path, v_flip=v_flip, h_flip=h_flip)
        self._stamp = file_stamp(path)
        self._pages: Pages | None = None
        self._last: Frame | None = None
        self._is_measured = False
        with self:
            pages = self._opened()
            self.width = pages.first.imagewidth
            self.height = pages.first.imagelength
            self._check_size(self.width, self.height)
            self._check_kind(pages)
            self.fps = pages.fps()
            self.frame_count = pages.count
            self._is_cut = pages.is_cut
            if pages.first.dtype.itemsize > 1:
                self.bits = 16
                self.levels = self._choose_levels(pages, levels, measure)
            self.read(0)

    def _check_kind(self, pages: Pages) -> None:
        if kind := pages.unsupported():
            raise WhyboxError(
                "missing_data",
                f"{self.path} is a stack of {kind}. Save it as 8-bit, 16-bit or RGB (in Fiji: Image > Type).",
            )
        axes = pages.axes()
        if len(axes) > 1:
            sizes = " × ".join(f"{size} {name}" for name, size in axes.items())
            raise WhyboxError(
                "missing_data",
                f"{self.path} is a hyperstack of {sizes}, so its pages are not the frames of one video. Save one "
                "channel and one slice as a stack (in Fiji: Image > Duplicate), or merge the channels to RGB.",
            )
        if "channels" in axes:
            warn(f"{self.path.name} calls its {pages.count} pages channels. Each is read as a frame.", once=True)

    def _choose_levels(self, pages: Pages, choice: Choice, measure: Measure) -> Levels:
        if isinstance(choice, Levels):
            return choice
        if choice == "opencv":
            return Levels.of_bits(pages.first.bitspersample)
        sample = []
        for index in spread(pages.count):
            with contextlib.suppress(WhyboxError):  # the frames before a break can still be used
                sample.append(extremes(pages.values(index)))
        stated = pages.stated_depth()
        if stated and all(low >= 0 and high < 2**stated for low, high in sample):
            return Levels.of_bits(stated)
        self._is_measured = True
        return measure(self.path, (self.width, self.height), sample)

    def _opened(self) -> Pages:
        if self._pages is None:
            if file_stamp(self.path) != self._stamp:
                raise WhyboxError("frame_mismatch", f"{self.path} has changed since it was opened. Open it again.")
            self._pages = Pages(self.path)
        return self._pages

    def read(self, index: int, progress: FrameProgress | None = None) -> Frame:
        if self._last is not None and self._last.index == index:
            return self._last
        if index < 0 or self._ends_before(index):
            count = self.frame_count
            raise self._no_such_frame(index, f"it holds {count} frames. Ask for one from 0 to {count - 1}")
        values = self._opened().values(index)
        if self.levels is not None:
            if self._is_measured:
                warn_if_clipped(values, self.levels, self.path.name)
            values = to_8_bits(values, self.levels)
        self._last = Frame(self._flipped(as_bgr(values)), index, None, "sequential")
        return self._last

    def _ends_before(self, index: int) -> bool:
        """A cut file has no known end: reading on reports the break."""
        return index >= self.frame_count and not self._is_cut

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for index in itertools.count(start) if stop is None else range(start, stop):
            if index > start and self._ends_before(index):
                return
            yield self.read(index)

    def glimpses(self, indices: Iterable[int]) -> Iterator[Image]:
        for index in indices:
            with contextlib.suppress(WhyboxError):
                yield self.read(index).pixels

    def close(self) -> None:
        if self._pages is not None:
            self._pages.close()
        self._pages = None
