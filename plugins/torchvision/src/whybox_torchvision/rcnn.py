"""Faster R-CNN and Mask R-CNN.

A candidate is a proposal. Its index is that of the anchor that the proposal came from, and its
locator has the proposal's box in input pixels. Holding it means pooling that same box, wherever the
proposal network would now put it. It is kept if the frame's own detections have one of the target's
class from that anchor.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import batched_nms, clip_boxes_to_image, remove_small_boxes

from whybox import Candidate, Detection, ModelOptions, Prediction, WhyboxError
from whybox.arrays import Array, Box, Image
from whybox.dense import AT_BOX_IOU, Candidates, best_row
from whybox.geometry import box_iou
from whybox.transform import Transform
from whybox_torchvision.base import TorchvisionAdapter
from whybox_torchvision.loading import Detector
from whybox_torchvision.trunks import RcnnTrunk

MIN_SIDE = 1e-2
"""torchvision drops a detection that is thinner, in input pixels."""
SPARE_PROPOSALS = 32


@dataclass(frozen=True)
class Proposals:
    """Boxes in input pixels, each with its anchor and its rank among the proposals, if it has one."""

    boxes: Tensor
    anchors: Sequence[int]
    ranks: Sequence[int | None]


def _is_box(stored: object) -> bool:
    if not (isinstance(stored, list | tuple) and len(stored) == 4):
        return False
    if not all(isinstance(side, int | float) for side in stored):
        return False
    x1, y1, x2, y2 = stored
    return bool(0 <= x1 < x2 < 1e6 and 0 <= y1 < y2 < 1e6)


class RcnnAdapter(TorchvisionAdapter):
    """Each class has a box of its own, so a table has a row per proposal and class, and counts them in that order."""

    candidate_kind = "proposal"
    values = ("confidence", "cls_softmax", "cls_logit")
    confidence_is = "the class's softmax probability, background included"

    def __init__(self, detector: Detector, options: ModelOptions) -> None:
        self._rpn = detector.module.rpn
        self._heads = detector.module.roi_heads
        super().__init__(detector, options, RcnnTrunk, self._rpn.head, self._heads)
        self._pool = self._heads.box_roi_pool
        self._pooled = [level for level, key in enumerate(self.keys) if key in self._pool.featmap_names]
        with self.inference():
            logits, _ = self.run_heads_on_blank()
        self.name_classes(logits.shape[1])
        self.refuse_unused_weights()

    def run_heads_on_blank(self) -> Any:
        channels = self.layout(self.usual)[0][self._pooled[0]][0]
        blank = torch.zeros(1, channels, *self._pool.output_size, device=self.torch_device)
        return self._heads.box_predictor(self._heads.box_head(blank))

    def one_per_level(self, maps: Sequence[Any]) -> Sequence[Any]:
        return maps[: len(self.keys)]

    def gradient_layers(self) -> list[str]:
        return [self.level_layers[level] for level in self._pooled]

    def default_layer(self, target: Detection) -> str:
        assert target.candidate is not None
        return self.gradient_layers()[int(target.candidate.locator["fpn_level"])]

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "proposals": self._rpn.post_nms_top_n()}

    def _rpn_outputs(self, maps: Sequence[Tensor]) -> tuple[list[Tensor], Tensor]:
        """Each level's objectness logits, and the offsets of all, in the anchors' order."""
        levels = len(self.keys)
        flat = [each[0].permute(1, 2, 0).flatten() for each in maps[levels:]]
        return flat[:levels], torch.cat(flat[levels:]).view(-1, 4)

    def _moved(self, offsets: Tensor, anchors: Tensor, transform: Transform) -> Tensor:
        boxes = self._rpn.box_coder.decode_single(offsets[anchors], self.layout(transform)[1][anchors])
        clipped: Tensor = clip_boxes_to_image(boxes, transform.resized_shape)
        return clipped

    def propose(self, maps: Sequence[Tensor], transform: Transform) -> Proposals:
        """The frame's proposals, by falling objectness. Only each level's best anchors are decoded."""
        rpn = self._rpn
        objectness, offsets = self._rpn_outputs(maps)
        starts = np.cumsum([0, *map(len, objectness)]).tolist()
        best = [logits.topk(min(len(logits), rpn.pre_nms_top_n())) for logits in objectness]
        anchors = torch.cat([top.indices + start for top, start in zip(best, starts, strict=False)])
        levels = torch.cat([torch.full_like(top.indices, level) for level, top in enumerate(best)])
        scores = torch.cat([top.values for top in best]).sigmoid()
        boxes = self._moved(offsets, anchors, transform)
        if scores.isnan().any() or boxes.isnan().any():
            raise WhyboxError(
                "non_finite", "The proposal network gave NaN. Try weights whose training did not diverge."
            )
        rows = remove_small_boxes(boxes, rpn.min_size)
        rows = rows[scores[rows] >= rpn.score_thresh]
        # torchvision's own NMS: among thousands of boxes, one that rounds otherwise would change the list.
        rows = rows[batched_nms(boxes[rows], scores[rows], levels[rows], rpn.nms_thresh)[: rpn.post_nms_top_n()]]
        return Proposals(boxes[rows], anchors[rows].tolist(), range(len(rows)))

    def features(self, maps: Sequence[Tensor]) -> dict[str, Tensor]:
        """The maps that boxes are pooled from, in the memory layout that pooling would copy them to each time."""
        return {self.keys[level]: maps[level].contiguous() for level in self._pooled}

    def _box_head(self, features: Mapping[str, Tensor], boxes: Tensor, transform: Transform) -> Any:
        return self._heads.box_predictor(self._heads.box_head(self._pool(features, [boxes], [transform.resized_shape])))

    def classify(self, features: Mapping[str, Tensor], proposals: Proposals, transform: Transform) -> Candidates:
        """Each proposal's scores and boxes. No proposal's depend on another."""
        logits, offsets = self._box_head(features, proposals.boxes, transform)
        boxes = self._heads.box_coder.decode_single(offsets, proposals.boxes)[:, 4:].reshape(-1, 4)
        each = np.arange(len(logits)).repeat(len(self.class_names))
        values = {name: column.cpu().numpy()[each] for name, column in self.softmax_values(logits).items()}
        clipped = clip_boxes_to_image(boxes, transform.resized_shape)
        return Candidates(np.arange(len(each)), clipped.cpu().numpy(), values)

    def select(self, table: Candidates, transform: Transform) -> tuple[Array, Array]:
        classes = table.index % len(self.class_names)
        scores = table.values["confidence"][np.arange(len(classes)), classes]
        wide = (table.boxes[:, 2:] - table.boxes[:, :2] >= MIN_SIDE).all(axis=1)
        rows = np.flatnonzero((scores > self.selector.score_thresh) & wide)
        rows = rows[self.suppress(table.boxes[rows], scores[rows], classes[rows], transform)]
        return rows, classes[rows]

    def _located(self, found: Detection, proposals: Proposals) -> Detection:
        """A detection from a table's row, with its proposal as its candidate."""
        assert found.candidate is not None
        row = found.candidate.index // len(self.class_names)
        box = proposals.boxes[row : row + 1]
        level = int(self._pool.map_levels([box]))
        locator = {"proposal": proposals.ranks[row], "fpn_level": level, "proposal_box": box[0].tolist()}
        return dataclasses.replace(found, candidate=Candidate(proposals.anchors[row], locator))

    def finish(self, maps: Sequence[Tensor], transform: Transform, hold: Detection | None) -> Prediction:
        features = self.features(maps)
        proposals = self.propose(maps, transform)
        found = self.conclude(self.classify(features, proposals, transform), transform, None).detections
        detections = [self._located(each, proposals) for each in found]
        if hold is None:
            return Prediction(detections)
        held = self._held(hold)
        table = self.classify(features, held, transform)
        best = table.values["confidence"][:1].argmax(axis=1)
        (read,) = self.detections_of(table, np.array([hold.class_id]), best, transform)
        anchors = {each.candidate.index for each in detections if each.candidate and each.class_id == hold.class_id}
        return Prediction(detections, self._located(read, held), held.anchors[0] in anchors)

    def _held(self, hold: Detection) -> Proposals:
        box = hold.candidate.locator.get("proposal_box") if hold.candidate else None
        if hold.candidate is None or not _is_box(box):
            raise WhyboxError("score_unavailable", "The target has no proposal's box to hold. Detect it again.")
        boxes = torch.tensor([box], dtype=torch.float32, device=self.torch_device)
        return Proposals(boxes, [hold.candidate.index], [hold.candidate.locator.get("proposal")])

    def held_maps(self, inputs: Tensor, hold: Detection) -> Sequence[Tensor]:
        assert isinstance(self.trunk, RcnnTrunk)
        return self.trunk.features(inputs)

    def held_values(self, maps: Sequence[Tensor], transform: Transform, hold: Detection) -> Mapping[str, Tensor]:
        logits, _ = self._box_head(self.features(maps), self._held(hold).boxes, transform)
        return {name: column[0] for name, column in self.softmax_values(logits).items()}

    def all_candidates(self, frame: Image) -> Candidates:
        with self.inference():
            inputs, transform = self.batch([frame], channels_last=True)
            maps = self.trunk(inputs)
            return self.classify(self.features(maps), self.propose(maps, transform), transform)

    def best_candidate(self, frame: Image, class_id: int, box: Box | None = None) -> Detection | None:
        """The best of the frame's proposals or, if none is at the box, of those that were dropped there."""
        with self.inference():
            inputs, transform = self.batch([frame])
            maps = self.trunk(inputs)
            proposals = self.propose(maps, transform)
            found = self._best_of(maps, proposals, transform, class_id, box)
            if found and (box is None or box_iou(found.box, box) >= AT_BOX_IOU):
                return found
            return self._best_of(maps, self._with_dropped(maps, proposals, transform, box), transform, class_id, box)

    def _best_of(
        self, maps: Sequence[Tensor], proposals: Proposals, transform: Transform, class_id: int, box: Box | None
    ) -> Detection | None:
        table = self.classify(self.features(maps), proposals, transform)[class_id :: len(self.class_names)]
        row = best_row(table.in_frame(slice(None), transform)[0], table.values["confidence"][:, class_id], box)
        if row is None:
            return None
        return self._located(self.detections_of(table, np.array([row]), np.array([class_id]), transform)[0], proposals)

    def _with_dropped(
        self, maps: Sequence[Tensor], proposals: Proposals, transform: Transform, box: Box | None
    ) -> Proposals:
        """The proposals, and a few more from other anchors: those nearest the box or, without one, the strongest."""
        objectness, offsets = self._rpn_outputs(maps)
        boxes = self._moved(offsets, torch.arange(len(offsets), device=self.torch_device), transform)
        anchors = np.setdiff1d(remove_small_boxes(boxes, self._rpn.min_size).cpu().numpy(), proposals.anchors)
        merit = torch.cat(objectness).cpu().numpy()
        if box is not None:
            merit = box_iou(transform.boxes_to_frame(boxes.cpu().numpy()), box)
        spare = anchors[np.argsort(-merit[anchors], kind="stable")[:SPARE_PROPOSALS]].tolist()
        ranks = [*proposals.ranks, *[None] * len(spare)]
        return Proposals(torch.cat([proposals.boxes, boxes[spare]]), [*proposals.anchors, *spare], ranks)
