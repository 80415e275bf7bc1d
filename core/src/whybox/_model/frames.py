"""A frame as a user gives it: an array, or the path of an image."""

from __future__ import annotations

import os
from typing import TypeAlias

import numpy as np

from whybox.arrays import Array, Image
from whybox.errors import WhyboxError
from whybox.media import GivenLevels, open_still

FrameOrPath: TypeAlias = Array | str | os.PathLike[str]


def as_frame(frame: FrameOrPath, levels: GivenLevels = None) -> Image:
    """A user's frame, checked, or the pixels of an image file."""
    if isinstance(frame, str | os.PathLike):
        return open_still(frame, levels).read(0).pixels
    if levels is not None:
        raise WhyboxError("invalid_config", "Levels are for an image file. Give its path, or leave them out.")
    if not isinstance(frame, np.ndarray):
        raise _no_frame(f"a {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.shape[2:] != (3,) or not frame.size:
        raise _no_frame(f"a {frame.dtype} array of shape {frame.shape}")
    return np.ascontiguousarray(frame)


def _no_frame(given: str) -> WhyboxError:
    return WhyboxError(
        "invalid_config", f"A frame is an H×W×3 uint8 array in BGR order, or an image's path; this is {given}."
    )
