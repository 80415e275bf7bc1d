"""The operations in torch, on matrices with a row for each cell. A row is tap after tap, each with all its channels."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from whybox_engine._steps import Activation, Cellwise, Convolution, Copy, Join, Pool, Scaling, Step, Sum


def on_rows(step: Step) -> Callable[..., Tensor]:
    """From a matrix for each of the step's inputs to its own."""
    operation = step.operation
    if isinstance(operation, Convolution):
        return _convolution(operation)
    if isinstance(operation, Scaling):
        return lambda rows: torch.addcmul(operation.shift, rows, operation.slope)
    if isinstance(operation, Sum):
        return lambda *terms: _activated(functools.reduce(torch.add, terms), operation.activation)
    if isinstance(operation, Pool):
        reduce = torch.amax if operation.largest else torch.mean
        return lambda rows: reduce(rows.unflatten(1, (-1, step.shape[0])), dim=1)
    if isinstance(operation, Copy):
        return lambda rows: rows[:, operation.start : operation.stop]
    if isinstance(operation, Join):
        return lambda *parts: torch.cat(parts, dim=1)
    assert isinstance(operation, Cellwise)
    return operation.compute


def _convolution(operation: Convolution) -> Callable[[Tensor], Tensor]:
    weight = operation.weight
    if operation.groups == 1:
        matrix = weight.permute(0, 2, 3, 1).flatten(1)
        return lambda rows: _activated(functional.linear(rows, matrix, operation.bias), operation.activation)

    def in_groups(rows: Tensor) -> Tensor:
        cells = rows.reshape(len(rows), *weight.shape[2:], -1).permute(0, 3, 1, 2)
        sums = functional.conv2d(cells, weight, operation.bias, groups=operation.groups)
        return _activated(sums.flatten(1), operation.activation)

    return in_groups


def _activated(values: Tensor, activation: Activation | None) -> Tensor:
    if activation is None:
        return values
    if activation.name == "silu":
        return functional.silu(values)
    if activation.name == "hardswish":
        return functional.hardswish(values)
    values = functional.leaky_relu(values, activation.slope)
    return values if activation.ceiling == math.inf else values.clamp_(max=activation.ceiling)
