"""Finds attention among the steps on whole tensors, so that the compiled code can do it.

Frameworks and their versions spell attention in many ways, so it is recognised by what it gives. That is safe for steps
which have no special cases: two analytic functions that agree on random numbers agree everywhere.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from whybox.arrays import Array
from whybox_engine._graph import Graph, behind
from whybox_engine._steps import Attention, Copy, Join, Step, Whole

_MOST_CELLS = 10_000
"""The check takes memory for every pair of cells."""


def with_attention(graph: Graph) -> Graph:
    """The graph with `Attention` steps, and with copies for the channels that are picked out beside them."""
    graph = graph.copy()
    read_as_maps = {*graph.outputs, *(each for step in graph.steps if not step.is_whole for each in step.inputs)}
    found = {step: _tried(step, graph.steps) for step in graph.steps if step.is_whole and step in read_as_maps}
    steps = []
    for step in graph.steps:
        if tried := found.get(step):
            steps += _rewrite(step, *tried)
        steps.append(step)
    return Graph(behind(graph.outputs, steps), graph.outputs)


def _tried(last: Step, steps: Sequence[Step]) -> tuple[Step, Array, Array] | None:
    """The one map that a whole step is made from, random cells for it, and what the step gives. Each is cells × C."""
    group = behind([last], [step for step in steps if step.is_whole])
    source, *others = {each for step in group for each in step.inputs if not each.is_whole}
    channels, height, width = source.shape
    if others or (height, width) != last.shape[1:] or height * width > _MOST_CELLS:
        return None
    given = np.random.default_rng(0).standard_normal((1, channels, height, width), np.float32)
    values = {source: given}
    for step in group:
        if not isinstance(step.operation, Whole) or not step.operation.is_analytic:
            return None
        values[step] = step.operation.compute(*(values[each] for each in step.inputs))
    return source, given.reshape(channels, -1).T, np.asarray(values[last]).reshape(last.shape[0], -1).T


def _rewrite(step: Step, source: Step, given: Array, result: Array) -> list[Step]:
    """Change the step if it is recognised. The result is any steps that must come before it."""
    picked = (result[0, :, None] == given[0]).argmax(axis=1)
    if np.array_equal(given[:, picked], result):
        ends = [0, *(np.flatnonzero(np.diff(picked) != 1) + 1), len(picked)]
        runs = [Copy(int(picked[start]), int(picked[stop - 1]) + 1) for start, stop in itertools.pairwise(ends)]
        step.inputs = tuple(Step((source,), (run.stop - run.start, *step.shape[1:]), run) for run in runs)
        step.operation = Join()
        return list(step.inputs)
    for attention in _possible(given.shape[1], result.shape[1]):
        # A few cells rule most guesses out.
        if all(np.allclose(_attend(attention, given, cells), result[:cells], 0, 2e-5) for cells in (4, len(given))):
            step.inputs = (source,)
            step.operation = attention
            break
    return []


def _possible(inputs: int, outputs: int) -> list[Attention]:
    """Every way to share out these numbers of channels."""
    rest = inputs - outputs
    counts = [heads for heads in range(1, rest // 2 + 1) if outputs % heads == 0 and rest % (2 * heads) == 0]
    return [Attention(heads, rest // (2 * heads), outputs // heads) for heads in counts]


def _attend(attention: Attention, given: Array, cells: int) -> Array:
    """The first cells of the result."""
    by_head = given.reshape(len(given), attention.heads, -1).transpose(1, 0, 2)
    queries, keys, values = np.split(by_head, [attention.key_size, 2 * attention.key_size], axis=2)
    shares = np.exp(queries[:, :cells] @ keys.transpose(0, 2, 1) * attention.key_size**-0.5)
    result = shares @ values / shares.sum(axis=2, keepdims=True)
    return np.asarray(result.transpose(1, 0, 2).reshape(result.shape[1], -1))
