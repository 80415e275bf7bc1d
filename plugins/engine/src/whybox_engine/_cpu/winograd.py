"""3×3 convolutions by Winograd's F(2×2, 3×3) (Lavin and Gray 2016), with 16 multiplications for four cells, not 36.

A tile is 2×2 cells, and its terms are the 4×4 cells that they read. No cell's result involves a term outside its own
3×3, even by rounding. So a tile may be computed when only some of its cells are needed.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox_engine._cpu.activations import Ending, ended, ending_of
from whybox_engine._cpu.listing import Rect, locate_terms, place_of, start_of
from whybox_engine._cpu.products import CELLS, PACKED, Planes, Product, in_vectors, multiply, packed, rounded_up
from whybox_engine._cpu.tables import ADD_NOTHING, CELLS_AT_ONCE, PLAIN, Code, Instruction, Memory
from whybox_engine._cpu.vectors import LANES, Floats, inlined, item, kernel, load, store, store_some

TERMS = 16
_TILES_AT_ONCE = 36
_GAP = 16
"""Between the planes of the 16 terms, so that they do not fall into the same sets of the cache."""
_FILTER = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
_IN_ALL_FOUR = 5
"""The term that is added to each of a tile's cells, and so can carry the bias."""
_FEWEST_TILES = 10
_TILE_COST = 20
"""With its transforms, where a cell by itself costs 9."""

Four = tuple[Floats, Floats, Floats, Floats]


def tile_weights(weight: Array, bias: Array) -> Array:
    """From outputs × inputs × 3 × 3 to a plane of weights for each term, packed."""
    outputs, inputs = weight.shape[:2]
    matrices = np.kron(_FILTER, _FILTER) @ weight.transpose(2, 3, 1, 0).reshape(9, -1)
    planes = np.zeros((TERMS, 1 + inputs, outputs), np.float32)
    planes[:, 1:] = matrices.reshape(TERMS, inputs, outputs)
    planes[_IN_ALL_FOUR, 0] = bias
    rows = planes.reshape(-1, outputs)
    return packed(rows[1:], rows[0])


def scratch_for_tiles(inputs: int, outputs: int) -> int:
    return TERMS * (_TILES_AT_ONCE * (rounded_up(inputs) + rounded_up(outputs)) + 2 * _GAP)


@inlined
def _is_needed(instruction: Instruction, rect: Rect, mask: Array, y: int, x: int) -> bool:
    return y < rect[3] and x < rect[2] and bool(item(mask, y * instruction.columns + x))


