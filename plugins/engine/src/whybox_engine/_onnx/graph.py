"""From an export's nodes to steps."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import onnx

from whybox_engine._graph import Graph, Node
from whybox_engine._onnx.export import Export
from whybox_engine._onnx.rules import Made, rules_for
from whybox_engine._steps import Activation, Rule, Sum, Unsupported, Whole

_ANALYTIC = {"Reshape", "Flatten", "Transpose", "Split", "Slice", "Squeeze", "Unsqueeze", "MatMul", "Mul", "Softmax"}


def graph_of(export: Export, nodes: Sequence[onnx.NodeProto], outputs: Sequence[str]) -> Graph:
    makers = {name: node for node in nodes for name in node.output}
    # ONNX has no SiLU: it is a Sigmoid and a Mul, which then count as one.
    groups = {name: [*filter(None, [_own_sigmoid(node, makers)]), node] for name, node in makers.items()}
    inputs = {name: export.changing(group[0].input) for name, group in groups.items()}
    used = set(outputs)
    for name in reversed(groups):
        used.update(inputs[name] if name in used else ())

    numbers = {export.image: 0}
    found = [Node((), export.shape(export.image) or (), True, None, lambda: None)]
    for name in filter(used.__contains__, groups):
        *sigmoid, node = groups[name]
        if (shape := export.shape(name)) is None:
            raise Unsupported(f"the shape of its {node.op_type} is not known beforehand")
        run = export.piece(groups[name], inputs[name], name)
        whole = Whole(run, node.op_type in _ANALYTIC and not sigmoid)
        rules = _silu if sigmoid else functools.partial(rules_for, Made(export, node, name, inputs[name], run))
        sources = tuple(numbers[each] for each in inputs[name])
        numbers[name] = len(found)
        found.append(Node(sources, shape, export.is_map(name), whole, rules, node.op_type == "Conv"))
    return Graph.of(found, [numbers[name] for name in outputs])


def _silu() -> list[Rule]:
    return [Rule(Sum(Activation("silu")))]


def _own_sigmoid(node: onnx.NodeProto, makers: dict[str, onnx.NodeProto]) -> onnx.NodeProto | None:
    """If the node multiplies a value by its sigmoid: the node that makes that."""
    if node.op_type != "Mul":
        return None
    for value, factor in (node.input, node.input[::-1]):
        if factor in makers and makers[factor].op_type == "Sigmoid" and makers[factor].input[0] == value:
            return makers[factor]
    return None
