"""The engine at the service of one adapter."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

from whybox.adapter import Adapter, Engine, Question
from whybox.arrays import Image
from whybox.detections import Detection
from whybox_engine._accelerator import Incremental
from whybox_engine._editor import IncrementalEngine
from whybox_engine._host import Host
from whybox_engine._networks import Networks
from whybox_engine._stream import Stream


class Service(Incremental):
    def __init__(self) -> None:
        self._networks = Networks()
        self._stream = Stream(self._networks)

    @abstractmethod
    def host(self, adapter: Adapter, frame: Image) -> Host | None:
        """The adapter on frames of this one's shape, if the engine can take those."""

    def engine(self, adapter: Adapter, frame: Image, question: Question) -> Engine | None:
        if adapter.precision != "fp32":  # two orders of summing in float16 do not agree to four digits
            return None
        host = self.host(adapter, frame)
        return IncrementalEngine(host, self._networks, frame, question) if host else None

    def detect_many(self, adapter: Adapter, frames: Sequence[Image]) -> list[Sequence[Detection]] | None:
        if adapter.device != "cpu" or len({frame.shape for frame in frames}) != 1:
            return None
        return self._stream(lambda: self.host(adapter, frames[0]), frames)
