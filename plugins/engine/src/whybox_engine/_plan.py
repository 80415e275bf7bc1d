"""Which cells of each step an edit changes, and which the question reads. Only cells that are both are computed."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from whybox.arrays import Array
from whybox_engine._cells import Need, area, everything
from whybox_engine._graph import Graph
from whybox_engine._steps import Step

_FAR = 2**30
_LAST_NEEDS: WeakKeyDictionary[Graph, tuple[list[Array], dict[Step, Need]]] = WeakKeyDictionary()


def grid_of(step: Step) -> tuple[int, ...]:
    """Its rows and columns. What is no map counts as a single cell."""
    return step.shape[1:] if step.is_map else (1, 1)


def needs(graph: Graph, wanted: Sequence[Array]) -> dict[Step, Need]:
    """For each step that is read at all, its cells that are."""
    found: dict[Step, Need] = {}

    def add(step: Step, need: Need) -> None:
        if not need.mask.any():
            return
        if step.is_whole:
            need = everything(grid_of(step))
        old = found.get(step)
        if old is None or (need is not old and (need.mask >= old.mask).all()):
            found[step] = need
        elif not (old.mask >= need.mask).all():
            found[step] = Need(old.mask | need.mask)

    for step, mask in zip(graph.outputs, wanted, strict=True):
        add(step, Need(mask))
    for step in reversed(graph.steps):
        if step not in found:
            continue
        need = found[step].through(step.taps) if step.taps else found[step]
        for source in step.inputs:
            add(source, everything(grid_of(source)) if step.reads_all else need)
    return found


def _remembered_needs(graph: Graph, wanted: Sequence[Array]) -> dict[Step, Need]:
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
        self.sizes = area(rects)
        self.steps = [step for step in graph.steps if step in self.needs]
        self.rects: dict[Step, Array] = {}
        """For each step, the bounds of what is both changed and needed, by edit."""
        dirty: dict[Step, Array] = {}
        shared: dict[tuple[int, int], Array] = {}
        for step in self.steps:
            dirty[step] = _dirty(step, [dirty[each] for each in step.inputs if each in dirty], rects)
            need = self.needs[step]
            if (key := (id(dirty[step]), id(need))) not in shared:
                shared[key] = need.clip(dirty[step])
            self.rects[step] = shared[key]
        image = graph.steps[0]
        self.edits = np.flatnonzero(area(self.rects[image]) if image in self.rects else [])
        """Those that change anything that is read."""
        self.read = sum(int(mask.sum()) * step.shape[0] for mask, step in zip(wanted, graph.outputs, strict=True))
        """How many numbers are read of each edit."""


def _dirty(step: Step, sources: Sequence[Array], rects: Array) -> Array:
    """Each edit's changed rectangle. An empty one is inside out, so that it drops out of any union."""
    if not step.inputs:
        found = rects
    elif step.reads_all:
        height, width = grid_of(step)
        found = np.array([0, 0, width, height]) * area(rects).astype(bool)[:, None]
    elif not sources:  # it reads nothing but padding
        found = np.zeros_like(rects)
    elif step.taps:
        down, across = step.taps
        x0, y0, x1, y1 = sources[0].T
        found = np.stack(
            [across.first.take(x0, mode="clip"), down.first.take(y0, mode="clip"), across.end[x1], down.end[y1]], axis=1
        )
    elif len(sources) == 1:
        return sources[0]
    else:
        stacked = np.stack(sources)
        union = np.concatenate([stacked[..., :2].min(axis=0), stacked[..., 2:].max(axis=0)], axis=1)
        return next((source for source in sources if np.array_equal(source, union)), union)
    return np.where(area(found)[:, None] > 0, found, np.array([_FAR, _FAR, 0, 0]))
