"""Detections on many frames: several frames at a time, each by a replay of the trunk."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import torch

from whybox.arrays import Image
from whybox.detections import Detection
from whybox.errors import describe
from whybox.torchkit._engine.graph import Graph
from whybox.torchkit._engine.host import Host
from whybox.torchkit._engine.replay import Replay
from whybox.torchkit._engine.workers import each_result, worker_count

log = logging.getLogger("whybox")

_WORTH_TRACING = 16
"""Frames. Recording the trunk and checking the record cost several passes, and compiling its kernels more."""


class Stream:
    """It keeps the graph for the last shape of frame, or that there can be none."""

    def __init__(self, adapter: Host) -> None:
        self._adapter = adapter
        self._graphs: dict[tuple[int, ...], Graph | None] = {}

    def __call__(self, frames: Sequence[Image]) -> list[Sequence[Detection]] | None:
        """None if plain passes are to be taken."""
        adapter = self._adapter
        shapes = {frame.shape for frame in frames}
        if len(shapes) != 1 or adapter.device != "cpu":
            return None
        if frames[0].shape not in self._graphs and len(frames) >= _WORTH_TRACING:
            self._graphs = {frames[0].shape: self._checked_graph(frames[0])}
        if (graph := self._graphs.get(frames[0].shape)) is None:
            return None

        def detect(worker: int, frame: Image) -> Sequence[Detection]:
            with adapter.inference():
                image, transform = adapter.batch([frame], channels_last=True)
                return adapter.finish(Replay(graph.program, image), transform, None).detections

        return list(each_result(detect, frames, min(graph.workers, worker_count(graph.device))))

    def _checked_graph(self, frame: Image) -> Graph | None:
        """It is recorded on noise and tried on a frame, so that whatever escapes the record shows."""
        adapter = self._adapter
        try:
            with adapter.inference():
                image, _ = adapter.batch([frame], channels_last=True)
                noise = torch.empty_like(image).uniform_(generator=torch.Generator().manual_seed(0))
                graph = Graph(adapter.trunk, noise)
                for ours, plain in zip(Replay(graph.program, image), adapter.trunk(image), strict=True):
                    torch.testing.assert_close(ours, plain, rtol=0, atol=1e-4 * float(plain.abs().max()))
        except Exception as error:
            log.info("Frames are left to plain passes: %s", describe(error))
            return None
        return graph
