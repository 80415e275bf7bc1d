"""The one-stage families: SSD, RetinaNet and FCOS."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import clip_boxes_to_image

from whybox import Detection, ModelOptions
from whybox.arrays import Array
from whybox.dense import Candidates
from whybox.torchkit import Cells, GridAdapter, Level
from whybox.transform import Transform
from whybox_torchvision.base import TorchvisionAdapter
from whybox_torchvision.loading import Detector
from whybox_torchvision.trunks import FcosTrunk, GridTrunk, RetinaNetTrunk, SsdTrunk


class OneStageAdapter(TorchvisionAdapter, GridAdapter):
    """A candidate's raw numbers are a logit for each label in the first map, and four for its box in the second."""

    candidate_kind = "anchor"
    trunk_type: type[GridTrunk]
    other_logits = 0
    """How many of a candidate's numbers in the first map follow those of the labels."""

    def __init__(self, detector: Detector, options: ModelOptions) -> None:
        super().__init__(detector, options, self.trunk_type, detector.module.head, detector.module)
        shapes, _ = self.layout(self.usual)
        self.levels = [
            Level(self.layer_stride(layer, shape[1:], self.usual), layer, shape[0] // 4)
            for layer, shape in zip(self.level_layers, shapes[1::2], strict=True)
        ]
        self.name_classes(shapes[0][0] // self.levels[0].anchors - self.other_logits)
        self.refuse_unused_weights()

    @property
    def floor(self) -> float:
        # Not --conf: how torch's topk orders equal scores depends on the lower ones that it is given.
        return float(self.selector.score_thresh)

    def grid_shapes(self, transform: Transform) -> list[tuple[int, int]]:
        return [(shape[1], shape[2]) for shape in self.one_per_level(self.layout(transform)[0])]

    def held_maps(self, inputs: Tensor, hold: Detection) -> Sequence[Tensor]:
        assert isinstance(self.trunk, GridTrunk)
        level = self.level_of(hold)
        return [self.trunk.level_maps(level, self.trunk.features(inputs)[level])[0]] * len(self.levels)

    def decode(self, offsets: Tensor, anchors: Tensor) -> Any:
        return self.module.box_coder.decode_single(offsets, anchors)

    def boxes(self, raws: Sequence[Tensor], cells: Cells, transform: Transform) -> Array:
        boxes = self.decode(raws[1], self.layout(transform)[1][torch.from_numpy(cells.index)])
        return np.asarray(clip_boxes_to_image(boxes, transform.resized_shape).cpu())

    def label_scores(self, table: Candidates) -> Array:
        """The scores that compete for a place in the detections. The last columns are the classes'."""
        return table.values["confidence"]

    def groups(self, index: Array, columns: Array, transform: Transform) -> Array:
        """For pairs of a candidate and a label, the groups from each of which only the best go into NMS."""
        return self.numbering(transform).cells(index).level

    def select(self, table: Candidates, transform: Transform) -> tuple[Array, Array]:
        by_label = self.label_scores(table)
        rows, columns = np.nonzero(by_label > self.floor)
        scores = by_label[rows, columns]
        groups = self.groups(table.index[rows], columns, transform)
        shortlist = [rows[:0]]
        for group in np.unique(groups):
            (members,) = np.nonzero(groups == group)
            count = min(len(members), self.selector.topk_candidates)
            best = torch.from_numpy(scores[members]).to(self.torch_device).topk(count).indices
            shortlist.append(members[best.cpu().numpy()])
        pairs = np.concatenate(shortlist)
        pairs = pairs[self.suppress(table.boxes[rows[pairs]], scores[pairs], columns[pairs], transform)]
        classes = columns[pairs] - (by_label.shape[1] - len(self.class_names))
        return rows[pairs][classes >= 0], classes[classes >= 0]

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "topk_candidates": self.selector.topk_candidates}


class SsdAdapter(OneStageAdapter):
    candidate_kind = "default box"
    trunk_type = SsdTrunk
    frames_on_a_gpu = 8
    values = ("confidence", "cls_softmax", "cls_logit")
    confidence_is = "the class's softmax probability, background included"

    def scores(self, raw: Tensor) -> dict[str, Tensor]:
        return self.softmax_values(raw)

    def groups(self, index: Array, columns: Array, transform: Transform) -> Array:
        return columns

    def layer_stride(self, layer: str, grid_shape: tuple[int, ...], transform: Transform) -> int:
        steps = dict(zip(self.grid_shapes(transform), self.module.anchor_generator.steps or (), strict=False))
        return int(steps.get((grid_shape[0], grid_shape[1])) or super().layer_stride(layer, grid_shape, transform))

    def locate(self, index: int, transform: Transform) -> dict[str, Any]:
        found = super().locate(index, transform)
        found |= {"step": found["stride"], "box": found["anchor"]}
        return {key: found[key] for key in ("level", "step", "grid_y", "grid_x", "box")}


class RetinaNetAdapter(OneStageAdapter):
    """Each label has a sigmoid of its own. A background label is never reported, but competes with the rest."""

    trunk_type: type[GridTrunk] = RetinaNetTrunk
    values: tuple[str, ...] = ("confidence", "cls_prob", "cls_logit")
    confidence_is = "the class's probability"

    def __init__(self, detector: Detector, options: ModelOptions) -> None:
        super().__init__(detector, options)
        if self.first_label:
            self.values = (*self.values, "background")

    def confidence(self, probabilities: Tensor) -> Tensor:
        """Every label's score, from the sigmoids of the raw numbers."""
        return probabilities

    def best_scores(self, raw: Tensor) -> Tensor:
        return self.confidence(raw.sigmoid()).amax(dim=1)

    def scores(self, raw: Tensor) -> dict[str, Tensor]:
        probabilities = raw.sigmoid()
        confidence = self.confidence(probabilities)
        classes = slice(self.first_label, confidence.shape[1])
        return {
            "confidence": confidence[:, classes],
            "cls_prob": probabilities[:, classes],
            "cls_logit": raw[:, classes],
            **({"background": confidence[:, 0]} if self.first_label else {}),
        }

    def label_scores(self, table: Candidates) -> Array:
        confidence = table.values["confidence"]
        return np.column_stack([table.values["background"], confidence]) if self.first_label else confidence


class FcosAdapter(RetinaNetAdapter):
    candidate_kind = "grid cell"
    trunk_type = FcosTrunk
    other_logits = 1
    confidence_is = "the square root of class probability times centre-ness"

    def confidence(self, probabilities: Tensor) -> Tensor:
        return (probabilities[:, :-1] * probabilities[:, -1:]).sqrt()

    def decode(self, offsets: Tensor, anchors: Tensor) -> Any:
        return self.module.box_coder.decode(offsets.relu(), anchors)
