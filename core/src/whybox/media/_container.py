"""Whether a video file is as long as its container says, which OpenCV does not tell."""

from __future__ import annotations

import os
from pathlib import Path
from typing import BinaryIO

from whybox.errors import reading

_MATROSKA = b"\x1a\x45\xdf\xa3"
_OPEN_ENDED_AVI = 0xFFFFFFFF


def is_whole(path: Path) -> bool | None:
    """True for a whole MP4, MOV or Matroska file, False for a cut one or a cut AVI, else None."""
    with reading(path), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(8)
        file.seek(max(0, size - 1024))
        if not any(file.read()):  # an interrupted copy may have set aside the full size
            return None
        if head[:4] == b"RIFF":
            stated = int.from_bytes(head[4:], "little")
            return False if size < stated < _OPEN_ENDED_AVI else None
        if head[:4] == _MATROSKA:
            end = _matroska_end(file)
        elif head[4:] in {b"ftyp", b"moov", b"mdat", b"wide"}:
            end = _mp4_end(file, size)
        else:
            return None
    return None if end is None else end <= size


def _mp4_end(file: BinaryIO, size: int) -> int | None:
    """Where the last top-level box should end."""
    end = 0
    while end < size:
        file.seek(end)
        box = file.read(16)
        length = int.from_bytes(box[:4], "big")
        if length == 1:
            length = int.from_bytes(box[8:], "big")
        if length < 8 or not box[4:8].isalnum():  # open-ended, or a camera's own trailer
            return None
        end += length
    return end


def _matroska_end(file: BinaryIO) -> int | None:
    """Where the second element, which follows the header and holds all the rest, should end."""
    end = 0
    for _ in range(2):
        file.seek(end + 4)
        field = file.read(8).ljust(8, b"\0")
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(field[:width], "big") & unknown
        if width > 8 or length == unknown:
            return None
        end += 4 + width + length
    return end
