"""The colour scale: from score units to colours and ticks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from whybox.arrays import Array, Image

__all__ = ["Scale"]

NOT_MEASURED = (205, 205, 205)

# ColorBrewer's RdBu and YlOrRd (Cynthia Brewer), both safe for colour-blind readers, with 0 near white.
_DIVERGING = "2166ac 4393c3 92c5de d1e5f0 f9f9f9 fddbc7 f4a582 d6604d b2182b"
_SEQUENTIAL = "fffff5 ffeda0 fed976 feb24c fd8d3c fc4e2a e31a1c bd0026"
_TOP = 254  # Levels are 0 to 254, an odd count so that 0 has its own; 255 is "not measured".
_MAX_OPACITY = 0.55
# Lifts the shadows, so that a dark animal keeps its detail under the colour.
_LIGHTEN = np.interp(np.arange(256), (0, 40, 170, 255), (0, 55, 222, 255)).astype(np.uint8)


@dataclass(frozen=True)
class Scale:
    """A linear scale from -peak (signed) or 0 to peak."""

    peak: float
    signed: bool

    @classmethod
    def fit(cls, values: Array, *, signed: bool, least: float = 0.0) -> Scale:
        """The narrowest scale that holds every finite value, and reaches `least`."""
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if np.isinf(low) or np.isinf(high):
            return cls.fit(np.where(np.isinf(values), 0, values), signed=signed, least=least)
        peak = float(max(high, -low) if signed else high)
        return cls(peak if peak > least else least, signed)

    def position(self, value: Array) -> Array:
        """Where values lie along the scale, from 0 to 1."""
        share = value / (self.peak or 1.0)
        return (share + 1) / 2 if self.signed else share

    def levels(self, values: Array) -> Array:
        levels = np.clip(self.position(values), 0, 1) * _TOP + 0.5
        return np.asarray(np.fmin(levels, _TOP + 1), np.uint8)  # fmin replaces NaN

    def ticks(self) -> dict[float, str]:
        """Round values and their labels. A map of nothing but 0 has that tick alone."""
        if not self.peak:
            return {0.0: "0"}
        least = self.peak / (5 if self.signed else 8)
        power = math.floor(math.log10(least))
        step = next(m * 10.0**power for m in (1, 2, 5, 10) if m * 10.0**power > least)
        count = int(self.peak / step + 1e-4)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))

        def label(value: float) -> str:
            if 1e-4 < self.peak < 1e5:
                return f"{value:.{decimals}f}"
            return np.format_float_scientific(float(f"{value:.3g}"), trim="-", exp_digits=1)

        values = [i * step for i in range(-count if self.signed else 0, count + 1)]
        return {value: label(value).replace("-", "−") if value else "0" for value in values}

    def bar(self, width: int) -> Image:
        """The whole scale as one row of pixels."""
        return self.paint(np.linspace(0, _TOP, width).round().astype(np.uint8)[None])

    def paint(self, levels: Array) -> Image:
        return _look_up(levels, _tables(self.signed)[0])

    def overlay(self, levels: Array, picture: Image) -> Image:
        """The map over the picture in greys, so that all colour is the map's. 0 is transparent."""
        _, tint, clearness = _tables(self.signed)
        grey = cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), _LIGHTEN)
        under = cv2.multiply(grey, cv2.LUT(levels, clearness), scale=1 / 255)
        return np.asarray(cv2.add(cv2.cvtColor(under, cv2.COLOR_GRAY2BGR), _look_up(levels, tint)), np.uint8)


def _look_up(levels: Array, table: Array) -> Image:
    return np.take(table, levels, axis=0)


@cache
def _tables(signed: bool) -> list[Array]:
    """For each level: its colour, that colour times its opacity, and 255 times its transparency."""
    stops = np.frombuffer(bytes.fromhex(_DIVERGING if signed else _SEQUENTIAL), np.uint8).reshape(-1, 3)
    along = np.linspace(0, 1, _TOP + 1)
    ramp = [np.interp(along, np.linspace(0, 1, len(stops)), channel) for channel in stops.T[::-1]]
    colours = np.vstack([np.transpose(ramp), NOT_MEASURED])
    strength = np.abs(2 * along - 1) if signed else along
    opacity = np.append(_MAX_OPACITY * np.minimum(1, strength / 0.5), 0)
    tables = colours, colours * opacity[:, None], 255 * (1 - opacity)
    return [table.round().astype(np.uint8) for table in tables]
