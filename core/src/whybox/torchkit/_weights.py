"""Scrambles a network's weights for a while."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from whybox.torchkit.calls import tensors_in


class _Watch(TorchFunctionMode):
    """Calls `seen(weight, bias, output)` at each kernel's or matrix's first use. Only convolutions give the rest."""

    def __init__(self, seen: Callable[[nn.Parameter, nn.Parameter | None, Tensor | None], None]) -> None:
        super().__init__()
        self._seen = seen
        self._used: set[Tensor] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        given = [tensor for tensor in tensors_in((args, kwargs)) if isinstance(tensor, nn.Parameter)]
        for weight in given:
            if weight.ndim > 1 and weight not in self._used:
                self._used.add(weight)
                bias = next((tensor for tensor in given if tensor.ndim == 1), None)
                if func is torch.conv2d:
                    self._seen(weight, bias, result)
                else:
                    self._seen(weight, None, None)
        return result


def _level(output: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
    """Each channel's mean, and its spread about that. Without a bias to move it by, the mean is taken as 0."""
    rows = output.float().transpose(0, 1).flatten(1)
    mean = rows.new_zeros(len(rows)) if bias is None else rows.mean(dim=1)
    return mean, (rows - mean[:, None]).square().mean(dim=1).sqrt()


@contextlib.contextmanager
def scrambled(run: Callable[[], object], share: float, seed: int) -> Iterator[None]:
    """Shuffle each filter's weights, in the last `share` of the layers that `run` uses.

    A shuffled convolution is then scaled and shifted, so that in `run` each channel has the mean and spread that it
    had. Otherwise the signal dies within a few layers, and every map is flat. The trained tensors are never written to.
    """
    levels: dict[nn.Parameter, tuple[Tensor, Tensor] | None] = {}
    trained: dict[nn.Parameter, Tensor] = {}

    def note(weight: nn.Parameter, bias: nn.Parameter | None, output: Tensor | None) -> None:
        levels[weight] = None if output is None else _level(output, bias)

    def replace(parameter: nn.Parameter, values: Tensor) -> None:
        trained.setdefault(parameter, parameter.data)
        parameter.data = values

    def restore_level(weight: nn.Parameter, bias: nn.Parameter | None, output: Tensor | None) -> None:
        if output is None or weight not in trained or (wanted := levels[weight]) is None:
            return
        mean, spread = _level(output, bias)
        gain = torch.where(spread > 1e-4 * wanted[1], wanted[1] / spread, 1)
        shift = wanted[0] - gain * mean
        replace(weight, weight.data * gain.view(-1, 1, 1, 1))
        if bias is not None:
            replace(bias, bias.data * gain + shift)
        output.mul_(gain.view(-1, 1, 1)).add_(shift.view(-1, 1, 1))  # the next layer is levelled on what it will see

    with _Watch(note):
        run()
    generator = torch.Generator().manual_seed(seed % 2**63)
    try:
        with torch.inference_mode(False):
            for weight in list(levels)[::-1][: math.ceil(share * len(levels))]:
                rows = weight.data.flatten(1)
                order = torch.rand(rows.shape, generator=generator).argsort(dim=1).to(rows.device)
                replace(weight, rows.gather(1, order).view(weight.shape))
            with _Watch(restore_level):
                run()
        yield
    finally:
        for parameter, values in trained.items():
            parameter.data = values
