"""What a network is made of, whichever framework it came from: steps, each of which makes one map or tensor."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from whybox.arrays import Array

Numbers: TypeAlias = Any
"""A numpy array or a torch tensor. Numbers that lie on a GPU stay there."""


class Unsupported(Exception):
    """The network does something that its steps cannot repeat."""


class Taps:
    """Along one axis, the input places that each output place reads. A place outside the input is a zero."""

    def __init__(self, places: Array, size: int) -> None:
        inside = (places >= 0) & (places < size)
        self.size = size
        self.count = places.shape[1]
        self.given = places.T
        """taps × outputs"""
        self.places = np.ascontiguousarray(np.where(inside, places, size).T)
        """The same, with `size` for every place outside."""
        # For each input place: the first output that reads it or a later one, and the end of those
        # that read an earlier one.
        self.first = np.maximum.accumulate(np.where(inside, places, -1).max(axis=1)).searchsorted(np.arange(size + 1))
        lowest = np.minimum.accumulate(np.where(inside, places, size).min(axis=1)[::-1])[::-1]
        self.end = lowest.searchsorted(np.arange(size + 1))


@dataclass(frozen=True)
class Activation:
    """A `rectifier` multiplies negative numbers by `slope`, and cuts off at `ceiling`."""

    name: Literal["silu", "hardswish", "rectifier"]
    slope: float = 0.0
    ceiling: float = math.inf


@dataclass(frozen=True, eq=False)
class Convolution:
    """`weight` is outputs × inputs of a group × taps down × taps across."""

    weight: Numbers
    bias: Numbers
    groups: int = 1
    activation: Activation | None = None


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each channel times its `slope`, plus its `shift`."""

    slope: Numbers
    shift: Numbers


@dataclass(frozen=True)
class Sum:
    """Of its inputs. With one input it is only the activation."""

    activation: Activation | None = None


@dataclass(frozen=True)
class Pool:
    """The largest of a cell's taps, or their mean."""

    largest: bool


@dataclass(frozen=True)
class Copy:
    """The channels from `start` up to `stop` of one cell."""

    start: int
    stop: int


@dataclass(frozen=True)
class Join:
    """The channels of its inputs, one after another."""


@dataclass(frozen=True, eq=False)
class Cellwise:
    """Any other function of one cell of each input. It takes and gives matrices with a row for each cell."""

    compute: Callable[..., Numbers]


@dataclass(frozen=True)
class Attention:
    """Scaled dot-product attention among all cells. A cell has, head after head, a query, a key and a value."""

    heads: int
    key_size: int
    value_size: int


@dataclass(frozen=True, eq=False)
class Whole:
    """The framework's own operation, on whole tensors. A map is 1×C×H×W."""

    compute: Callable[..., Numbers]
    is_analytic: bool = False
    """Whether it only moves numbers, multiplies them or takes their softmax, so that it has no special cases."""


Operation: TypeAlias = Convolution | Scaling | Sum | Pool | Copy | Join | Cellwise | Attention | Whole


@dataclass(frozen=True)
class Rule:
    """An operation on the cells that `taps` (down, across) name or, without them, on the cell at the same place."""

    operation: Operation
    taps: tuple[Taps, Taps] | None = None
    order: Sequence[int] | None = None
    """Which of a node's inputs it takes, if not each one once."""


@dataclass(eq=False, repr=False)  # a repr would follow every path back to the image
class Step:
    """One result of the network. The image is the step without `inputs` and `operation`."""

    inputs: tuple[Step, ...]
    shape: tuple[int, ...]
    """C, H, W for a map."""
    operation: Operation | None = None
    taps: tuple[Taps, Taps] | None = None
    is_map: bool = True
    number: int | None = None
    """That of the framework's node with the same result, if one has it."""

    @property
    def is_whole(self) -> bool:
        return isinstance(self.operation, Whole)

    @property
    def reads_all(self) -> bool:
        """Whether any of its cells may depend on every cell of its inputs."""
        return isinstance(self.operation, Whole | Attention)
