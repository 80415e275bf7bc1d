"""A network as steps on cells, for one shape of input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from whybox_engine._rewrites import absorb, before_upsampling
from whybox_engine._steps import Rule, Step, Whole


@dataclass(frozen=True)
class Node:
    """One result as a framework has it. `inputs` are the numbers of earlier nodes, and number 0 is the image."""

    inputs: tuple[int, ...]
    shape: tuple[int, ...]
    is_map: bool
    whole: Whole | None
    rules: Callable[[], list[Rule] | None]
    """The steps that make it up, or None if it needs whole tensors. It is asked only where all are maps."""
    is_convolution: bool = False


@dataclass(frozen=True, eq=False)
class Graph:
    """`steps` begins with the image, and has only what the `outputs` are made from."""

    steps: Sequence[Step]
    outputs: Sequence[Step]

    @classmethod
    def of(cls, nodes: Sequence[Node], returned: Sequence[int]) -> Graph:
        readers = Counter([*returned, *(number for node in nodes for number in node.inputs)])
        steps = [Step((), nodes[0].shape[1:], number=0)]
        made = [steps[0]]
        for number, node in enumerate(nodes[1:], 1):
            inputs = tuple(made[each] for each in node.inputs)
            rules = _rules(node, inputs)
            alone = len(inputs) == 1 and readers[node.inputs[0]] == 1 and node.shape[1:] == inputs[0].shape
            if rules and alone and absorb(inputs[0], rules[0]):
                made.append(inputs[0])
            else:
                steps += _steps(node, inputs, rules)
                made.append(steps[-1])
            made[-1].number = number
        steps = [new for step in steps for new in before_upsampling(step)]
        outputs = [made[number] for number in returned]
        return cls(behind(outputs, steps), outputs)

    def copy(self) -> Graph:
        """With steps that can be changed. Their operations are shared."""
        copies: dict[Step, Step] = {}
        for step in self.steps:
            copies[step] = replace(step, inputs=tuple(copies[each] for each in step.inputs))
        return Graph(list(copies.values()), [copies[each] for each in self.outputs])


def behind(results: Sequence[Step], steps: Sequence[Step]) -> list[Step]:
    """Those of the steps that the results are made from, in order and with the results."""
    used = set(results)
    for step in reversed(steps):
        used.update(step.inputs if step in used else ())
    return [step for step in steps if step in used]


def _rules(node: Node, inputs: Sequence[Step]) -> list[Rule] | None:
    if not node.is_map or not all(step.is_map for step in inputs):
        return None
    # What is whole anyway may be no image at all, as in attention.
    if all(step.is_whole for step in inputs) and not node.is_convolution:
        return None
    return node.rules()


def _steps(node: Node, inputs: tuple[Step, ...], rules: list[Rule] | None) -> list[Step]:
    if rules is None:
        return [Step(inputs, node.shape[1:] if node.is_map else node.shape, node.whole, is_map=node.is_map)]
    steps = []
    for rule in rules:
        if rule.order is not None:
            inputs = tuple(inputs[place] for place in rule.order)
        sides = [taps.places.shape[1] for taps in rule.taps] if rule.taps else node.shape[2:]
        steps.append(Step(inputs, (node.shape[1], *sides), rule.operation, rule.taps))
        inputs = (steps[-1],)
    return steps
