"""Turns a graph's steps into instructions for the compiled code."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox_engine._cpu import tables
from whybox_engine._cpu.attention import scratch_for_attention
from whybox_engine._cpu.layout import Layout, Strip, aligned_zeros, channel_range
from whybox_engine._cpu.products import packed
from whybox_engine._cpu.shortcuts import shortcuts
from whybox_engine._cpu.winograd import TERMS, scratch_for_tiles, tile_weights
from whybox_engine._graph import Graph
from whybox_engine._steps import Activation, Attention, Cellwise, Convolution, Copy, Join, Pool, Scaling, Step, Sum

_ACTIVATIONS = {"silu": tables.SILU, "hardswish": tables.HARDSWISH, "rectifier": tables.RECTIFIER}
_FEWEST_FOR_TILES = 256
"""Inputs times outputs. With fewer, Winograd's transforms cost more than they save."""


class _Term(NamedTuple):
    down: Array
    across: Array
    channels: int


def needs_python(step: Step) -> bool:
    return step.is_whole or isinstance(step.operation, Cellwise)


class Program:
    """`instructions` has those of each step that has a home. The first of them restores its map."""

    def __init__(self, graph: Graph) -> None:
        self.steps = graph.steps
        self.numbers = {step: number for number, step in enumerate(graph.steps)}
        given = (each for step in graph.steps if needs_python(step) or step.reads_all for each in step.inputs)
        self._shortcuts = shortcuts(graph)
        absorbed = {last for last, _ in self._shortcuts.values()}
        self.layout = Layout(graph.steps, {*graph.outputs, *(each for each in given if not each.is_whole)}, absorbed)
        self.most_terms = TERMS
        self.scratch = 0
        """The floats that a worker needs beside its maps."""
        self._terms: list[tuple[int, int, int]] = []
        self._offsets = _Growing()
        self._weights = _Growing()
        self._rows: list[Array] = []
        self.instructions = {step: self._translate(step) for step in self.layout.homes}
        weights = self._weights.joined(aligned_zeros(self._weights.size))
        offsets = self._offsets.joined(np.zeros(self._offsets.size, np.int64))
        self.code = tables.Code(np.array(self._terms, tables.TERM), offsets, weights)

    def _translate(self, step: Step) -> Array:
        self._rows = []
        self._emit(tables.RESTORE, step, 0, step.shape[0])
        operation = step.operation
        sources = [self.layout.strips.get(each, []) for each in step.inputs]
        if operation is None:
            self._emit(tables.PASTE, step, 0, step.shape[0])
        elif step in self._shortcuts:
            self._block_end(step, *self._shortcuts[step])
        elif isinstance(operation, Convolution):
            self._convolution(step, operation, sources[0])
        elif isinstance(operation, Scaling):
            self._channelwise(step, sources, np.asarray(operation.slope)[None], np.asarray(operation.shift))
        elif isinstance(operation, Sum):
            self._channelwise(step, sources, np.ones((len(sources), 1)), 0, operation.activation)
        elif isinstance(operation, Pool):
            taps = math.prod(axis.count for axis in step.taps or ())
            self._channelwise(step, sources, None if operation.largest else np.full((taps, 1), 1 / taps), 0)
        elif isinstance(operation, Copy | Join):
            self._channelwise(step, [self.layout.copied(step)], np.ones((1, 1)), 0)
        elif isinstance(operation, Attention):
            self._attention(step, operation, sources[0])
        return np.array(self._rows, tables.INSTRUCTION)

    def _block_end(self, step: Step, last: Step, shortcut: Step) -> None:
        """The convolution's instructions make the sum's map."""
        assert isinstance(last.operation, Convolution)
        assert isinstance(step.operation, Sum)
        after = step.operation.activation
        operation = dataclasses.replace(last.operation, activation=last.operation.activation or after)
        self._convolution(step, operation, self.layout.strips[last.inputs[0]])
        (strip,) = self.layout.strips[shortcut]
        for instruction in self._rows[1:]:
            first = instruction["place"] - self.layout.homes[step].place
            part = channel_range([strip], first, first + instruction["channels"])
            instruction["addend"] = self._add_terms(_terms(part, *_own_places(step)))
            instruction["adding"] = tables.ADD_BEFORE if after else tables.ADD_AFTER

    def _places(self, step: Step) -> tuple[Array, Array]:
        """Down and across, taps × outputs: the input places that its instructions read."""
        taps = self._shortcuts[step][0].taps if step in self._shortcuts else step.taps
        if taps and not isinstance(step.operation, Copy):  # a copy's strips have taken its taps already
            return taps[0].given, taps[1].given
        return _own_places(step)

    def _convolution(self, step: Step, operation: Convolution, source: Sequence[Strip]) -> None:
        weight = np.asarray(operation.weight)
        bias = np.asarray(operation.bias)
        outputs = len(weight) // operation.groups
        inputs = weight.shape[1]
        if inputs == outputs == 1:
            self._channelwise(step, [source], weight.reshape(len(weight), -1).T, bias, operation.activation)
            return
        for group in range(operation.groups):
            made = slice(group * outputs, (group + 1) * outputs)
            strips = channel_range(source, group * inputs, (group + 1) * inputs)
            terms = _merged(_terms(strips, *self._places(step)))
            instruction = self._emit(tables.DENSE, step, made.start, outputs, terms, operation.activation)
            matrix = weight[made].transpose(2, 3, 1, 0).reshape(-1, outputs)
            instruction["weights"] = self._weights.add(packed(matrix, bias[made]))
            if len(strips) == 1 and inputs * outputs >= _FEWEST_FOR_TILES and _is_plain_3x3(self._places(step)):
                fours = (taps[0] + np.arange(4)[:, None] for taps in self._places(step))
                instruction["first_tile_term"] = self._add_terms(_terms(strips, *fours))
                instruction["tile_weights"] = self._weights.add(tile_weights(weight[made], bias[made]))
                self.scratch = max(self.scratch, scratch_for_tiles(inputs, outputs))

    def _channelwise(
        self,
        step: Step,
        sources: Sequence[Sequence[Strip]],
        factors: Array | None,
        bias: Array | float,
        activation: Activation | None = None,
    ) -> None:
        """A sum with `factors` for each term and channel or, without them, the largest term.

        There is an instruction for each range of channels that lies side by side in all the sources.
        """
        ends = {end for strips in sources for end in itertools.accumulate(strip.channels for strip in strips)}
        kind = tables.LARGEST if factors is None else tables.WEIGHTED
        for start, stop in itertools.pairwise(sorted({0, *ends})):
            terms = [
                term for strips in sources for term in _terms(channel_range(strips, start, stop), *self._places(step))
            ]
            instruction = self._emit(kind, step, start, stop - start, terms, activation)
            if factors is not None:
                each_factor = np.broadcast_to(factors, (len(terms), step.shape[0]))[:, start:stop]
                each_bias = np.broadcast_to(bias, step.shape[0])[start:stop]
                instruction["weights"] = self._weights.add(packed(each_factor, each_bias))

    def _attention(self, step: Step, operation: Attention, source: Sequence[Strip]) -> None:
        size = 2 * operation.key_size + operation.value_size
        for head in range(operation.heads):
            terms = _terms(channel_range(source, head * size, (head + 1) * size), *self._places(step))
            instruction = self._emit(tables.ATTEND, step, head * operation.value_size, operation.value_size, terms)
            instruction["key_size"] = operation.key_size
        cells = math.prod(step.shape[1:])
        self.scratch = max(self.scratch, scratch_for_attention(cells, operation.key_size, operation.value_size))

    def _emit(
        self,
        kind: int,
        step: Step,
        first_channel: int,
        channels: int,
        terms: Sequence[_Term] = (),
        activation: Activation | None = None,
    ) -> Array:
        home = self.layout.homes[step]
        instruction = np.zeros((), tables.INSTRUCTION)
        instruction["kind"] = kind
        instruction["step"] = self.numbers[step]
        instruction["cell"], instruction["rows"], instruction["columns"] = step.shape
        instruction["place"] = home.place + first_channel
        instruction["row"] = home.row
        instruction["channels"] = channels
        instruction["first_term"] = self._add_terms(terms)
        instruction["terms"] = len(terms)
        instruction["first_tile_term"] = -1
        if activation:
            instruction["activation"] = _ACTIVATIONS[activation.name]
            instruction["slope"] = activation.slope
            instruction["ceiling"] = activation.ceiling
        self._rows.append(instruction)
        return instruction

    def _add_terms(self, terms: Sequence[_Term]) -> int:
        first = len(self._terms)
        self._terms += [(self._offsets.add(down), self._offsets.add(across), count) for down, across, count in terms]
        self.most_terms = max(self.most_terms, len(terms))
        return first


