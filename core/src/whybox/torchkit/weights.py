"""Scrambles a network's weights for a while."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from whybox.torchkit.engine.tracing import tensors_in


class _Uses(TorchFunctionMode):
    """Notes the kernels and matrices that torch is given, in the order of their first use."""

    def __init__(self) -> None:
        super().__init__()
        self.weights: dict[int, nn.Parameter] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for tensor in tensors_in((args, kwargs)):
            if isinstance(tensor, nn.Parameter) and tensor.ndim > 1:
                self.weights.setdefault(id(tensor), tensor)
        return func(*args, **(kwargs or {}))


@contextlib.contextmanager
def scrambled(run: Callable[[], object], share: float, seed: int) -> Iterator[None]:
    """Shuffle each filter's weights, in the last `share` of the layers that `run` uses.

    A shuffled filter has lost what it learnt, but keeps its scale. With fresh initial values, a network whose
    normalisation is folded into its weights would give a constant. A greater share adds to a smaller one's changes.
    The trained tensors are put aside, never written to.
    """
    with _Uses() as uses:
        run()
    weights = list(uses.weights.values())[::-1]
    trained = [(weight, weight.data) for weight in weights[: math.ceil(share * len(weights))]]
    generator = torch.Generator().manual_seed(seed % 2**63)
    try:
        with torch.inference_mode(False):
            for weight, values in trained:
                rows = values.flatten(1)
                order = torch.rand(rows.shape, generator=generator).argsort(dim=1).to(rows.device)
                weight.data = rows.gather(1, order).view(values.shape)
        yield
    finally:
        for weight, values in trained:
            weight.data = values
