"""ONNX exports of YOLO detectors and RT-DETR, run as YORU runs them or, where it cannot, as Ultralytics does."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime

from whybox import Detection, ModelOptions, ModelSource, Prediction, Reference, WhyboxError
from whybox.arrays import Array, Box, Image
from whybox.builtin._onnx_session import open_session
from whybox.builtin.onnx_layout import Layout, UnknownLayout, check_task, literal, read_layout
from whybox.dense import Candidates, DenseAdapter
from whybox.errors import Message, Remedy
from whybox.geometry import xyxy_from_centres
from whybox.media import MAX_PIXELS
from whybox.transform import Transform, as_grey, letterbox
from whybox.ultralytics_input import rectangular_letterbox, stretch
from whybox.yoru import yoru_reference

_DEFAULT_SIZE = 640
_ULTRALYTICS_MAX_DET = 300
_BUILT_IN_THRESHOLDS = (
    "Its thresholds were fixed at the export, as a rule at confidence 0.25. No setting brings weaker boxes back, "
    "so an AP is lower than that of its .pt file."
)
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class OnnxAdapter(DenseAdapter):
    """Reads the first output, whose `Layout` is found once, on a blank frame.

    An end-to-end export has sorted its rows by score already, so none of them is a candidate that could be held.
    """

    channel_order = "RGB"
    candidate_kind: str | None = "output row"
    no_gradients = "ONNX Runtime computes none; give the .pt checkpoint that it was exported from"

    def __init__(self, source: ModelSource, options: ModelOptions) -> None:
        super().__init__(options)
        self._source = source
        assert source.path is not None
        self.exported = source.path.read_bytes()
        self._session, self.device = open_session(source, self.exported, options.device)
        metadata = self._session.get_modelmeta().custom_metadata_map
        try:
            check_task(metadata)
            self._read_input(metadata)
            self.precision = _precision(metadata, self._dtype)
            self.class_names = _class_names(metadata)
            blank = self._run(np.full((self.channels, *self._size), 114 / 255, np.float32))
            self.layout = read_layout(metadata, len(self.class_names), self._size, blank)
        except UnknownLayout as why:
            raise WhyboxError(
                "model_unsupported",
                f"{source} cannot be explained: {why}. Give its .pt file, or export it again without NMS.",
            ) from why
        self._declare(self.layout)
        self._choose_cap(len(blank))

    def _choose_cap(self, output_rows: int) -> None:
        """YORU has no cap for the layouts that it reads. A list of detections is as long as it was exported."""
        self._listed = output_rows if self.layout.selected else None
        usual = None if self.layout.as_in_yoru else min(self._listed or _ULTRALYTICS_MAX_DET, _ULTRALYTICS_MAX_DET)
        self.options = self.options.following("max_det", in_file=self._listed, in_yoru=usual)
        self.max_det = self.options.max_det if isinstance(self.options.max_det, int) else usual
        if self._listed and self.max_det and self.max_det > self._listed:
            raise WhyboxError(
                "invalid_config",
                f"{self._source} was exported to list at most {self._listed:,} boxes.",
                Remedy("Export it again with a larger max_det, or leave out {--max-det}."),
            )

    def cut_off(self, detections: Sequence[Detection]) -> Message | None:
        warning = super().cut_off(detections)
        if warning and self.max_det == self._listed:
            return Message(f"{warning.cause} Export the model again with a larger max_det.")
        return warning

    def _declare(self, layout: Layout) -> None:
        """Set what the adapter says of itself."""
        self.class_names = {class_id: self.class_name(class_id) for class_id in range(layout.classes)}
        self.family = f"ONNX, {layout.name} layout"
        self.confidence_is = "objectness times class probability" if layout.objectness else "class probability"
        if layout.selected:
            self.candidate_kind = None
            self.multi_label = not layout.has_nms
            self.uses_iou = False
            self.notes = ("The export selects its own boxes, so no candidate can be held. Its .pt file allows that.",)
            if layout.has_nms:
                self.notes += (_BUILT_IN_THRESHOLDS,)
                self.fixed_thresholds = _BUILT_IN_THRESHOLDS
        elif layout.objectness:
            self.values = ("confidence", "cls_prob", "obj_prob")
        else:
            self.values = ("confidence", "cls_prob")

    def _read_input(self, metadata: dict[str, str]) -> None:
        """Find the size, the batch and the type of the image that the network takes."""
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or not _is_an_image(inputs[0]):
            found = ", ".join(f"{item.type} {item.shape}" for item in inputs)
            raise UnknownLayout(f"it takes {found}, not one float image of N×3×H×W or N×1×H×W")
        batch, channels, height, width = _fixed_sides(inputs[0])
        self.channels = channels or 3
        if self.channels == 1:
            self.channel_order = "grey"
        trained = np.broadcast_to(literal(metadata, "imgsz", _DEFAULT_SIZE), 2)
        self._size = (height or int(trained[0]), width or int(trained[1]))
        self._stride = None if height or width else int(literal(metadata, "stride", 32))
        self._choose_size()
        self.batch = batch or 1
        if self.batch * self._size[0] * self._size[1] > MAX_PIXELS:
            raise UnknownLayout(f"its input is over the limit of {MAX_PIXELS // 10**6} megapixels")
        self._input_name = inputs[0].name
        self._dtype = _INPUT_TYPES[inputs[0].type]

    def _choose_size(self) -> None:
        self.options = self.options.following("imgsz", in_file=None, in_yoru=max(self._size))
        if not isinstance(self.options.imgsz, int):
            return
        if self._stride is None:
            raise WhyboxError(
                "invalid_config",
                f"{self._source} was exported for {self._size[1]}×{self._size[0]} px only.",
                Remedy("Export it again at that size, or leave out {--imgsz}."),
            )
        side = math.ceil(self.options.imgsz / self._stride) * self._stride
        self._size = (side, side)

    def transform(self, frame_shape: tuple[int, int]) -> Transform:
        if self.layout.as_in_yoru:
            return letterbox("yoru_onnx_letterbox", frame_shape, self._size)
        if self.layout.task == "rtdetr":
            return stretch(frame_shape, self._size)
        return rectangular_letterbox(frame_shape, self._size, self._stride)

    def fit(self, frame: Image, transform: Transform) -> Array:
        """The frame at the input's size, as h×w×3."""
        return transform.apply(as_grey(frame) if self.channels == 1 else frame)

    def normalise(self, pixels: Array) -> Array:
        """Fitted pixels of any shape ...×3 as the network takes them. In memory, they lie channel by channel."""
        planes = np.ascontiguousarray(np.moveaxis(pixels, -1, 0)[::-1][: self.channels]) / np.float32(255)
        return np.asarray(np.moveaxis(planes, 0, -1))

    def network_input(self, frame: Image) -> Array:
        return self.normalise(self.fit(frame, self.transform(frame.shape[:2]))).transpose(2, 0, 1)

    def _run(self, planes: Array) -> Array:
        image = planes.astype(self._dtype, copy=False)[None]
        batch = image if self.batch == 1 else image.repeat(self.batch, axis=0)
        (output,) = self._session.run([self._session.get_outputs()[0].name], {self._input_name: batch})
        if not isinstance(output, np.ndarray) or output.ndim != 3 or not output.size:
            raise UnknownLayout(f"its output has the shape {np.shape(output)}, which is no table of boxes")
        return np.asarray(output[0], np.float32)

    def output(self, frame: Image) -> Array:
        return self._run(self.network_input(frame))

    def _boxes(self, rows: Array) -> Array:
        if self.layout.task == "obb":
            return rows[:, [0, 1, 2, 3, -1]]
        if self.layout.task == "rtdetr":
            height, width = self._size
            return xyxy_from_centres(rows) * np.array([width, height, width, height], np.float64)
        return rows[:, :4] if self.layout.selected else xyxy_from_centres(rows)

    def table(self, rows: Array, index: Array) -> Candidates:
        """From some rows of the output, and their numbers."""
        values = {"confidence": self.layout.confidence(rows), "cls_prob": self.layout.class_scores(rows)}
        if self.layout.objectness:
            values["obj_prob"] = rows[:, 4]
        return Candidates(index, self._boxes(rows), values)

    def all_candidates(self, frame: Image) -> Candidates:
        rows = self.layout.rows(self.output(frame))
        return self.table(rows, np.arange(len(rows)))

    def best_candidate(self, frame: Image, class_id: int, box: Box | None = None) -> Detection | None:
        if self.layout.selected:
            raise WhyboxError("model_unsupported", f"{self._source} cannot explain a miss. {self.notes[0]}")
        return super().best_candidate(frame, class_id, box)

    def suppress(self, boxes: Array, scores: Array, classes: Array, transform: Transform) -> Array:
        if self.layout.selected:
            return np.arange(len(boxes))[: self.max_det]
        if self.layout.as_in_yoru:
            return super().suppress(transform.boxes_to_frame(boxes), scores, classes, transform)[: self.max_det]
        return super().suppress(boxes, scores, classes, transform)[: self.max_det]

    def detect(self, frame: Image) -> list[Detection]:
        return list(self.predict([frame])[0].detections)

    def predict(self, frames: Sequence[Image], hold: Detection | None = None) -> list[Prediction]:
        return [self.prediction(self.output(frame), self.transform(frame.shape[:2]), hold) for frame in frames]

    def prediction(self, output: Array, transform: Transform, hold: Detection | None) -> Prediction:
        read = self._from_ranking if self.layout.selected else self._from_candidates
        return read(self.layout.rows(output), transform, hold)

    def _from_candidates(self, rows: Array, transform: Transform, hold: Detection | None) -> Prediction:
        # Objectness bounds the confidence from above, and NaN is let through to be reported.
        best = rows[:, 4] if self.layout.objectness else self.layout.class_scores(rows).max(axis=1)
        wanted = ~(best <= self.floor)
        if hold and hold.candidate and 0 <= hold.candidate.index < len(rows):
            wanted[hold.candidate.index] = True
        return self.conclude(self.table(rows[wanted], np.flatnonzero(wanted)), transform, hold)

    def _from_ranking(self, rows: Array, transform: Transform, hold: Detection | None) -> Prediction:
        rows = rows[~(rows[:, 4] <= self.floor)]
        is_its_class = rows[:, 5:6] == np.arange(self.layout.classes)
        confidence = rows[:, 4:5] * is_its_class
        table = Candidates(np.arange(len(rows)), self._boxes(rows), {"confidence": confidence})
        found = self.conclude(table, transform, None).detections
        return Prediction([dataclasses.replace(detection, candidate=None, values={}) for detection in found])

    def reference(self) -> Reference | None:
        if not self.layout.as_in_yoru or self.options.has_own_size_or_cap or self.channels == 1:
            return None
        # On a GPU, YORU's session has TF32 and algorithms of its own choice. Only on the CPU are the digits comparable.
        on_cpu = self.options.model_copy(update={"device": "cpu"})
        yoru = yoru_reference("onnx", self._source.path, on_cpu)
        if yoru is None or self.device == "cpu":
            return yoru
        return dataclasses.replace(yoru, name=f"{yoru.name} on the CPU", compare_with=OnnxAdapter(self._source, on_cpu))

    def settings(self) -> dict[str, Any]:
        return {
            "backend": "onnx",
            "layout": self.layout.name,
            "input_size": list(self._size),
            "nms_conf": self.floor,
            "max_det": self.max_det,
            "onnxruntime": onnxruntime.__version__,
        }


def _fixed_sides(tensor: onnxruntime.NodeArg) -> list[int | None]:
    """Its shape, with None for a side that may have any length."""
    return [side if isinstance(side, int) else None for side in tensor.shape]


def _is_an_image(tensor: onnxruntime.NodeArg) -> bool:
    sides = _fixed_sides(tensor)
    return len(sides) == 4 and sides[1] in (1, 3, None) and tensor.type in _INPUT_TYPES


def _precision(metadata: dict[str, str], input_type: type) -> str:
    """An export can take float32 and still compute in less."""
    arguments = literal(metadata, "args", {})
    if arguments.get("quantize") == 8:
        return "int8"
    if input_type is np.float16 or arguments.get("half") or arguments.get("quantize") == 16:
        return "fp16"
    return "fp32"


def _class_names(metadata: dict[str, str]) -> dict[int, str]:
    names = literal(metadata, "names", {})
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return {int(class_id): str(name) for class_id, name in numbered}
