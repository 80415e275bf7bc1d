"""Instructions in which each channel is made from the same channel of every term: sums, pools and depthwise filters."""

from __future__ import annotations

from typing import Any

import numpy as np

from whybox_engine._cpu.activations import ended, ending_of
from whybox_engine._cpu.products import WIDEST, width_of_block
from whybox_engine._cpu.tables import CELLS_AT_ONCE, Code, Instruction, Memory
from whybox_engine._cpu.vectors import LANES, item, kernel, larger, load, multiply_add, store_some


def _for_width(width: int) -> Any:
    @kernel
    def block(instruction: Instruction, code: Code, cells: int, memory: Memory, first: int) -> None:
        terms = instruction.terms
        at = instruction.weights + first * (1 + terms)
        left = instruction.channels - first
        ending = ending_of(instruction)
        for cell in range(cells):
            total = load(code.weights, at, width)
            for term in range(terms):
                values = load(memory.maps, item(memory.starts, term * CELLS_AT_ONCE + cell) + first, width)
                total = multiply_add(values, load(code.weights, at + (1 + term) * width, width), total)
            total = ended(total, ending, memory.maps, item(memory.addends, cell) + first)
            store_some(memory.maps, item(memory.places, cell) + first, total, left)

    return block


_widest_block = _for_width(WIDEST)
_double_block = _widest_block if WIDEST == 2 * LANES else _for_width(2 * LANES)
_single_block = _for_width(LANES)


@kernel
def weighted_sums(instruction: Instruction, code: Code, cells: int, memory: Memory) -> None:
    """The factors are packed as a matrix with a row for each term."""
    first = np.int64(0)
    while first < instruction.channels:
        width = width_of_block(instruction.channels - first)
        if width == WIDEST:
            _widest_block(instruction, code, cells, memory, first)
        elif width == LANES:
            _single_block(instruction, code, cells, memory, first)
        else:
            _double_block(instruction, code, cells, memory, first)
        first += width


@kernel
def maxima(instruction: Instruction, cells: int, memory: Memory) -> None:
    channels = instruction.channels
    terms = instruction.terms
    for cell in range(cells):
        for channel in range(0, channels, LANES):
            best = load(memory.maps, memory.starts[cell] + channel, LANES)
            for term in range(1, terms):
                start = item(memory.starts, term * CELLS_AT_ONCE + cell)
                best = larger(best, load(memory.maps, start + channel, LANES))
            store_some(memory.maps, memory.places[cell] + channel, best, channels - channel)
