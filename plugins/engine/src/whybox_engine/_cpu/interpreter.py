"""Follows the instructions, edit after edit."""

from __future__ import annotations

from whybox.arrays import Array
from whybox_engine._cpu.activations import ending_of
from whybox_engine._cpu.attention import attend
from whybox_engine._cpu.channelwise import maxima, weighted_sums
from whybox_engine._cpu.listing import Rect, list_cells, locate, locate_terms, place_of
from whybox_engine._cpu.products import ONE_PLANE, PACKED, Product, multiply
from whybox_engine._cpu.tables import ATTEND, DENSE, PASTE, RESTORE, WEIGHTED, Code, Instruction, Job, Memory
from whybox_engine._cpu.vectors import LANES, inlined, kernel, load, store_some
from whybox_engine._cpu.winograd import convolve_tiles, tiles_pay


@kernel
def _copy(source: Array, start: int, target: Array, place: int, count: int) -> None:
    """Every array that is copied from has a spare vector at its end."""
    for done in range(0, count, LANES):
        store_some(target, place + done, load(source, start + done, LANES), count - done)


@inlined
def _rect(four: Array) -> Rect:
    return four[0], four[1], four[2], four[3]


@kernel
def _restore(instruction: Instruction, rect: Rect, kept: Array, memory: Memory) -> None:
    """Put the kept cells back, except in `rect`. Neighbouring edits share most of their cells."""
    changed = memory.changed[instruction.step]
    x0, y0, x1, y1 = _rect(changed)
    for y in range(y0, y1):
        gap = (rect[0], rect[2]) if rect[1] <= y < rect[3] else (x1, x1)
        for start, stop in ((x0, min(gap[0], x1)), (max(gap[1], x0), x1)):
            place = place_of(instruction, y, start)
            _copy(kept, place, memory.maps, place, (stop - start) * instruction.cell)
    changed[0], changed[1], changed[2], changed[3] = rect


@kernel
def _paste(instruction: Instruction, rect: Rect, pixels: Array, start: int, memory: Memory) -> int:
    """It gives where the next edit's pixels start."""
    x0, y0, x1, y1 = rect
    count = (x1 - x0) * instruction.cell
    for y in range(y0, y1):
        _copy(pixels, start, memory.maps, place_of(instruction, y, x0), count)
        start += count
    return start


@kernel
def _compute(
    instruction: Instruction, whole: Rect, part: tuple[int, int], mask: Array, code: Code, memory: Memory
) -> None:
    """The needed cells in one of several parts of a rectangle. No number depends on how many parts there are."""
    x0, y0, x1, y1 = whole
    number, parts = part
    pairs = (y1 - y0 + 1) // 2
    rect = x0, y0 + pairs * number // parts * 2, x1, min(y1, y0 + pairs * (number + 1) // parts * 2)
    if instruction.kind == ATTEND:
        attend(instruction, rect, mask, code, memory)
        return
    if instruction.first_tile_term >= 0 and tiles_pay(instruction, whole, mask):
        convolve_tiles(instruction, rect, mask, code, memory)
        return
    at = rect[1], rect[0]
    while at[0] < rect[3]:
        cells, at = list_cells(instruction, rect, mask, at, memory)
        locate_terms(code, instruction.first_term, instruction.terms, cells, memory)
        if instruction.adding:
            locate(code, instruction.addend, cells, memory, memory.addends)
        if instruction.kind == DENSE:
            sizes = cells, instruction.terms, instruction.channels
            product = Product(memory.maps, memory.maps, *sizes, code.weights, instruction.weights, PACKED, ONE_PLANE)
            multiply(product, memory, ending_of(instruction))
        elif instruction.kind == WEIGHTED:
            weighted_sums(instruction, code, cells, memory)
        else:
            maxima(instruction, cells, memory)


@inlined
def follow(instructions: Array, code: Code, memory: Memory, job: Job, part: tuple[int, int]) -> None:
    """An empty rectangle must be all zeros.

    Several threads can share an instruction, each with the number of its `part` and the number of parts.
    """
    pixel = 0
    for edit in range(len(job.rects)):
        for instruction in instructions:
            rect = _rect(job.rects[edit, instruction.step])
            if instruction.kind == RESTORE:
                _restore(instruction, rect, job.kept, memory)
            elif instruction.kind == PASTE:
                pixel = _paste(instruction, rect, job.pixels, pixel, memory)
            elif rect[2] > rect[0]:
                _compute(instruction, rect, part, job.masks[job.mask_starts[instruction.step] :], code, memory)
        done = 0
        for place, channels in job.reads:
            _copy(memory.maps, place, job.results[edit], done, channels)
            done += channels