class _Growing:
    """Arrays that will lie one after another."""

    def __init__(self) -> None:
        self.size = 0
        self._parts: list[Array] = []

    def add(self, part: Array) -> int:
        """Where it will begin."""
        self._parts.append(part)
        self.size += part.size
        return self.size - part.size

    def joined(self, room: Array) -> Array:
        end = len(room)
        while self._parts:  # each is freed as soon as it has been copied
            part = self._parts.pop()
            room[end - part.size : end] = part.ravel()
            end -= part.size
        return room


def _own_places(step: Step) -> tuple[Array, Array]:
    return np.arange(step.shape[1])[None], np.arange(step.shape[2])[None]


def _is_plain_3x3(places: Sequence[Array]) -> bool:
    """Whether there are three taps each way, and neither a stride nor a dilation."""
    return all(np.array_equal(taps, taps[0, 0] + np.arange(3)[:, None] + np.arange(taps.shape[1])) for taps in places)


def _terms(strips: Sequence[Strip], ys: Array, xs: Array) -> list[_Term]:
    """In the order of a kernel's weights: down, across, channels."""
    found = [strip.at(ys, xs) for strip in strips]
    return [
        _Term(down[y], across[x], strip.channels)
        for y, x in itertools.product(range(len(ys)), range(len(xs)))
        for strip, (down, across) in zip(strips, found, strict=True)
    ]


def _merged(terms: Sequence[_Term]) -> list[_Term]:
    """Terms that follow each other in memory, for every cell, become one. That makes the kernel's inner loop longer."""
    found = [terms[0]]
    for term in terms[1:]:
        last = found[-1]
        down = np.unique(term.down - last.down)
        across = np.unique(term.across - last.across)
        if len(down) == len(across) == 1 and down[0] + across[0] == last.channels:
            found[-1] = last._replace(channels=last.channels + term.channels)
        else:
            found.append(term)
    return found
