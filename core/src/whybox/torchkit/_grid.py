"""One-stage detectors, whose candidates sit in the cells of a few grids."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, final

import numpy as np
import torch
from torch import Tensor

from whybox.arrays import Array, Image
from whybox.dense import Candidates, DenseAdapter
from whybox.detections import Detection, Prediction
from whybox.errors import WhyboxError
from whybox.grids import Cells, Level, Numbering, Reach
from whybox.torchkit._adapter import TorchAdapter
from whybox.torchkit.devices import on_host
from whybox.transform import Transform

_LIGHT_WEIGHTS = 12_000_000
_MOST_PASSES = 4
"""Of gradients at once. More would mostly wait for the interpreter."""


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
    _last_numbering: tuple[tuple[int, int], Numbering] | None = None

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
        """The order of the candidates for an input of this shape."""
        last = self._last_numbering  # another thread may replace it meanwhile
        if last is None or last[0] != transform.input_shape:
            numbering = Numbering(self.levels, self.grid_shapes(transform), self.anchors_first)
            last = self._last_numbering = (transform.input_shape, numbering)
        return last[1]

    def locate(self, index: int, transform: Transform) -> dict[str, Any]:
        number, anchor, y, x = self.numbering(transform).place(index)
        level = self.levels[number]
        which = {"anchor": anchor} if level.anchors > 1 else {}
        return {"level": number, "stride": level.stride, **which, "grid_y": y, "grid_x": x}

    def level_of(self, target: Detection) -> int:
        """The number of the level that the target's candidate sits on."""
        assert target.candidate is not None
        return int(target.candidate.locator["level"])

    def default_layer(self, target: Detection) -> str:
        return self.levels[self.level_of(target)].layer

    def side_by_side(self) -> int:
        # A heavy network's pass keeps all cores busy by itself, and holds a gigabyte.
        light = sum(weight.numel() for weight in self.trunk.parameters()) < _LIGHT_WEIGHTS
        return min(torch.get_num_threads(), _MOST_PASSES) if light and self.device == "cpu" else 1

    def gradient_layers(self) -> list[str]:
        return [level.layer for level in self.levels]

    def table(self, raws: Sequence[Tensor], index: Array, transform: Transform) -> Candidates:
        """Candidates from their raw numbers."""
        values = on_host(self.scores(raws[0]))
        return Candidates(index, self.boxes(raws, self.numbering(transform).cells(index), transform), values)

    def _raws(self, maps: Sequence[Tensor], frames: Array, cells: Cells) -> list[Tensor]:
        """The raw numbers of candidates that are in rising order, each on one of the batch's frames."""
        per_level = len(maps) // len(self.levels)
        ends = cells.level.searchsorted(np.arange(len(self.levels) + 1))
        parts: list[list[Tensor]] = [[] for _ in range(per_level)]
        for number, (start, stop) in enumerate(itertools.pairwise(ends)):
            if start == stop and (parts[0] or number < len(self.levels) - 1):
                continue  # a map that is not read may never be computed
            places = tuple(torch.from_numpy(part[start:stop]) for part in (frames, cells.y, cells.x, cells.anchor))
            for kind in range(per_level):
                parts[kind].append(self._each_by_anchor(maps[number * per_level + kind], number)[places])
        return [torch.cat(part) for part in parts]

    def by_anchor(self, head_map: Tensor, level: int) -> Tensor:
        """A level's 1×C×h×w map as h×w×anchors×k."""
        return self._each_by_anchor(head_map, level)[0]

    def _each_by_anchor(self, head_maps: Tensor, level: int) -> Tensor:
        cells: Tensor = head_maps.permute(0, 2, 3, 1).unflatten(3, (self.levels[level].anchors, -1))
        return cells

    def best_scores(self, raw: Tensor) -> Tensor:
        """Each candidate's highest confidence. A family may give anything that is quicker and no lower."""
        return self.scores(raw)["confidence"].amax(dim=1)

    @final  # a batch does not pass through it
    def finish(self, maps: Sequence[Tensor], transform: Transform, hold: Detection | None) -> Prediction:
        return self.finish_batch(maps, transform, hold)[0]

    def finish_batch(self, maps: Sequence[Tensor], transform: Transform, hold: Detection | None) -> list[Prediction]:
        numbering = self.numbering(transform)
        wanted = self._above_floor(maps, numbering)
        if hold:
            wanted[self.held_index(hold, transform)] = True
        index, frames = np.divmod(np.flatnonzero(wanted), wanted.shape[1])
        table = self.table(self._raws(maps, frames, numbering.cells(index)), index, transform)
        return [self.conclude(table[frames == frame], transform, hold) for frame in range(wanted.shape[1])]

    def _above_floor(self, maps: Sequence[Tensor], numbering: Numbering) -> Array:
        """candidates × frames: those that can become detections. NaN is let through, to be reported."""
        first_maps = maps[:: len(maps) // len(self.levels)]
        raws = [self._each_by_anchor(each, level) for level, each in enumerate(first_maps)]
        best = on_host({level: self.best_scores(raw.flatten(0, 3)) for level, raw in enumerate(raws)})
        above = np.zeros((numbering.count, len(raws[0])), bool)
        for level, raw in enumerate(raws):
            frame, y, x, anchor = np.unravel_index(np.flatnonzero(~(best[level] <= self.floor)), raw.shape[:4])
            above[numbering.index(level, anchor, y, x), frame] = True
        return above

    def held_index(self, hold: Detection, transform: Transform) -> Array:
        """The number of the held candidate, as an array of one."""
        if hold.candidate is None or not 0 <= hold.candidate.index < self.numbering(transform).count:
            raise WhyboxError("score_unavailable", "The target is not one of the model's candidates on this frame.")
        return np.array([hold.candidate.index])

    def held_values(self, maps: Sequence[Tensor], transform: Transform, hold: Detection) -> Mapping[str, Tensor]:
        level, anchor, y, x = self.numbering(transform).place(int(self.held_index(hold, transform)[0]))
        raw = self.by_anchor(maps[level * (len(maps) // len(self.levels))], level)[y, x, anchor]
        return {name: column[0] for name, column in self.scores(raw[None]).items()}

    def all_candidates(self, frame: Image) -> Candidates:
        with self.inference():
            inputs, transform = self.batch([frame], channels_last=True)
            numbering = self.numbering(transform)
            index = np.arange(numbering.count)
            raws = self._raws(self.trunk(inputs), np.zeros_like(index), numbering.cells(index))
            return self.table(raws, index, transform)
