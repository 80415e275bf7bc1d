"""A convolution as a product of matrices, on rows that hold the taps of one output cell each."""

from __future__ import annotations

import platform
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

ACTIVATIONS = {"silu": "swish", "relu": "relu", "hardswish": "hardswish"}
"""Those that can be fused, by torch's name and oneDNN's."""

# oneDNN takes weights packed once and fuses the activation. On AMD processors it is also twice as
# fast as the BLAS that torch otherwise calls.
_ONEDNN = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


@dataclass(frozen=True, eq=False)
class Convolution:
    """`weight` is as torch has it. A row is tap after tap, each with all its channels."""

    weight: Tensor
    bias: Tensor
    groups: int = 1
    activation: str | None = None

    @cached_property
    def _matrix(self) -> Tensor:
        return self.weight.permute(0, 2, 3, 1).flatten(1).contiguous()

    @cached_property
    def _packed(self) -> Tensor:
        packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(self._matrix, 1024)
        return packed

    @cached_property
    def _line(self) -> Tensor:
        return self.weight.flatten(2).unsqueeze(2).contiguous(memory_format=torch.channels_last)

    def __call__(self, rows: Tensor) -> Tensor:
        if self.groups > 1:
            # All the rows side by side are an image one cell high, which the kernel steps along.
            taps = self._line.shape[3]
            line = rows.reshape(1, 1, len(rows) * taps, -1).permute(0, 3, 1, 2)
            result = functional.conv2d(line, self._line, self.bias, (1, taps), groups=self.groups)[0, :, 0].T
        elif _ONEDNN and rows.is_cpu and torch.backends.mkldnn.enabled:
            fused = ACTIVATIONS[self.activation] if self.activation else "none"
            result = torch.ops.mkldnn._linear_pointwise(rows, self._packed, self.bias, fused, [], "")
            return result
        else:
            result = functional.linear(rows, self._matrix, self.bias)
        if self.activation:
            getattr(functional, self.activation)(result, inplace=True)
        return result
