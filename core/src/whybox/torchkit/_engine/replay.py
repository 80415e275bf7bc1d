"""A whole forward pass from a graph's record: with fused convolutions, and only as far as its outputs are read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from torch import Tensor

from whybox.torchkit._engine.kernels import Convolution
from whybox.torchkit._engine.rules import Step
from whybox.torchkit._engine.trace import Call


class Program:
    """The recorded calls that `steps` stand for, by their numbers. The steps have not been rewritten yet."""

    def __init__(self, steps: Sequence[Step], returned: Sequence[int]) -> None:
        self.returned = returned
        self.calls: dict[int, tuple[Call, tuple[int, ...], Convolution | None]] = {}
        for step in sorted(steps, key=lambda step: step.number or 0):
            kernel = step.rule and step.rule.compute
            if step.number and isinstance(kernel, Convolution):
                self.calls[step.number] = step.call, (step.inputs[0].number or 0,), kernel
            elif step.number:
                self.calls[step.number] = step.call, step.call.inputs, None
        self.readers = Counter([*returned, *(each for _, inputs, _ in self.calls.values() for each in inputs)])
        self.behind = [self._behind(number) for number in returned]

    def _behind(self, number: int) -> list[int]:
        """The calls that one is made from, in order."""
        found = {number}
        for each in reversed(self.calls):
            found.update(self.calls[each][1] if each in found else ())
        return sorted(found - {0})


class Replay(Sequence[Tensor]):
    """The network's outputs on an image. Each is computed when it is first read."""

    def __init__(self, program: Program, image: Tensor) -> None:
        self._program = program
        self._values = {0: image}
        self._left = dict(program.calls)
        self._readers = program.readers.copy()

    def __len__(self) -> int:
        return len(self._program.returned)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        number = self._program.returned[place]
        for _ in self.results(self._program.behind[place]):
            pass
        return self._values[number].clone()  # its reader may overwrite it, and other outputs may rest on it

    def results(self, numbers: Iterable[int]) -> Iterator[tuple[int, Tensor]]:
        """Make those of these calls that have not been made."""
        for number in filter(self._left.__contains__, numbers):
            call, inputs, kernel = self._left.pop(number)
            given = [self._values[each] for each in inputs]
            result = call.laid_out(kernel.on_images(given[0], padded=False)) if kernel else call.run(given)
            self._values[number] = result
            yield number, result
            self._readers.subtract(inputs)
            for each in inputs:
                if not self._readers[each]:
                    del self._values[each]
