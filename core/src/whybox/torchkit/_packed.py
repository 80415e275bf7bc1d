"""Convolutions for many gradient passes on a CPU: both directions run as forward kernels, packed once."""

from __future__ import annotations

import platform
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

# oneDNN takes weights packed once. On AMD processors it is also twice as fast as the BLAS that torch otherwise calls.
_ONEDNN = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_convolution_pointwise")
)
_TYPICAL_SIDE = 48


class _Convolution:
    """A square convolution of channels-last maps."""

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: int, padding: int, groups: int) -> None:
        self._bias = bias
        self._stride = stride, stride
        self._padding = padding, padding
        self._groups = groups
        self._filters = weight.contiguous(memory_format=torch.channels_last)
        self._is_packed = _ONEDNN and torch.backends.mkldnn.enabled
        if self._is_packed:
            typical = [4, weight.shape[1] * groups, _TYPICAL_SIDE, _TYPICAL_SIDE]
            pack = torch.ops.mkldnn._reorder_convolution_weight
            self._filters = pack(self._filters, (0, 0), self._stride, (1, 1), groups, typical)

    def __call__(self, maps: Tensor) -> Tensor:
        maps = maps.contiguous(memory_format=torch.channels_last)
        if not self._is_packed:
            return torch.conv2d(maps, self._filters, self._bias, self._stride, self._padding, 1, self._groups)
        geometry = self._padding, self._stride, (1, 1), self._groups
        convolve = torch.ops.mkldnn._convolution_pointwise.default
        return cast(Tensor, convolve(maps, self._filters, self._bias, *geometry, "none", [], ""))


class _Pair:
    """A square convolution, and the one that carries a gradient back through it.

    With a stride s, the second gives the s×s input cells behind each output cell as channels.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: int, padding: int, groups: int) -> None:
        self._stride = stride
        self._padding = padding
        self.forward = _Convolution(weight, bias, stride, padding, groups)
        taps = -(-weight.shape[2] // stride)
        spare = taps * stride - weight.shape[2]
        parts = nn.functional.pad(weight, (0, spare, 0, spare)).view(groups, -1, weight.shape[1], *(taps, stride) * 2)
        back = parts.permute(0, 4, 6, 2, 1, 3, 5).flip(5, 6).flatten(0, 3)
        edge = taps - 1 - padding if stride == 1 else taps - 1
        self._back = _Convolution(back, None, 1, edge, groups)

    def back(self, gradient: Tensor, shape: torch.Size) -> Tensor:
        found = self._back(gradient)
        if self._stride == 1:
            return found
        blocks = found.permute(0, 2, 3, 1).unflatten(3, (self._stride, self._stride, -1))
        cells: Tensor = blocks.transpose(2, 3).flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)
        return cells[..., self._padding :, self._padding :][..., : shape[2], : shape[3]]


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, pair: _Pair) -> Tensor:
        ctx.pair = pair
        ctx.shape = maps.shape
        return pair.forward(maps)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.pair.back(gradient, ctx.shape), None


class Packed(TorchFunctionMode):
    """Within it, the usual convolutions are packed. `pairs` keeps them, and must not outlive a change of weights."""

    def __init__(self, pairs: dict[Any, _Pair | None]) -> None:
        super().__init__()
        self._pairs = pairs

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.conv2d and len(args) == 7 and isinstance(args[1], nn.Parameter) and args[0].is_cpu:
            key = id(args[1]), id(args[2]), repr(args[3:])
            if key not in self._pairs:
                self._pairs[key] = _pair(*args[1:])
            if pair := self._pairs[key]:
                return _Convolve.apply(args[0], pair)
        if func is nn.functional.silu:  # in place, autograd would first copy what it overwrites
            return func(args[0])
        return func(*args, **(kwargs or {}))


def _pair(weight: Tensor, bias: Tensor | None, stride: Any, padding: Any, dilation: Any, groups: int) -> _Pair | None:
    size = weight.shape[2]
    square = all(isinstance(two, tuple) and two[0] == two[-1] for two in (weight.shape[2:], stride, padding, dilation))
    if not square or dilation[0] != 1 or padding[0] >= size:
        return None
    # Back through a stride, torch is slow only for the few channels of an image. With less padding, the kernel may
    # leave the last cells unread, and the way back would come out short.
    if stride[0] > 1 and (groups > 1 or weight.shape[1] > 4 or padding[0] < stride[0] - 1):
        return None
    return _Pair(weight.detach(), None if bias is None else bias.detach(), stride[0], padding[0], groups)
