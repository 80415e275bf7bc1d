"""One-stage detectors, whose candidates sit in the cells of a few grids."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whybox.adapter import Question
from whybox.arrays import Array, Image
from whybox.dense import Candidates, DenseAdapter
from whybox.detections import Detection, Prediction
from whybox.errors import WhyboxError
from whybox.torchkit._adapter import TorchAdapter
from whybox.torchkit._engine.reach import Reach
from whybox.torchkit._engine.readings import Reading
from whybox.torchkit._engine.rivals import Contest
from whybox.torchkit._engine.workers import worker_count
from whybox.transform import Transform

_LIGHT_WEIGHTS = 12_000_000


@dataclass(frozen=True)
class Level:
    """One grid: its stride in input pixels, the layer that feeds its head, and its candidates per cell."""

    stride: int
    layer: str
    anchors: int = 1


@dataclass(frozen=True)
class Cells:
    """Where some candidates sit. Each field has one whole number per candidate."""

    index: Array
    level: Array
    anchor: Array
    y: Array
    x: Array


class Numbering:
    """The order of the candidates, on grids of given shapes: level by level, then as the family has it."""

    def __init__(self, levels: Sequence[Level], shapes: Sequence[tuple[int, int]], anchors_first: bool) -> None:
        self.shapes = list(shapes)
        self._anchors = np.array([level.anchors for level in levels])
        self._heights, self._widths = np.array(shapes).T
        self._starts = np.cumsum([0, *(self._anchors * self._heights * self._widths)])
        self._anchors_first = anchors_first
        self.count = int(self._starts[-1])
        self._places: dict[int, tuple[int, ...]] = {}

    def place(self, index: int) -> tuple[int, ...]:
        """One candidate's level, anchor, y and x. The same few are asked for on every edit."""
        if index not in self._places:
            cells = self.cells(np.array(index))
            self._places[index] = tuple(map(int, (cells.level, cells.anchor, cells.y, cells.x)))
        return self._places[index]

    def index(self, level: int, anchor: Array, y: Array, x: Array) -> Array:
        height, width = self.shapes[level]
        cell = y * width + x
        within = anchor * (height * width) + cell if self._anchors_first else cell * self._anchors[level] + anchor
        return np.asarray(self._starts[level] + within)

    def cells(self, index: Array) -> Cells:
        level = self._starts.searchsorted(index, side="right") - 1
        within, widths = index - self._starts[level], self._widths[level]
        if self._anchors_first:
            anchor, cell = np.divmod(within, self._heights[level] * widths)
        else:
            cell, anchor = np.divmod(within, self._anchors[level])
        return Cells(index, level, anchor, *np.divmod(cell, widths))


