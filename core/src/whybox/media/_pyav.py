"""FFmpeg through PyAV, for what OpenCV does not tell: values of more than 8 bits, and which frames are interlaced."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError, describe
from whybox.media._codecs import require_codec
from whybox.media._levels import SAMPLE, Levels, as_bgr, extremes, spread, to_8_bits, warn_if_clipped


class Frames:
    """The frames of a video's first stream, with a count of those that it has given."""

    def __init__(self, path: Path) -> None:
        require_codec("av", path)
        import av

        self._errors = (av.FFmpegError, IndexError, UnicodeError)
        try:
            self._container: Any = av.open(str(path))
            self._stream = self._container.streams.video[0]
        except self._errors as error:
            raise WhyboxError(
                "missing_data", f"PyAV cannot decode {path} ({describe(error)}). Convert it to FFV1 or H.264."
            ) from error
        self._frames: Iterator[Any] = self._container.decode(self._stream)
        self._held = False
        self.frame: Any = None
        self.position = 0
        self.fps = float(self._stream.average_rate or self._stream.guessed_rate or 0)

    def grab(self) -> bool:
        if not self._held:
            try:
                self.frame = next(self._frames, None)
            except self._errors:
                self.frame = None
                self._frames = self._container.decode(self._stream)  # what follows shows that this was no end
        self._held = False
        self.position += self.frame is not None
        return self.frame is not None

    def seek(self, index: int) -> None:
        """Go to where that frame would be at a steady rate."""
        if not self.fps:
            return
        self._held = False
        with contextlib.suppress(*self._errors):
            ticks = int(index / self.fps / self._stream.time_base)
            self._container.seek((self._stream.start_time or 0) + ticks, stream=self._stream)
            self._frames = self._container.decode(self._stream)
            while self.grab() and self.frame.pts is not None and self.time_ms < (index - 0.5) * 1000 / self.fps:
                pass
            self._held = True

    @property
    def time_ms(self) -> float:
        if self.frame is None or self.frame.pts is None:
            return 0.0
        return float((self.frame.pts - (self._stream.start_time or 0)) * self._stream.time_base * 1000)

    @property
    def is_intra(self) -> bool:
        return bool(self.frame.key_frame)

    def values(self) -> Array:
        """The frame last grabbed, as H×W grey or H×W×3 BGR, in the range of the file's own depth."""
        frame = self.frame
        layout = frame.format
        if layout.name.startswith("gray"):
            plane = frame.planes[0]
            rows = np.frombuffer(plane, ">u2" if layout.is_big_endian else "<u2").reshape(-1, plane.line_size // 2)
            return np.asarray(rows[: frame.height, : frame.width].astype(np.uint16))
        bits = 16 if layout.name.startswith("bayer") else layout.components[0].bits
        return np.asarray(frame.to_ndarray(format="rgb48le")[..., ::-1] >> (16 - bits))

    def close(self) -> None:
        self._container.close()


class DeepDecoder(Frames):
    """Stands in for OpenCV's decoder where the levels are not the file's whole range."""

    def __init__(self, path: Path, levels: Levels, rotation: int, *, is_measured: bool) -> None:
        super().__init__(path)
        self._name = path.name
        self._levels = levels
        self._rotation = rotation
        self._is_measured = is_measured

    def pixels(self) -> Array | None:
        if self.frame is None:
            return None
        values = self.values()
        if self._is_measured:
            warn_if_clipped(values, self._levels, self._name)
        return np.ascontiguousarray(np.rot90(as_bgr(to_8_bits(values, self._levels)), -self._rotation // 90))


def sampled_extremes(path: Path, stated_count: int) -> list[tuple[int, int]]:
    """The `extremes` of evenly spaced frames. Of all frames, if the video is short or does not give its length."""
    sample = []
    with contextlib.closing(Frames(path)) as frames:
        if stated_count > SAMPLE:
            for index in spread(stated_count):
                frames.seek(index)
                if frames.grab():
                    sample.append(extremes(frames.values()))
        else:
            while frames.grab():
                sample.append(extremes(frames.values()))
    return sample
