"""What decoding a video in order gave for each frame, kept as the proof for later seeks."""

from __future__ import annotations

import contextlib
import gzip
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xxhash

from whybox.arrays import Array
from whybox.errors import WhyboxError, reading
from whybox.files import write_atomically
from whybox.hashes import json_sha256, quick_id
from whybox.media._decoder import decoder_id

_FORMAT = "whybox-frames-1"
_ROW = np.dtype([("time_ms", "<f8"), ("fingerprint", "<u8"), ("intra", "u1")])
_WORTH_STORING = 64  # fewer frames are decoded as soon as a seek is made


def file_stamp(path: Path) -> tuple[int, int]:
    """The size and the time of the last change, which shows the edits that `quick_id` misses."""
    with reading(path):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


class FrameIndex:
    """A time and a fingerprint of the unflipped pixels for each frame from 0, without gaps.

    The stored copy is a cache: one that is damaged, out of date or cannot be written is no error.
    """

    def __init__(self, video: Path, folder: Path | None, variant: Sequence[str] = ()) -> None:
        """`variant` names what else decides the pixels, such as levels."""
        self._variant = variant
        self.stamp = file_stamp(video)
        self._video = video
        self._folder = folder
        self._file: Path | None = None
        self._data = bytearray()
        self._saved = 0  # how many rows there were at the last load or try to save
        self._stored_is_wrong = False  # whether the stored copy may hold rows that were taken back

    def __len__(self) -> int:
        return len(self._data) // _ROW.itemsize

    def add(self, pixels: Array, time_ms: float, *, intra: bool) -> None:
        self._data += np.array((time_ms, _fingerprint(pixels), intra), _ROW).tobytes()
        # Often enough that a killed process loses little, and so seldom that the cost stays linear.
        if len(self) - self._saved >= max(1000, len(self) // 8):
            self.save()

    def cut(self, length: int) -> None:
        """Take back the rows from `length` on."""
        del self._data[max(0, length) * _ROW.itemsize :]
        self._saved = -1
        self._stored_is_wrong = True

    def time_ms(self, index: int) -> float:
        return float(self._rows(index, index + 1)["time_ms"][0])

    def matches(self, index: int, pixels: Array | None) -> bool:
        if pixels is None:
            return False
        return int(self._rows(index, index + 1)["fingerprint"][0]) == _fingerprint(pixels)

    def last_intra(self, start: int, stop: int) -> int | None:
        """The last frame in that range at which decoding may be able to start."""
        found = np.flatnonzero(self._rows(start, stop)["intra"])
        return start + int(found[-1]) if len(found) else None

    def last_shown_at(self, time_ms: float, stop: int) -> int | None:
        found = np.flatnonzero(self._rows(0, stop)["time_ms"] == time_ms)
        return int(found[-1]) if len(found) else None

    def _rows(self, start: int, stop: int) -> Array:
        return np.frombuffer(self._data[start * _ROW.itemsize : max(0, stop) * _ROW.itemsize], _ROW)

    def load(self) -> None:
        """Take the stored copy if it is longer, as when another process has got further."""
        stored = self._stored()
        if len(stored) > len(self._data):
            self._data = bytearray(stored)
            self._saved = len(self)

    def save(self) -> None:
        """Of several processes, the last to write wins; what each writes is whole and true."""
        if len(self) == self._saved or (len(self) < _WORTH_STORING and not self._stored_is_wrong):
            return
        self._saved = len(self)
        with contextlib.suppress(OSError, WhyboxError):
            file = self._path()
            if file and (self._stored_is_wrong or len(self._stored()) < len(self._data)):
                # The first bytes of all rows, then the second: that way the times compress.
                planes = np.frombuffer(bytes(self._data), np.uint8).reshape(-1, _ROW.itemsize).T.tobytes()
                file.parent.mkdir(exist_ok=True)
                write_atomically({file: gzip.compress(self._header(file) + planes, compresslevel=1, mtime=0)})

    def _stored(self) -> bytes:
        with contextlib.suppress(OSError, EOFError, ValueError, zlib.error, WhyboxError):
            file = None if self._stored_is_wrong else self._path()
            if file is None:
                return b""
            header = self._header(file)
            with gzip.open(file) as stored:
                if stored.read(len(header)) == header:
                    planes = np.frombuffer(stored.read(), np.uint8).reshape(_ROW.itemsize, -1)
                    return planes.T.tobytes()
        return b""

    def _path(self) -> Path | None:
        if self._file is None and self._folder is not None:
            key = json_sha256([_FORMAT, quick_id(self._video), decoder_id(), *self._variant])
            if file_stamp(self._video) == self.stamp:  # else the key is of another file than the rows
                self._file = self._folder / f"{key[:32]}.frames"
        return self._file

    def _header(self, file: Path) -> bytes:
        return f"{_FORMAT} {file.stem} {self.stamp[1]}\n".encode("ascii")


def _fingerprint(pixels: Array) -> int:
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(pixels).data, seed=pixels.shape[1])
