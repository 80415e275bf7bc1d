"""The maps of the unchanged frame."""

from __future__ import annotations

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from whybox_engine._gpu.operations import on_rows
from whybox_engine._graph import Graph
from whybox_engine._steps import Step


class KeptMaps:
    """The unchanged frame's maps, each with a last row and column of zeros, and room for new rows.

    It is all one buffer, so that one `index_select` can gather kept rows and new ones together.
    """

    def __init__(self, graph: Graph, batch_numbers: int, device: torch.device) -> None:
        self.graph = graph
        self.device = device
        self.compute = {step: on_rows(step) for step in graph.steps[1:] if not step.is_whole}
        self.steps = {
            *graph.outputs,
            *(each for step in graph.steps if _reads_kept_cells(step) for each in step.inputs),
        }
        """Those whose values on the unchanged frame are needed."""
        self._starts: dict[Step, int] = {}
        end = 0
        for step in graph.steps:
            if step in self.steps and step.is_map:
                self._starts[step] = end
                end += -(-step.shape[0] * (step.shape[1] + 1) * (step.shape[2] + 1) // 16) * 16
        widest = max(step.shape[0] for step in self._starts)
        room = max(batch_numbers, *(math.prod(step.shape) for step in self._starts)) + widest
        self._room = end
        self._buffer = torch.empty(end + room, device=device)
        self._pools = {}
        for step, start in self._starts.items():
            rows = (len(self._buffer) - start) // step.shape[0]
            self._pools[step] = self._buffer[start : start + rows * step.shape[0]].view(rows, -1)
            grid = self._grid(step)
            grid[-1] = 0
            grid[:, -1] = 0

    def _grid(self, step: Step) -> Tensor:
        _, height, width = step.shape
        return self._pools[step][: (height + 1) * (width + 1)].view(height + 1, width + 1, -1)

    def map(self, step: Step) -> Tensor:
        """H×W×C"""
        return self._grid(step)[:-1, :-1]

    def pool(self, step: Step) -> Tensor:
        """Rows that begin with the step's kept ones."""
        return self._pools[step]

    def room(self, step: Step) -> int:
        """The first row of a step's pool that may be written to."""
        return -(-(self._room - self._starts[step]) // step.shape[0])

    def fill(self, results: Iterable[Tensor]) -> None:
        """Keep a frame's maps, from the results of all the network's nodes."""
        by_number = {step.number: step for step in self._starts}
        for number, value in enumerate(results):
            if step := by_number.get(number):
                self.map(step).copy_(value[0].permute(1, 2, 0))
        for step in self._starts:
            if step.number is None:  # the network itself never has it
                grid = self._grid(step.inputs[0])
                if step.taps:
                    down, across = (torch.from_numpy(axis.places.T).to(grid.device) for axis in step.taps)
                    rows = grid[down[:, None, :, None], across[None, :, None, :]]
                else:
                    rows = grid[:-1, :-1]
                rows = self.compute[step](rows.reshape(step.shape[1] * step.shape[2], -1))
                self.map(step).copy_(rows.reshape(*step.shape[1:], -1))


def _reads_kept_cells(step: Step) -> bool:
    return step.number is None or step.is_whole or step.taps is not None or len(step.inputs) > 1
