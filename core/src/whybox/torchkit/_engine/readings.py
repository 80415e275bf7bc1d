"""What is read of a network's maps, and how a prediction is made of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from torch import Tensor

from whybox.adapter import Question
from whybox.arrays import Array
from whybox.detections import Prediction
from whybox.torchkit._engine.host import Host
from whybox.transform import Transform


class Reading(Protocol):
    wanted: Sequence[Array]
    """For each of the trunk's maps, a mask of the cells to read."""

    def answer(self, maps: Sequence[Tensor]) -> list[Prediction | Any]:
        """From the wanted cells, as edits × cells × C: each edit's prediction, or what more it takes."""

    def widened(self, demands: Sequence[Any]) -> Reading:
        """A reading that also has what those edits lacked."""


class WholeReading:
    """Every cell, and the adapter's own `finish`."""

    def __init__(self, adapter: Host, maps: Sequence[Tensor], transform: Transform, question: Question) -> None:
        self._adapter = adapter
        self._transform = transform
        self._hold = question.target if question.hold else None
        self.wanted: Sequence[Array] = [np.ones(each.shape[2:], bool) for each in maps]

    def answer(self, maps: Sequence[Tensor]) -> list[Prediction | Any]:
        grids = [
            each.unflatten(1, mask.shape).permute(0, 3, 1, 2) for each, mask in zip(maps, self.wanted, strict=True)
        ]
        return [
            self._adapter.finish([grid[edit : edit + 1] for grid in grids], self._transform, self._hold)
            for edit in range(len(maps[0]))
        ]

    def widened(self, demands: Sequence[Any]) -> Reading:
        return self
