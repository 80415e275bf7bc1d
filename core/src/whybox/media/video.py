"""Videos, decoded in order by OpenCV's FFmpeg backend."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2

from whybox.errors import WhyboxError
from whybox.media.base import Frame, Media, Progress, quiet_opencv
from whybox.media.container import is_whole

# This many pixels decode in about a second, so a shorter video is counted by decoding it.
_QUICK_PIXELS = 500_000_000


class VideoMedia(Media):
    """A video, with a decoder that only moves forward."""

    kind = "video"

    def __init__(self, path: Path, *, v_flip: bool, h_flip: bool, index_folder: Path | None) -> None:
        super().__init__(path, v_flip=v_flip, h_flip=h_flip)
        self._capture: cv2.VideoCapture | None = None
        self._position = 0  # how many frames _capture has decoded
        self._latest_ms = 0.0
        self._last: Frame | None = None
        self._real_count: int | None = None
        self._broken = False
        try:
            self._probe(self._rewind())
        finally:
            self.close()

    def read(self, index: int, progress: Progress | None = None) -> Frame:
        frame = self._decode(index, progress)
        if frame is None:
            raise self._past_end(index, self._real_count or 0)
        return frame

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for index in itertools.count(start) if stop is None else range(start, stop):
            frame = self.read(index) if index == start else self._decode(index, None)
            if frame is None:
                return
            yield frame

    def check_seeking(self, progress: Progress | None = None) -> dict[str, Any]:
        hashes = [frame.sha1 for frame in self.frames(0, 60)]
        samples, mismatched = sorted({len(hashes) // 2, len(hashes) - 1}), []
        for index in samples:
            capture = self._rewind()
            capture.set(cv2.CAP_PROP_POS_FRAMES, index)
            if not capture.grab() or self._retrieve(capture, index).sha1 != hashes[index]:
                mismatched.append(index)
            self.close()
        return {"status": "failed" if mismatched else "passed", "samples": samples, "mismatched": mismatched}

    def close(self) -> None:
        if self._capture is not None:
            self._capture.release()
        self._capture = None

    def _open(self, *parameters: int) -> cv2.VideoCapture:
        # OpenCV reads FFmpeg's log level from here when it first opens a video; -8 is "quiet".
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        with quiet_opencv():
            return cv2.VideoCapture(str(self.path), cv2.CAP_FFMPEG, parameters)

    def _rewind(self) -> cv2.VideoCapture:
        self.close()
        capture = self._open()
        if not capture.isOpened():
            raise self._not_a_video()
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # the default differs between OpenCV versions
        self._capture, self._position = capture, 0
        return capture

    def _probe(self, capture: cv2.VideoCapture) -> None:
        self._check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        code = (int(capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
        self.fourcc = "".join(chr(byte) for byte in code if 32 <= byte < 127)
        self.fps = max(0.0, capture.get(cv2.CAP_PROP_FPS))
        self.frame_count = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        turn = int(capture.get(cv2.CAP_PROP_ORIENTATION_META)) % 360
        self.rotation = turn if turn % 90 == 0 else 0  # OpenCV applies right angles only
        # FFmpeg draws a .txt file as "ansi" video, and a .bin file as one frame of a nameless codec.
        if self.fourcc == "ansi" or not (self.fourcc or self.frame_count):
            raise self._not_a_video()
        ok, pixels = capture.read()
        if not ok:
            raise self._not_a_video()
        self.height, self.width = pixels.shape[:2]
        # OpenCV gives 0 for an unknown time, so the first frame's 0 counts only if the clock then runs.
        self._starts_at_zero = capture.get(cv2.CAP_PROP_POS_MSEC) > 0 if capture.grab() else self.frame_count > 0

    def _decode(self, index: int, progress: Progress | None) -> Frame | None:
        """The frame at `index`, or None if a sound video ends before it."""
        if index < 0:
            raise self._no_such_frame(index, "frames are counted from 0. Ask for frame 0 or a later one")
        if self._last is not None and self._last.index == index:
            return self._last
        if self._real_count is None or index < self._real_count:
            self._refuse_without_decoding(index)
            capture = self._rewind() if self._capture is None or index < self._position else self._capture
            total = index - self._position
            for done in range(1, total + 1):
                if not self._grab(capture):
                    break
                if progress:
                    progress(done, total)
            if self._capture is not None and self._grab(capture):
                self._last = self._retrieve(capture, index)
                return self._last
        if self._broken:
            raise self._damaged(self._real_count or 0)
        return None

    def _grab(self, capture: cv2.VideoCapture) -> bool:
        if capture.grab():
            self._position += 1
            self._latest_ms = max(self._latest_ms, capture.get(cv2.CAP_PROP_POS_MSEC))
            return True
        # OpenCV reports a bad packet as it does the end, but only after a bad packet do frames follow.
        self._broken = any(capture.grab() for _ in range(100)) or self._ended_early()
        self._real_count = self._position
        self.close()
        return False

    def _retrieve(self, capture: cv2.VideoCapture, index: int) -> Frame:
        ok, pixels = capture.retrieve()
        if not ok:
            raise self._damaged(index)
        time_ms = capture.get(cv2.CAP_PROP_POS_MSEC)
        known = time_ms > 0 or (time_ms == 0 and index == 0 and self._starts_at_zero)
        return Frame(self._flipped(pixels), index, time_ms if known else None, "sequential")

    def _ended_early(self) -> bool:
        """Whether frames are lost. A variable rate, an edit list or longer audio also inflate the count."""
        if self._position >= self.frame_count:
            return False
        if (whole := is_whole(self.path)) is not None:
            return not whole
        reached = max(self._position, self._latest_ms / 1000 * self.fps + 1)
        return self.frame_count - reached > max(10, 0.05 * self.frame_count)

    def _refuse_without_decoding(self, index: int) -> None:
        """Far past a long video's stated end, count its packets: each gives at most one frame."""
        if index < self.frame_count or self._real_count is not None:
            return
        if (self.frame_count - self._position) * self.width * self.height < _QUICK_PIXELS:
            return
        capture = self._open(cv2.CAP_PROP_FORMAT, -1)
        packets = sum(1 for _ in iter(capture.grab, False))
        capture.release()
        if 0 < packets <= index:
            raise self._past_end(index, packets, "at most ")

    def _past_end(self, index: int, count: int, bound: str = "") -> WhyboxError:
        stated = f" (its header says {self.frame_count})" if self.frame_count not in (0, count) else ""
        return self._no_such_frame(index, f"it holds {bound}{count} frames{stated}. Ask for one from 0 to {count - 1}")

    def _damaged(self, count: int) -> WhyboxError:
        stated = f" of the {self.frame_count} that its header states" if self.frame_count > count else ""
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
