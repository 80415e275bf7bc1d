"""The anchor-free YOLOs: upright or rotated boxes, selected by NMS or end to end."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whybox import Detection, Reference
from whybox.arrays import Array, Image
from whybox.dense import Candidates
from whybox.errors import Message, Remedy
from whybox.geometry import xyxy_from_centres
from whybox.grids import yolo_boxes
from whybox.nms import top_pairs
from whybox.torchkit import Cells, GridAdapter, Level
from whybox.transform import Transform
from whybox.ultralytics_input import rectangular_letterbox
from whybox_ultralytics import vendor
from whybox_ultralytics.loading import Network
from whybox_ultralytics.reference import reference_for
from whybox_ultralytics.trunk import Trunk

MAX_INTO_NMS = 30_000


class YoloAdapter(GridAdapter):
    """A level's maps are the class logits, the box and, for rotated boxes, the angle.

    The box is the distance in cells from the cell's centre to its left, top, right and bottom side:
    four numbers in YOLO26, and elsewhere four distributions over `bins` whole distances.
    """

    values = ("confidence", "cls_prob", "cls_logit")
    confidence_is = "class probability"
    pastes_edits = True

    def __init__(self, network: Network) -> None:
        head = network.head
        self.rotated = network.task == "obb"
        prefix = "one2one_" if network.end_to_end else ""
        self._branch_names = ("cv3", "cv2", "cv4") if self.rotated else ("cv3", "cv2")
        branches = [getattr(head, prefix + name) for name in self._branch_names]
        super().__init__(Trunk(network.module, branches), dict(network.module.named_modules()), network.options)
        self._network = network
        self.channel_order = network.channel_order
        self.max_det = network.max_det
        self.bins = int(head.reg_max)
        self.multi_label = network.end_to_end
        self.suppresses = self.uses_iou = not network.end_to_end
        self.reach = yolo_boxes.reach_of_sides(self.bins)
        self.class_names = network.class_names
        self._strides = np.array(head.stride.tolist(), np.float32)
        self.levels = [
            Level(int(stride), layer) for stride, layer in zip(self._strides, network.feeding_layers(), strict=True)
        ]
        self._plain_angle = type(head).__name__ == "OBB26"
        self._first_quadrant = vendor.version().startswith("8.3.")
        kind = {"detect": "", "obb": " OBB"}.get(network.task, f" {network.task}")
        self.family = f"Ultralytics YOLO{kind}{', end to end' if network.end_to_end else ''}"
        if network.task == "segment":
            self.notes += ("Only boxes are explained. Those whose masks are empty, which predict drops, are kept.",)
        if network.other_head:
            other = Remedy("{--adapter} ultralytics-end-to-end explains the one-to-one head.")
            self.notes += (Message("This is the one-to-many head with NMS, as in Ultralytics' predict.", other),)

    def transform(self, frame_shape: tuple[int, int]) -> Transform:
        return _transform(frame_shape, self._network.size, self._network.stride)

    def held_maps(self, inputs: Tensor, hold: Detection) -> Sequence[Tensor]:
        assert isinstance(self.trunk, Trunk)
        return [self.trunk.first_branch(inputs, self.level_of(hold))] * len(self.levels)

    def best_scores(self, raw: Tensor) -> Tensor:
        return raw.amax(dim=1).sigmoid()

    def scores(self, raw: Tensor) -> dict[str, Tensor]:
        probabilities = raw.sigmoid()
        return {"confidence": probabilities, "cls_prob": probabilities, "cls_logit": raw}

    def boxes(self, raws: Sequence[Tensor], cells: Cells, transform: Transform) -> Array:
        spread = raws[1]
        if spread.shape[1] > 4:
            spread = spread.unflatten(1, (4, self.bins)).softmax(dim=2) @ torch.arange(self.bins).to(spread)
        sides = spread.cpu().numpy()
        if self.rotated:
            turn = raws[2] if self._plain_angle else (raws[2].sigmoid() - 0.25) * math.pi
            angle, cos, sin = (part.cpu().numpy() for part in (turn, turn.cos(), turn.sin()))
            obbs = np.hstack([yolo_boxes.from_turned_sides(sides, cos, sin, cells, self._strides), angle])
            return _into_first_quadrant(obbs) if self._first_quadrant else obbs
        if self.multi_label:
            return yolo_boxes.corners_from_sides(sides, cells, self._strides)
        return xyxy_from_centres(yolo_boxes.from_sides(sides, cells, self._strides))

    def select(self, table: Candidates, transform: Transform) -> tuple[Array, Array]:
        if not self.multi_label:
            return super().select(table, transform)
        limit = min(self._network.max_det, self.numbering(transform).count)
        return top_pairs(table.values["confidence"], self.floor, limit)

    def suppress(self, boxes: Array, scores: Array, classes: Array, transform: Transform) -> Array:
        best = np.argsort(-scores, kind="stable")[:MAX_INTO_NMS]
        return best[super().suppress(boxes[best], scores[best], classes[best], transform)][: self.max_det]

    def detect(self, frame: Image) -> list[Detection]:
        with self.inference():
            inputs, transform = self.batch([frame])
            maps = self.trunk(inputs)
            per_level = len(self._branch_names)
            # The head's own reduction of all cells at once: that of a few rows can round otherwise.
            spreads = maps[1::per_level]
            sides = self._network.head.dfl(torch.cat([spread.flatten(2) for spread in spreads], dim=2))
            parts = sides.split([spread[0, 0].numel() for spread in spreads], dim=2)
            maps[1::per_level] = [part.unflatten(2, like.shape[2:]) for part, like in zip(parts, spreads, strict=True)]
            return list(self.finish(maps, transform, None).detections)

    def reference(self) -> Reference:
        return reference_for(self._network)

    def settings(self) -> dict[str, Any]:
        return {**self._network.settings(), **super().settings()}


@functools.lru_cache(maxsize=64)
def _transform(frame_shape: tuple[int, int], size: tuple[int, int], stride: int) -> Transform:
    """The way back differs among Ultralytics' versions, so it is read off what theirs does to a unit box."""
    fitted = rectangular_letterbox(frame_shape, size, stride)
    unit = np.array([[0.0, 0.0, 1.0, 1.0]])
    x, y, width, height = vendor.load("utils.ops").scale_boxes(fitted.input_shape, unit, frame_shape, xywh=True)[0]
    return dataclasses.replace(
        fitted, box_scale=(float(1 / width), float(1 / height)), box_offset=(round(-x / width), round(-y / height))
    )


def _into_first_quadrant(obbs: Array) -> Array:
    """The same rectangles with angles in [0, π/2), as ultralytics 8.3 reports them."""
    angle = obbs[:, 4:]
    size = np.where(angle % math.pi >= math.pi / 2, obbs[:, 3:1:-1], obbs[:, 2:4])
    return np.hstack([obbs[:, :2], size, angle % (math.pi / 2)])
