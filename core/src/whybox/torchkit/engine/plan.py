"""Which cells of each step an edit changes, and which the question reads. Only cells that are both are computed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from whybox.arrays import Array
from whybox.torchkit.engine.graph import Graph
from whybox.torchkit.engine.kernels import ROWS_AT_ONCE
from whybox.torchkit.engine.rules import Step, Taps

_FAR = 2**30
_NEARLY_ALL = 0.88
"""Of a map's cells. Then all are computed, which costs less than picking them out."""


def padded(count: int) -> int:
    """Rounded up to four leading bits: every new size of matrix costs a compilation."""
    unit = ROWS_AT_ONCE << max(0, (count // ROWS_AT_ONCE).bit_length() - 4)
    return -(-count // unit) * unit


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells of one step, for a batch of edits: edit by edit, row by row. The last may be repeated as padding."""

    count: int
    edit: Array
    y: Array
    x: Array


def windows(ys: Array, xs: Array) -> Cells:
    """For each edit, every cell in its rows `ys` and columns `xs`."""
    edit, y, x = (
        part.ravel() for part in np.broadcast_arrays(np.arange(len(ys))[:, None, None], ys[:, :, None], xs[:, None, :])
    )
    return Cells(len(edit), edit, y, x)


class Need:
    """The cells of a map that are read. They are the same for every edit."""

    def __init__(self, mask: Array) -> None:
        self.mask = mask

    @cached_property
    def bounds(self) -> Array:
        rows, columns = np.flatnonzero(self.mask.any(axis=1)), np.flatnonzero(self.mask.any(axis=0))
        return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])

    def clip(self, rects: Array) -> Array:
        return np.minimum(np.maximum(rects, self.bounds[[0, 1, 0, 1]]), self.bounds[[2, 3, 2, 3]])  # type: ignore[no-any-return]

    def rounded(self, rects: Array) -> Array:
        """Rectangles that hold nearly all the needed cells, as just those: edits then share their indices."""
        return np.where(_area(self.clip(rects))[:, None] >= _NEARLY_ALL * _area(self.bounds[None]), self.bounds, rects)

    def within(self, rects: Array) -> Cells:
        """The needed cells inside each edit's rectangle, which lies within `bounds`."""
        x0, y0, x1, y1 = rects.T[:, :, None]
        ys, xs = y0 + np.arange(max(0, (y1 - y0).max())), x0 + np.arange(max(0, (x1 - x0).max()))
        chosen = (ys < y1)[:, :, None] & (xs < x1)[:, None, :]
        chosen &= self.mask.ravel().take((ys * self.mask.shape[1])[:, :, None] + xs[:, None, :], mode="clip")
        flat = np.flatnonzero(chosen)
        count = len(flat)
        if count < len(rects) * self.mask.size:
            flat = np.concatenate([flat, flat[-1:].repeat(padded(count) - count)])
        row = flat // max(1, xs.shape[1])
        edit = row // max(1, ys.shape[1])
        return Cells(count, edit, ys.ravel()[row], flat - row * xs.shape[1] + x0[:, 0][edit])

    def through(self, taps: tuple[Taps, Taps]) -> Need:
        """What must be read to compute these cells."""
        mask = self.mask
        for axis in taps:
            spread = np.zeros((axis.size + 1, mask.shape[1]), bool)
            used = np.flatnonzero(mask.any(axis=1))
            for places in axis.places[:, used]:
                _or_rows(spread, places, mask[used])
            mask = np.ascontiguousarray(spread[:-1].T)
        return Need(mask)


@lru_cache(maxsize=32)
def _everything(shape: tuple[int, ...]) -> Need:
    return Need(np.ones(shape, bool))


def _or_rows(target: Array, places: Array, rows: Array) -> None:
    if (places[1:] > places[:-1]).all():
        target[places] |= rows
    else:  # several rows go to one place
        for place, row in zip(places.tolist(), rows, strict=True):
            target[place] |= row


def needs(graph: Graph, wanted: Sequence[Array]) -> dict[Step, Need | None]:
    """For each step that is read at all, its cells that are, or None for all of what is no map."""
    found: dict[Step, Need | None] = {}

    def add(step: Step, need: Need | None) -> None:
        if need is None and step.call.is_map:
            need = _everything(step.shape[1:])
        if need is not None and not need.mask.any():
            return
        if need is not None and need.mask.mean() >= _NEARLY_ALL:
            need = _everything(step.shape[1:])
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
        need = found[step] if step.rule else None
        if need and step.rule and step.rule.taps:
            need = need.through(step.rule.taps)
        for source in step.inputs:
            add(source, need)
    if image := found.get(graph.steps[0]):  # it is cut from the frame in rectangles
        found[graph.steps[0]] = Need(np.zeros_like(image.mask))
        x0, y0, x1, y1 = image.bounds
        found[graph.steps[0]].mask[y0:y1, x0:x1] = True  # type: ignore[union-attr]
    return found


class Plan:
    """The work for many edits, each of which changes one rectangle (x0, y0, x1, y1) of the image."""

    def __init__(self, graph: Graph, wanted: Sequence[Array], rects: Array) -> None:
        self.wanted = [Need(mask) for mask in wanted]
        self.needs = needs(graph, wanted)
        self.steps = [step for step in graph.steps if step in self.needs]
        self.last_reader = {source: step for step in self.steps for source in step.inputs}
        for output in graph.outputs:
            self.last_reader.pop(output, None)

        self.read_as_rows = {*graph.outputs, *(source for step in self.steps if step.rule for source in step.inputs)}

        self.rects: dict[Step, Array] = {}
        """For each map, the bounds of what is both changed and needed, by edit."""
        self.load = np.zeros(len(rects), np.int64)
        """The most numbers that a step has for each edit."""
        self._short = np.zeros(len(rects), np.int64)  # of the cells that most edits have in common
        dirty: dict[Step, Array] = {}
        shared: dict[tuple[int, int], tuple[Array, Array]] = {}
        for step in self.steps:
            dirty[step] = _dirty(step, [dirty[each] for each in step.inputs if each in dirty], rects)
            if need := self.needs[step]:
                if step.rule and step.rule.taps:
                    dirty[step] = need.rounded(dirty[step])
                key = id(dirty[step]), id(need)
                if key not in shared:
                    both = need.clip(dirty[step])
                    shared[key] = both, _area(both)
                self.rects[step], cells = shared[key]
                np.maximum(self.load, cells * step.shape[0], out=self.load)
                if 2 * np.count_nonzero(cells == (most := cells.max(initial=0))) > len(cells):
                    self._short += most - cells
            if step.is_whole:
                np.maximum(self.load, math.prod(step.shape) * _area(rects).astype(bool), out=self.load)

    def everything(self, step: Step) -> Need:
        """Every cell of a map."""
        return _everything(step.shape[1:])

    def batches(self, numbers: int, edits: int, workers: int = 1) -> Iterator[Array]:
        """The edits that change anything that is read, so many at a time that no step has more `numbers`."""
        left = np.flatnonzero(self.load)
        left = left[np.argsort(self._short[left], kind="stable")]  # like with like
        usual = np.quantile(self.load[left], 0.9) if len(left) else 0
        # Few enough edits are still shared among the workers.
        edits = min(edits, -(-len(left) // workers))
        while len(left):
            # Batches of one size share their indices and their compiled kernels.
            loads = np.maximum.accumulate(np.maximum(self.load[left[:edits]], usual))
            size = max(1, int((loads * np.arange(1, len(loads) + 1)).searchsorted(numbers, side="right")))
            yield left[:size]
            left = left[size:]


def _area(rects: Array) -> Array:
    return np.asarray(np.maximum(rects[:, 2] - rects[:, 0], 0) * np.maximum(rects[:, 3] - rects[:, 1], 0))


def _dirty(step: Step, sources: Sequence[Array], rects: Array) -> Array:
    """Each edit's changed rectangle. An empty one is inside out, so that it drops out of any union."""
    if not step.inputs:
        found = rects
    elif step.rule is None:
        height, width = step.shape[-2:] if step.call.is_map else (1, 1)
        found = np.array([0, 0, width, height]) * _area(rects).astype(bool)[:, None]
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
    return np.where(_area(found)[:, None] > 0, found, np.array([_FAR, _FAR, 0, 0]))
