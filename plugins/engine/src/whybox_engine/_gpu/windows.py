"""Computes the planned cells on a GPU: at each step, one window of the same size for each edit.

That is more cells than a CPU computes. But a window is known by its corner, so the host has little to work out and
to send, and it never waits for the GPU.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from whybox.arrays import Array
from whybox_engine._cells import Need, area, everything
from whybox_engine._gpu.kept_maps import KeptMaps
from whybox_engine._plan import Plan
from whybox_engine._steps import Step, Taps, Whole

_OUTSIDE = -(2**29)
"""Added to any row's number it is negative, and twice it still fits into 32 bits."""


class WindowBatch:
    """Some edits on their way through the steps. A window's cells that are not needed may be wrong, and are not read.

    They are split until no step has more than `limit` numbers.
    `pixels(edits, rects)` gives the edited images inside one rectangle each, as rows.
    """

    def __init__(
        self, plan: Plan, edits: Array, kept: KeptMaps, limit: int, pixels: Callable[[Array, Array], Tensor]
    ) -> None:
        self._plan = plan
        self._edits = edits
        self._kept = kept
        self._limit = limit
        self._pixels = pixels
        outputs = kept.graph.outputs
        self._last_readers = {each: step for step in plan.steps for each in step.inputs if each not in outputs}
        self._read_as_rows = {*outputs, *(each for step in plan.steps if not step.is_whole for each in step.inputs)}
        self._windows: dict[Step, Array] = {}
        """For each map, a rectangle for each edit. It is all zeros if the edit changes nothing that is needed."""
        for step in plan.steps:
            if not step.is_whole or step in self._read_as_rows:
                self._windows[step] = self._choose_windows(step)
        self._fresh: dict[Step, Tensor] = {}
        """The cells of a step's windows: edit by edit, row by row."""
        self._tensors: dict[Step, Tensor] = {}

    def run(self) -> list[Tensor]:
        """For each output, its wanted cells as edits × cells × C."""
        plan = self._plan
        parts = min(len(self._edits), math.ceil(max(map(self._numbers, plan.steps)) / self._limit))
        if parts > 1:
            results = [
                WindowBatch(plan, edits, self._kept, self._limit, self._pixels).run()
                for edits in np.array_split(self._edits, parts)
            ]
            return [torch.cat(each) for each in zip(*results, strict=True)]
        for step in plan.steps:
            if step.is_whole:
                self._run_whole(step)
            elif self._windows[step].any():
                self._fresh[step] = self._compute(step)
            for source in step.inputs:
                if self._last_readers.get(source) is step:
                    self._fresh.pop(source, None)
                    self._tensors.pop(source, None)
        return [self._read(step, need) for step, need in zip(self._kept.graph.outputs, plan.wanted, strict=True)]

    def _choose_windows(self, step: Step) -> Array:
        if step.is_whole:
            return self._for_each_edit(everything(step.shape[1:]))
        rects = self._plan.rects[step][self._edits]
        filled = area(rects)[:, None] > 0
        if not step.inputs:  # the image is given in just the rectangles that change
            return np.asarray(rects * filled)
        if step.inputs[0] not in self._kept.steps:  # then only its new cells can be read
            return self._windows[step.inputs[0]]
        size = ((rects[:, 2:] - rects[:, :2]) * filled).max(axis=0)
        corners = np.minimum(rects[:, :2], step.shape[:0:-1] - size)
        return np.asarray(np.hstack([corners, corners + size]) * filled)

    def _for_each_edit(self, need: Need) -> Array:
        return need.bounds[None].repeat(len(self._edits), axis=0)

    def _numbers(self, step: Step) -> int:
        """In the largest tensor that it takes to compute a step, or to read it as an output."""
        if step.is_whole:
            return len(self._edits) * math.prod(step.shape)
        need = self._plan.needs[step]
        cells = area(self._windows[step]).sum()
        if step in self._kept.graph.outputs:
            cells = max(cells, area(self._for_each_edit(need)).sum())
        taps = step.taps
        index = 2 * taps[0].count * taps[1].count if taps else 0
        return int(cells) * max(step.shape[0], index)

    def _compute(self, step: Step) -> Tensor:
        windows = self._windows[step]
        if not step.inputs:
            return self._pixels(self._edits, windows)
        compute = self._kept.compute[step]
        taps = step.taps
        if taps is None:
            return compute(*(self._rows(source, windows) for source in step.inputs))
        (source,) = step.inputs
        pool, index = self._locate(source, windows, taps)
        count = taps[0].count * taps[1].count
        width = count * source.shape[0]
        parts = index.split(max(1, self._limit // width) * count)
        results = [compute(pool.index_select(0, part).view(-1, width)) for part in parts]
        return torch.cat(results) if len(results) > 1 else results[0]

    def _rows(self, step: Step, windows: Array) -> Tensor:
        """A step's value at each cell of the windows."""
        if step in self._fresh and np.array_equal(self._windows[step], windows):
            return self._fresh[step]
        pool, index = self._locate(step, windows, None)
        return pool.index_select(0, index)

    def _locate(self, step: Step, windows: Array, taps: tuple[Taps, Taps] | None) -> tuple[Tensor, Tensor]:
        """Rows of a step, and for each tap of each cell of the windows the row that has its value.

        A row's number is a part for its y plus a part for its x. There is one such pair for the kept row, and one
        for the new row. The larger sum is the right one, since the new rows come after the kept ones.
        """
        active = np.flatnonzero(area(windows))
        x0, y0, x1, y1 = windows[active].T
        ys = _places(y0, y1, taps and taps[0])
        xs = _places(x0, x1, taps and taps[1])
        down = [ys * (step.shape[2] + 1)]
        across = [xs]
        pool = self._kept.pool(step)
        if step in self._fresh:
            rects = self._windows[step]
            rows = self._fresh[step]
            room = self._kept.room(step)
            pool[room : room + len(rows)] = rows
            starts = room + (area(rects).cumsum() - area(rects))[active, None, None]
            left, top, right, bottom = rects[active].T[:, :, None, None]
            down.append(np.where((top <= ys) & (ys < bottom), starts + (ys - top) * (right - left), _OUTSIDE))
            across.append(np.where((left <= xs) & (xs < right), xs - left, _OUTSIDE))
        by_y = self._sent(np.array(down)[:, :, :, None, :, None])
        by_x = self._sent(np.array(across)[:, :, None, :, None, :])
        return pool, (by_y + by_x).flatten(1).amax(dim=0)

    def _sent(self, numbers: Array) -> Tensor:
        device = self._kept.device
        # CUDA has copied the numbers away when the call returns. MPS has not, so it must be waited for.
        return torch.from_numpy(numbers.astype(np.int32, order="C")).to(device, non_blocking=device.type == "cuda")

    def _read(self, step: Step, need: Need) -> Tensor:
        count = len(self._edits)
        if not need.mask.any():
            return torch.empty(count, 0, step.shape[0], device=self._kept.device)
        x0, y0, x1, y1 = need.bounds
        rows = self._rows(step, self._for_each_edit(need)).reshape(count, -1, step.shape[0])
        wanted = need.mask[y0:y1, x0:x1]
        return rows if wanted.all() else rows.index_select(1, self._sent(np.flatnonzero(wanted)))

    def _run_whole(self, step: Step) -> None:
        """The network's own call, which is for one image, is made for all edits at once."""
        inputs = [self._tensors[source] if source.is_whole else self._maps(source) for source in step.inputs]
        assert isinstance(step.operation, Whole)
        compute = step.operation.compute
        results = self._tensors[step] = torch.vmap(lambda *each: compute(*each))(*inputs)
        if step in self._read_as_rows:
            self._fresh[step] = results[:, 0].permute(0, 2, 3, 1).flatten(0, 2)

    def _maps(self, step: Step) -> Tensor:
        """edits × 1 × C × H × W"""
        rows = self._read(step, everything(step.shape[1:]))
        return rows.reshape(len(rows), 1, *step.shape[1:], -1).permute(0, 1, 4, 2, 3)


def _places(starts: Array, stops: Array, taps: Taps | None) -> Array:
    """windows × cells × taps: along one axis, the places that the cells of each window read."""
    cells = starts[:, None] + np.arange(stops[0] - starts[0])
    return np.asarray(taps.places.T[cells] if taps else cells[:, :, None])
