"""Videos: frame n is the n-th that OpenCV's FFmpeg backend decodes from the start."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox.errors import WhyboxError
from whybox.media._base import Frame, FrameProgress, Media
from whybox.media._container import is_whole
from whybox.media._decoder import Decoder, Decoding
from whybox.media._index import FrameIndex, file_stamp
from whybox.media._interlacing import InterlaceGuard, decodes_interlaced
from whybox.media._levels import Choice, Levels, Measure
from whybox.media._pyav import DeepDecoder, sampled_extremes
from whybox.media._seeks import Seeker, plain_seek_lands

# This many pixels decode in about a second, so a shorter video is counted by decoding it.
_QUICK_PIXELS = 500_000_000
_FAR = 50  # so many frames ahead, it pays to look for a stored index
_REPEATED_TIMES = 0.01  # with a larger share of frames that repeat a time, the file has no clock
_HELD_BACK = 64  # more frames than a decoder holds back to reorder them


class VideoMedia(Media):
    """A video. One decoder only moves forward, and fills the index by which the seeks of another are proved."""

    kind = "video"

    def __init__(
        self, path: Path, *, v_flip: bool, h_flip: bool, index_folder: Path | None, levels: Choice, measure: Measure
    ) -> None:
        super().__init__(path, v_flip=v_flip, h_flip=h_flip)
        self._index_folder = index_folder
        self._choice = levels
        self._measure = measure
        self._decoder: Decoding | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._latest_ms = 0.0
        self._last: Frame | None = None
        self._real_count: int | None = None
        self._packet_count: int | None = None
        self._broken = False
        self.__dict__.pop("frame_count", None)
        stamp = file_stamp(self.path)
        with contextlib.closing(self._open_with_opencv()) as decoder:
            self._probe(decoder.capture)
            self.bits = decoder.bits
        self._choose_levels()
        variant = [str(self.levels)] if self._is_rescaled else []
        self._guard = None
        if not self._is_rescaled and not decodes_interlaced():
            variant = ["progressive"]  # an index that was made without the guard may hold wrong frames
            self._guard = InterlaceGuard(self.path)
            with contextlib.closing(self._guard):
                self._guard.check(0)
        self._known = FrameIndex(self.path, self._index_folder, variant)
        self._known.stamp = stamp
        self._seeker = Seeker(self._open, self._known)

    def _choose_levels(self) -> None:
        """A layout of 10 to 14 bits states the depth. One of 16 is also what cameras with fewer bits write."""
        self._is_measured = self._choice == "auto" and self.bits == 16
        if self.bits == 8 or self._choice == "opencv":
            self.levels = None
        elif isinstance(self._choice, Levels):
            self.levels = self._choice
        elif self._is_measured:
            sample = sampled_extremes(self.path, self._stated_count)
            self.levels = self._measure(self.path, (self.width, self.height), sample)
        else:
            self.levels = Levels.of_bits(self.bits)
        # The whole range is left to OpenCV, so that the pixels are those that YORU sees.
        self._is_rescaled = self.levels not in (None, Levels.of_bits(self.bits))

    @functools.cached_property
    def frame_count(self) -> int:  # type: ignore[override]
        return self._stated_count or self._real_count or self._count_packets()

    def _count_packets(self) -> int:
        """Each is at most a frame. They are not decoded."""
        if self._packet_count is None:
            with contextlib.closing(Decoder(self.path, cv2.CAP_PROP_FORMAT, -1)) as decoder:
                self._packet_count = sum(1 for _ in iter(decoder.grab, False))
        return self._packet_count

    def read(self, index: int, progress: FrameProgress | None = None) -> Frame:
        frame = self._decode(index, progress)
        if frame is None:
            raise self._past_end(index)
        return frame

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for index in itertools.count(start) if stop is None else range(start, stop):
            frame = self.read(index) if index == start else self._decode(index, None)
            if frame is None:
                return
            yield frame

    def glimpses(self, indices: Iterable[int]) -> Iterator[Image]:
        with contextlib.closing(self._open()) as decoder:
            for index in indices:
                decoder.seek(index)
                pixels = decoder.pixels() if decoder.grab() else None
                if pixels is not None and pixels.shape[:2] == (self.height, self.width):
                    yield self._flipped(pixels)

    def times_ms(self, progress: FrameProgress | None = None) -> Array:
        listed: list[float] = []
        with contextlib.closing(Decoder(self.path, cv2.CAP_PROP_FORMAT, -1)) as packets:
            capture = packets.capture
            while capture.grab():
                listed.append(capture.get(cv2.CAP_PROP_POS_MSEC))
                if progress and len(listed) % 1000 == 0:
                    progress(len(listed), max(len(listed) + 1, self._stated_count))
        times = np.sort(listed)
        times = times[times >= 0]  # a video that was cut without encoding it again holds frames that it never shows
        if progress:
            progress(len(times), len(times))
        if len(times) < 2 or np.mean(np.diff(times) == 0) > _REPEATED_TIMES:
            return self._steady_times_ms(len(times))
        return np.asarray(times - times[0])

    def check_seeking(self, progress: FrameProgress | None = None) -> dict[str, Any]:
        reach = min(600, max(100, _QUICK_PIXELS // (self.width * self.height)))
        if self._stated_count:
            reach = min(reach, self._stated_count - 1)
        self._known.load()
        try:
            self._decode(reach, progress)
        except WhyboxError:
            if not self._broken:  # the frames before a break can still be used
                raise
        finally:
            self.close()
        # Out of order, as seeks back may miss where seeks ahead do not.
        samples = dict.fromkeys(int(len(self._known) * share) for share in (0.53, 0.11, 0.97, 0.31, 0.79))
        with contextlib.closing(self._open()) as decoder:
            mismatched = sorted(
                index
                for index in samples
                if index >= len(self._known) or not plain_seek_lands(decoder, self._known, index)
            )
        return {"status": "failed" if mismatched else "passed", "samples": sorted(samples), "mismatched": mismatched}

    def close(self) -> None:
        self._close_decoder()
        self._seeker.close()
        if self._guard:
            self._guard.close()
        self._known.save()

    def _close_decoder(self) -> None:
        decoder = self._decoder
        self._decoder = None
        if decoder is not None:
            decoder.close()

    def _open(self) -> Decoding:
        if self.levels and self._is_rescaled:
            return DeepDecoder(self.path, self.levels, self.rotation, is_measured=self._is_measured)
        return self._open_with_opencv()

    def _open_with_opencv(self) -> Decoder:
        decoder = Decoder(self.path)
        if not decoder.capture.isOpened():
            raise self._not_a_video()
        return decoder

    def _probe(self, capture: cv2.VideoCapture) -> None:
        self._check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        code = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
        self.fourcc = "".join(chr(byte) for byte in code if 32 <= byte < 127)
        self.fps = max(0.0, capture.get(cv2.CAP_PROP_FPS))
        self._stated_count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        turn = int(capture.get(cv2.CAP_PROP_ORIENTATION_META)) % 360
        self.rotation = turn if turn % 90 == 0 else 0  # OpenCV applies right angles only
        # FFmpeg draws a .txt file as "ansi" video, and a .bin file as one frame of a nameless codec.
        if self.fourcc == "ansi" or not (self.fourcc or self._stated_count):
            raise self._not_a_video()
        ok, pixels = capture.read()
        if not ok:
            raise self._not_a_video()
        self.height, self.width = pixels.shape[:2]
        # OpenCV gives 0 for an unknown time, so the first frame's 0 counts only if the clock then runs.
        if capture.grab():
            self._starts_at_zero = capture.get(cv2.CAP_PROP_POS_MSEC) > 0
        else:
            self._starts_at_zero = self._stated_count > 0

    def _decode(self, index: int, progress: FrameProgress | None) -> Frame | None:
        """The frame at `index`, or None if a sound video ends before it."""
        if index < 0:
            raise self._no_such_frame(index, "frames are counted from 0. Ask for frame 0 or a later one")
        if self._last is not None and self._last.index == index:
            return self._last
        position = self._decoder.position if self._decoder and self._decoder.position <= index else 0
        if position == 0 and file_stamp(self.path) != self._known.stamp:
            self.close()
            self._start_afresh()
        if not self._ends_before(index, position):
            if index >= len(self._known) and index - position > _FAR:
                self._known.load()
            try:
                pixels = self._seeker.read(index, position, progress)
                if pixels is not None:
                    return self._frame(pixels, index, self._known.time_ms(index), "seek_verified")
                if frame := self._decode_in_order(index, progress):
                    return frame
            except BaseException:  # Ctrl-C may come between decoding a frame and counting it
                self.close()
                raise
        if self._broken:
            raise self._damaged(self._real_count or 0)
        return None

    def _decode_in_order(self, index: int, progress: FrameProgress | None) -> Frame | None:
        if self._decoder is None or index < self._decoder.position:
            self._close_decoder()
            self._decoder = self._open()
        decoder = self._decoder
        pixels = None
        total = index - decoder.position
        for done, current in enumerate(range(decoder.position, index + 1), 1):
            if not decoder.grab():
                self._note_end(decoder)
                return None
            self._latest_ms = max(self._latest_ms, decoder.time_ms)
            if current in (index, len(self._known)):
                pixels = self._note_frame(decoder, current)
            if progress and current < index:
                progress(done, total)
        return None if pixels is None else self._frame(pixels, index, decoder.time_ms, "sequential")

    def _note_frame(self, decoder: Decoding, index: int) -> Array:
        """The pixels just decoded in order, which extend the index or overrule it."""
        if self._guard:
            self._guard.check(index)
        pixels = decoder.pixels()
        if pixels is None:
            raise self._damaged(index)
        if index == len(self._known):
            self._known.add(pixels, decoder.time_ms, intra=decoder.is_intra)
        elif index < len(self._known) and not self._known.matches(index, pixels):
            self._known.cut(0)
        return pixels

    def _note_end(self, decoder: Decoding) -> None:
        count = decoder.position
        # OpenCV reports a bad packet as it does the end, but only after a bad packet do frames follow.
        self._broken = any(decoder.grab() for _ in range(100)) or self._ended_early(count)
        self._real_count = count
        if self._broken:  # if a drive dropped out, the last frames came out of turn
            self._known.cut(count - _HELD_BACK)
        self.close()

    def _frame(self, pixels: Array, index: int, time_ms: float, access: str) -> Frame:
        known = time_ms > 0 or (time_ms == 0 and index == 0 and self._starts_at_zero)
        self._last = Frame(self._flipped(pixels), index, time_ms if known else None, access)
        return self._last

    def _ended_early(self, count: int) -> bool:
        """Whether frames are lost. A variable rate, an edit list or longer audio also inflate the count."""
        if count >= self._stated_count:
            return False
        whole = is_whole(self.path)
        if whole is not None:
            return not whole
        reached = max(count, self._latest_ms / 1000 * self.fps + 1)
        return self._stated_count - reached > max(10, 0.05 * self._stated_count)

    def _ends_before(self, index: int, position: int) -> bool:
        """Whether that is known. Far past a long video's stated end, count its packets: each is at most a frame."""
        if self._real_count is not None:
            return index >= self._real_count
        far = (self._stated_count - position) * self.width * self.height >= _QUICK_PIXELS
        if far and index >= self._stated_count:
            self._count_packets()
        return self._packet_count is not None and 0 < self._packet_count <= index

    def _past_end(self, index: int) -> WhyboxError:
        count = self._real_count or self._packet_count or 0
        bound = "" if self._real_count else "at most "
        stated = f" (its header says {self._stated_count})" if self._stated_count not in (0, count) else ""
        return self._no_such_frame(index, f"it holds {bound}{count} frames{stated}. Ask for one from 0 to {count - 1}")

    def _damaged(self, count: int) -> WhyboxError:
        stated = f" of the {self._stated_count} that its header states" if self._stated_count > count else ""
        return WhyboxError(
            "missing_data",
            f"{self.path} is cut short or damaged: decoding stops after {count} frames{stated}. "
            "Copy it again from the original, or use only the frames before the break.",
        )

    def _not_a_video(self) -> WhyboxError:
        return WhyboxError(
            "missing_data",
            f"{self.path} is not an image or a video that OpenCV can decode. Name a file such as a PNG, "
            "JPEG, MP4 or AVI; if it is one, it may be incomplete, so copy it again or convert it to H.264.",
        )
