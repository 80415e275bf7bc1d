"""An `OnnxAdapter` as the engine's host."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array, Image
from whybox.builtin.onnx import OnnxAdapter
from whybox.dense import Candidates
from whybox.detections import Detection, Prediction
from whybox.transform import Transform
from whybox_engine._cpu.network import CpuNetwork
from whybox_engine._host import Grids, Host
from whybox_engine._network import Network
from whybox_engine._onnx.export import Export
from whybox_engine._onnx.graph import graph_of
from whybox_engine._onnx.heads import Head, recognised, sigmoid


class Parts:
    """An export on inputs of one shape, as the `graph` of its convolutions and the decoding of their maps."""

    def __init__(self, adapter: OnnxAdapter, shape: tuple[int, int]) -> None:
        export = Export(adapter.exported, (1, adapter.channels, *shape))
        body, maps, rest = export.cut()
        shapes = [(export.shape(name) or ())[1:] for name in maps]
        strides = list(map(export.stride, maps))
        self.head = recognised(export.piece(rest, maps, export.output), shapes, strides, adapter.layout)
        if self.head:
            maps = [maps[place] for place in self.head.order]
        self.graph = graph_of(export, body, maps)
        self._decode = export.piece(rest, maps, export.output)

    def output(self, maps: Sequence[Array]) -> Array:
        """The export's own, from the graph's outputs, each H×W×C."""
        return np.asarray(self._decode(*(each.transpose(2, 0, 1)[None] for each in maps))[0])


@dataclass(kw_only=True)
class _OnnxGrids(Grids):
    adapter: OnnxAdapter
    head: Head

    def joined(self, parts: Sequence[Array]) -> Array:
        return np.concatenate(parts, axis=1)

    def best_scores(self, raw: Array) -> Array:
        if self.adapter.layout.objectness:
            return sigmoid(raw[:, 4])
        return sigmoid(np.ascontiguousarray(raw.T).max(axis=0))  # numpy is slow along a short last axis

    def confidence(self, raw: Array) -> Array:
        layout = self.adapter.layout
        return layout.confidence(sigmoid(raw)) if layout.objectness else sigmoid(raw)

    def table(self, raws: Sequence[Array], index: Array) -> Candidates:
        return self.adapter.table(self.head.rows(raws, self.numbering.cells(index)), index)


class OnnxHost(Host):
    adapter: OnnxAdapter

    def __init__(self, adapter: OnnxAdapter, transform: Transform, parts: Parts) -> None:
        super().__init__(adapter, transform)
        self._parts = parts

    def new_network(self) -> Network:
        return CpuNetwork(self._parts.graph)

    def fit(self, frame: Image) -> Array:
        return self.adapter.fit(frame, self.transform)

    def normalised(self, pixels: Array) -> Array:
        return self.adapter.normalise(pixels)

    def agrees(self, maps: Sequence[Array], frame: Image) -> bool:
        ours = self._parts.output(maps)
        plain = self.adapter.output(frame)
        if self.adapter.layout.selected:  # rows with equal scores may come in any order
            return np.allclose(ours[:, 4], plain[:, 4], 0, 1e-4)
        return np.allclose(ours, plain, 1e-3, 1e-4)

    def finish(self, maps: Sequence[Array], hold: Detection | None) -> Prediction:
        return self.adapter.prediction(self._parts.output(maps), self.transform, hold)

    def grids(self) -> Grids | None:
        head = self._parts.head
        if head is None:
            return None
        return _OnnxGrids(
            transform=self.transform,
            levels=head.levels,
            numbering=head.numbering,
            reach=head.reach,
            suppresses=True,
            clips_first=self.adapter.layout.as_in_yoru,
            adapter=self.adapter,
            head=head,
        )
