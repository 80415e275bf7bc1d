"""Changes to the steps that leave their results as they are, apart from rounding, and save work."""

from __future__ import annotations

import dataclasses
import math

from whybox_engine._steps import Convolution, Copy, Join, Rule, Scaling, Step, Sum


def absorb(step: Step, rule: Rule) -> bool:
    """Fold a scaling or an activation into the step before it, if that can take it."""
    first = step.operation
    second = rule.operation
    if not isinstance(first, Convolution | Sum) or first.activation:
        return False
    if isinstance(second, Sum) and rule.order is None:
        step.operation = dataclasses.replace(first, activation=second.activation)
        return True
    if isinstance(second, Scaling) and isinstance(first, Convolution):
        weight = first.weight * second.slope.reshape(-1, 1, 1, 1)
        step.operation = dataclasses.replace(first, weight=weight, bias=first.bias * second.slope + second.shift)
        return True
    return False


def before_upsampling(step: Step) -> list[Step]:
    """A 1×1 convolution of an upsampled map joined to another, as the sum of a convolution of each.

    The first is then taken before the upsampling, on a quarter of the cells, and the second only where
    that other map has changed. The result is the new steps, and `step` last.
    """
    operation = step.operation
    if step.taps or not isinstance(operation, Convolution) or operation.groups > 1:
        return [step]
    (joined,) = step.inputs
    if not isinstance(joined.operation, Join) or len(joined.inputs) != 2 or not any(map(_upsamples, joined.inputs)):
        return [step]
    made = []
    terms = []
    channels = len(operation.bias)
    middle = joined.inputs[0].shape[0]
    halves = (
        Convolution(operation.weight[:, :middle], operation.bias),
        Convolution(operation.weight[:, middle:], operation.bias * 0),
    )
    for part, half in zip(joined.inputs, halves, strict=True):
        source = part.inputs[0] if _upsamples(part) else part
        made.append(Step((source,), (channels, *source.shape[1:]), half))
        if source is not part:
            made.append(Step((made[-1],), step.shape, Copy(0, channels), part.taps))
        terms.append(made[-1])
    step.inputs = tuple(terms)
    step.operation = Sum(operation.activation)
    return [*made, step]


def _upsamples(step: Step) -> bool:
    """Whether it only repeats cells. Zeros that it added would lack the bias of a convolution taken before it."""
    if not isinstance(step.operation, Copy) or step.taps is None or step.shape[0] != step.inputs[0].shape[0]:
        return False
    adds_zeros = any((axis.places == axis.size).any() for axis in step.taps)
    return not adds_zeros and math.prod(step.shape) > math.prod(step.inputs[0].shape)
