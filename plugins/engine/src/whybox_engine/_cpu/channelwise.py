"""Instructions in which each channel is made from the same channel of every term: sums, pools and depthwise filters."""

from __future__ import annotations

import numpy as np

from whybox.arrays import Array
from whybox_engine._cpu.activations import activated, activation_of
from whybox_engine._cpu.products import rounded_up
from whybox_engine._cpu.tables import CELLS_AT_ONCE, Code, Instruction, Memory
from whybox_engine._cpu.vectors import LANES, item, kernel, larger, load, multiply_add, store_some


def packed_factors(factors: Array, bias: Array) -> Array:
    """terms × channels in the order in which they are used: vector by vector, the bias and then each term's."""
    rows = np.zeros((1 + len(factors), rounded_up(len(bias))), np.float32)
    rows[0, : len(bias)] = bias
    rows[1:, : len(bias)] = factors
    return rows.reshape(len(rows), -1, LANES).transpose(1, 0, 2).ravel()


@kernel
def weighted_sums(instruction: Instruction, code: Code, cells: int, memory: Memory) -> None:
    channels = instruction.channels
    terms = instruction.terms
    activation = activation_of(instruction)
    weights = instruction.weights
    for cell in range(cells):
        at = weights
        for channel in range(0, channels, LANES):
            total = load(code.weights, at, LANES)
            for term in range(terms):
                at += LANES
                values = load(memory.maps, item(memory.starts, term * CELLS_AT_ONCE + cell) + channel, LANES)
                total = multiply_add(values, load(code.weights, at, LANES), total)
            at += LANES
            store_some(memory.maps, memory.places[cell] + channel, activated(total, activation), channels - channel)


@kernel
def maxima(instruction: Instruction, cells: int, memory: Memory) -> None:
    channels = instruction.channels
    terms = instruction.terms
    for cell in range(cells):
        for channel in range(0, channels, LANES):
            best = load(memory.maps, memory.starts[cell] + channel, LANES)
            for term in range(1, terms):
                best = larger(
                    best, load(memory.maps, item(memory.starts, term * CELLS_AT_ONCE + cell) + channel, LANES)
                )
            store_some(memory.maps, memory.places[cell] + channel, best, channels - channel)
