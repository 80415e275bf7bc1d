"""Computes the planned cells for a batch of edits, and takes all others from the unchanged frame's maps."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whybox.arrays import Array
from whybox.torchkit.engine.graph import Graph
from whybox.torchkit.engine.kernels import ROWS_AT_ONCE, Convolution, windows_pay
from whybox.torchkit.engine.plan import Cells, Need, Plan, windows
from whybox.torchkit.engine.rules import Step, Taps
from whybox.torchkit.engine.tracing import Unsupported

_TILE = 2**21
"""Numbers gathered for one product: few enough to stay in a processor's cache."""


class Kept:
    """The unchanged frame's maps, each with a last row and column of zeros, and room for new rows.

    It is all one buffer, so that one `index_select` can gather kept rows and new ones together.
    """

    def __init__(self, graph: Graph, batch_numbers: int, workers: int) -> None:
        self.graph = graph
        self._starts: dict[Step, int] = {}
        end = 0
        for step in graph.steps:
            if step in graph.kept and step.call.is_map:
                self._starts[step] = end
                end += -(-step.shape[0] * (step.shape[1] + 1) * (step.shape[2] + 1) // 16) * 16
        widest = max(step.shape[0] for step in self._starts)
        room = max(batch_numbers, *(math.prod(step.shape) for step in self._starts)) + widest
        self.rooms = [end + worker * room for worker in range(workers)]
        self._buffer = torch.empty(end + workers * room, device=graph.device)
        self._pools = {}
        for step, start in self._starts.items():
            channels = step.shape[0]
            self._pools[step] = self._buffer[start : len(self._buffer) - (len(self._buffer) - start) % channels].view(
                -1, channels
            )
            grid = self._grid(step)
            grid[-1], grid[:, -1] = 0, 0

    def _grid(self, step: Step) -> Tensor:
        _, height, width = step.shape
        return self._pools[step][: (height + 1) * (width + 1)].view(height + 1, width + 1, -1)

    def map(self, step: Step) -> Tensor:
        """1×C×H×W"""
        return self._grid(step)[None, :-1, :-1].permute(0, 3, 1, 2)

    def pool(self, step: Step, worker: int) -> tuple[Tensor, int]:
        """Rows that begin with the step's kept ones, and the first that the worker may write to."""
        return self._pools[step], -(-(self.rooms[worker] - self._starts[step]) // step.shape[0])

    def has(self, step: Step) -> bool:
        return step in self._starts

    def fill(self, image: Tensor) -> None:
        """Run the network on a frame, and keep its maps."""
        by_number = {step.number: step for step in self._starts}
        for number, value in self.graph.replay(image):
            if step := by_number.get(number):
                self.map(step).copy_(value)
        for step in self._starts:
            if step.number is None and step.rule:  # the network itself never has it
                grid = self._grid(step.inputs[0])
                if step.rule.taps:
                    down, across = (torch.from_numpy(axis.places.T).to(grid.device) for axis in step.rule.taps)
                    rows = grid[down[:, None, :, None], across[None, :, None, :]]
                else:
                    rows = grid[:-1, :-1]
                rows = step.rule.compute(rows.reshape(step.shape[1] * step.shape[2], -1))
                self._grid(step)[:-1, :-1] = rows.reshape(*step.shape[1:], -1)


class Executor:
    """One worker. It remembers its last batch's indices, as most of them recur in the next."""

    def __init__(self, kept: Kept, worker: int) -> None:
        self._kept, self._worker = kept, worker
        self._shifts = np.zeros(0, np.int32)
        self._recent: dict[Any, Any] = {}
        self._older: dict[Any, Any] = {}

    def run(self, plan: Plan, edits: Array, pixels: Callable[[Array], Tensor]) -> list[Tensor]:
        """For each output, its wanted cells as edits × cells × C.

        `pixels` gives the edited images inside one rectangle each, as rows.
        """
        self._older, self._recent = self._recent, {}
        self._size = len(edits)
        self._values: dict[Step, tuple[Cells, Tensor]] = {}
        self._tensors: dict[Step, list[Tensor]] = {}
        for step in plan.steps:
            if step.is_whole:
                self._run_whole(step, plan)
            elif (cells := self._cells(plan.needs[step], rects := plan.rects[step][edits])).count:
                self._values[step] = self._compute(step, cells, rects) if step.inputs else (cells, pixels(rects))
            for source in step.inputs:
                if plan.last_reader.get(source) is step:
                    self._values.pop(source, None)
                    self._tensors.pop(source, None)
        outputs = [self._read(step, need) for step, need in zip(self._kept.graph.outputs, plan.wanted, strict=True)]
        self._values.clear()
        self._tensors.clear()
        return outputs

    def _remembered(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._recent:
            self._recent[key] = self._older[key] if key in self._older else make()
        return self._recent[key]

    def _cells(self, need: Need | None, rects: Array) -> Cells:
        assert need is not None
        cells: Cells = self._remembered((need, rects.tobytes()), lambda: need.within(rects))
        return cells

    def _read(self, step: Step, need: Need) -> Tensor:
        if not need.mask.any():
            return torch.empty(self._size, 0, step.shape[0], device=self._kept.graph.device)
        cells = self._cells(need, np.tile(need.bounds, (self._size, 1)))
        return self._rows(step, cells)[: cells.count].reshape(self._size, -1, step.shape[0])

    def _compute(self, step: Step, cells: Cells, rects: Array) -> tuple[Cells, Tensor]:
        """The given cells, or more, and their rows."""
        assert step.rule is not None
        compute, taps = step.rule.compute, step.rule.taps
        if taps is None:
            return cells, compute(*(self._rows(source, cells) for source in step.inputs))
        if isinstance(compute, Convolution):
            size = (rects[:, :1:-1] - rects[:, 1::-1]).max(axis=0).tolist()
            if windows_pay(compute, cells.count, self._size * size[0] * size[1]):
                return self._on_windows(step, compute, cells, rects, size)
        pool, index = self._locate(step.inputs[0], cells, taps)
        count = taps[0].count * taps[1].count
        width = count * pool.shape[1]
        if count == 1 or not pool.is_cpu:
            return cells, compute(pool.index_select(0, index).view(-1, width))
        tile = ROWS_AT_ONCE << max(3, (_TILE // width // ROWS_AT_ONCE).bit_length() - 1)
        parts = [compute(pool.index_select(0, part).view(-1, width)) for part in index.split(tile * count)]
        return cells, parts[0] if len(parts) == 1 else torch.cat(parts)

    def _on_windows(
        self, step: Step, kernel: Convolution, cells: Cells, rects: Array, size: list[int]
    ) -> tuple[Cells, Tensor]:
        """A convolution of one window per edit, all of one size. Its cells that are not needed may be wrong."""
        (source,) = step.inputs
        fresh, rows = self._values.get(source, (None, None))
        whole = self._size * math.prod(source.shape[1:]), self._size * math.prod(step.shape[1:])
        # "same" pads one side more if the kernel is even, and the kernel's own padding cannot.
        odd = all(side % 2 for side in kernel.weight.shape[2:])
        if fresh and rows is not None and (fresh.count, cells.count) == whole and odd:
            return cells, kernel.on_images(rows.unflatten(0, (-1, *source.shape[1:])), padded=False).flatten(0, 2)

        def lay_out() -> tuple[Cells, Cells, list[int]]:
            outputs, inputs = [], []
            for axis, length in enumerate(size):
                start = np.minimum(rects[:, 1 - axis, None], step.shape[1 + axis] - length)
                span = (
                    (length - 1) * kernel.stride[axis] + (kernel.weight.shape[2 + axis] - 1) * kernel.dilation[axis] + 1
                )
                places, edge = (
                    start * kernel.stride[axis] - kernel.padding[axis] + np.arange(span),
                    source.shape[1 + axis],
                )
                outputs.append(start + np.arange(length))
                inputs.append(np.where((places >= 0) & (places < edge), places, edge))
            filled = cells.count == self._size * size[0] * size[1]
            return cells if filled else windows(*outputs), windows(*inputs), [each.shape[1] for each in inputs]

        made, read, spans = self._remembered((step, cells), lay_out)
        return made, kernel.on_images(self._rows(source, read).unflatten(0, (-1, *spans)), padded=True).flatten(0, 2)

    def _rows(self, step: Step, cells: Cells) -> Tensor:
        fresh, rows = self._values.get(step, (None, None))
        if fresh is cells and rows is not None and len(rows) == len(cells.y):
            return rows
        pool, index = self._locate(step, cells, None)
        return pool.index_select(0, index)

    def _locate(self, source: Step, cells: Cells, taps: tuple[Taps, Taps] | None) -> tuple[Tensor, Tensor]:
        """Rows of `source`, and for each tap of each cell the row that has its value."""
        fresh, rows = self._values.get(source, (None, None))
        pool, room = (
            self._kept.pool(source, self._worker)
            if self._kept.has(source)
            else (rows, math.prod(np.add(source.shape[1:], 1)))
        )
        index, all_fresh = self._remembered(
            (source, fresh, cells, taps), lambda: self._index(source, fresh, cells, taps, int(room))
        )
        assert pool is not None
        if fresh is None or rows is None:
            return pool, index
        if all_fresh:
            return rows, index
        pool[room : room + fresh.count] = rows[: fresh.count]
        return pool, index

    def _index(
        self, source: Step, fresh: Cells | None, cells: Cells, taps: tuple[Taps, Taps] | None, room: int
    ) -> tuple[Tensor, bool]:
        pitch = source.shape[2] + 1
        plane = (source.shape[1] + 1) * pitch
        ys, xs = (
            (cells.y[None], cells.x[None])
            if taps is None
            else (taps[0].places.take(cells.y, axis=1), taps[1].places.take(cells.x, axis=1))
        )
        index = ((ys * pitch)[:, None] + xs).reshape(-1, len(cells.y))
        all_fresh = False
        if fresh is not None:
            # A table over every edit's whole map, zero except while a step's new cells are marked
            # in it with the distance from their kept rows to their new ones.
            if len(self._shifts) < self._size * plane:
                self._shifts = np.zeros(self._size * plane, np.int32)
            own = (fresh.y * pitch + fresh.x)[: fresh.count]
            marked = own + fresh.edit[: fresh.count] * plane
            self._shifts[marked] = np.arange(room, room + fresh.count) - own
            index += self._shifts.take(index + cells.edit * plane)
            self._shifts[marked] = 0
            if all_fresh := bool(index.min() >= room):
                index -= room
        return torch.from_numpy(np.ascontiguousarray(index.T, np.int32).ravel()).to(self._kept.graph.device), all_fresh

    def _run_whole(self, step: Step, plan: Plan) -> None:
        inputs = [self._tensors[source] if source.is_whole else self._whole(source, plan) for source in step.inputs]
        results = self._tensors[step] = [step.call.run(each) for each in zip(*inputs, strict=True)]
        if any(result.shape != step.call.shape for result in results):
            raise Unsupported(f"the shape of its {step.call.name} depends on the pixels")
        if step in plan.read_as_rows:
            everything = plan.everything(step)
            rows = torch.cat([result.permute(0, 2, 3, 1) for result in results]).flatten(0, 2)
            self._values[step] = self._cells(everything, np.tile(everything.bounds, (self._size, 1))), rows

    def _whole(self, step: Step, plan: Plan) -> Sequence[Tensor]:
        """A map for each edit, laid out in memory as it was in the network, which a `view` may rely on."""
        maps = self._read(step, plan.everything(step)).unflatten(1, step.shape[1:]).permute(0, 3, 1, 2)
        return [_laid_out(each[None], step.call.strides) for each in maps]


def _laid_out(tensor: Tensor, strides: tuple[int, ...]) -> Tensor:
    if tensor.stride()[1:] == strides[1:]:
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)
