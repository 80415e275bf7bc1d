"""Convolutions for many gradient passes on a CPU: both directions run as forward kernels, packed once."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from whybox.torchkit._engine.kernels import Convolution


class _Pair:
    """A square convolution, and the one that carries a gradient back through it.

    With a stride s, the second gives the s×s input cells behind each output cell as channels.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, stride: int, padding: int, groups: int) -> None:
        self._stride = stride
        self._padding = padding
        bias = weight.new_zeros(len(weight)) if bias is None else bias
        self.forward = Convolution(weight, bias, (stride, stride), (padding, padding), groups=groups)
        taps = -(-weight.shape[2] // stride)
        spare = taps * stride - weight.shape[2]
        parts = nn.functional.pad(weight, (0, spare, 0, spare)).view(groups, -1, weight.shape[1], *(taps, stride) * 2)
        back = parts.permute(0, 4, 6, 2, 1, 3, 5).flip(5, 6).flatten(0, 3)
        edge = taps - 1 - padding if stride == 1 else taps - 1
        self._back = Convolution(back, back.new_zeros(len(back)), padding=(edge, edge), groups=groups)

    def back(self, gradient: Tensor, shape: torch.Size) -> Tensor:
        found = self._back.on_images(gradient.contiguous(memory_format=torch.channels_last), padded=False)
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
        return pair.forward.on_images(maps.contiguous(memory_format=torch.channels_last), padded=False)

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
