"""The functions that are applied to a sum before it is stored. Each lets NaN through."""

from __future__ import annotations

import math

from whybox_engine._cpu.tables import HARDSWISH, RECTIFIER, SILU, Instruction
from whybox_engine._cpu.vectors import Floats, if_less, inlined, last_bits_as_exponent, multiply_add

_ROUNDER = 1.5 * 2**23 + 127
"""Added to a float, it leaves the nearest whole number in the last bits, with the bias that an exponent has."""
_LOG2_HIGH = 0.693359375
_LOG2_LOW = math.log(2) - _LOG2_HIGH
_LOG2_INVERSE = 1 / math.log(2)
_FARTHEST = 60.0
"""e^-60 is lost in any sum, and is far from the tiny floats on which processors are slow."""


@inlined
def _clipped(x: Floats, low: float, high: float) -> Floats:
    x = if_less(x, low, low, x)
    return if_less(high, x, high, x)


@inlined
def exp(x: Floats) -> Floats:
    """A power of two times the Taylor series of the remainder, which is good to float32's last digit."""
    x = _clipped(x, -_FARTHEST, _FARTHEST)
    rounded = multiply_add(x, _LOG2_INVERSE, _ROUNDER)
    power = rounded - _ROUNDER
    rest = multiply_add(power, -_LOG2_HIGH, x)
    rest = multiply_add(power, -_LOG2_LOW, rest)
    series = multiply_add(rest, 1 / 720, 1 / 120)
    series = multiply_add(series, rest, 1 / 24)
    series = multiply_add(series, rest, 1 / 6)
    series = multiply_add(series, rest, 1 / 2)
    series = multiply_add(series, rest, 1.0)
    series = multiply_add(series, rest, 1.0)
    return series * last_bits_as_exponent(rounded)


@inlined
def activated(x: Floats, activation: tuple[int, float, float]) -> Floats:
    kind, slope, ceiling = activation
    if kind == SILU:
        return x / (exp(0.0 - x) + 1.0)
    if kind == HARDSWISH:
        return x * _clipped(x + 3.0, 0.0, 6.0) * (1 / 6)
    if kind == RECTIFIER:
        return if_less(x, 0.0, x * slope, if_less(ceiling, x, ceiling, x))
    return x


@inlined
def activation_of(instruction: Instruction) -> tuple[int, float, float]:
    return instruction.activation, instruction.slope, instruction.ceiling
