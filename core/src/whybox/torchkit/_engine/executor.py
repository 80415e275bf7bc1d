"""Computes the planned cells for a batch of edits on a CPU, and takes all others from the unchanged frame's maps."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from whybox.arrays import Array
from whybox.torchkit._engine.cells import Cells, Need, everything, windows
from whybox.torchkit._engine.kernels import ROWS_AT_ONCE, Convolution, windows_pay
from whybox.torchkit._engine.plan import Plan
from whybox.torchkit._engine.rows import Fresh, Gatherer
from whybox.torchkit._engine.rules import Step
from whybox.torchkit._engine.trace import Unsupported


class Batch:
    """Some edits on their way through the steps.

    Many edits at once save calls, and few stay in the processor's cache. So a batch starts large, and
    is halved when it comes to a step that would have more than `limit` numbers.
    `pixels(edits, rects)` gives the edited images inside one rectangle each, as rows.
    """

    def __init__(
        self, plan: Plan, edits: Array, gatherer: Gatherer, limit: int, pixels: Callable[[Array, Array], Tensor]
    ) -> None:
        self._plan = plan
        self._edits = edits
        self._gatherer = gatherer
        self._limit = limit
        self._pixels = pixels
        self._fresh: dict[Step, Fresh] = {}
        self._tensors: dict[Step, Sequence[Tensor]] = {}

    def run(self, first_step: int = 0) -> list[Tensor]:
        """For each output, its wanted cells as edits × cells × C."""
        plan = self._plan
        count = len(self._edits)
        for number, step in enumerate(plan.steps[first_step:], first_step):
            if step.is_whole:
                numbers = count * math.prod(step.shape)
            else:
                need = plan.needs[step]
                rects = plan.rects[step][self._edits]
                assert need is not None
                cells, size = self._cells(need, rects)
                numbers = count * size[0] * size[1] * step.shape[0]
            if numbers > self._limit and count > 1:
                middle = 1 << (count - 1).bit_length() - 1
                halves = [self._part(*span).run(number) for span in ((0, middle), (middle, count))]
                return [torch.cat(pair) for pair in zip(*halves, strict=True)]
            if step.is_whole:
                self._run_whole(step)
            elif cells.count:
                self._fresh[step] = self._compute(step, cells, rects, size)
            for source in plan.frees[step]:
                self._fresh.pop(source, None)
                self._tensors.pop(source, None)
        return [
            self._read(step, need) for step, need in zip(self._gatherer.kept.graph.outputs, plan.wanted, strict=True)
        ]

    def _part(self, first: int, stop: int) -> Batch:
        part = Batch(self._plan, self._edits[first:stop], self._gatherer, self._limit, self._pixels)
        part._tensors = {step: tensors[first:stop] for step, tensors in self._tensors.items()}
        for step, (cells, rows) in self._fresh.items():
            some, places = self._gatherer.remembered((cells, first, stop), lambda cells=cells: cells.of(first, stop))  # type: ignore[misc]
            if some.count:
                part._fresh[step] = some, rows[places]
        return part

    def _cells(self, need: Need, rects: Array) -> tuple[Cells, list[int]]:
        """The needed cells in the rectangles, and the greatest height and width of those."""

        def find() -> tuple[Cells, list[int]]:
            return need.within(rects), np.maximum(rects[:, :1:-1] - rects[:, 1::-1], 0).max(axis=0).tolist()

        return self._gatherer.remembered((need, rects.tobytes()), find)

    def _all_of(self, need: Need) -> Cells:
        return self._cells(need, need.bounds[None].repeat(len(self._edits), axis=0))[0]

    def _rows(self, step: Step, cells: Cells) -> Tensor:
        return self._gatherer.rows(step, self._fresh.get(step), cells)

    def _read(self, step: Step, need: Need) -> Tensor:
        if not need.mask.any():
            return torch.empty(len(self._edits), 0, step.shape[0])
        cells = self._all_of(need)
        return self._rows(step, cells)[: cells.count].reshape(len(self._edits), -1, step.shape[0])

    def _compute(self, step: Step, cells: Cells, rects: Array, size: list[int]) -> Fresh:
        """The given cells, or more, and their rows."""
        if step.rule is None:
            return cells, self._pixels(self._edits, rects)
        compute = step.rule.compute
        taps = step.rule.taps
        if taps is None:
            return cells, compute(*(self._rows(source, cells) for source in step.inputs))
        if isinstance(compute, Convolution) and windows_pay(compute, cells.count, len(rects) * size[0] * size[1]):
            return self._on_windows(step, compute, cells, rects, size)
        pool, index = self._gatherer.locate(step.inputs[0], self._fresh.get(step.inputs[0]), cells, taps)
        count = taps[0].count * taps[1].count
        width = count * pool.shape[1]
        tile = ROWS_AT_ONCE << max(3, (self._limit // width // ROWS_AT_ONCE).bit_length() - 1)
        if len(cells.y) <= tile:
            return cells, compute(pool.index_select(0, index).view(-1, width))
        return cells, torch.cat(
            [compute(pool.index_select(0, part).view(-1, width)) for part in index.split(tile * count)]
        )

    def _on_windows(self, step: Step, kernel: Convolution, cells: Cells, rects: Array, size: list[int]) -> Fresh:
        """A convolution of one window per edit, all of one size. Its cells that are not needed may be wrong."""
        (source,) = step.inputs
        count = len(rects)
        whole = count * math.prod(source.shape[1:]), count * math.prod(step.shape[1:])
        if source in self._fresh and (self._fresh[source][0].count, cells.count) == whole:
            return cells, kernel.on_windows(self._fresh[source][1], (count, *source.shape[1:]), padded=False)

        def lay_out() -> tuple[Cells, Cells, list[int]]:
            made = []
            read = []
            for axis, length in enumerate(size):
                stride = kernel.stride[axis]
                edge = source.shape[1 + axis]
                start = np.minimum(rects[:, 1 - axis, None], step.shape[1 + axis] - length)
                span = (length - 1) * stride + (kernel.weight.shape[2 + axis] - 1) * kernel.dilation[axis] + 1
                places = start * stride - kernel.padding[axis] + np.arange(span)
                made.append(start + np.arange(length))
                read.append(np.where((places >= 0) & (places < edge), places, edge))
            filled = cells.count == count * size[0] * size[1]
            return cells if filled else windows(*made), windows(*read), [each.shape[1] for each in read]

        made, read, spans = self._gatherer.remembered((step, cells), lay_out)
        return made, kernel.on_windows(self._rows(source, read), (count, *spans), padded=True)

    def _run_whole(self, step: Step) -> None:
        inputs = [self._tensors[source] if source.is_whole else self._maps(source) for source in step.inputs]
        results = self._tensors[step] = [step.call.run(each) for each in zip(*inputs, strict=True)]
        if any(result.shape != step.call.shape for result in results):
            raise Unsupported(f"the shape of its {step.call.name} depends on the pixels")
        if step in self._plan.read_as_rows:
            rows = torch.cat([result.permute(0, 2, 3, 1) for result in results]).flatten(0, 2)
            self._fresh[step] = self._all_of(everything(step.shape[1:])), rows

    def _maps(self, step: Step) -> Sequence[Tensor]:
        """A map for each edit."""
        rows = self._read(step, everything(step.shape[1:]))
        maps = rows.reshape(len(rows), 1, *step.shape[1:], -1).permute(0, 1, 4, 2, 3)
        return [step.call.laid_out(each) for each in maps.unbind()]