@inlined
def _needed_in_tile(instruction: Instruction, rect: Rect, mask: Array, y: int, x: int) -> int:
    count = 0
    for cell in range(4):
        count += _is_needed(instruction, rect, mask, y + cell // 2, x + cell % 2)
    return count


@kernel
def tiles_pay(instruction: Instruction, rect: Rect, mask: Array) -> bool:
    """A few cells, or scattered ones, are quicker one by one. Those have fewer weights to fetch, too."""
    tiles = 0
    cells = 0
    for y in range(rect[1], rect[3], 2):
        for x in range(rect[0], rect[2], 2):
            needed = _needed_in_tile(instruction, rect, mask, y, x)
            cells += needed
            tiles += needed > 0
    return tiles >= _FEWEST_TILES and -(-tiles // CELLS) * _TILE_COST < -(-cells // CELLS) * 9


@kernel
def convolve_tiles(instruction: Instruction, rect: Rect, mask: Array, code: Code, memory: Memory) -> None:
    count = 0
    for y in range(rect[1], rect[3], 2):
        for x in range(rect[0], rect[2], 2):
            if _needed_in_tile(instruction, rect, mask, y, x):
                memory.ys[count] = y
                memory.xs[count] = x
                count += 1
            is_last = y + 2 >= rect[3] and x + 2 >= rect[2]
            if count == _TILES_AT_ONCE or (count and is_last):
                _convolve_listed(instruction, rect, mask, code, memory, count)
                count = 0


@kernel
def _convolve_listed(instruction: Instruction, rect: Rect, mask: Array, code: Code, memory: Memory, tiles: int) -> None:
    terms: Any = np.int64(TERMS)  # for a plain constant, numba would compile another copy
    locate_terms(code, instruction.first_tile_term, terms, tiles, memory)
    scratch = memory.scratch
    inputs = memory.lengths[0]
    channels = instruction.channels
    in_pitch = in_vectors(inputs)
    out_pitch = in_vectors(channels)
    in_plane = tiles * in_pitch + _GAP
    out_plane = tiles * out_pitch + _GAP
    products = TERMS * in_plane
    for tile in range(tiles):
        for channel in range(0, inputs, LANES):
            _transform_input(memory, tile, channel, tile * in_pitch + channel, in_plane)
    plain = Ending(PLAIN, instruction.slope, instruction.ceiling, ADD_NOTHING)
    for tile in range(tiles):
        memory.starts[tile] = tile * in_pitch
        memory.places[tile] = products + tile * out_pitch
    planes = Planes(TERMS, in_plane, out_plane)
    multiply(
        Product(scratch, scratch, tiles, 1, out_pitch, code.weights, instruction.tile_weights, PACKED, planes),
        memory,
        plain,
    )
    ending = ending_of(instruction)
    shortcut = code.terms[instruction.addend]
    for tile in range(tiles):
        first = products + tile * out_pitch
        for channel in range(0, channels, LANES):
            _transform_output(scratch, first + channel, out_plane)
        for cell in range(4):
            y = memory.ys[tile] + cell // 2
            x = memory.xs[tile] + cell % 2
            if not _is_needed(instruction, rect, mask, y, x):
                continue
            place = place_of(instruction, y, x)
            addend = start_of(code, shortcut, y, x) if ending.adding else 0
            for channel in range(0, channels, LANES):
                result = load(scratch, first + cell * out_plane + channel, LANES)
                result = ended(result, ending, memory.maps, addend + channel)
                store_some(memory.maps, place + channel, result, channels - channel)


@inlined
def _spread(a: Floats, b: Floats, c: Floats, d: Floats) -> Four:
    """The input's transform along one axis."""
    return a - c, b + c, c - b, b - d


@inlined
def _spread_row(memory: Memory, tile: int, channel: int, row: int) -> Four:
    first = 4 * row * CELLS_AT_ONCE + tile
    return _spread(
        load(memory.maps, item(memory.starts, first) + channel, LANES),
        load(memory.maps, item(memory.starts, first + CELLS_AT_ONCE) + channel, LANES),
        load(memory.maps, item(memory.starts, first + 2 * CELLS_AT_ONCE) + channel, LANES),
        load(memory.maps, item(memory.starts, first + 3 * CELLS_AT_ONCE) + channel, LANES),
    )


@inlined
def _store_four(scratch: Array, at: int, pitch: int, four: Four) -> None:
    store(scratch, at, four[0])
    store(scratch, at + pitch, four[1])
    store(scratch, at + 2 * pitch, four[2])
    store(scratch, at + 3 * pitch, four[3])


@inlined
def _transform_input(memory: Memory, tile: int, channel: int, at: int, plane: int) -> None:
    a = _spread_row(memory, tile, channel, 0)
    b = _spread_row(memory, tile, channel, 1)
    c = _spread_row(memory, tile, channel, 2)
    d = _spread_row(memory, tile, channel, 3)
    _store_four(memory.scratch, at, 4 * plane, _spread(a[0], b[0], c[0], d[0]))
    _store_four(memory.scratch, at + plane, 4 * plane, _spread(a[1], b[1], c[1], d[1]))
    _store_four(memory.scratch, at + 2 * plane, 4 * plane, _spread(a[2], b[2], c[2], d[2]))
    _store_four(memory.scratch, at + 3 * plane, 4 * plane, _spread(a[3], b[3], c[3], d[3]))


@inlined
def _gathered(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Floats]:
    """The output's transform along one axis."""
    return a + b + c, b - c - d


@inlined
def _gathered_row(scratch: Array, at: int, plane: int) -> tuple[Floats, Floats]:
    return _gathered(
        load(scratch, at, LANES),
        load(scratch, at + plane, LANES),
        load(scratch, at + 2 * plane, LANES),
        load(scratch, at + 3 * plane, LANES),
    )


@inlined
def _transform_output(scratch: Array, at: int, plane: int) -> None:
    """The four cells take the places of the first four terms."""
    a = _gathered_row(scratch, at, plane)
    b = _gathered_row(scratch, at + 4 * plane, plane)
    c = _gathered_row(scratch, at + 8 * plane, plane)
    d = _gathered_row(scratch, at + 12 * plane, plane)
    upper_left, lower_left = _gathered(a[0], b[0], c[0], d[0])
    upper_right, lower_right = _gathered(a[1], b[1], c[1], d[1])
    _store_four(scratch, at, plane, (upper_left, upper_right, lower_left, lower_right))
