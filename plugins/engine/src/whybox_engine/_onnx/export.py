"""An export on images of one shape: its constants, the shapes of its other values, and where its convolutions end."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from whybox.arrays import Array
from whybox_engine._onnx.pieces import Piece
from whybox_engine._steps import Unsupported

_LARGEST_SETTING = 64
"""Numbers. A constant with more is a weight, on whose values no shape depends."""
_HARD_TO_INFER = ("MaxPool", "AveragePool", "Resize")
"""ONNX's rules for shapes count a pool's last window that ONNX Runtime drops, and in onnx 1.16 fail on a Resize."""


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


class Export:
    """`nodes` are those that the first output is made from, and that depend on the pixels."""

    def __init__(self, exported: bytes, shape: Sequence[int]) -> None:
        self._model = onnx.load_model_from_string(exported)
        graph = self._model.graph
        self.constants: dict[str, Array] = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        del graph.initializer[:]
        (self.image,) = (each.name for each in graph.input if each.name not in self.constants)
        self.output: str = graph.output[0].name
        self._types = {self.image: helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, shape)}
        self._opset = max(each.version for each in self._model.opset_import if each.domain in ("", "ai.onnx"))
        changing = [node for node in behind([self.output], graph.node) if not self._settled(node)]
        self.nodes = behind([self.output], changing)

    def shape(self, name: str) -> tuple[int, ...] | None:
        """None if it is not known beforehand."""
        tensor = self._types[name].tensor_type
        known = tensor.HasField("shape") and all(side.HasField("dim_value") for side in tensor.shape.dim)
        return tuple(side.dim_value for side in tensor.shape.dim) if known else None

    def is_map(self, name: str) -> bool:
        shape = self.shape(name) or ()
        is_float = self._types[name].tensor_type.elem_type == onnx.TensorProto.FLOAT
        return len(shape) == 4 and shape[0] == 1 and 0 not in shape and bool(is_float)

    def changing(self, names: Iterable[str]) -> list[str]:
        """Those that depend on the pixels, each once."""
        return [name for name in dict.fromkeys(names) if name and name not in self.constants]

    def piece(self, nodes: Sequence[onnx.NodeProto], inputs: Sequence[str], output: str) -> Piece:
        kinds = {name: self._types[name].tensor_type.elem_type for name in inputs}
        return Piece(self._model, nodes, kinds, output, self.constants)

    def cut(self) -> tuple[list[onnx.NodeProto], list[str], list[onnx.NodeProto]]:
        """The nodes up to the last convolutions on the image's grids, the maps that they give, and the other nodes."""
        convolutions = [
            node.output[0] for node in self.nodes if node.op_type == "Conv" and self._is_grid(node.output[0])
        ]
        body = behind(convolutions, self.nodes)
        made = {self.image, *(name for node in body for name in node.output)}
        rest = [node for node in self.nodes if made.isdisjoint(node.output)]
        maps = [name for name in self.changing(name for node in rest for name in node.input) if name in made]
        if not body or not rest or not all(map(self.is_map, maps)):
            raise Unsupported("it does not consist of convolutions and then a decoding of their maps")
        return body, maps, rest

    def stride(self, name: str) -> int | None:
        """Of a map that lies on one of the image's grids."""
        image = np.array(self.shape(self.image))[2:]
        grid = (self.shape(name) or ())[2:]
        return next((2**level for level in range(12) if tuple(-(-image // 2**level)) == grid), None)

    def _is_grid(self, name: str) -> bool:
        return self.is_map(name) and self.stride(name) is not None

    def _settled(self, node: onnx.NodeProto) -> bool:
        """Work out the node's results if they are constants, and otherwise their shapes."""
        given = attributes(node)
        if node.domain not in ("", "ai.onnx") or any(isinstance(each, onnx.GraphProto) for each in given.values()):
            raise Unsupported(f"it has a node of the kind {node.op_type}")
        if node.op_type == "Constant" and "value" in given:
            self.constants[node.output[0]] = numpy_helper.to_array(given["value"])
        elif not self.changing(node.input):
            self.constants |= {name: self.piece([node], [], name)() for name in node.output if name}
        elif node.op_type == "Shape" and (shape := self.shape(node.input[0])) is not None:
            self.constants[node.output[0]] = np.array(shape[given.get("start") : given.get("end")], np.int64)
        else:
            self._types |= self._tried(node) if node.op_type in _HARD_TO_INFER else self._inferred(node)
            return False
        return True

    def _tried(self, node: onnx.NodeProto) -> dict[str, onnx.TypeProto]:
        """The shapes that the node gives for zeros."""
        if not self.is_map(node.input[0]):
            raise Unsupported(f"its {node.op_type} is not on a map")
        zeros = np.zeros(self.shape(node.input[0]) or (), np.float32)
        found = {name: self.piece([node], node.input[:1], name)(zeros) for name in node.output}
        return {name: _type_of(value) for name, value in found.items()}

    def _inferred(self, node: onnx.NodeProto) -> dict[str, onnx.TypeProto]:
        types = {name: self._types[name] for name in self.changing(node.input)}
        settings = {}
        for name in set(node.input) & self.constants.keys():
            value = self.constants[name]
            types[name] = _type_of(value)
            if value.size <= _LARGEST_SETTING:
                settings[name] = numpy_helper.from_array(value, name)
        schema = onnx.defs.get_schema(node.op_type, self._opset)
        types[""] = onnx.TypeProto()  # an input that is left out
        found = onnx.shape_inference.infer_node_outputs(schema, node, types, settings)
        return {name: found.get(name, onnx.TypeProto()) for name in node.output}


def _type_of(value: Array) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def behind(names: Iterable[str], nodes: Sequence[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Those of the nodes that some values are made from, in order."""
    used = set(names)
    found = []
    for node in reversed(nodes):
        if not used.isdisjoint(node.output):
            found.append(node)
            used.update(filter(None, node.input))
    return found[::-1]
