"""What is read of a network's maps, and how a prediction is made of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from whybox.adapter import Question
from whybox.arrays import Array
from whybox.detections import Prediction
from whybox_engine._host import Host
from whybox_engine._steps import Numbers


class Reading(Protocol):
    wanted: Sequence[Array]
    """For each of the network's outputs, a mask of the cells to read."""

    def answer(self, maps: Sequence[Numbers]) -> list[Prediction | Any]:
        """From the wanted cells, as edits × cells × C: each edit's prediction, or what more it takes."""

    def widened(self, demands: Sequence[Any]) -> Reading:
        """A reading that also has what those edits lacked."""


class WholeReading:
    """Every cell, and the adapter's own `finish`."""

    def __init__(self, host: Host, maps: Sequence[Numbers], question: Question) -> None:
        self._host = host
        self._hold = question.target if question.hold else None
        self.wanted: Sequence[Array] = [np.ones(each.shape[:2], bool) for each in maps]

    def answer(self, maps: Sequence[Numbers]) -> list[Prediction | Any]:
        grids = [each.reshape(len(each), *mask.shape, -1) for each, mask in zip(maps, self.wanted, strict=True)]
        return [self._host.finish([grid[edit] for grid in grids], self._hold) for edit in range(len(maps[0]))]

    def widened(self, demands: Sequence[Any]) -> Reading:
        return self
