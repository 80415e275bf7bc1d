"""A network as steps on cells, for one shape of input."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence

from torch import Tensor

from whybox.torchkit._engine.replay import Program
from whybox.torchkit._engine.rewrites import absorb, before_upsampling
from whybox.torchkit._engine.rules import Step, rules_for
from whybox.torchkit._engine.trace import trace
from whybox.torchkit._engine.workers import worker_count

_HEAVY_STEP = 2**22


class Graph:
    """`steps` begins with the image, and has only what the `outputs` are made from."""

    def __init__(self, network: Callable[[Tensor], Sequence[Tensor]], image: Tensor) -> None:
        calls, returned = trace(network, image)
        self.device = image.device
        readers = Counter([*returned, *(number for call in calls for number in call.inputs)])
        steps = [Step((), calls[0].shape[1:], calls[0], 0)]
        made = [steps[0]]
        for number, call in enumerate(calls[1:], 1):
            inputs = tuple(made[each] for each in call.inputs)
            sources = [calls[each] for each in call.inputs]
            rules = rules_for(call, sources, all_whole=all(step.is_whole for step in inputs))
            if rules and len(inputs) == 1 and readers[call.inputs[0]] == 1 and absorb(inputs[0], call, rules[0]):
                inputs[0].call = call
                inputs[0].number = number
                made.append(inputs[0])
                continue
            for rule in (rules or [])[:-1]:
                assert rule.taps is not None
                shape = (call.shape[1], *(taps.places.shape[1] for taps in rule.taps))
                steps.append(Step(inputs, shape, call, None, rule))
                inputs = (steps[-1],)
            steps.append(Step(inputs, call.shape[1:], call, number, rules[-1] if rules else None))
            made.append(steps[-1])

        self.program = Program(steps, returned)
        steps = [new for step in steps for new in before_upsampling(step)]
        self.outputs = [made[number] for number in returned]
        used = set(self.outputs)
        for step in reversed(steps):
            used.update(step.inputs if step in used else ())
        self.steps = [step for step in steps if step in used]
        self.kept = {
            *self.outputs,
            *(source for step in self.steps if _reads_unchanged_cells(step) for source in step.inputs),
        }
        """The steps whose values on the unchanged frame are needed."""
        # A heavy network's steps keep all cores busy by themselves, and each worker would add a gigabyte.
        heavy = max(math.prod(step.shape) for step in self.steps) > _HEAVY_STEP
        self.workers = 1 if heavy else worker_count(self.device)


def _reads_unchanged_cells(step: Step) -> bool:
    return step.number is None or step.rule is None or step.rule.taps is not None or len(step.inputs) > 1
