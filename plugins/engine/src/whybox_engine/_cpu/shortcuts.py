"""Finds the sums that can be done as the last step of a convolution, which then needs no map of its own."""

from __future__ import annotations

from collections import Counter

from whybox_engine._graph import Graph
from whybox_engine._steps import Convolution, Copy, Join, Step, Sum

_LONGEST = 12
"""Of a block, in steps."""


def shortcuts(graph: Graph) -> dict[Step, tuple[Step, Step]]:
    """For each sum that ends a residual block: the block's last convolution, and the shortcut that is added to it."""
    readers = Counter([*graph.outputs, *(each for step in graph.steps for each in step.inputs)])
    found = {}
    for step in graph.steps:
        if not isinstance(step.operation, Sum) or len(step.inputs) != 2:
            continue
        for last, shortcut in (step.inputs, step.inputs[::-1]):
            if not isinstance(last.operation, Convolution) or readers[last] > 1:
                continue
            # An edit then changes no more cells of the sum than of the convolution.
            is_block = _starts_from(last, shortcut) and _is_one_strip(shortcut)
            if is_block and not (last.operation.activation and step.operation.activation):
                found[step] = last, shortcut
    return found


def _is_one_strip(step: Step) -> bool:
    if isinstance(step.operation, Copy):
        return _is_one_strip(step.inputs[0])
    return not isinstance(step.operation, Join)


def _starts_from(last: Step, first: Step) -> bool:
    steps = {last}
    for _ in range(_LONGEST):
        steps = {each for step in steps for each in step.inputs}
        if first in steps:
            return True
    return False
