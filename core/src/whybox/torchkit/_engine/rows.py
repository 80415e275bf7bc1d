"""Finds the rows that a step reads, among a batch's new ones and the kept ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from whybox.torchkit._engine.cells import Cells
from whybox.torchkit._engine.kept_maps import KeptMaps
from whybox.torchkit._engine.rules import Step, Taps

_T = TypeVar("_T")

Fresh = tuple[Cells, Tensor]
"""Cells that have been computed, and their rows."""

_REMEMBERED = 300
"""Indices: about those of two batches, most of which recur in the next."""


class Gatherer:
    """Gathers rows for one worker, and remembers the indices that it has worked out."""

    def __init__(self, kept: KeptMaps, worker: int) -> None:
        self.kept = kept
        self._worker = worker
        self._shifts = np.zeros(0, np.int32)
        self._memory: dict[Any, Any] = {}

    def remembered(self, key: Any, make: Callable[[], _T]) -> _T:
        found: _T = self._memory.pop(key) if key in self._memory else make()
        self._memory[key] = found
        if len(self._memory) > _REMEMBERED:
            del self._memory[next(iter(self._memory))]
        return found

    def rows(self, step: Step, fresh: Fresh | None, cells: Cells) -> Tensor:
        """A step's value at each of the cells."""
        if fresh and fresh[1].shape[0] == len(cells.y) and (fresh[0] is cells or self._same(fresh[0], cells)):
            return fresh[1]
        pool, index = self.locate(step, fresh, cells, None)
        return pool.index_select(0, index)

    def _same(self, one: Cells, other: Cells) -> bool:
        pairs = (one.edit, other.edit), (one.y, other.y), (one.x, other.x)
        return self.remembered((one, other), lambda: all(np.array_equal(*pair) for pair in pairs))

    def locate(
        self, step: Step, fresh: Fresh | None, cells: Cells, taps: tuple[Taps, Taps] | None
    ) -> tuple[Tensor, Tensor]:
        """Rows of a step, and for each tap of each cell the row that has its value."""
        new = fresh[0] if fresh else None
        index, all_new = self.remembered((step, new, cells, taps), lambda: self._index(step, new, cells, taps))
        if fresh and all_new:
            return fresh[1], index
        pool = self.kept.pool(step)
        room = self.kept.room(step, self._worker)
        if fresh:
            pool[room : room + fresh[0].count] = fresh[1][: fresh[0].count]
        return pool, index

    def _index(
        self, step: Step, new: Cells | None, cells: Cells, taps: tuple[Taps, Taps] | None
    ) -> tuple[Tensor, bool]:
        pitch = step.shape[2] + 1
        plane = (step.shape[1] + 1) * pitch
        ys = taps[0].places.take(cells.y, axis=1) if taps else cells.y[None]
        xs = taps[1].places.take(cells.x, axis=1) if taps else cells.x[None]
        index = ((ys * pitch)[:, None] + xs).reshape(-1, len(cells.y))
        all_new = False
        if new is not None:
            # A table over every edit's whole map, zero except while a step's new cells are marked
            # in it with the distance from their kept rows to their new ones.
            edits = max(new.edit[-1], cells.edit[-1]) + 1
            room = self.kept.room(step, self._worker)
            if len(self._shifts) < edits * plane:
                self._shifts = np.zeros(edits * plane, np.int32)
            own = (new.y * pitch + new.x)[: new.count]
            marked = own + new.edit[: new.count] * plane
            try:
                self._shifts[marked] = np.arange(room, room + new.count) - own
                index += self._shifts.take(index + cells.edit * plane)
            finally:
                self._shifts[marked] = 0
            if all_new := bool(index.min() >= room):
                index -= room
        return torch.from_numpy(np.ascontiguousarray(index.T, np.int32).ravel()), all_new
