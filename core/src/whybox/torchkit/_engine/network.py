"""A network that keeps one image's maps, and computes what edits of the image change in them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from whybox.arrays import Array
from whybox.torchkit._devices import is_out_of_memory
from whybox.torchkit._engine.executor import Batch
from whybox.torchkit._engine.graph import Graph
from whybox.torchkit._engine.kept_maps import KeptMaps
from whybox.torchkit._engine.plan import Plan
from whybox.torchkit._engine.rows import Gatherer
from whybox.torchkit._engine.windows import WindowBatch
from whybox.torchkit._engine.workers import each_result, worker_count

_Result = TypeVar("_Result")


class _Limits(NamedTuple):
    """Of a batch: its edits, the numbers in all its steps, and those in any one step."""

    edits: int
    work: int
    step: int


_CPU_LIMITS = _Limits(32, 2**27, 2**21)
_GPU_LIMITS = _Limits(1024, 2**33, 2**26)


class IncrementalNetwork:
    """For images of one shape. `keep` an image first; `maps` are then the network's outputs on it."""

    def __init__(self, network: Callable[[Tensor], Sequence[Tensor]], image: Tensor) -> None:
        self.graph = Graph(network, image)
        self._on_gpu = not image.is_cpu
        self._limits = _GPU_LIMITS if self._on_gpu else _CPU_LIMITS
        workers = self.graph.workers
        with torch.inference_mode(False):  # the workers write to it, and are not in the caller's mode
            self._kept = KeptMaps(self.graph, self._limits.step, workers)
        self._gatherers = [Gatherer(self._kept, worker) for worker in range(workers)]
        self.maps: list[Tensor] = []

    def keep(self, image: Tensor) -> None:
        self.maps = []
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
    ) -> Generator[tuple[Array, _Result], None, None]:
        """Batch by batch: the numbers of some edits, and what `read` makes of their wanted cells.

        Edit i changes the image within `rects[i]`, and `pixels(worker, edits, rects)` gives parts of
        the edited images, as rows. Edits that change no wanted cell are left out.
        """
        plan = Plan(self.graph, wanted, rects)
        maps = self.maps

        def work(worker: int, edits: Array) -> list[tuple[Array, _Result]]:
            try:
                with torch.no_grad():
                    return [(edits, read(self._batch(plan, edits, worker, functools.partial(pixels, worker)).run()))]
            except RuntimeError as error:
                if len(edits) == 1 or not is_out_of_memory(error):
                    raise
            self._limits = self._limits._replace(edits=max(1, len(edits) // 2))
            return [done for half in np.array_split(edits, 2) for done in work(worker, half)]

        workers = min(len(self._gatherers), worker_count(self.graph.device))
        batches = plan.batches(self._limits.edits, self._limits.work, workers, any_size=self._on_gpu)
        for results in each_result(work, batches, workers):
            if self.maps is not maps:
                raise RuntimeError("another frame was explained in the middle of this one's edits")
            yield from results

    def _batch(
        self, plan: Plan, edits: Array, worker: int, pixels: Callable[[Array, Array], Tensor]
    ) -> Batch | WindowBatch:
        if self._on_gpu:
            return WindowBatch(plan, edits, self._kept, self._limits.step, pixels)
        return Batch(plan, edits, self._gatherers[worker], self._limits.step, pixels)
