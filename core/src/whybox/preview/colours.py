"""The colour scale: from score units to colours and ticks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from whybox.arrays import Array, Image

__all__ = ["Scale", "striped"]

NOT_MEASURED = (205, 205, 205)
_DEEPEST_RED = (43, 24, 178)

# ColorBrewer's RdBu and YlOrRd (Cynthia Brewer), both safe for colour-blind readers, with 0 near white.
_DIVERGING = "2166ac 4393c3 92c5de d1e5f0 f9f9f9 fddbc7 f4a582 d6604d b2182b"
_SEQUENTIAL = "fffff5 ffeda0 fed976 feb24c fd8d3c fc4e2a e31a1c bd0026"
_TOP = 254  # Levels are 0 to 254, an odd count so that 0 has its own; 255 is "not measured".
_MAX_OPACITY = 0.55
# Lifts the shadows, so that a dark animal keeps its detail under the colour.
_LIGHTEN = np.interp(np.arange(256), (0, 40, 170, 255), (0, 55, 222, 255)).astype(np.uint8)


@dataclass(frozen=True)
class Scale:
    """A linear colour scale.

    Args:
        peak: The value at its upper end, in score units.
        signed: Whether it starts at minus `peak`, and runs from blue to red. Otherwise it starts at 0.
    """

    peak: float
    signed: bool

    @classmethod
    def fit(cls, values: Array, *, signed: bool, least: float = 0.0) -> Scale:
        """The narrowest scale that holds every finite value.

        Args:
            values: The map. NaN and infinity are passed over.
            signed: Whether the scale is centred on 0.
            least: The smallest `peak` that it may have.
        """
        low = np.fmin.reduce(values, axis=None)
        high = np.fmax.reduce(values, axis=None)
        if np.isinf(low) or np.isinf(high):
            return cls.fit(np.where(np.isinf(values), 0, values), signed=signed, least=least)
        peak = float(max(high, -low) if signed else high)
        return cls(peak if peak > least else least, signed)

    def position(self, value: Array) -> Array:
        """Where values lie along the scale, from 0 to 1."""
        share = value / (self.peak or 1.0)
        return (share + 1) / 2 if self.signed else share

    def levels(self, values: Array) -> Array:
        """`values` as the bytes that `paint` and `overlay` take. NaN has a level of its own."""
        levels = np.clip(self.position(values), 0, 1) * _TOP + 0.5
        return np.asarray(np.fmin(levels, _TOP + 1), np.uint8)  # fmin replaces NaN

    def ticks(self) -> dict[float, str]:
        """Round values and their labels. A map of nothing but 0 has that tick alone."""
        if not self.peak:
            return {0.0: "0"}
        step = _round_number_above(self.peak / (5 if self.signed else 8))
        count = int(self.peak / step + 1e-4)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))

        def label(value: float) -> str:
            if 1e-4 < self.peak < 1e5:
                return f"{value:.{decimals}f}"
            return np.format_float_scientific(float(f"{value:.3g}"), trim="-", exp_digits=1)

        first = -count if self.signed else 0
        values = [number * step for number in range(first, count + 1)]
        return {value: label(value).replace("-", "−") if value else "0" for value in values}

    def bar(self, width: int) -> Image:
        """The whole scale as one row of `width` pixels."""
        return self.paint(np.linspace(0, _TOP, width).round().astype(np.uint8)[None])

    def paint(self, levels: Array) -> Image:
        """A map's `levels` as a BGR picture."""
        return _look_up(levels, _tables(self.signed).colour)

    def overlay(self, levels: Array, picture: Image) -> Image:
        """A map's `levels` over a `picture` of that size in greys, so that all colour is the map's. 0 is clear."""
        tables = _tables(self.signed)
        grey = cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), _LIGHTEN)
        under = cv2.multiply(grey, cv2.LUT(levels, tables.transparency), scale=1 / 255)
        return np.asarray(cv2.add(cv2.cvtColor(under, cv2.COLOR_GRAY2BGR), _look_up(levels, tables.tint)), np.uint8)


def _round_number_above(least: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on, in both directions."""
    unit = 10.0 ** math.floor(math.log10(least))
    return next(digit * unit for digit in (1, 2, 5, 10) if digit * unit > least)


def _look_up(levels: Array, table: Array) -> Image:
    return np.take(table, levels, axis=0)


class _Tables(NamedTuple):
    """Bytes, with one entry for each level."""

    colour: Array
    tint: Array
    """The colour times its opacity."""
    transparency: Array


@cache
def _tables(signed: bool) -> _Tables:
    stops = np.frombuffer(bytes.fromhex(_DIVERGING if signed else _SEQUENTIAL), np.uint8).reshape(-1, 3)
    along = np.linspace(0, 1, _TOP + 1)
    ramp = [np.interp(along, np.linspace(0, 1, len(stops)), channel) for channel in stops.T[::-1]]
    colours = np.vstack([np.transpose(ramp), NOT_MEASURED])
    strength = np.abs(2 * along - 1) if signed else along
    opacity = np.append(_MAX_OPACITY * np.minimum(1, strength / 0.5), 0)
    tables = colours, colours * opacity[:, None], 255 * (1 - opacity)
    return _Tables(*(table.round().astype(np.uint8) for table in tables))


def striped(picture: Image, mask: Array) -> Image:
    """A copy with slanting stripes, black and of the scale's deepest red, where the H×W `mask` is true."""
    rows, columns = np.indices(mask.shape)
    marked = picture.copy()
    marked[mask] = _DEEPEST_RED
    marked[mask & ((rows + columns) % 8 < 3)] = 0
    return marked
