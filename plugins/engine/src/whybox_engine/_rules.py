"""One small rule for each kind of operation: which cells of its input an output cell is made from.

An operation that no rule knows is run on whole tensors, which is slower and never wrong. A pair is down, across.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from whybox.arrays import Array
from whybox_engine._steps import Convolution, Copy, Numbers, Pool, Rule, Scaling, Taps


@dataclass(frozen=True)
class Window:
    """A kernel that slides over a map of `source` rows and columns, and makes one of `result`."""

    source: Sequence[int]
    result: Sequence[int]
    size: Sequence[int]
    stride: Sequence[int]
    before: Sequence[int]
    """The padding above and on the left. The rest follows from `result`."""
    dilation: Sequence[int] = (1, 1)

    def places(self) -> list[Array]:
        """For each axis, outputs × taps."""
        axes = zip(self.result, self.size, self.stride, self.before, self.dilation, strict=True)
        return [
            (np.arange(length) * stride - before)[:, None] + np.arange(size) * dilation
            for length, size, stride, before, dilation in axes
        ]


def _taps(places: Sequence[Array], source: Sequence[int]) -> tuple[Taps, Taps] | None:
    if all(np.array_equal(axis, np.arange(size)[:, None]) for axis, size in zip(places, source, strict=True)):
        return None
    return Taps(places[0], source[0]), Taps(places[1], source[1])


def convolution(operation: Convolution, window: Window) -> list[Rule]:
    return [Rule(operation, _taps(window.places(), window.source))]


def max_pool(window: Window) -> list[Rule]:
    places = window.places()
    for axis, size in zip(places, window.source, strict=True):
        # Padding never wins, so it may as well be a cell of the window again.
        inside = (axis >= 0) & (axis < size)
        axis[:] = np.where(inside, axis, np.take_along_axis(axis, inside.argmax(axis=1)[:, None], axis=1))
    # Across and then down reads 2k cells for each, not k².
    height, width = window.source
    across = Taps(np.arange(height)[:, None], height), Taps(places[1], width)
    down = Taps(places[0], height), Taps(np.arange(window.result[1])[:, None], window.result[1])
    return [Rule(Pool(largest=True), across), Rule(Pool(largest=True), down)]


def mean_pool(window: Window) -> list[Rule]:
    """The padding counts as zeros."""
    return [Rule(Pool(largest=False), _taps(window.places(), window.source))]


def rearrangement(run: Callable[[Array], Numbers], shape: Sequence[int], *, picks_channels: bool) -> list[Rule] | None:
    """For an operation that only copies cells or channels of a C×H×W map. Run on coordinates, it shows what goes where.

    Unless it `picks_channels`, it is tried on a single channel, which is quicker.
    """
    channels, height, width = shape
    sizes = (channels if picks_channels else 1, height, width)
    picks = []
    for axis, size in enumerate(sizes):
        ramp = np.arange(1, size + 1, dtype=np.float32).reshape([-1 if each == axis else 1 for each in range(3)])
        result = np.asarray(run(np.broadcast_to(ramp, sizes)[None].copy()))[0]
        picks.append(result.max(axis=tuple({0, 1, 2} - {axis})).astype(np.int64) - 1)
    taken = picks[0] if picks_channels else np.arange(channels)
    if not np.array_equal(taken, taken[0] + np.arange(len(taken))) or taken[0] < 0:
        return None
    return [Rule(Copy(int(taken[0]), int(taken[-1]) + 1), _taps([picks[1][:, None], picks[2][:, None]], shape[1:]))]


def scaling(on_rows: Callable[[Numbers], Numbers], zeros: Numbers) -> list[Rule]:
    """For an operation that scales and shifts each channel. It is measured on a row of `zeros`, and on one far away."""
    far = 2.0**40  # so far out that the shift does not disturb the slope
    shift = on_rows(zeros)[0]
    return [Rule(Scaling((on_rows(zeros + far)[0] - shift) / far, shift))]


def channel_range(start: int, stop: int) -> list[Rule]:
    return [Rule(Copy(start, stop))]
