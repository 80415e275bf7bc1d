"""What all of torchvision's detectors share: preprocessing, anchors, the last selection and the reference."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
import torchvision
from torch import Tensor, nn
from torchvision.models.detection.image_list import ImageList
from torchvision.transforms.functional import to_tensor

from whybox import Detection, ModelOptions, Reference, WhyboxError
from whybox.arrays import Array, Image
from whybox.dense import DenseAdapter
from whybox.errors import Message, Remedy, describe
from whybox.nms import nms
from whybox.records import from_records
from whybox.torchkit import TorchAdapter, choose_device, using_every_weight
from whybox.transform import Transform
from whybox.yoru import yoru_reference
from whybox_torchvision.loading import FAMILIES, Detector
from whybox_torchvision.trunks import Trunk, by_key

YORU_KINDS = ("fasterrcnn", "maskrcnn", "ssd")
USUAL_FRAME = (480, 640)


class Resize(Transform):
    """torchvision multiplies boxes by the inverse scale, which rounds otherwise than dividing."""

    def boxes_to_frame(self, boxes: Array) -> Array:
        inverse = np.array(self.frame_shape, np.float32) / np.array(self.resized_shape, np.float32)
        return np.asarray(boxes * np.tile(inverse[::-1], 2))


def _blank_outputs(module: nn.Module, input_shape: tuple[int, int], device: torch.device) -> Any:
    """A module's outputs, for their shapes. A batch of no images costs nothing, but not every layer takes one."""
    with torch.no_grad():
        try:
            return module(torch.zeros(0, 3, *input_shape, device=device))
        except RuntimeError:
            return module(torch.zeros(1, 3, *input_shape, device=device))


