"""A network that keeps one image's maps, and computes what edits of the image change in them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from whybox.arrays import Array
from whybox.torchkit.engine.executor import Executor, Kept
from whybox.torchkit.engine.graph import Graph
from whybox.torchkit.engine.plan import Plan
from whybox.torchkit.engine.workers import each_result, worker_count

_Result = TypeVar("_Result")

# A batch has at most so many edits, and so many numbers in any one step.
_CPU_BATCH = (32, 2**21)
_GPU_BATCH = (512, 2**27)


class IncrementalNetwork:
    """For images of one shape. `keep` an image first; `maps` are then the network's outputs on it."""

    def __init__(self, network: Callable[[Tensor], Sequence[Tensor]], image: Tensor) -> None:
        # Once glibc has freed a block of this size, it keeps twice as much for reuse. Otherwise it gives
        # every batch's memory back to the system, and page faults take a third of the time.
        np.empty(31 * 2**20, np.uint8)
        self.graph = Graph(network, image)
        self._edits, self._numbers = _CPU_BATCH if image.is_cpu else _GPU_BATCH
        workers = worker_count(image.device)
        self._kept = Kept(self.graph, self._numbers, workers)
        self._executors = [Executor(self._kept, worker) for worker in range(workers)]
        self.maps: list[Tensor] = []

    def keep(self, image: Tensor) -> None:
        self._kept.fill(image)
        self.maps = [self._kept.map(step) for step in self.graph.outputs]

    def unchanged(self, wanted: Sequence[Array]) -> list[Tensor]:
        """The wanted cells of the kept image, as a batch of one."""
        return [
            each[0].permute(1, 2, 0)[torch.from_numpy(mask)][None] for each, mask in zip(self.maps, wanted, strict=True)
        ]

    def run(
        self,
        wanted: Sequence[Array],
        rects: Array,
        pixels: Callable[[int, Array, Array], Tensor],
        read: Callable[[list[Tensor]], _Result],
    ) -> Iterator[tuple[Array, _Result]]:
        """Batch by batch: the numbers of some edits, and what `read` makes of their wanted cells.

        Edit i changes the image within `rects[i]`, and `pixels(worker, edits, rects)` gives parts of
        the edited images, as rows. Edits that change no wanted cell are left out.
        """
        plan = Plan(self.graph, wanted, rects)

        def work(worker: int, edits: Array) -> list[tuple[Array, _Result]]:
            try:
                with torch.no_grad():
                    maps = self._executors[worker].run(plan, edits, lambda parts: pixels(worker, edits, parts))
                    return [(edits, read(maps))]
            except torch.OutOfMemoryError:
                if len(edits) == 1:
                    raise
            self._edits = max(1, len(edits) // 2)
            return [done for half in np.array_split(edits, 2) for done in work(worker, half)]

        workers = min(len(self._executors), worker_count(self.graph.device))
        for results in each_result(work, plan.batches(self._numbers, self._edits, workers), workers):
            yield from results
