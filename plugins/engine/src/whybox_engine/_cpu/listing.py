"""Lists the cells that an instruction is to make, and where their inputs lie."""

from __future__ import annotations

from typing import Any, TypeAlias

from whybox.arrays import Array
from whybox_engine._cpu.tables import CELLS_AT_ONCE, Code, Instruction, Memory
from whybox_engine._cpu.vectors import inlined, item, kernel

Rect: TypeAlias = tuple[int, int, int, int]


@inlined
def place_of(instruction: Instruction, y: int, x: int) -> int:
    place: int = instruction.place + y * instruction.row + x * instruction.cell
    return place


@inlined
def start_of(code: Code, term: Any, y: int, x: int) -> int:
    start: int = item(code.offsets, term.down + y) + item(code.offsets, term.across + x)
    return start


@kernel
def list_cells(
    instruction: Instruction, rect: Rect, mask: Array, at: tuple[int, int], memory: Memory
) -> tuple[int, tuple[int, int]]:
    """List the next needed cells of a rectangle, from row and column `at` on. It gives how many, and where to go on."""
    x0, _, x1, y1 = rect
    y, x = at
    count = 0
    while y < y1 and count < CELLS_AT_ONCE:
        if item(mask, y * instruction.columns + x):
            memory.ys[count] = y
            memory.xs[count] = x
            memory.places[count] = place_of(instruction, y, x)
            count += 1
        x += 1
        if x == x1:
            x = x0
            y += 1
    return count, (y, x)


@kernel
def locate_terms(code: Code, first: int, terms: int, cells: int, memory: Memory) -> None:
    """Find where some terms begin, for the listed cells."""
    for number in range(terms):
        memory.lengths[number] = code.terms[first + number].channels
        locate(code, first + number, cells, memory, memory.starts[number * CELLS_AT_ONCE :])


@inlined
def locate(code: Code, number: int, cells: int, memory: Memory, starts: Array) -> None:
    term = code.terms[number]
    for cell in range(cells):
        starts[cell] = start_of(code, term, memory.ys[cell], memory.xs[cell])
