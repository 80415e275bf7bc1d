"""What is done to a sum before it is stored. Each function lets NaN through."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox_engine._cpu.tables import ADD_AFTER, ADD_BEFORE, HARDSWISH, RECTIFIER, SILU, Instruction
from whybox_engine._cpu.vectors import Floats, if_less, inlined, last_bits_as_exponent, load_like, multiply_add

_ROUNDER = 1.5 * 2**23 + 127
"""Added to a float, it leaves the nearest whole number in the last bits, with the bias that an exponent has."""
_TO_BASE_TWO = 1 / math.log(2)
_FARTHEST = 60.0
"""e^-60 is lost in any sum, and is far from the tiny floats on which processors are slow."""
_SERIES = tuple(np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=np.polynomial.Polynomial))
"""Of 2^x between -1/2 and 1/2. It is good to 1e-7."""


class Ending(NamedTuple):
    """The part of an instruction that says what follows the sum."""

    activation: int
    slope: float
    ceiling: float
    adding: int


@inlined
def ending_of(instruction: Instruction) -> Ending:
    return Ending(instruction.activation, instruction.slope, instruction.ceiling, instruction.adding)


@inlined
def _clipped(x: Floats, low: float, high: float) -> Floats:
    x = if_less(x, low, low, x)
    return if_less(high, x, high, x)


@inlined
def exp_plus(x: Floats, sign: float, added: float) -> Floats:
    """e^(sign·x) + added, by a whole power of two times a series for the rest."""
    x = _clipped(x, -_FARTHEST, _FARTHEST)
    rounded = multiply_add(x, sign * _TO_BASE_TWO, _ROUNDER)
    rest = multiply_add(x, sign * _TO_BASE_TWO, _ROUNDER - rounded)
    series = multiply_add(rest, _SERIES[5], _SERIES[4])
    series = multiply_add(series, rest, _SERIES[3])
    series = multiply_add(series, rest, _SERIES[2])
    series = multiply_add(series, rest, _SERIES[1])
    series = multiply_add(series, rest, _SERIES[0])
    return multiply_add(series, last_bits_as_exponent(rounded), added)


@inlined
def ended(x: Floats, ending: Ending, maps: Array, addend: int) -> Floats:
    """The activation. A block's shortcut is added before or after it, from the place `addend` in the maps."""
    if ending.adding == ADD_BEFORE:
        x = x + load_like(maps, addend, x)
    if ending.activation == SILU:
        x = x / exp_plus(x, -1.0, 1.0)
    elif ending.activation == HARDSWISH:
        x = x * _clipped(x + 3.0, 0.0, 6.0) * (1 / 6)
    elif ending.activation == RECTIFIER:
        x = if_less(x, 0.0, x * ending.slope, if_less(ending.ceiling, x, ending.ceiling, x))
    if ending.adding == ADD_AFTER:
        x = x + load_like(maps, addend, x)
    return x
