"""ONNX exports of YOLO detectors, run as YORU runs them."""

from __future__ import annotations

import ast
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime

from whybox import Detection, ModelOptions, ModelSource, Prediction, Reference, WhyboxError
from whybox.arrays import Array, Image
from whybox.dense import Candidates, DenseAdapter
from whybox.geometry import xyxy_from_centres
from whybox.transform import Transform, letterbox
from whybox.yoru import yoru_reference

_DEFAULT_SIZE = 640
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class OnnxAdapter(DenseAdapter):
    """The first output has a row per candidate: cx, cy, w, h, objectness in YOLOv5, and the classes."""

    channel_order = "RGB"
    candidate_kind = "output row"
    no_gradients = "ONNX Runtime computes none; give the .pt checkpoint that it was exported from"

    def __init__(self, source: ModelSource, options: ModelOptions) -> None:
        super().__init__(options)
        self._source = source
        self._session = _session(source, options.device)
        self.device = "cuda" if "CUDAExecutionProvider" in self._session.get_providers() else "cpu"
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._read_input(metadata)
        names = ast.literal_eval(metadata.get("names", "{}"))
        listed = names.items() if isinstance(names, dict) else enumerate(names)
        self.class_names = {int(class_id): str(name) for class_id, name in listed}
        self._read_layout(metadata, self._rows(np.full((*self._size, 3), 114, np.uint8)))

    def _read_input(self, metadata: dict[str, str]) -> None:
        inputs = self._session.get_inputs()
        shape = inputs[0].shape if len(inputs) == 1 else []
        if len(shape) != 4 or shape[1] != 3 or inputs[0].type not in _INPUT_TYPES:
            found = ", ".join(f"{item.type} {item.shape}" for item in inputs)
            raise self._unsupported(f"it takes {found}, not one float image of N×3×H×W")
        trained = ast.literal_eval(metadata.get("imgsz", f"[{_DEFAULT_SIZE}, {_DEFAULT_SIZE}]"))
        height, width = (side if isinstance(side, int) else trained[axis] for axis, side in enumerate(shape[2:]))
        self._size = (height, width)
        self._batch = shape[0] if isinstance(shape[0], int) else 1
        self._input_name, self._dtype = inputs[0].name, _INPUT_TYPES[inputs[0].type]
        self.precision = "fp32" if self._dtype is np.float32 else "fp16"

    def _read_layout(self, metadata: dict[str, str], rows: Array) -> None:
        count, columns = rows.shape
        cells = sum(-(-self._size[0] // stride) * -(-self._size[1] // stride) for stride in (8, 16, 32))
        classes = len(self.class_names)
        self._objectness = columns == classes + 5 if classes else count > 1.5 * cells
        first_class = 5 if self._objectness else 4
        classes = classes or columns - first_class
        plausible = bool(self.class_names) or count >= cells
        if not plausible or classes < 1 or columns != first_class + classes or not _probabilities(rows[:, 4:]):
            raise self._unsupported(
                f"its output of {count} rows by {columns} is in neither the YOLOv5 nor the YOLOv8 layout"
            )
        self.class_names = self.class_names or {class_id: str(class_id) for class_id in range(classes)}
        self.family = f"ONNX, {'YOLOv5' if self._objectness else 'YOLOv8'} layout"
        self.values = ("confidence", "cls_prob", *(["obj_prob"] if self._objectness else []))
        self.confidence_is = "objectness times class probability" if self._objectness else "class probability"

    def _unsupported(self, why: str) -> WhyboxError:
        return WhyboxError(
            "model_unsupported",
            f"{self._source} cannot be explained: {why}. Export a YOLO detector without NMS, or give its .pt file.",
        )

    def transform(self, frame_shape: tuple[int, int]) -> Transform:
        return letterbox("yoru_onnx_letterbox", frame_shape, self._size)

    def network_input(self, frame: Image) -> Array:
        planes = self.transform(frame.shape[:2]).apply(frame).transpose(2, 0, 1)[::-1]
        return np.asarray(np.ascontiguousarray(planes) / np.float32(255))

    def _rows(self, frame: Image) -> Array:
        image = self.network_input(frame).astype(self._dtype, copy=False)[None]
        batch = image if self._batch == 1 else image.repeat(self._batch, axis=0)
        (output,) = self._session.run([self._session.get_outputs()[0].name], {self._input_name: batch})
        if not isinstance(output, np.ndarray) or output.ndim != 3:
            raise self._unsupported(f"its output has the shape {np.shape(output)}, which is no table of boxes")
        rows = output[0].astype(np.float32, copy=False)
        return np.asarray(rows.T if rows.shape[0] < rows.shape[1] else rows)

    def _confidence(self, rows: Array) -> Array:
        return rows[:, 4:5] * rows[:, 5:] if self._objectness else rows[:, 4:]

    def _table(self, rows: Array, index: Array) -> Candidates:
        rows = rows[index]
        values = {"confidence": self._confidence(rows), "cls_prob": rows[:, -len(self.class_names) :]}
        if self._objectness:
            values["obj_prob"] = rows[:, 4]
        return Candidates(index, xyxy_from_centres(rows), values)

    def all_candidates(self, frame: Image) -> Candidates:
        rows = self._rows(frame)
        return self._table(rows, np.arange(len(rows)))

    def suppress(self, boxes: Array, scores: Array, classes: Array, transform: Transform) -> Array:
        return super().suppress(transform.boxes_to_frame(boxes), scores, classes, transform)

    def detect(self, frame: Image) -> list[Detection]:
        return list(self.predict([frame])[0].detections)

    def predict(self, frames: Sequence[Image], hold: Detection | None = None) -> list[Prediction]:
        predictions = []
        for frame in frames:
            rows = self._rows(frame)
            # Objectness bounds the confidence from above, and NaN is let through to be reported.
            wanted = ~((rows[:, 4] if self._objectness else self._confidence(rows).max(axis=1)) <= self.floor)
            if hold and hold.candidate and 0 <= hold.candidate.index < len(rows):
                wanted[hold.candidate.index] = True
            table = self._table(rows, np.flatnonzero(wanted))
            predictions.append(self.conclude(table, self.transform(frame.shape[:2]), hold))
        return predictions

    def reference(self) -> Reference | None:
        return yoru_reference("onnx", self._source.path, self.options)

    def settings(self) -> dict[str, Any]:
        return {
            "backend": "onnx",
            "input_size": list(self._size),
            "nms_conf": self.floor,
            "max_det": None,
            "onnxruntime": onnxruntime.__version__,
        }


def _probabilities(values: Array) -> bool:
    return not ((values < -1e-3) | (values > 1 + 1e-3)).any()


def _session(source: ModelSource, device: str) -> Any:
    providers: list[Any] = ["CPUExecutionProvider"]
    if device != "cpu" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": int(device.partition(":")[2] or 0)}))
    elif device.startswith("cuda"):
        raise WhyboxError(
            "invalid_config",
            "This ONNX Runtime has no CUDA. Install onnxruntime-gpu in its place, or use --device cpu.",
        )
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(os.fspath(source.path or ""), options, providers=providers)
