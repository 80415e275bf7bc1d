"""A network as steps on cells, for one shape of input."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from torch import Tensor

from whybox.torchkit.engine.kernels import ACTIVATIONS, Convolution
from whybox.torchkit.engine.rules import AFFINE, Rule, rules_for
from whybox.torchkit.engine.tracing import Call, trace


@dataclass(eq=False)
class Step:
    """One result of the network, made from `inputs` by a `rule` or, without one, by `call` on whole tensors.

    `shape` is C, H, W for a map. `number` is the recorded call that has the same result, if one has.
    """

    inputs: tuple[Step, ...]
    shape: tuple[int, ...]
    call: Call
    number: int | None
    rule: Rule | None = None

    @property
    def is_whole(self) -> bool:
        return self.rule is None and bool(self.inputs)


class Graph:
    """`steps` begins with the image, and has only what the `outputs` are made from."""

    def __init__(self, network: Callable[[Tensor], Sequence[Tensor]], image: Tensor) -> None:
        self._calls, self._returned = trace(network, image)
        self.device = image.device
        readers = Counter([*self._returned, *(number for call in self._calls for number in call.inputs)])
        steps = [Step((), self._calls[0].shape[1:], self._calls[0], 0)]
        made = [steps[0]]
        for number, call in enumerate(self._calls[1:], 1):
            inputs = tuple(made[each] for each in call.inputs)
            sources = [self._calls[each] for each in call.inputs]
            rules = rules_for(call, sources, all_whole=all(step.is_whole for step in inputs))
            if rules and len(inputs) == 1 and readers[call.inputs[0]] == 1 and _absorb(inputs[0], call, rules[0]):
                inputs[0].call, inputs[0].number = call, number
                made.append(inputs[0])
                continue
            for rule in (rules or [])[:-1]:
                assert rule.taps is not None
                shape = (call.shape[1], *(taps.places.shape[1] for taps in rule.taps))
                steps.append(Step(inputs, shape, call, None, rule))
                inputs = (steps[-1],)
            steps.append(Step(inputs, call.shape[1:], call, number, rules[-1] if rules else None))
            made.append(steps[-1])

        self.outputs = [made[number] for number in self._returned]
        used = set(self.outputs)
        for step in reversed(steps):
            used.update(step.inputs if step in used else ())
        self.steps = [step for step in steps if step in used]
        self.kept = {
            *self.outputs,
            *(source for step in self.steps if _reads_unchanged_cells(step) for source in step.inputs),
        }
        """The steps whose values on the unchanged frame are needed."""

    def replay(self, image: Tensor) -> Iterator[tuple[int, Tensor]]:
        """Each call's number and result on an image. A later call may overwrite the result."""
        last_reader = {each: number for number, call in enumerate(self._calls) for each in call.inputs}
        values = {0: image}
        yield 0, image
        for number, call in enumerate(self._calls[1:], 1):
            values[number] = call.run([values[each] for each in call.inputs], keep_inputs=False)
            yield number, values[number]
            for each in call.inputs:
                if last_reader[each] == number:
                    del values[each]


def _reads_unchanged_cells(step: Step) -> bool:
    return step.rule is None or step.rule.taps is not None or len(step.inputs) > 1


def _absorb(step: Step, call: Call, rule: Rule) -> bool:
    """Fold a scaling or an activation into the convolution before it, if that is what `step` is."""
    kernel = step.rule and step.rule.compute
    if not isinstance(kernel, Convolution) or kernel.activation or call.shape[1:] != step.shape:
        return False
    if call.name in ACTIVATIONS:
        kernel = dataclasses.replace(kernel, activation=call.name)
    elif call.name in AFFINE and sum(not isinstance(item, Tensor | float | int) for item in call.args[:2]) == 1:
        far = 2.0**40  # so far out that the shift does not disturb the measured slope
        shift, bias, distant = rule.compute(
            kernel.bias * kernel.bias.new_tensor([[0], [1], [0]]) + kernel.bias.new_tensor([[0], [0], [far]])
        )
        slope = (distant - shift) / far
        kernel = dataclasses.replace(kernel, weight=kernel.weight * slope.view(-1, 1, 1, 1), bias=bias.contiguous())
    else:
        return False
    assert step.rule is not None
    step.rule = Rule(kernel, step.rule.taps)
    return True
