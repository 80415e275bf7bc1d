"""Products of some cells' channels with a matrix of weights. Nearly all the time is spent here.

The sums for six cells and a block of output channels stay in the registers. The cells are read where they lie.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox_engine._cpu.activations import activated
from whybox_engine._cpu.tables import CELLS_AT_ONCE, Memory
from whybox_engine._cpu.vectors import LANES, REGISTERS, inlined, item, kernel, load, multiply_add, store, store_some

CELLS = 6
WIDEST = LANES * (REGISTERS // 8)
"""Of a block. Its sums take three quarters of the registers."""
PACKED = 0


def block_width(channels_left: int) -> int:
    if channels_left > WIDEST - LANES:
        return WIDEST
    return 2 * LANES if channels_left > LANES else LANES


_block_width = inlined(block_width)


def packed(matrix: Array, bias: Array) -> Array:
    """inputs × outputs in the order in which they are used: block by block, the bias and then row after row.

    Any axes before those are kept.
    """
    *stack, inputs, outputs = matrix.shape
    result = np.zeros((*stack, (1 + inputs) * rounded_up(outputs)), np.float32)
    first = 0
    while first < outputs:
        width = block_width(outputs - first)
        count = min(width, outputs - first)
        block = result[..., (1 + inputs) * first : (1 + inputs) * (first + width)].reshape(*stack, -1, width)
        block[..., 0, :count] = bias[..., first : first + count]
        block[..., 1:, :count] = matrix[..., first : first + count]
        first += width
    return result


def rounded_up(channels: int) -> int:
    """To whole vectors."""
    return -(-channels // LANES) * LANES


in_vectors = inlined(rounded_up)


def _tile(width: int) -> Any:
    @inlined
    def tile(source: Array, memory: Memory, terms: int, cell: int, weights: Array, at: int, pitch: int) -> None:
        """One block for the six cells from `cell` on, into `memory.sums`."""
        starts = memory.starts
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = load(weights, at, width)
        for term in range(terms):
            first = term * CELLS_AT_ONCE + cell
            start0 = item(starts, first)
            start1 = item(starts, first + 1)
            start2 = item(starts, first + 2)
            start3 = item(starts, first + 3)
            start4 = item(starts, first + 4)
            start5 = item(starts, first + 5)
            for channel in range(item(memory.lengths, term)):
                at += pitch
                row = load(weights, at, width)
                sum0 = multiply_add(row, item(source, start0 + channel), sum0)
                sum1 = multiply_add(row, item(source, start1 + channel), sum1)
                sum2 = multiply_add(row, item(source, start2 + channel), sum2)
                sum3 = multiply_add(row, item(source, start3 + channel), sum3)
                sum4 = multiply_add(row, item(source, start4 + channel), sum4)
                sum5 = multiply_add(row, item(source, start5 + channel), sum5)
        store(memory.sums, 0, sum0)
        store(memory.sums, WIDEST, sum1)
        store(memory.sums, 2 * WIDEST, sum2)
        store(memory.sums, 3 * WIDEST, sum3)
        store(memory.sums, 4 * WIDEST, sum4)
        store(memory.sums, 5 * WIDEST, sum5)

    return tile


_widest_tile = _tile(WIDEST)
_double_tile = _tile(2 * LANES)
_single_tile = _tile(LANES)


@kernel
def multiply(
    source: Array,
    target: Array,
    memory: Memory,
    sizes: tuple[int, int, int],
    weights: Array,
    where: tuple[int, int],
    activation: tuple[int, float, float],
) -> None:
    """For the cells that `memory` lists: their terms in `source`, times the weights, to their places in `target`.

    `sizes` are the numbers of cells, terms and output channels. `where` is the place of the weights, and the distance
    between their rows, or PACKED. The first row is the bias.
    """
    cells, terms, channels = sizes
    at, pitch = where
    rows = 1
    for term in range(terms):
        rows += memory.lengths[term]
        starts = term * CELLS_AT_ONCE
        for spare in range(cells, -(-cells // CELLS) * CELLS):
            memory.starts[starts + spare] = memory.starts[starts]
    first = 0
    while first < channels:
        width = _block_width(channels - first)
        block = at + first * (1 if pitch else rows)
        for cell in range(0, cells, CELLS):
            if width == WIDEST:
                _widest_tile(source, memory, terms, cell, weights, block, pitch or width)
            elif width == LANES:
                _single_tile(source, memory, terms, cell, weights, block, pitch or width)
            else:
                _double_tile(source, memory, terms, cell, weights, block, pitch or width)
            for each in range(min(CELLS, cells - cell)):
                place = item(memory.places, cell + each) + first
                for lane in range(0, width, LANES):
                    result = activated(load(memory.sums, each * WIDEST + lane, LANES), activation)
                    store_some(target, place + lane, result, channels - first - lane)
        first += width