class GridAdapter(TorchAdapter, DenseAdapter):
    """The trunk gives the same number of maps for each level, level by level.

    A map's channels are grouped by anchor. The scores come from a level's first map alone, the boxes
    from any. So a candidate is one short vector from each map of its level: its raw numbers.
    """

    candidate_kind = "grid cell"
    levels: Sequence[Level]
    anchors_first = False
    """Whether a level's candidates are ordered anchor, y, x, and not y, x, anchor."""
    suppresses = True
    """Whether a stronger box can displace a weaker one that it overlaps."""
    reach: Reach | None = None
    """Where a cell's box can lie, if that is bounded and `suppress` is the core's NMS, by best class."""

    @abstractmethod
    def scores(self, raw: Tensor) -> dict[str, Tensor]:
        """The float32 `values` of candidates, from their n×k raw numbers in the first map."""

    @abstractmethod
    def boxes(self, raws: Sequence[Tensor], cells: Cells, transform: Transform) -> Array:
        """The boxes of candidates as `Candidates` holds them, from their n×k raw numbers in each map."""

    def grid_shapes(self, transform: Transform) -> list[tuple[int, int]]:
        """Each level's rows and columns."""
        height, width = transform.input_shape
        return [(-(-height // level.stride), -(-width // level.stride)) for level in self.levels]

    def numbering(self, transform: Transform) -> Numbering:
        last = self.__dict__.get("_numbering")
        if last is None or last[0] != transform.input_shape:
            numbering = Numbering(self.levels, self.grid_shapes(transform), self.anchors_first)
            last = self.__dict__["_numbering"] = (transform.input_shape, numbering)
        found: Numbering = last[1]
        return found

    def locate(self, index: int, transform: Transform) -> dict[str, Any]:
        number, anchor, y, x = self.numbering(transform).place(index)
        level = self.levels[number]
        which = {"anchor": anchor} if level.anchors > 1 else {}
        return {"level": number, "stride": level.stride, **which, "grid_y": y, "grid_x": x}

    def level_of(self, target: Detection) -> int:
        assert target.candidate is not None
        return int(target.candidate.locator["level"])

    def default_layer(self, target: Detection) -> str:
        return self.levels[self.level_of(target)].layer

    def side_by_side(self) -> int:
        # A heavy network's pass keeps all cores busy by itself, and holds a gigabyte.
        light = sum(weight.numel() for weight in self.trunk.parameters()) < _LIGHT_WEIGHTS
        return worker_count(self.torch_device) if light else 1

    def gradient_layers(self) -> list[str]:
        return [level.layer for level in self.levels]

    def table(self, raws: Sequence[Tensor], index: Array, transform: Transform) -> Candidates:
        """Candidates from their raw numbers."""
        values = {name: column.cpu().numpy() for name, column in self.scores(raws[0]).items()}
        return Candidates(index, self.boxes(raws, self.numbering(transform).cells(index), transform), values)

    def _raws(self, maps: Sequence[Tensor], cells: Cells) -> list[Tensor]:
        """The raw numbers of candidates that are in rising order."""
        per_level = len(maps) // len(self.levels)
        ends = cells.level.searchsorted(np.arange(len(self.levels) + 1))
        parts: list[list[Tensor]] = [[] for _ in range(per_level)]
        for number, (start, stop) in enumerate(itertools.pairwise(ends)):
            if start == stop and (parts[0] or number < len(self.levels) - 1):
                continue  # a map that is not read may never be computed
            y, x, anchor = (torch.from_numpy(part[start:stop]) for part in (cells.y, cells.x, cells.anchor))
            for kind in range(per_level):
                parts[kind].append(self.by_anchor(maps[number * per_level + kind], number)[y, x, anchor])
        return [torch.cat(part) for part in parts]

    def by_anchor(self, head_map: Tensor, level: int) -> Tensor:
        return head_map[0].permute(1, 2, 0).unflatten(2, (self.levels[level].anchors, -1))  # type: ignore[no-any-return]

    def best_scores(self, raw: Tensor) -> Tensor:
        """Each candidate's highest confidence. A family may give anything that is quicker and no lower."""
        return self.scores(raw)["confidence"].amax(dim=1)

    def finish(self, maps: Sequence[Tensor], transform: Transform, hold: Detection | None) -> Prediction:
        numbering = self.numbering(transform)
        wanted = [self.held_index(hold, transform)] if hold else []
        for level, head_map in enumerate(maps[:: len(maps) // len(self.levels)]):
            raw = self.by_anchor(head_map, level)
            best = self.best_scores(raw.flatten(0, 2)).cpu().numpy()
            # NaN is let through, to be reported.
            y, x, anchor = np.unravel_index(np.flatnonzero(~(best <= self.floor)), raw.shape[:3])
            wanted.append(numbering.index(level, anchor, y, x))
        index = np.unique(np.concatenate(wanted))
        table = self.table(self._raws(maps, numbering.cells(index)), index, transform)
        return self.conclude(table, transform, hold)

    def held_index(self, hold: Detection, transform: Transform) -> Array:
        if hold.candidate is None or not 0 <= hold.candidate.index < self.numbering(transform).count:
            raise WhyboxError("score_unavailable", "The target is not one of the model's candidates on this frame.")
        return np.array([hold.candidate.index])

    def held_values(self, maps: Sequence[Tensor], transform: Transform, hold: Detection) -> Mapping[str, Tensor]:
        level, anchor, y, x = self.numbering(transform).place(int(self.held_index(hold, transform)[0]))
        raw = self.by_anchor(maps[level * (len(maps) // len(self.levels))], level)[y, x, anchor]
        return {name: column[0] for name, column in self.scores(raw[None]).items()}

    def reading(
        self, maps: Sequence[Tensor], transform: Transform, question: Question, unchanged: Prediction
    ) -> Reading | None:
        contest = Contest(self, maps, transform, question)
        # Near the limit on detections, any cell of the frame could push the target out.
        return contest.first_reading() if contest.alone or len(unchanged.detections) <= contest.limit / 4 else None

    def all_candidates(self, frame: Image) -> Candidates:
        with self.inference():
            inputs, transform = self.batch([frame], channels_last=True)
            numbering = self.numbering(transform)
            index = np.arange(numbering.count)
            return self.table(self._raws(self.trunk(inputs), numbering.cells(index)), index, transform)
