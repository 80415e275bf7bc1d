"""Which rule fits a recorded torch call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from whybox.torchkit.calls import tensors_in
from whybox_engine import _rules
from whybox_engine._rules import Window
from whybox_engine._steps import Activation, Cellwise, Convolution, Join, Numbers, Rule, Sum
from whybox_engine._torch.trace import Call, Ref


def _pair(value: Any) -> tuple[int, int]:
    values = list(value) if isinstance(value, Sequence) else [value]
    return values[0], values[-1]


def _window(call: Call, source: Call, *settings: Any) -> Window:
    """`settings` are the kernel's size, stride, padding and dilation."""
    return Window(source.shape[2:], call.shape[2:], *map(_pair, settings))


def _convolution(call: Call, source: Call) -> list[Rule] | None:
    names = "input weight bias stride padding dilation groups"
    given = call.arguments(names, bias=None, stride=1, padding=0, dilation=1, groups=1)
    weight = given["weight"]
    padding = given["padding"]
    if not isinstance(given["input"], Ref) or not isinstance(weight, Tensor):
        return None
    if isinstance(padding, str):
        spans = zip(weight.shape[2:], _pair(given["dilation"]), strict=True)
        padding = [(size - 1) * dilation // 2 for size, dilation in spans] if padding == "same" else 0
    bias = weight.new_zeros(len(weight)) if given["bias"] is None else given["bias"]
    window = _window(call, source, weight.shape[2:], given["stride"], padding, given["dilation"])
    return _rules.convolution(Convolution(weight.detach(), bias.detach(), given["groups"]), window)


def _max_pool(call: Call, source: Call) -> list[Rule] | None:
    given = call.arguments("input kernel_size stride padding dilation", stride=None, padding=0, dilation=1)
    size = given["kernel_size"]
    return _rules.max_pool(_window(call, source, size, given["stride"] or size, given["padding"], given["dilation"]))


def _average_pool(call: Call, source: Call) -> list[Rule] | None:
    names = "input kernel_size stride padding ceil_mode count_include_pad divisor_override"
    given = call.arguments(
        names, stride=None, padding=0, ceil_mode=False, count_include_pad=True, divisor_override=None
    )
    leaves_padding_out = any(_pair(given["padding"])) and not given["count_include_pad"]
    if given["ceil_mode"] or given["divisor_override"] or leaves_padding_out:
        return None
    size = given["kernel_size"]
    return _rules.mean_pool(_window(call, source, size, given["stride"] or size, given["padding"]))


def _rearrangement(call: Call, source: Call) -> list[Rule] | None:
    if tensors_in((call.args, call.kwargs)):
        return None
    if call.shape[1] != source.shape[1] and call.name in ("chunk", "split"):  # the usual case, known without a trial
        channels = call.run([torch.arange(source.shape[1]).view(1, -1, 1, 1)]).flatten()
        return _rules.channel_range(int(channels[0]), int(channels[-1]) + 1)
    picks_channels = call.name in ("getitem", "chunk", "split")
    return _rules.rearrangement(
        lambda ramp: call.run([torch.from_numpy(ramp)]), source.shape[1:], picks_channels=picks_channels
    )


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

_AFFINE = {"add", "radd", "sub", "rsub", "mul", "rmul", "neg", "batch_norm"}
_ELEMENTWISE = {
    *_AFFINE,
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


def _activation(call: Call) -> Activation | None:
    if call.name == "silu":
        return Activation("silu")
    if call.name == "hardswish":
        return Activation("hardswish")
    if call.name == "relu":
        return Activation("rectifier")
    if call.name == "leaky_relu":
        return Activation(
            "rectifier", slope=call.arguments("input negative_slope", negative_slope=0.01)["negative_slope"]
        )
    limits = call.arguments("input min_val max_val", min_val=-1, max_val=1)
    if call.name == "relu6" or (call.name == "hardtanh" and (limits["min_val"], limits["max_val"]) == (0, 6)):
        return Activation("rectifier", ceiling=6)
    return None


def _on_rows(call: Call) -> Callable[..., Tensor]:
    def compute(*parts: Numbers) -> Tensor:
        with torch.no_grad():
            return call.run([torch.as_tensor(part)[:, :, None, None] for part in parts]).flatten(1)

    return compute


def rules_for(call: Call, sources: Sequence[Call], device: torch.device) -> list[Rule] | None:
    """The steps that make up a call on maps, or None if it needs whole tensors."""
    if call.name in _OF_ONE_MAP:
        return _OF_ONE_MAP[call.name](call, sources[0]) if len(sources) == 1 else None
    if not _cell_by_cell(call, sources):
        return None
    if call.name in ("cat", "concat"):
        return [Rule(Join(), order=[call.inputs.index(ref.number) for ref in call.arguments("tensors")["tensors"]])]
    if any(source.shape != call.shape for source in sources):
        return [Rule(Cellwise(_on_rows(call)))]
    if activation := _activation(call):
        return [Rule(Sum(activation))]
    if call.name in ("clone", "contiguous", "detach"):
        return _rules.channel_range(0, call.shape[1])
    maps = sum(isinstance(item, Ref) for item in (*call.args, *call.kwargs.values()))
    if call.name == "add" and maps == len(sources) == 2 and not call.kwargs:  # the shortcut of a block
        return [Rule(Sum())]
    if call.name in _AFFINE and maps == 1:
        return _rules.scaling(_on_rows(call), torch.zeros(1, call.shape[1], device=device))
    return [Rule(Cellwise(_on_rows(call)))]
