"""What the executors for a CPU and for a GPU have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import TypeAlias, TypeVar

from whybox.arrays import Array
from whybox_engine._graph import Graph
from whybox_engine._plan import Plan
from whybox_engine._steps import Numbers

Result = TypeVar("Result")

Pixels: TypeAlias = Callable[[int, Array, Array], Numbers]
"""From a worker's number, some edits and a rectangle for each, to those parts of their images, a pixel to a row."""
Read: TypeAlias = Callable[[list[Numbers]], Result]
"""It is given, for each output, the wanted cells as edits × cells × C."""


class Network(ABC):
    """It keeps one image's maps, and computes what edits of the image change in them. `keep` an image first."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.maps: list[Numbers] = []
        """The outputs on the kept image, each H×W×C."""

    def keep(self, image: Numbers) -> None:
        """The image is H×W×C."""
        self.maps = []
        self.maps = self._fill(image)

    def unchanged(self, wanted: Sequence[Array]) -> list[Numbers]:
        """Copies of the wanted cells of the kept image, as a batch of one."""
        return [each[mask][None] for each, mask in zip(self.maps, wanted, strict=True)]

    def run(
        self, wanted: Sequence[Array], rects: Array, pixels: Pixels, read: Read[Result]
    ) -> Generator[tuple[Array, Result], None, None]:
        """Batch by batch: the numbers of some edits, and what `read` makes of their wanted cells.

        Edit i changes the image within `rects[i]`. Edits that change no wanted cell are left out.
        """
        maps = self.maps
        plan = Plan(self.graph, wanted, rects)
        if not len(plan.edits):
            return
        batches = self._batches(plan, pixels, read)
        try:
            for batch in batches:
                if self.maps is not maps:
                    raise RuntimeError("another frame was explained in the middle of this one's edits")
                yield batch
        finally:
            batches.close()

    def each_pass(
        self, count: int, image: Callable[[int], Numbers], finish: Callable[[Sequence[Numbers]], Result]
    ) -> list[Result]:
        """`finish` of the outputs on each of some images, which `image` gives by number. The kept image stays."""
        raise NotImplementedError("a GPU takes plain passes in batches")

    @abstractmethod
    def _fill(self, image: Numbers) -> list[Numbers]:
        """Run the network on the image, and keep its maps. The result is the outputs among them."""

    @abstractmethod
    def _batches(self, plan: Plan, pixels: Pixels, read: Read[Result]) -> Generator[tuple[Array, Result], None, None]:
        """As `run`."""
