"""One head of attention, for the cells that are needed. Its one term is a cell's query, key and value."""

from __future__ import annotations

import math

from whybox.arrays import Array
from whybox_engine._cpu.activations import ending_of, exp_plus
from whybox_engine._cpu.listing import Rect, list_cells, locate_terms, place_of, start_of
from whybox_engine._cpu.products import ONE_PLANE, Product, in_vectors, multiply, rounded_up
from whybox_engine._cpu.tables import CELLS_AT_ONCE, Code, Instruction, Memory
from whybox_engine._cpu.vectors import LANES, kernel, larger, load, store

_NEVER = -1e30
"""The score of the keys that only fill up the last vector."""


def scratch_for_attention(cells: int, key_size: int, value_size: int) -> int:
    return (1 + key_size + CELLS_AT_ONCE) * rounded_up(cells) + (1 + cells) * rounded_up(value_size)


@kernel
def attend(instruction: Instruction, rect: Rect, mask: Array, code: Code, memory: Memory) -> None:
    """The keys and the values become two matrices of weights, each under a row of biases."""
    scratch = memory.scratch
    everyone = instruction.rows * instruction.columns
    key_pitch = in_vectors(everyone)
    value_pitch = in_vectors(instruction.channels)
    values = (1 + instruction.key_size) * key_pitch
    shares = values + (1 + everyone) * value_pitch
    _lay_out(instruction, code, memory, key_pitch, values, value_pitch)
    plain = ending_of(instruction)
    at = rect[1], rect[0]
    while at[0] < rect[3]:
        cells, at = list_cells(instruction, rect, mask, at, memory)
        locate_terms(code, instruction.first_term, instruction.terms, cells, memory)
        memory.lengths[0] = instruction.key_size
        for cell in range(cells):
            memory.places[cell] = shares + cell * key_pitch
        multiply(Product(memory.maps, scratch, cells, 1, key_pitch, scratch, 0, key_pitch, ONE_PLANE), memory, plain)
        memory.lengths[0] = everyone
        for cell in range(cells):
            _softmax(scratch, memory.places[cell], key_pitch, memory.sums)
            memory.starts[cell] = memory.places[cell]
            memory.places[cell] = place_of(instruction, memory.ys[cell], memory.xs[cell])
        product = Product(scratch, memory.maps, cells, 1, instruction.channels, scratch, values, value_pitch, ONE_PLANE)
        multiply(product, memory, plain)


@kernel
def _lay_out(
    instruction: Instruction, code: Code, memory: Memory, key_pitch: int, values: int, value_pitch: int
) -> None:
    scratch = memory.scratch
    term = code.terms[instruction.first_term]
    key_size = instruction.key_size
    everyone = instruction.rows * instruction.columns
    scale = 1 / math.sqrt(key_size)
    for place in range(values + value_pitch):
        scratch[place] = _NEVER if everyone <= place < key_pitch else 0
    for cell in range(everyone):
        y, x = divmod(cell, instruction.columns)
        key = start_of(code, term, y, x) + key_size
        for channel in range(key_size):
            scratch[(1 + channel) * key_pitch + cell] = memory.maps[key + channel] * scale
        for channel in range(0, value_pitch, LANES):
            store(
                scratch, values + (1 + cell) * value_pitch + channel, load(memory.maps, key + key_size + channel, LANES)
            )


@kernel
def _softmax(scratch: Array, start: int, length: int, lanes: Array) -> None:
    """In place. `lanes` is room for one vector."""
    places = range(start, start + length, LANES)
    tops = load(scratch, start, LANES)
    for place in places:
        tops = larger(tops, load(scratch, place, LANES))
    store(lanes, 0, tops)
    top = lanes[0]
    for lane in range(1, LANES):
        top = max(top, lanes[lane])
    totals = tops * 0.0
    for place in places:
        powers = exp_plus(load(scratch, place, LANES) - top, 1.0, 0.0)
        totals = totals + powers
        store(scratch, place, powers)
    store(lanes, 0, totals)
    total = lanes[0]
    for lane in range(1, LANES):
        total += lanes[lane]
    for place in places:
        store(scratch, place, load(scratch, place, LANES) * (1 / total))
