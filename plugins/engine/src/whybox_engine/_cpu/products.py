"""Products of some cells' channels with a matrix of weights. Nearly all the time is spent here.

The sums for six cells and a block of output channels stay in the registers. The cells are read where they lie.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox_engine._cpu.activations import Ending, ended
from whybox_engine._cpu.layout import LINE
from whybox_engine._cpu.tables import ADD_NOTHING, CELLS_AT_ONCE, PLAIN, Memory
from whybox_engine._cpu.vectors import (
    LANES,
    REGISTERS,
    fetch,
    inlined,
    item,
    kernel,
    load,
    multiply_add,
    store,
    store_some,
)

CELLS = 6
WIDEST = LANES * (REGISTERS // 8)
"""Of a block. Its sums take three quarters of the registers."""
PACKED = 0


class Planes(NamedTuple):
    """Several products in one. Each has its weights under the last one's, and its cells so much further on."""

    number: int
    in_source: int
    in_target: int


ONE_PLANE = Planes(1, 0, 0)


class Product(NamedTuple):
    source: Array
    target: Array
    cells: int
    terms: int
    channels: int
    """Of the result."""
    weights: Array
    at: int
    """Where the weights begin. Their first row is the bias."""
    pitch: int
    """From one row of them to the next, or PACKED."""
    planes: Planes


def block_width(channels_left: int) -> int:
    if channels_left > WIDEST - LANES:
        return WIDEST
    return 2 * LANES if channels_left > LANES else LANES


width_of_block = inlined(block_width)


def packed(matrix: Array, bias: Array) -> Array:
    """inputs × outputs in the order in which they are used: block by block, the bias and then row after row."""
    inputs, outputs = matrix.shape
    result = np.zeros((1 + inputs) * rounded_up(outputs), np.float32)
    first = 0
    while first < outputs:
        width = block_width(outputs - first)
        count = min(width, outputs - first)
        block = result[(1 + inputs) * first : (1 + inputs) * (first + width)].reshape(-1, width)
        block[0, :count] = bias[first : first + count]
        block[1:, :count] = matrix[:, first : first + count]
        first += width
    return result


def rounded_up(channels: int) -> int:
    """To whole vectors."""
    return -(-channels // LANES) * LANES


in_vectors = inlined(rounded_up)


def _for_width(width: int) -> Any:
    @inlined
    def sums(
        source: Array, memory: Memory, terms: int, cell: int, weights: Array, at: int, pitch: int, ahead: int
    ) -> Any:
        """For the six cells from `cell` on."""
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
            channel = 0
            last = at + item(memory.lengths, term) * pitch
            while at != last:  # LLVM would unroll a `for`, and setting that up costs as much as 16 channels do
                at += pitch
                fetch(weights, at + ahead)
                row = load(weights, at, width)
                sum0 = multiply_add(row, item(source, start0 + channel), sum0)
                sum1 = multiply_add(row, item(source, start1 + channel), sum1)
                sum2 = multiply_add(row, item(source, start2 + channel), sum2)
                sum3 = multiply_add(row, item(source, start3 + channel), sum3)
                sum4 = multiply_add(row, item(source, start4 + channel), sum4)
                sum5 = multiply_add(row, item(source, start5 + channel), sum5)
                channel += 1
        return sum0, sum1, sum2, sum3, sum4, sum5

    @kernel
    def block(product: Product, memory: Memory, first: int, rows: int, ending: Ending) -> None:
        """The output channels from `first` on. A plane's weights have so many `rows`."""
        planes = product.planes
        pitch = product.pitch or width
        at = product.at + first * (1 if product.pitch else rows * planes.number)
        left = product.channels - first
        is_final = ending.activation == PLAIN and ending.adding == ADD_NOTHING and left >= width
        for plane in range(planes.number):
            source = product.source[plane * planes.in_source :]
            target = product.target[plane * planes.in_target + first :]
            line = 0
            for cell in range(0, product.cells, CELLS):
                # Each turn fetches another line of each row of the weights that come next.
                six = sums(source, memory, product.terms, cell, product.weights, at, pitch, rows * width + line)
                line = min(line + LINE, width - 1)
                if is_final:
                    _store_six(target, memory.places, cell, six)
                    continue
                _keep_six(memory.sums, six)
                for each in range(min(CELLS, product.cells - cell)):
                    result = load(memory.sums, each * WIDEST, width)
                    result = ended(result, ending, memory.maps, item(memory.addends, cell + each) + first)
                    store_some(target, item(memory.places, cell + each), result, left)
            at += rows * pitch

    return block


@inlined
def _store_six(target: Array, places: Array, cell: int, six: Any) -> None:
    store(target, item(places, cell + 0), six[0])
    store(target, item(places, cell + 1), six[1])
    store(target, item(places, cell + 2), six[2])
    store(target, item(places, cell + 3), six[3])
    store(target, item(places, cell + 4), six[4])
    store(target, item(places, cell + 5), six[5])


@inlined
def _keep_six(sums: Array, six: Any) -> None:
    store(sums, 0 * WIDEST, six[0])
    store(sums, 1 * WIDEST, six[1])
    store(sums, 2 * WIDEST, six[2])
    store(sums, 3 * WIDEST, six[3])
    store(sums, 4 * WIDEST, six[4])
    store(sums, 5 * WIDEST, six[5])


_widest_block = _for_width(WIDEST)
_double_block = _widest_block if WIDEST == 2 * LANES else _for_width(2 * LANES)
_single_block = _for_width(LANES)


@kernel
def multiply(product: Product, memory: Memory, ending: Ending) -> None:
    """For the cells that `memory` lists: their terms, times the weights, to their places."""
    rows: Any = np.int64(1)
    for term in range(product.terms):
        rows += memory.lengths[term]
    for spare in range(product.cells, -(-product.cells // CELLS) * CELLS):  # the first cell is done again
        memory.places[spare] = memory.places[0]
        for term in range(product.terms):
            memory.starts[term * CELLS_AT_ONCE + spare] = memory.starts[term * CELLS_AT_ONCE]
    first: Any = np.int64(0)  # for a plain 0, numba would compile the blocks a second time
    while first < product.channels:
        width = width_of_block(product.channels - first)
        if width == WIDEST:
            _widest_block(product, memory, first, rows, ending)
        elif width == LANES:
            _single_block(product, memory, first, rows, ending)
        else:
            _double_block(product, memory, first, rows, ending)
        first += width
