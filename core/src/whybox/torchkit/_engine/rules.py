"""One small rule for each kind of operation: which cells of its input an output cell is made from.

A call that no rule knows is run on whole tensors, which is slower and never wrong.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whybox.arrays import Array
from whybox.torchkit._engine.kernels import Convolution
from whybox.torchkit._engine.trace import Call, Ref, tensors_in


class Taps:
    """Along one axis, the input places that each output place reads. The place `size` is a zero."""

    def __init__(self, places: Array, size: int) -> None:
        inside = (places >= 0) & (places < size)
        self.size = size
        self.count = places.shape[1]
        self.places = np.ascontiguousarray(np.where(inside, places, size).T)
        """taps × outputs"""
        # For each input place: the first output that reads it or a later one, and the end of those
        # that read an earlier one.
        self.first = np.maximum.accumulate(np.where(inside, places, -1).max(axis=1)).searchsorted(np.arange(size + 1))
        lowest = np.minimum.accumulate(np.where(inside, places, size).min(axis=1)[::-1])[::-1]
        self.end = lowest.searchsorted(np.arange(size + 1))


@dataclass(frozen=True)
class Rule:
    """`compute` takes a matrix for each input, with a row per output cell, and gives the output's rows.

    With `taps` (down, across) a row holds the cells that they name; without, the cell at the same place.
    """

    compute: Callable[..., Tensor]
    taps: tuple[Taps, Taps] | None = None


@dataclass(eq=False)
class Step:
    """One result of the network, made from `inputs` by a `rule` or, without one, by `call` on whole tensors.

    `shape` is C, H, W for a map. `number` is the recorded call that has the same result, if one has.
    """

    inputs: tuple[Step, ...]
    shape: tuple[int, ...]
    call: Call
    number: int | None
    rule: Rule | None = None

    @property
    def is_whole(self) -> bool:
        return self.rule is None and bool(self.inputs)


def _pair(value: Any) -> tuple[int, int]:
    values = list(value) if isinstance(value, Sequence) else [value]
    return values[0], values[-1]


def _window(call: Call, *settings: Any) -> list[Array]:
    """For each axis, the places under a kernel, given its size, stride, padding and dilation."""
    return [
        (np.arange(length) * stride - padding)[:, None] + np.arange(kernel) * dilation
        for length, kernel, stride, padding, dilation in zip(call.shape[2:], *map(_pair, settings), strict=True)
    ]


def _taps(places: Sequence[Array], source: Call) -> tuple[Taps, Taps] | None:
    if all(np.array_equal(axis, np.arange(size)[:, None]) for axis, size in zip(places, source.shape[2:], strict=True)):
        return None
    return Taps(places[0], source.shape[2]), Taps(places[1], source.shape[3])


def same(rows: Tensor) -> Tensor:
    return rows


def concatenated(*parts: Tensor) -> Tensor:
    return torch.cat(parts, dim=1)


def _convolution(call: Call, source: Call) -> list[Rule] | None:
    names = "input weight bias stride padding dilation groups"
    given = call.arguments(names, bias=None, stride=1, padding=0, dilation=1, groups=1)
    weight = given["weight"]
    padding = given["padding"]
    if not isinstance(given["input"], Ref) or not isinstance(weight, Tensor):
        return None
    further = [0, 0]
    if isinstance(padding, str):
        spans = zip(weight.shape[2:], _pair(given["dilation"]), strict=True)
        both_sides = [(size - 1) * dilation for size, dilation in spans] if padding == "same" else [0, 0]
        padding = [each // 2 for each in both_sides]
        further = [each % 2 for each in both_sides]
    bias = weight.new_zeros(len(weight)) if given["bias"] is None else given["bias"]
    places = _window(call, weight.shape[2:], given["stride"], padding, given["dilation"])
    geometry = _pair(given["stride"]), _pair(padding), _pair(given["dilation"])
    kernel = Convolution(weight.detach(), bias.detach(), *geometry, given["groups"], further=_pair(further))
    return [Rule(kernel, _taps(places, source))]


def _max_pool(call: Call, source: Call) -> list[Rule] | None:
    given = call.arguments("input kernel_size stride padding dilation", stride=None, padding=0, dilation=1)
    kernel = given["kernel_size"]
    channels = source.shape[1]
    places = _window(call, kernel, given["stride"] or kernel, given["padding"], given["dilation"])
    for axis, size in zip(places, source.shape[2:], strict=True):
        # Padding never wins, so it may as well be a cell of the window again.
        inside = (axis >= 0) & (axis < size)
        axis[:] = np.where(inside, axis, np.take_along_axis(axis, inside.argmax(axis=1)[:, None], axis=1))

    def largest(rows: Tensor) -> Tensor:
        return functools.reduce(torch.maximum, torch.split(rows, channels, dim=1))

    # Across and then down reads 2k cells for each, not k².
    height, width = source.shape[2:]
    across = Taps(np.arange(height)[:, None], height), Taps(places[1], width)
    down = Taps(places[0], height), Taps(np.arange(call.shape[3])[:, None], call.shape[3])
    return [Rule(largest, across), Rule(largest, down)]


def _average_pool(call: Call, source: Call) -> list[Rule] | None:
    names = "input kernel_size stride padding ceil_mode count_include_pad divisor_override"
    given = call.arguments(
        names, stride=None, padding=0, ceil_mode=False, count_include_pad=True, divisor_override=None
    )
    if (
        given["ceil_mode"]
        or given["divisor_override"]
        or (any(_pair(given["padding"])) and not given["count_include_pad"])
    ):
        return None
    places = _window(call, given["kernel_size"], given["stride"] or given["kernel_size"], given["padding"], 1)
    return [Rule(lambda rows: rows.unflatten(1, (-1, source.shape[1])).mean(dim=1), _taps(places, source))]


def _rearrangement(call: Call, source: Call) -> list[Rule] | None:
    """For calls that only copy cells or channels: run on coordinates, they show what goes where."""
    if any(isinstance(item, Tensor) for item in tensors_in((call.args, call.kwargs))):
        return None
    picks = []
    for axis in (1, 2, 3):
        ramp = torch.arange(1.0, source.shape[axis] + 1).view([-1 if each == axis else 1 for each in range(4)])
        shape = source.shape if call.name in ("getitem", "chunk", "split") else (1, len(ramp[0]), *source.shape[2:])
        picks.append(call.run([ramp.expand(shape)])[0].movedim(axis - 1, 0).flatten(1).amax(dim=1).long().numpy() - 1)
    channels, down, across = picks
    if not np.array_equal(channels, channels[0] + np.arange(len(channels))) or channels[0] < 0:
        return None
    start = int(channels[0])
    stop = int(channels[-1]) + 1
    compute = same if len(channels) == source.shape[1] else lambda rows: rows[:, start:stop]
    return [Rule(compute, _taps([down[:, None], across[:, None]], source))]


def _slice(call: Call, source: Call) -> list[Rule] | None:
    index = call.args[1] if isinstance(call.args[1], tuple) else call.args[1:]
    return _rearrangement(call, source) if all(part is ... or isinstance(part, slice) for part in index) else None


def _interpolate(call: Call, source: Call) -> list[Rule] | None:
    nearest = call.arguments("input size scale_factor mode", mode="nearest")["mode"].startswith("nearest")
    return _rearrangement(call, source) if nearest else None


def _pad(call: Call, source: Call) -> list[Rule] | None:
    given = call.arguments("input pad mode value", value=None)
    return _rearrangement(call, source) if len(given["pad"]) <= 4 and not given["value"] else None


_OF_ONE_MAP: dict[str, Callable[[Call, Call], list[Rule] | None]] = {
    "conv2d": _convolution,
    "max_pool2d": _max_pool,
    "avg_pool2d": _average_pool,
    "getitem": _slice,
    "chunk": _rearrangement,
    "split": _rearrangement,
    "interpolate": _interpolate,
    "pad": _pad,
}

AFFINE = {"add", "radd", "sub", "rsub", "mul", "rmul", "neg", "batch_norm"}
_ELEMENTWISE = {
    *AFFINE,
    *("div", "truediv", "rdiv", "rtruediv", "pow", "sqrt", "exp", "abs", "clamp", "maximum", "minimum"),
    *("relu", "relu6", "leaky_relu", "silu", "gelu", "elu", "mish", "softplus", "sigmoid", "tanh"),
    *("hardswish", "hardsigmoid", "hardtanh", "clone", "contiguous", "detach"),
}
_ALONG_CHANNELS = {
    **dict.fromkeys(("cat", "concat"), ("tensors dim", 0)),
    "softmax": ("input dim", None),
    "normalize": ("input p dim", 1),
}


def _cell_by_cell(call: Call, sources: Sequence[Call]) -> bool:
    if any(source.shape[2:] != call.shape[2:] for source in sources):
        return False
    constants = tensors_in((call.args, call.kwargs))
    if call.name in _ALONG_CHANNELS:
        names, default = _ALONG_CHANNELS[call.name]
        return call.arguments(names, dim=default)["dim"] in (1, -3) and not constants
    if call.name == "batch_norm":
        return call.kwargs.get("training") is False
    return call.name in _ELEMENTWISE and all(size == 1 for tensor in constants for size in tensor.shape[-2:])


def rules_for(call: Call, sources: Sequence[Call], *, all_whole: bool) -> list[Rule] | None:
    """The steps that make up a call, or None if it needs whole tensors.

    `all_whole` says that its inputs are whole anyway. They may then be no images at all, as in attention.
    """
    if not call.is_map or not all(source.is_map for source in sources) or (all_whole and call.name != "conv2d"):
        return None
    if call.name in _OF_ONE_MAP:
        return _OF_ONE_MAP[call.name](call, sources[0]) if len(sources) == 1 else None
    if not _cell_by_cell(call, sources):
        return None
    if call.name in ("cat", "concat"):
        order = [call.inputs.index(ref.number) for ref in call.arguments("tensors")["tensors"]]
        repeats = len(order) > len(sources)
        return [Rule((lambda *parts: concatenated(*(parts[place] for place in order))) if repeats else concatenated)]
    if call.name == "add" and len(sources) == len(call.args) == 2 and not call.kwargs:  # the shortcut of a block
        return [Rule(torch.add)]
    return [Rule(lambda *parts: call.run([part[:, :, None, None] for part in parts]).flatten(1))]
