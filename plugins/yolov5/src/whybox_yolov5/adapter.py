"""YOLOv5's preprocessing, decoding and selection, as YORU has them."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whybox import Detection, ModelOptions, ModelSource, Reference, WhyboxError
from whybox.arrays import Array
from whybox.errors import Message, Remedy
from whybox.geometry import xyxy_from_centres
from whybox.grids import yolo_boxes
from whybox.torchkit import Cells, GridAdapter, Level, choose_device, running
from whybox.transform import Transform, letterbox
from whybox.yoru import yoru_feeds_rgb, yoru_reference
from whybox_yolov5.layers import Segment
from whybox_yolov5.loading import input_channels, load_network, yoru_can_load

YORU_SIZE = 640
YORU_MAX_DET = 1000
NMS_CONF = 0.25
MAX_INTO_NMS = 30_000


class Yolov5Adapter(GridAdapter):
    """A candidate's raw numbers are the logits of x, y, w, h, objectness and each class."""

    family = "YOLOv5"
    candidate_kind = "anchor"
    anchors_first = True
    pastes_edits = True
    values = ("confidence", "cls_prob", "obj_prob", "cls_logit", "obj_logit")
    confidence_is = "objectness times class probability"

    @torch.inference_mode(False)  # weights made in a caller's inference mode would give no gradients
    def __init__(self, source: ModelSource, options: ModelOptions) -> None:
        network, trained_size = load_network(source, choose_device(options.device))
        options = options.following("imgsz", in_file=trained_size, in_yoru=YORU_SIZE)
        options = options.following("max_det", in_file=None, in_yoru=YORU_MAX_DET)
        super().__init__(network, dict(network.named_modules()), options)
        self._size = options.imgsz if isinstance(options.imgsz, int) else YORU_SIZE
        self.max_det = options.max_det if isinstance(options.max_det, int) else YORU_MAX_DET
        self._path = source.path if yoru_can_load(source) else None
        head = network.model[-1]
        self._strides = np.array(head.stride.tolist(), np.float32)
        self._anchor_sizes = head.anchors.cpu().numpy() * self._strides[:, None, None]
        self.levels = [
            Level(int(stride), f"model.{origin % (len(network.model) - 1)}", int(head.na))
            for stride, origin in zip(self._strides, head.f, strict=True)
        ]
        self.reach = yolo_boxes.reach_of_anchors(self._anchor_sizes)
        names = getattr(network, "names", None)
        if not isinstance(names, dict):
            names = {} if names is None else dict(enumerate(names))
        self.class_names = {class_id: str(names.get(class_id, class_id)) for class_id in range(int(head.nc))}
        self._rgb = yoru_feeds_rgb() if options.rgb is None else options.rgb
        self.channel_order = "RGB" if self._rgb else "BGR"
        channels = input_channels(network)
        if channels == 1:
            self.channel_order = "grey"
            self._path = None  # YORU gives every model three channels
        elif channels != 3:
            raise WhyboxError(
                "model_unsupported",
                f"{source} takes images of {channels} channels. Give a colour or grey model.",
            )
        if self.torch_device.type == "cuda" and not options.fp32:
            self.precision = "fp16"
            self.frames_at_once = 1  # as in YORU: in float16, a batch moves a score by a few thousandths
        if self.channel_order == "BGR":
            switch = Remedy("{--rgb} switches.", action="switch_rgb")
            self.notes = (Message("Frames go in as BGR, as in YORU, although YOLOv5 trains on RGB.", switch),)
        if self._size != YORU_SIZE:
            as_in_yoru = Remedy("{--imgsz} yoru gives YORU's detections.")
            self.notes += (Message(f"Frames go in at {self._size} px, and in YORU at {YORU_SIZE} px.", as_in_yoru),)
        if isinstance(head, Segment):
            self.notes += ("Only boxes are explained. Masks are not computed.",)

    @property
    def floor(self) -> float:
        return min(self.options.conf, NMS_CONF)

    def transform(self, frame_shape: tuple[int, int]) -> Transform:
        step = int(self._strides.max())
        gain = self._size / max(frame_shape)
        height, width = (math.ceil(max(1, int(side * gain)) / step) * step for side in frame_shape)
        fitted = letterbox("yolov5_letterbox", frame_shape, (height, width))
        ratio = fitted.box_scale[0]
        # YOLOv5 takes back the padding as if the resized frame had not been rounded to whole pixels.
        offset = ((width - frame_shape[1] * ratio) / 2, (height - frame_shape[0] * ratio) / 2)
        return dataclasses.replace(fitted, box_offset=offset)

    def held_maps(self, inputs: Tensor, hold: Detection) -> Sequence[Tensor]:
        network: Any = self.trunk
        head = network.model[-1]
        level = self.level_of(hold)
        feeding_layer = head.f[level] % (len(network.model) - 1)
        held_map = head.m[level](network(inputs, feeding_layer))
        return [held_map] * len(self.levels)

    def best_scores(self, raw: Tensor) -> Tensor:
        return raw[:, 4].contiguous().sigmoid()

    def scores(self, raw: Tensor) -> dict[str, Tensor]:
        probabilities = raw.sigmoid().float()
        return {
            "confidence": probabilities[:, 5:] * probabilities[:, 4:5],
            "cls_prob": probabilities[:, 5:],
            "obj_prob": probabilities[:, 4],
            "cls_logit": raw[:, 5:].float(),
            "obj_logit": raw[:, 4].float(),
        }

    def boxes(self, raws: Sequence[Tensor], cells: Cells, transform: Transform) -> Array:
        shares = raws[0].sigmoid()[:, :4].float().cpu().numpy()
        return xyxy_from_centres(yolo_boxes.from_anchors(shares, cells, self._strides, self._anchor_sizes))

    def suppress(self, boxes: Array, scores: Array, classes: Array, transform: Transform) -> Array:
        best = np.argsort(-scores, kind="stable")[:MAX_INTO_NMS]
        kept = best[super().suppress(boxes[best], scores[best], classes[best], transform)][: self.max_det]
        return np.asarray(kept[scores[kept] >= self.options.conf])

    def in_other_precision(self) -> Yolov5Adapter | None:
        if self.torch_device.type != "cuda":
            return None
        other = copy.copy(self)
        other.precision = "fp16" if self.precision == "fp32" else "fp32"
        return other

    def reference(self) -> Reference | None:
        yoru = yoru_reference("yolov5", self._path, self.options)
        if yoru is None:
            return None
        name = yoru.name
        as_in_yoru = copy.copy(self)
        if (self._size, self.max_det) != (YORU_SIZE, YORU_MAX_DET):
            as_in_yoru._size = YORU_SIZE
            as_in_yoru.max_det = YORU_MAX_DET
            name += f" at {YORU_SIZE} px"
        if self.torch_device.type == "cuda" and self.precision == "fp32":
            as_in_yoru.precision = "fp16"
            name += " in float16"
        # Under our cuDNN settings, as another convolution algorithm rounds float16 otherwise.
        detect = running(self.torch_device)(yoru.detect)
        return Reference(name, detect, compare_with=None if name == yoru.name else as_in_yoru)

    def stored_options(self) -> dict[str, Any]:
        return {
            **super().stored_options(),
            "rgb_input": self._rgb,
            **self.options.model_dump(include={"fp32"}, exclude_unset=True),
        }

    def settings(self) -> dict[str, Any]:
        own = {
            "backend": "yolov5",
            "input_size": self._size,
            "nms_conf": self.floor,
            "max_det": self.max_det,
        }
        return {**own, **super().settings()}
