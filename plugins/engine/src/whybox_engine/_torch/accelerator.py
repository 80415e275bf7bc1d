"""The engine for a torch adapter."""

from __future__ import annotations

from collections.abc import Sequence

from whybox.adapter import Adapter, Predictor
from whybox.arrays import Image
from whybox.detections import Detection
from whybox.torchkit import TorchAdapter
from whybox_engine._service import Service
from whybox_engine._torch.host import TorchHost


class ForTorch(Service):
    def host(self, adapter: Adapter, frame: Image) -> TorchHost:
        assert isinstance(adapter, TorchAdapter)
        return TorchHost(adapter, adapter.transform(frame.shape[:2]))

    def detect_many(self, adapter: Adapter, frames: Sequence[Image]) -> list[Sequence[Detection]] | None:
        has_own_passes = type(adapter).predict is not TorchAdapter.predict
        return None if has_own_passes else super().detect_many(adapter, frames)

    def predictor_on(self, adapter: Adapter, frame: Image, hold: Detection | None) -> Predictor | None:
        host = self.host(adapter, frame)
        if adapter.device == "cpu" or not host.adapter.pastes_edits:
            return None
        return host.pasting_predictor(frame, hold)
