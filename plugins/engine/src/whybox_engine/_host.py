"""What the engine needs of the adapter that it serves, whichever framework that uses."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from whybox.adapter import Adapter
from whybox.arrays import Array, Image
from whybox.dense import Candidates, DenseAdapter
from whybox.detections import Detection, Prediction
from whybox.grids import Level, Numbering, Reach
from whybox.transform import Transform
from whybox_engine._network import Network
from whybox_engine._steps import Numbers


@dataclass(kw_only=True)
class Grids(ABC):
    """A one-stage detector's head on frames of one shape. The network gives as many maps for each level, in turn.

    A candidate's raw numbers are a short vector from each map of its level. Its scores come from the first alone.
    """

    adapter: DenseAdapter
    transform: Transform
    levels: Sequence[Level]
    numbering: Numbering
    reach: Reach | None
    suppresses: bool
    """Whether a stronger box can displace a weaker one that it overlaps."""
    clips_first: bool = False
    """Whether boxes are cut to the frame before that."""

    @abstractmethod
    def joined(self, parts: Sequence[Numbers]) -> Numbers:
        """Along their second axis."""

    @abstractmethod
    def best_scores(self, raw: Numbers) -> Array:
        """For each row of raw numbers from a first map, its highest confidence, or anything quicker and no lower."""

    @abstractmethod
    def confidence(self, raw: Numbers) -> Array:
        """For each such row, that of each class."""

    @abstractmethod
    def table(self, raws: Sequence[Numbers], index: Array) -> Candidates:
        """Candidates from their raw numbers in each map."""


class Host(ABC):
    """An adapter, on frames of one shape."""

    def __init__(self, adapter: Adapter, transform: Transform) -> None:
        self.adapter = adapter
        self.transform = transform

    def inference(self) -> AbstractContextManager[None]:
        """Within it, the framework is set up to run the network."""
        return nullcontext()

    @abstractmethod
    def new_network(self) -> Network: ...

    @abstractmethod
    def fit(self, frame: Image) -> Array:
        """The frame at the input's size, as h×w×3."""

    @abstractmethod
    def normalised(self, pixels: Array) -> Numbers:
        """Fitted pixels of any shape ...×3 as the network takes them, on its device."""

    def image(self, frame: Image) -> Numbers:
        """The network's input, as h×w×C."""
        return self.normalised(self.fit(frame))

    @abstractmethod
    def agrees(self, maps: Sequence[Array], frame: Image) -> bool:
        """Whether these outputs, each H×W×C, are those of the framework's own pass on a CPU."""

    @abstractmethod
    def finish(self, maps: Sequence[Numbers], hold: Detection | None) -> Prediction:
        """One frame's prediction from the network's outputs, each H×W×C. It may overwrite them."""

    @abstractmethod
    def grids(self) -> Grids | None:
        """The head, if the engine can tell which of its cells matter."""
