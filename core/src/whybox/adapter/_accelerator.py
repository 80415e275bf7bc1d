"""What a plugin can add to adapters that are not its own: quicker ways to the same numbers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from whybox.arrays import Image
from whybox.detections import Detection

if TYPE_CHECKING:
    from whybox.adapter._contract import Adapter, Engine, Predictor, Question


class Accelerator(ABC):
    """What the `whybox_accelerators` hook gives. Wherever it answers None, the adapter takes plain passes."""

    name: str
    description: str

    @abstractmethod
    def for_adapter(self, adapter: Adapter) -> Accelerator | None:
        """A new one with an empty memory, if it can serve this adapter. It must not keep the adapter."""

    def engine(self, adapter: Adapter, frame: Image, question: Question) -> Engine | None:
        """As `Adapter.engine`."""
        return None

    def detect_many(self, adapter: Adapter, frames: Sequence[Image]) -> list[Sequence[Detection]] | None:
        """As `Adapter.detect_many`."""
        return None

    def predictor_on(self, adapter: Adapter, frame: Image, hold: Detection | None) -> Predictor | None:
        """As `Adapter.predictor_on`."""
        return None
