"""The maps of the unchanged frame."""

from __future__ import annotations

import itertools
import math

import torch
from torch import Tensor

from whybox.torchkit._engine.graph import Graph
from whybox.torchkit._engine.replay import Replay
from whybox.torchkit._engine.rules import Step


class KeptMaps:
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
        self._rooms = [end + worker * room for worker in range(workers)]
        self._buffer = torch.empty(end + workers * room, device=graph.device)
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
        """1×C×H×W"""
        return self._grid(step)[None, :-1, :-1].permute(0, 3, 1, 2)

    def pool(self, step: Step) -> Tensor:
        """Rows that begin with the step's kept ones."""
        return self._pools[step]

    def room(self, step: Step, worker: int) -> int:
        """The first row of a step's pool that the worker may write to."""
        if step not in self._starts:
            return (step.shape[1] + 1) * (step.shape[2] + 1)
        return -(-(self._rooms[worker] - self._starts[step]) // step.shape[0])

    def fill(self, image: Tensor) -> None:
        """Run the network on a frame, and keep its maps."""
        by_number = {step.number: step for step in self._starts}
        program = self.graph.program
        for number, value in itertools.chain([(0, image)], Replay(program, image).results(program.calls)):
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
