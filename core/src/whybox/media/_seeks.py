"""Seeks that count only if they reach the pixels that the index holds for the frame."""

from __future__ import annotations

import math
from collections.abc import Callable

from whybox.arrays import Array
from whybox.media._base import FrameProgress
from whybox.media._decoder import Decoding
from whybox.media._index import FrameIndex

_RUN_UP = 16  # OpenCV seeks to the key frame before this many frames earlier, and decodes on from there
_LEADS = (_RUN_UP + 4, 64, 256, 2048)  # each try starts at an intra frame at least so far before the target
_WORTH_SEEKING = 30  # the frames that a seek must save
_MAX_MISSES = 3  # after this many misses in a row, the video is only decoded in order


def saves_work(known: FrameIndex, position: int, index: int) -> bool:
    """Whether a seek to `index` decodes fewer frames than going on from `position`."""
    return index < len(known) and known.last_intra(position + _WORTH_SEEKING, index - _LEADS[0]) is not None


class Seeker:
    """A decoder of its own, so that the one which counts frames from the start never seeks.

    Times only steer it. Its position is never trusted, so every frame that it gives is checked,
    also those that follow a good one.
    """

    def __init__(self, opener: Callable[[], Decoding], known: FrameIndex) -> None:
        self._opener = opener
        self._known = known
        self._decoder: Decoding | None = None
        self._misses = 0

    def read(self, index: int, position: int, progress: FrameProgress | None) -> Array | None:
        """The pixels of frame `index`; None if unproved, or if decoding in order from `position` is as quick."""
        if index >= len(self._known) or self._misses >= _MAX_MISSES:
            return None
        decoder = self._decoder
        pixels = None
        if decoder and position < decoder.position <= index and not saves_work(self._known, decoder.position, index):
            pixels = self._go_on(decoder, index, progress)
        if pixels is None and saves_work(self._known, position, index):
            pixels = self._seek(index, position, progress)
            self._misses = self._misses + 1 if pixels is None else 0
        if pixels is None:
            self.close()
        return pixels

    def _seek(self, index: int, position: int, progress: FrameProgress | None) -> Array | None:
        if self._decoder is None:
            self._decoder = self._opener()
        decoder = self._decoder
        for start in dict.fromkeys(self._known.last_intra(position, index - lead) for lead in _LEADS):
            time_ms = 0 if start is None else self._known.time_ms(start)
            if time_ms <= 0:
                continue
            # OpenCV counts on from the key frame as if the rate were steady, so leave it little to count.
            decoder.seek(math.ceil(time_ms / 1000 * decoder.fps) + _RUN_UP)
            if not decoder.grab() or decoder.time_ms <= 0:
                continue
            landed = self._known.last_shown_at(decoder.time_ms, index + 1)
            if landed is None:
                continue
            decoder.position = landed + 1
            pixels = self._go_on(decoder, index, progress)
            if pixels is not None:
                return pixels
        return None

    def _go_on(self, decoder: Decoding, index: int, progress: FrameProgress | None) -> Array | None:
        total = index - decoder.position
        for done in range(1, total + 2):
            if not decoder.grab():
                return None
            if progress and done <= total:
                progress(done, total)
        pixels = decoder.pixels()
        return pixels if self._known.matches(index, pixels) else None

    def close(self) -> None:
        if self._decoder is not None:
            self._decoder.close()
        self._decoder = None


def plain_seek_lands(decoder: Decoding, known: FrameIndex, index: int) -> bool:
    """Whether OpenCV's seek by frame number gives that frame. Its time tells equal pictures apart."""
    decoder.seek(index)
    return decoder.grab() and decoder.time_ms == known.time_ms(index) and known.matches(index, decoder.pixels())
