"""What the compiled code is given. All maps lie in one flat array, and a place is an index into that."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from whybox.arrays import Array

RESTORE, PASTE, DENSE, WEIGHTED, LARGEST, ATTEND = range(6)
"""The kinds of instruction. RESTORE takes back what the last edit left in a map, and PASTE writes into the image."""
PLAIN, SILU, HARDSWISH, RECTIFIER = range(4)
ADD_NOTHING, ADD_BEFORE, ADD_AFTER = range(3)
"""Whether a block's shortcut is added, before the activation or after it."""

_WHOLE_NUMBERS = (
    "kind",
    "step",  # the number of the step whose cells it makes
    "rows",  # of that step's map
    "columns",
    "place",  # of its first channel in the first cell
    "row",  # from one row to the next
    "cell",  # from one cell to the next
    "channels",  # how many it makes
    "first_term",
    "terms",
    "weights",  # where they begin
    "first_tile_term",  # as the last two, for Winograd's method; negative if that does not apply
    "tile_weights",
    "key_size",  # of attention
    "activation",
    "adding",
    "addend",  # the term that has the shortcut
)
INSTRUCTION = np.dtype([*((name, np.int64) for name in _WHOLE_NUMBERS), ("slope", "f4"), ("ceiling", "f4")], align=True)
Instruction: TypeAlias = Any

TERM = np.dtype([("down", np.int64), ("across", np.int64), ("channels", np.int64)])
"""Channels that a cell reads, side by side. For y, x they begin at `offsets[down + y] + offsets[across + x]`."""

CELLS_AT_ONCE = 192


class Code(NamedTuple):
    """What is the same for every image."""

    terms: Array
    offsets: Array
    weights: Array


class Memory(NamedTuple):
    """One thread's maps, and its room to work in."""

    maps: Array
    changed: Array
    """For each step, a rectangle outside which the map is the kept one."""
    scratch: Array
    sums: Array
    ys: Array
    xs: Array
    places: Array
    """Where the results for the cells at `ys`, `xs` go."""
    addends: Array
    """Where their shortcuts lie."""
    starts: Array
    """terms × CELLS_AT_ONCE, flat: where each term of each cell begins."""
    lengths: Array
    """The channels of each term."""


class Job(NamedTuple):
    """Some edits of the kept image."""

    kept: Array
    rects: Array
    """edits × steps × 4: the bounds of the cells to compute."""
    masks: Array
    """Which cells are needed, for one step after another."""
    mask_starts: Array
    pixels: Array
    """Those in the image's rectangle, for one edit after another."""
    reads: Array
    """For each cell that is read at the end, its place and its channels."""
    results: Array
    """edits × all those channels"""
