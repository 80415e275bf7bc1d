"""Changes to the steps that leave their results as they are, apart from rounding, and save work."""

from __future__ import annotations

import dataclasses
import math

import torch

from whybox.torchkit._engine.kernels import ACTIVATIONS, Convolution, activate
from whybox.torchkit._engine.rules import AFFINE, Rule, Step, concatenated, same
from whybox.torchkit._engine.trace import Call, Ref


def absorb(step: Step, call: Call, rule: Rule) -> bool:
    """Fold a scaling or an activation into the convolution before it, if that is what `step` is."""
    kernel = step.rule and step.rule.compute
    if not isinstance(kernel, Convolution) or kernel.activation or call.shape[1:] != step.shape:
        return False
    if call.name in ACTIVATIONS:
        kernel = dataclasses.replace(kernel, activation=call.name)
    elif call.name in AFFINE and sum(isinstance(item, Ref) for item in (*call.args, *call.kwargs.values())) == 1:
        far = 2.0**40  # so far out that the shift does not disturb the measured slope
        zero = torch.zeros_like(kernel.bias)
        bias, shift, distant = rule.compute(torch.stack([kernel.bias, zero, zero + far]))
        slope = (distant - shift) / far
        kernel = dataclasses.replace(kernel, weight=kernel.weight * slope.view(-1, 1, 1, 1), bias=bias.contiguous())
    else:
        return False
    assert step.rule is not None
    step.rule = Rule(kernel, step.rule.taps)
    return True


def before_upsampling(step: Step) -> list[Step]:
    """A 1×1 convolution of an upsampled map joined to another, as the sum of a convolution of each.

    The first is then taken before the upsampling, on a quarter of the cells, and the second only where
    that other map has changed. The result is the new steps, and `step` last.
    """
    if step.rule is None or step.rule.taps or not isinstance(kernel := step.rule.compute, Convolution):
        return [step]
    (joined,) = step.inputs
    if kernel.groups > 1 or not joined.rule or joined.rule.compute is not concatenated:
        return [step]
    if len(joined.inputs) != 2 or not any(map(_upsamples, joined.inputs)):
        return [step]
    made = []
    terms = []
    weights = kernel.weight.split([part.shape[0] for part in joined.inputs], dim=1)
    for part, weight, bias in zip(joined.inputs, weights, (kernel.bias, torch.zeros_like(kernel.bias)), strict=True):
        source = part.inputs[0] if _upsamples(part) else part
        made.append(Step((source,), (len(bias), *source.shape[1:]), step.call, None, Rule(Convolution(weight, bias))))
        if source is not part:
            made.append(Step((made[-1],), step.shape, step.call, None, part.rule))
        terms.append(made[-1])
    # The sum may overwrite a term, which nothing else reads.
    step.inputs = tuple(terms)
    step.rule = Rule(lambda one, other: activate(one.add_(other), kernel.activation))
    return [*made, step]


def _upsamples(step: Step) -> bool:
    """Whether it only repeats cells. Zeros that it added would lack the bias of a convolution taken before it."""
    if step.rule is None or step.rule.compute is not same or step.rule.taps is None:
        return False
    adds_zeros = any((axis.places == axis.size).any() for axis in step.rule.taps)
    return not adds_zeros and math.prod(step.shape) > math.prod(step.inputs[0].shape)