class TorchvisionAdapter(TorchAdapter, DenseAdapter):
    """`head` is the convolutional head, `selector` the part of the detector that has the thresholds of its NMS."""

    channel_order = "RGB"
    multi_label = True
    uses_iou = False
    frames_on_a_gpu = 2  # one of 800×1333 px fills most GPUs' cores, and takes a gigabyte
    first_label: int
    """torchvision's label for class 0."""

    def __init__(
        self, detector: Detector, options: ModelOptions, trunk: type[Trunk], head: nn.Module, selector: Any
    ) -> None:
        device = choose_device(options.device)
        self.module = detector.module.to(device)
        self.selector = selector
        self._detector = detector
        self.family = FAMILIES[detector.kind].name
        self._layouts: dict[tuple[int, int], tuple[list[torch.Size], Tensor]] = {}
        backbone = self.module.backbone
        resizer = self.module.transform
        options = options.following("max_det", in_file=None, in_yoru=selector.detections_per_img)
        if isinstance(options.max_det, int):
            selector.detections_per_img = options.max_det
        self.max_det = selector.detections_per_img
        if isinstance(options.imgsz, int):
            self._set_size(resizer, options.imgsz)
        mean, std = (np.array(numbers, np.float32) for numbers in (resizer.image_mean, resizer.image_std))
        self._normalised = (np.arange(256, dtype=np.float32).repeat(3).reshape(256, 1, 3) / 255 - mean) / std

        self.usual = self.transform(USUAL_FRAME)
        outputs = _blank_outputs(backbone, self.usual.input_shape, device)
        self.keys = list(by_key(outputs))
        prefix = "backbone.fpn" if hasattr(backbone, "fpn") else "backbone"
        self.level_layers = [f"{prefix}.{key}" for key in outputs] if isinstance(outputs, dict) else ["backbone"]
        network = trunk(backbone, head, self.keys)
        taps = dict(zip(self.level_layers, network.taps, strict=True))
        super().__init__(network, {**dict(backbone.named_modules(prefix="backbone")), **taps}, options)
        try:
            self.layout(self.usual)
        except AttributeError as error:
            raise WhyboxError(
                "model_unsupported",
                f"This {self.family}'s head is not built like torchvision's ({describe(error)}). "
                "Give a function from a frame to its boxes, which is explained as a black box.",
            ) from error
        own_nms = f"NMS is the model's own, at IoU {selector.nms_thresh:g}."
        self.notes = (Message(own_nms, Remedy("{--iou} is ignored, as in YORU.")),)
        if options.conf < selector.score_thresh:
            own_floor = f"The model itself drops scores up to {selector.score_thresh:g}."
            self.notes += (Message(own_floor, Remedy("A lower {--conf} does not bring them back.")),)

    def _set_size(self, resizer: Any, long_side: int) -> None:
        if resizer.fixed_size is not None:
            raise WhyboxError(
                "invalid_config",
                f"The anchors of this {self.family} are made for {resizer.fixed_size[0]} px.",
                Remedy("Drop {--imgsz}."),
            )
        resizer.min_size = (long_side,)
        resizer.max_size = long_side

    def refuse_unused_weights(self) -> None:
        """A live module may have a part that torchvision's own has not. A checkpoint's weights are known to fit."""
        if self._detector.path is None:
            with self.inference(), using_every_weight(self.module, f"This {self.family}"):
                _blank_outputs(self.trunk, self.usual.input_shape, self.torch_device)
                self.run_heads_on_blank()

    def run_heads_on_blank(self) -> Any:
        """Run the layers that follow the trunk, if there are any, and give their output."""

    def name_classes(self, labels: int) -> None:
        self.first_label, self.class_names = self._detector.classes(labels)

    def transform(self, frame_shape: tuple[int, int]) -> Transform:
        resizer = self.module.transform
        if resizer.fixed_size is None:
            scale = min(resizer.min_size[-1] / min(frame_shape), resizer.max_size / max(frame_shape))
            height, width = (int(side * scale) for side in frame_shape)
        else:
            width, height = resizer.fixed_size
        if not (height and width):
            raise WhyboxError(
                "invalid_config",
                f"A frame of {frame_shape[1]}×{frame_shape[0]} is too thin for {self.family}, which would resize "
                f"it to {width}×{height}. Crop or pad it.",
            )
        step = resizer.size_divisible
        return Resize(
            kind="torchvision_resize",
            frame_shape=frame_shape,
            input_shape=(math.ceil(height / step) * step, math.ceil(width / step) * step),
            resized_shape=(height, width),
            box_scale=(width / frame_shape[1], height / frame_shape[0]),
            clip_boxes=False,
            fill=0,
        )

    def fit(self, frame: Image, transform: Transform) -> Array:
        return self.fit_batch([frame], transform)[0].cpu().numpy()

    def fit_batch(self, frames: Sequence[Image], transform: Transform) -> Tensor:
        """torchvision normalises before it resizes and pads, and its last digits depend on that order."""
        height, width = transform.resized_shape
        fitted = torch.zeros(len(frames), *transform.input_shape, 3, device=self.torch_device)
        for image, frame in zip(fitted, frames, strict=True):
            pixels = torch.from_numpy(cv2.LUT(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), self._normalised))
            planes = pixels.to(self.torch_device).permute(2, 0, 1).contiguous()
            resized = nn.functional.interpolate(planes[None], (height, width), mode="bilinear")
            image[:height, :width] = resized[0].permute(1, 2, 0)
        return fitted

    def normalise(self, pixels: Tensor) -> Tensor:
        return pixels

    def layout(self, transform: Transform) -> tuple[list[torch.Size], Tensor]:
        """The C×h×w shape of each of the trunk's maps, and every anchor, by level, y, x and shape."""
        shape = transform.input_shape
        if shape not in self._layouts:
            maps = _blank_outputs(self.trunk, shape, self.torch_device)
            generator = getattr(self.module, "rpn", self.module).anchor_generator
            (anchors,) = generator(ImageList(torch.empty(0, 3, *shape), [shape]), self.one_per_level(maps))
            self._layouts[shape] = [each.shape[1:] for each in maps], anchors
        return self._layouts[shape]

    def one_per_level(self, maps: Sequence[Any]) -> Sequence[Any]:
        """The first of each level's maps."""
        return maps[::2]

    def softmax_values(self, logits: Tensor) -> dict[str, Tensor]:
        """The `values` for rows of logits that begin with the background's."""
        probabilities = logits.softmax(dim=1)[:, 1:]
        return {"confidence": probabilities, "cls_softmax": probabilities, "cls_logit": logits[:, 1:]}

    def suppress(self, boxes: Array, scores: Array, classes: Array, transform: Transform) -> Array:
        # Scores under --conf can go first: they suppress and displace only lower ones.
        rows = np.flatnonzero(scores > self.options.conf)
        rows = rows[nms(boxes[rows], scores[rows], classes[rows], self.selector.nms_thresh)]
        return rows[: self.selector.detections_per_img]

    def reference(self) -> Reference:
        comparable = self._detector.kind in YORU_KINDS and not self.options.has_own_size_or_cap
        yoru = yoru_reference("torchvision", self._detector.path, self.options) if comparable else None
        found = yoru or Reference(f"torchvision {torchvision.__version__}", self._vendor_detect, self._vendor_input)

        def detect(frame: Image) -> Sequence[Detection]:
            with self.inference():
                return found.detect(frame)

        return dataclasses.replace(found, detect=detect)

    def _vendor_image(self, frame: Image) -> Any:
        return to_tensor(frame[..., ::-1].copy()).to(self.torch_device)

    def _vendor_input(self, frame: Image) -> Array:
        images, _ = self.module.transform([self._vendor_image(frame)])
        return np.asarray(images.tensors[0].cpu().numpy())

    def _vendor_detect(self, frame: Image) -> list[Detection]:
        (found,) = self.module([self._vendor_image(frame)])
        kept = (found["scores"] > self.options.conf) & (found["labels"] >= self.first_label)
        rows = torch.column_stack([found["boxes"], found["scores"], found["labels"] - self.first_label])
        return from_records(rows[kept].tolist(), self.class_names)

    def settings(self) -> dict[str, Any]:
        resizer = self.module.transform
        selector = self.selector
        own = {
            "backend": "torchvision",
            "model_type": self._detector.kind,
            "input_size": list(resizer.fixed_size or (resizer.min_size[-1], resizer.max_size)),
            "nms_conf": selector.score_thresh,
            "nms_iou": selector.nms_thresh,
            "max_det": selector.detections_per_img,
            "torchvision": str(torchvision.__version__),
        }
        return {**own, **super().settings()}
