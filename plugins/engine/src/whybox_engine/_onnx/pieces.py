"""Runs some of an export's nodes on ONNX Runtime."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from whybox.arrays import Array


class Piece:
    """From the values of `inputs`, of any shape, to that of `output`. The nodes' other inputs are `constants`."""

    def __init__(
        self,
        model: onnx.ModelProto,
        nodes: Sequence[onnx.NodeProto],
        inputs: Mapping[str, int],
        output: str,
        constants: Mapping[str, Array],
    ) -> None:
        self._model = model
        self._nodes = nodes
        self._inputs = inputs
        """Their names, and the ONNX types of their numbers."""
        self._output = output
        self._constants = {name: constants[name] for node in nodes for name in node.input if name in constants}

    @cached_property
    def _session(self) -> Any:
        graph = helper.make_graph(
            self._nodes,
            "piece",
            [helper.make_tensor_value_info(name, kind, None) for name, kind in self._inputs.items()],
            [helper.make_empty_tensor_value_info(self._output)],
            [numpy_helper.from_array(value, name) for name, value in self._constants.items()],
        )
        model = helper.make_model(graph, opset_imports=self._model.opset_import, ir_version=self._model.ir_version)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # the engine's workers have the cores
        return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])

    def __call__(self, *values: Array) -> Array:
        given = {name: np.asarray(value, order="C") for name, value in zip(self._inputs, values, strict=True)}
        result: Array = self._session.run(None, given)[0]
        return result
