"""How values of more than 8 bits become the 8 bits that a model sees: one linear scaling for a whole recording."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import cv2
import numpy as np

from whybox.arrays import Array
from whybox.errors import Message, Remedy, WhyboxError
from whybox.progress import warn

SAMPLE = 100
"""So many evenly spaced frames decide a recording's depth."""

_DEPTHS = (8, 10, 12, 14, 16)
_LOWEST = -(2**15)
_HIGHEST = 2**16 - 1


class Levels(NamedTuple):
    """The values in a file that become black and white. Those between are spread evenly over 0 to 255."""

    black: int
    white: int

    @classmethod
    def of_bits(cls, bits: int) -> Levels:
        """The whole range of a camera with so many `bits`."""
        return cls(0, 2**bits - 1)

    def __str__(self) -> str:
        return f"{self.black}:{self.white}"


GivenLevels: TypeAlias = str | int | Sequence[int] | None
"""As a user gives them: `auto` or None, a depth such as 12 or `12bit`, `BLACK:WHITE` or a pair, or `opencv`."""

Choice: TypeAlias = Levels | Literal["auto", "opencv"]

Measure: TypeAlias = Callable[[Path, tuple[int, int], Sequence[tuple[int, int]]], Levels]
"""From a recording's file, its width and height, and the `extremes` of its sample, to its levels."""


def parse_levels(given: GivenLevels) -> Choice:
    """The choice that a user's `levels` stand for."""
    if given is None:
        return "auto"
    text = ":".join(map(str, given)) if isinstance(given, tuple | list) else str(given).strip().lower()
    if text == "auto":
        return "auto"
    if text == "opencv":
        return "opencv"
    if (depth := re.fullmatch(r"([0-9]{1,2})[ -]?(bits?)?", text)) and 8 <= int(depth[1]) <= 16:
        return Levels.of_bits(int(depth[1]))
    pair = re.fullmatch(r"(-?[0-9]{1,5}) *: *(-?[0-9]{1,5})", text)
    if pair and _LOWEST <= int(pair[1]) < int(pair[2]) <= _HIGHEST:
        return Levels(int(pair[1]), int(pair[2]))
    remedy = Remedy(
        "Give {--levels} as the camera's depth, such as 12bit, or as the values of black and white, such as 100:3000."
    )
    raise WhyboxError("invalid_config", f"{text[:40]!r} is no range of pixel values.", remedy)


def to_8_bits(values: Array, levels: Levels) -> Array:
    """256 steps of equal width. For a camera's whole range, that drops the lowest bits."""
    every_value = np.arange(2**16, dtype=np.uint16).view(values.dtype).astype(np.int32)
    steps = (every_value - levels.black) * 256 // (levels.white - levels.black + 1)
    return np.asarray(steps.clip(0, 255).astype(np.uint8).take(values.view(np.uint16)))


def as_bgr(pixels: Array) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels


def extremes(values: Array) -> tuple[int, int]:
    """The lowest and the highest value after a 3×3 median filter, which takes out hot pixels, rows and columns."""
    if min(values.shape[:2]) > 2:
        values = cv2.medianBlur(np.ascontiguousarray(values), 3)[1:-1, 1:-1]
    return int(values.min()), int(values.max())


def depth_of(highest: int) -> int:
    return next(bits for bits in _DEPTHS if highest < 2**bits)


def spread(count: int) -> list[int]:
    """The places of the sample among `count` frames, with the first and the last."""
    return [int(place) for place in np.linspace(0, count - 1, min(count, SAMPLE)).round()]


def measured_levels(recording: str, sample: Iterable[tuple[int, int]]) -> Levels:
    """The range of the smallest usual depth that holds the `extremes` of a sample. The user is told of it."""
    lows, highs = zip((0, 0), *sample, strict=True)
    if min(lows) < 0:
        remedy = Remedy(
            "Give the values of black and white, such as {--levels} {span}.", span=f"{min(lows)}:{max(highs)}"
        )
        raise WhyboxError("invalid_config", f"There are negative pixel values in {recording}.", remedy)
    bits = depth_of(max(highs))
    levels = Levels.of_bits(bits)
    cause = (
        f"The values in {recording} reach {max(highs)}, so they are read as {bits}-bit: "
        f"0 is black and {levels.white} is white."
    )
    warn(Message(cause, Remedy("If the camera has another depth, give {--levels}.")), once=True)
    return levels


def warn_if_clipped(values: Array, levels: Levels, recording: str) -> None:
    """For measured levels: a frame outside the sample may be brighter than all in it."""
    if values.max() > levels.white and (highest := extremes(values)[1]) > levels.white:
        cause = f"Some frames of {recording} have values over {levels.white}, which are all read as white."
        remedy = Remedy("To keep them apart, give {--levels} {bits}bit.", bits=depth_of(highest))
        warn(Message(cause, remedy), once=True)
