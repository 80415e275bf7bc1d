"""Which rule fits a node of an export."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from whybox.arrays import Array
from whybox_engine import _rules
from whybox_engine._onnx.export import Export, attributes
from whybox_engine._rules import Window
from whybox_engine._steps import Activation, Cellwise, Convolution, Join, Rule, Sum


@dataclass(frozen=True)
class Made:
    """One result of a node, all of whose changing `inputs` are maps. `run` makes it from those."""

    export: Export
    node: onnx.NodeProto
    name: str
    inputs: Sequence[str]
    run: Callable[..., Array]

    @property
    def given(self) -> dict[str, Any]:
        return attributes(self.node)

    def shape(self, name: str) -> tuple[int, ...]:
        """C, H, W"""
        return (self.export.shape(name) or ())[1:]

    def constant(self, place: int) -> Array | None:
        return self.export.constants.get(self.node.input[place]) if place < len(self.node.input) else None

    def window(self, size: Sequence[int]) -> Window | None:
        given = self.given
        if given.get("auto_pad", b"NOTSET") not in (b"NOTSET", b"VALID"):
            return None
        grids = self.shape(self.inputs[0])[1:], self.shape(self.name)[1:]
        before = given.get("pads", (0, 0))[:2]
        return Window(*grids, size, given.get("strides", (1, 1)), before, given.get("dilations", (1, 1)))


def _convolution(made: Made) -> list[Rule] | None:
    weight = made.constant(1)
    if weight is None or not (window := made.window(weight.shape[2:])):
        return None
    bias = made.constant(2)
    bias = np.zeros(len(weight), np.float32) if bias is None else bias
    return _rules.convolution(Convolution(weight, bias, made.given.get("group", 1)), window)


def _max_pool(made: Made) -> list[Rule] | None:
    window = made.window(made.given["kernel_shape"])
    return _rules.max_pool(window) if window else None


def _average_pool(made: Made) -> list[Rule] | None:
    given = made.given
    window = made.window(given["kernel_shape"])
    leaves_padding_out = any(given.get("pads", ())) and not given.get("count_include_pad")
    return None if not window or leaves_padding_out or given.get("ceil_mode") else _rules.mean_pool(window)


def _rearrangement(made: Made) -> list[Rule] | None:
    return _rules.rearrangement(made.run, made.shape(made.inputs[0]), picks_channels=True)


def _split(made: Made) -> list[Rule] | None:
    if made.given.get("axis") not in (1, -3):
        return _rearrangement(made)
    outputs = list(made.node.output)
    start = sum(made.shape(name)[0] for name in outputs[: outputs.index(made.name)])
    return _rules.channel_range(start, start + made.shape(made.name)[0])


def _resize(made: Made) -> list[Rule] | None:
    given = made.given
    crops = given.get("coordinate_transformation_mode") == b"tf_crop_and_resize"
    return _rearrangement(made) if given.get("mode", b"nearest") == b"nearest" and not crops else None


def _pad(made: Made) -> list[Rule] | None:
    value = made.constant(2)
    return None if made.given.get("value") or (value is not None and value.any()) else _rearrangement(made)


_OF_ONE_MAP: dict[str, Callable[[Made], list[Rule] | None]] = {
    "Conv": _convolution,
    "MaxPool": _max_pool,
    "AveragePool": _average_pool,
    "Slice": _rearrangement,
    "Split": _split,
    "Resize": _resize,
    "Upsample": _resize,
    "Pad": _pad,
}
_AFFINE = {"Add", "Sub", "Mul", "Neg", "Identity", "BatchNormalization"}
_ELEMENTWISE = {
    *_AFFINE,
    *("Div", "Pow", "Sqrt", "Exp", "Erf", "Abs", "Clip", "Max", "Min", "Relu", "LeakyRelu", "PRelu", "Elu", "Gelu"),
    *("Mish", "Softplus", "Sigmoid", "Tanh", "HardSwish", "HardSigmoid"),
}


def _activation(made: Made) -> Activation | None:
    kind = made.node.op_type
    if kind == "HardSwish":
        return Activation("hardswish")
    if kind == "Relu":
        return Activation("rectifier")
    if kind == "LeakyRelu":
        return Activation("rectifier", slope=made.given.get("alpha", 0.01))
    low = made.constant(1)
    high = made.constant(2)
    if kind == "Clip" and low is not None and high is not None and low == 0 <= high:
        return Activation("rectifier", ceiling=high.item())
    return None


def _cell_by_cell(made: Made) -> bool:
    if made.node.op_type == "BatchNormalization":  # its constants have an entry for each channel
        return len(made.inputs) == 1 and not made.given.get("training_mode")
    constants = [made.export.constants[name] for name in made.node.input if name in made.export.constants]
    return made.node.op_type in _ELEMENTWISE and all(size == 1 for each in constants for size in each.shape[-2:])


def rules_for(made: Made) -> list[Rule] | None:
    """The steps that make up a result, or None if it needs whole tensors."""
    node = made.node
    if node.op_type in _OF_ONE_MAP:
        return _OF_ONE_MAP[node.op_type](made) if list(made.inputs) == node.input[:1] else None
    shape = made.shape(made.name)
    if any(made.shape(name)[1:] != shape[1:] for name in made.inputs):
        return None
    if node.op_type == "Concat":
        joins_maps = made.given["axis"] in (1, -3) and set(node.input) == set(made.inputs)
        return [Rule(Join(), order=[made.inputs.index(name) for name in node.input])] if joins_maps else None
    if not _cell_by_cell(made):
        return None

    def on_rows(*parts: Array) -> Array:
        return made.run(*(part[:, :, None, None] for part in parts))[:, :, 0, 0]

    maps = sum(name in made.inputs for name in node.input)
    if any(made.shape(name) != shape for name in made.inputs):
        return [Rule(Cellwise(on_rows))]
    if activation := _activation(made):
        return [Rule(Sum(activation))]
    if node.op_type == "Add" and maps == len(made.inputs) == 2:
        return [Rule(Sum())]
    if node.op_type in _AFFINE and maps == 1:
        return _rules.scaling(on_rows, np.zeros((1, shape[0]), np.float32))
    return [Rule(Cellwise(on_rows))]
