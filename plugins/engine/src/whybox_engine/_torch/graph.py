"""From a torch network to its steps."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from whybox_engine._graph import Graph, Node
from whybox_engine._steps import Numbers, Unsupported, Whole
from whybox_engine._torch.rules import rules_for
from whybox_engine._torch.trace import Call, trace

_ANALYTIC = {
    *("view", "reshape", "flatten", "unflatten", "transpose", "permute", "split", "chunk", "unbind", "contiguous"),
    *("matmul", "bmm", "mul", "rmul", "softmax", "scaled_dot_product_attention"),
}


class Record:
    """The calls that a network made on one image."""

    def __init__(self, network: Callable[[Tensor], Sequence[Tensor]], image: Tensor) -> None:
        self._calls, self._returned = trace(network, image)
        self._device = image.device

    def graph(self) -> Graph:
        return Graph.of([self._node(call) for call in self._calls], self._returned)

    def _node(self, call: Call) -> Node:
        sources = [self._calls[each] for each in call.inputs]
        whole = Whole(functools.partial(_run_whole, call, sources), call.name in _ANALYTIC)
        rules = functools.partial(rules_for, call, sources, self._device)
        return Node(call.inputs, call.shape, call.is_map, whole, rules, call.name == "conv2d")

    def replay(self, image: Tensor) -> Iterator[Tensor]:
        """The image, and then each call's result on it."""
        readers = Counter(each for call in self._calls for each in call.inputs)
        values = {0: image}
        yield image
        for number, call in enumerate(self._calls[1:], 1):
            values[number] = call.run([values[each] for each in call.inputs])
            yield values[number]
            readers.subtract(call.inputs)
            values = {each: value for each, value in values.items() if readers[each]}


def _run_whole(call: Call, sources: Sequence[Call], *inputs: Numbers) -> Tensor:
    tensors = [torch.from_numpy(each) if isinstance(each, np.ndarray) else each for each in inputs]
    tensors = [source.laid_out(each) if source.is_map else each for source, each in zip(sources, tensors, strict=True)]
    with torch.no_grad():
        result = call.run(tensors)
    if result.shape != call.shape:
        raise Unsupported(f"the shape of its {call.name} depends on the pixels")
    return result
