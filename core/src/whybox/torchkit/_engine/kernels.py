"""A convolution, either on images or as a product of matrices whose rows hold the taps of one output cell each."""

from __future__ import annotations

import math
import platform
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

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
    and hasattr(torch.ops.mkldnn, "_convolution_pointwise")
)
ROWS_AT_ONCE = 48
"""A matrix is best given in multiples of this many rows."""
_COMPILING_NS = 20_000  # a batch's share of compiling the kernel for a new size of window


@dataclass(frozen=True, eq=False)
class Convolution:
    """The fields are those of torch's `conv2d`; each pair is down, across."""

    weight: Tensor
    bias: Tensor
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)
    dilation: tuple[int, int] = (1, 1)
    groups: int = 1
    activation: str | None = None
    further: tuple[int, int] = (0, 0)
    """Padding below and on the right only, as "same" has for an even kernel."""

    @cached_property
    def _fused(self) -> tuple[Any, ...] | None:
        if not (_ONEDNN and self.weight.is_cpu and torch.backends.mkldnn.enabled):
            return None
        return ACTIVATIONS[self.activation] if self.activation else "none", [], ""

    @cached_property
    def _on_rows(self) -> Convolution:
        """The 1×1 convolution that does the same to cells which hold all their taps."""
        matrix = self.weight.permute(0, 2, 3, 1).flatten(1)
        return Convolution(matrix[:, :, None, None], self.bias, activation=self.activation)

    @cached_property
    def _filters(self) -> Any:
        filters = self.weight.contiguous(memory_format=torch.channels_last)
        if not self._fused:
            return filters
        typical = [4, filters.shape[1] * self.groups, ROWS_AT_ONCE, ROWS_AT_ONCE]
        return torch.ops.mkldnn._reorder_convolution_weight(
            filters, (0, 0), self.stride, self.dilation, self.groups, typical
        )

    def __call__(self, rows: Tensor) -> Tensor:
        """A row is tap after tap, each with all its channels."""
        if self.groups > 1:
            cells = rows.reshape(len(rows), *self.weight.shape[2:], -1).permute(0, 3, 1, 2)
            return activate(
                functional.conv2d(cells, self.weight, self.bias, groups=self.groups).flatten(1), self.activation
            )
        if self._fused:  # of the ways to give oneDNN a matrix, this is the quickest to compile
            count, width = rows.shape
            line = math.gcd(count, ROWS_AT_ONCE) if count % 12 == 0 else count
            pitch = rows.stride(0)
            lines = rows.as_strided(
                (count // line, width, 1, line), (line * pitch, rows.stride(1), line * pitch, pitch)
            )
            return _as_rows(self._on_rows.on_images(lines, padded=True))
        return activate(functional.linear(rows, self._on_rows.weight[:, :, 0, 0], self.bias), self.activation)

    def on_windows(self, rows: Tensor, shape: tuple[int, ...], *, padded: bool) -> Tensor:
        """From the rows of N×H×W cells to those of the results."""
        return _as_rows(self.on_images(rows.reshape(*shape, -1).permute(0, 3, 1, 2), padded=padded))

    def on_images(self, images: Tensor, *, padded: bool) -> Tensor:
        """From N×C×H×W to the same. Unless the images are `padded` already, the convolution pads them."""
        padding = (0, 0) if padded else self.padding
        if not padded and any(self.further):
            images = functional.pad(images, (0, self.further[1], 0, self.further[0]))
        if self._fused:
            geometry = padding, self.stride, self.dilation, self.groups
            convolve = torch.ops.mkldnn._convolution_pointwise.default
            return cast(Tensor, convolve(images, self._filters, self.bias, *geometry, *self._fused))
        result = functional.conv2d(images, self._filters, self.bias, self.stride, padding, self.dilation, self.groups)
        return activate(result, self.activation)


def _as_rows(images: Tensor) -> Tensor:
    """A row for each cell. Every torch call lets another thread take the interpreter, so one is better than two."""
    if not images.is_contiguous(memory_format=torch.channels_last):
        return images.permute(0, 2, 3, 1).flatten(0, 2)
    channels = images.shape[1]
    return images.as_strided((images.numel() // channels, channels), (channels, 1))


def activate(values: Tensor, activation: str | None) -> Tensor:
    """In place."""
    return cast(Tensor, getattr(functional, activation)(values, inplace=True)) if activation else values


def windows_pay(kernel: Convolution, cells: int, cells_in_windows: int) -> bool:
    """Whether convolving rectangular windows is quicker than gathering the taps of just the cells within them.

    The figures are nanoseconds on a laptop's core. They decide the speed only, never a number.
    """
    outputs, per_group, *size = kernel.weight.shape
    product = kernel.weight.numel() / 100 if kernel.groups == 1 else kernel.weight.numel() / 20
    gather = 5 + per_group * kernel.groups / 12
    pick = 5 + outputs / 12
    by_taps = cells * (product + size[0] * size[1] * gather) * (1 if kernel.groups == 1 else 3)
    by_windows = cells_in_windows * (product + 1.3 * kernel.stride[0] * kernel.stride[1] * gather + pick)
    return by_windows + _COMPILING_NS < by_taps
