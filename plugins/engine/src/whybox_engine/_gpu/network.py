"""The network on a GPU: it puts edits into batches."""

from __future__ import annotations

import functools
from collections.abc import Generator, Iterator

import numpy as np
import torch
from torch import Tensor

from whybox.arrays import Array
from whybox.torchkit.devices import is_out_of_memory
from whybox_engine._cells import area
from whybox_engine._gpu.kept_maps import KeptMaps
from whybox_engine._gpu.windows import WindowBatch
from whybox_engine._network import Network, Pixels, Read, Result
from whybox_engine._plan import Plan
from whybox_engine._torch.graph import Record

_MOST_EDITS = 1024
_MOST_WORK = 2**33
"""The numbers in all the steps of a batch."""
_MOST_IN_A_STEP = 2**26


class GpuNetwork(Network):
    def __init__(self, record: Record, device: torch.device) -> None:
        super().__init__(record.graph())
        self._record = record
        self._kept = KeptMaps(self.graph, _MOST_IN_A_STEP, device)
        self._most_edits = _MOST_EDITS

    def _fill(self, image: Tensor) -> list[Tensor]:
        self._kept.fill(self._record.replay(image.permute(2, 0, 1)[None].contiguous()))
        return [self._kept.map(step) for step in self.graph.outputs]

    def _batches(self, plan: Plan, pixels: Pixels, read: Read[Result]) -> Generator[tuple[Array, Result], None, None]:
        def work(edits: Array) -> list[tuple[Array, Result]]:
            try:
                batch = WindowBatch(plan, edits, self._kept, _MOST_IN_A_STEP, functools.partial(pixels, 0))
                return [(edits, read(batch.run()))]
            except RuntimeError as error:
                if len(edits) == 1 or not is_out_of_memory(error):
                    raise
            self._most_edits = max(1, len(edits) // 2)
            return [done for half in np.array_split(edits, 2) for done in work(half)]

        for edits in self._like_with_like(plan):
            yield from work(edits)

    def _like_with_like(self, plan: Plan) -> Iterator[Array]:
        """A batch's windows are as large as its largest edit needs."""
        work = sum(area(plan.rects[step]) * step.shape[0] for step in plan.steps) + 16 * plan.read
        assert isinstance(work, np.ndarray)
        size_class = np.log2(plan.sizes + 1) // 3
        left = plan.edits[np.argsort(-size_class[plan.edits], kind="stable")]
        while len(left):
            alike = int((size_class[left[: self._most_edits]] >= size_class[left[0]] - 1).sum())
            size = max(1, min(alike, _MOST_WORK // int(work[left[:alike]].max())))
            yield left[:size]
            left = left[size:]
