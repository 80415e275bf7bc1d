"""Which cells of each step an edit changes, and which the question reads. Only cells that are both are computed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from whybox.arrays import Array
from whybox.torchkit._engine.cells import NEARLY_ALL, Need, area, everything
from whybox.torchkit._engine.graph import Graph
from whybox.torchkit._engine.rules import Step

_FAR = 2**30
_LAST_NEEDS: WeakKeyDictionary[Graph, tuple[list[Array], dict[Step, Need | None]]] = WeakKeyDictionary()


def needs(graph: Graph, wanted: Sequence[Array]) -> dict[Step, Need | None]:
    """For each step that is read at all, its cells that are, or None for all of what is no map."""
    found: dict[Step, Need | None] = {}

    def add(step: Step, need: Need | None) -> None:
        if need is None and step.call.is_map:
            need = everything(step.shape[1:])
        if need is not None and not need.mask.any():
            return
        old = found.get(step)
        if old is None or need is None or (need is not old and (need.mask >= old.mask).all()):
            found[step] = need
        elif not (old.mask >= need.mask).all():
            found[step] = Need(old.mask | need.mask)

    for step, mask in zip(graph.outputs, wanted, strict=True):
        add(step, Need(mask))
    for step in reversed(graph.steps):
        if step not in found:
            continue
        if need := found[step]:  # the image is cut from the frame in rectangles
            found[step] = need.filled(NEARLY_ALL if step.inputs else 0)
        need = found[step] if step.rule else None
        if need and step.rule and step.rule.taps:
            need = need.through(step.rule.taps)
        for source in step.inputs:
            add(source, need)
    return found


def _remembered_needs(graph: Graph, wanted: Sequence[Array]) -> dict[Step, Need | None]:
    """A search asks for the same cells dozens of times."""
    last = _LAST_NEEDS.get(graph)
    if last is None or not all(map(np.array_equal, last[0], wanted)):
        last = _LAST_NEEDS[graph] = [mask.copy() for mask in wanted], needs(graph, wanted)
    return last[1]


class Plan:
    """The work for many edits, each of which changes one rectangle (x0, y0, x1, y1) of the image."""

    def __init__(self, graph: Graph, wanted: Sequence[Array], rects: Array) -> None:
        self.wanted = [Need(mask) for mask in wanted]
        self.needs = _remembered_needs(graph, wanted)
        self.steps = [step for step in graph.steps if step in self.needs]
        last_readers = {source: step for step in self.steps for source in step.inputs if source not in graph.outputs}
        self.frees = {step: {each for each in step.inputs if last_readers.get(each) is step} for step in self.steps}
        self.read_as_rows = {*graph.outputs, *(source for step in self.steps if step.rule for source in step.inputs)}

        self.rects: dict[Step, Array] = {}
        """For each map, the bounds of what is both changed and needed, by edit."""
        self._work = np.zeros(len(rects), np.int64)  # the numbers in all the steps
        self._unusual = np.zeros(len(rects), np.int64)  # the cells that an edit lacks of those that most have
        self._size_class = np.log2(area(rects) + 1) // 3
        dirty: dict[Step, Array] = {}
        shared: dict[tuple[int, int], tuple[Array, Array]] = {}
        for step in self.steps:
            dirty[step] = _dirty(step, [dirty[each] for each in step.inputs if each in dirty], rects)
            need = self.needs[step]
            if step.is_whole or need is None:
                self._work += math.prod(step.shape) * area(rects).astype(bool)
                continue
            if step.rule and step.rule.taps:
                dirty[step] = need.rounded(dirty[step])
            if (key := (id(dirty[step]), id(need))) not in shared:
                both = need.clip(dirty[step])
                shared[key] = both, area(both)
            self.rects[step], cells = shared[key]
            self._work += cells * step.shape[0]
            if 2 * np.count_nonzero(cells == (most := cells.max(initial=0))) > len(cells):
                self._unusual += most - cells
        self._read = sum(int(mask.sum()) * step.shape[0] for mask, step in zip(wanted, graph.outputs, strict=True))

    def batches(self, most: int, numbers: int, workers: int = 1, *, any_size: bool = False) -> Iterator[Array]:
        """The edits that change anything that is read, like with like.

        A batch has at `most` so many, and about so many `numbers` in all its steps. Unless it may have
        `any_size`, that is a power of two where it can be, so that batches share their indices and compiled kernels.
        """
        order = np.lexsort((self._unusual, -self._size_class))
        left = order[self._work[order] > 0]
        while len(left):
            alike = int((self._size_class[left[:most]] >= self._size_class[left[0]] - 1).sum())
            fit = numbers // int(self._work[left[:alike]].max() + 16 * self._read)
            share = max(4, len(left) // workers)  # the last ones are smaller, so that the workers end together
            size = max(1, min(most, fit, share))
            size = min(alike, size if any_size else 1 << size.bit_length() - 1)
            yield left[:size]
            left = left[size:]


def _dirty(step: Step, sources: Sequence[Array], rects: Array) -> Array:
    """Each edit's changed rectangle. An empty one is inside out, so that it drops out of any union."""
    if not step.inputs:
        found = rects
    elif step.rule is None:
        height, width = step.shape[-2:] if step.call.is_map else (1, 1)
        found = np.array([0, 0, width, height]) * area(rects).astype(bool)[:, None]
    elif not sources:  # it reads nothing but padding
        found = np.zeros_like(rects)
    elif step.rule.taps:
        down, across = step.rule.taps
        x0, y0, x1, y1 = sources[0].T
        found = np.stack(
            [across.first.take(x0, mode="clip"), down.first.take(y0, mode="clip"), across.end[x1], down.end[y1]], axis=1
        )
    else:
        stacked = np.stack(sources)
        union = np.concatenate([stacked[..., :2].min(axis=0), stacked[..., 2:].max(axis=0)], axis=1)
        return next((source for source in sources if np.array_equal(source, union)), union)
    return np.where(area(found)[:, None] > 0, found, np.array([_FAR, _FAR, 0, 0]))
