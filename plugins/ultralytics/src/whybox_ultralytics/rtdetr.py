"""RT-DETR, whose candidate is an encoder token: the best few of them become the decoder's queries."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whybox import Detection, Prediction, Reference, WhyboxError
from whybox.adapter import Question
from whybox.arrays import Array, Box, Image
from whybox.dense import AT_BOX_IOU, Candidates, DenseAdapter, best_row
from whybox.detections import Candidate
from whybox.geometry import box_iou, xyxy_from_centres
from whybox.nms import top_pairs
from whybox.torchkit import Level, Numbering, TorchAdapter
from whybox.transform import Transform
from whybox.ultralytics_input import stretch
from whybox_ultralytics.loading import Network
from whybox_ultralytics.reference import reference_for
from whybox_ultralytics.trunk import Trunk


@dataclasses.dataclass(frozen=True)
class _Queries:
    """The decoder's answer: each query's token, its box as cx, cy, w, h in fractions of the frame, and its logits."""

    tokens: Tensor
    boxes: Tensor
    logits: Tensor
    token_logits: Tensor
    """The encoder's own logits of every token, by which the queries were chosen."""


class RtDetrAdapter(TorchAdapter, DenseAdapter):
    """A held token that is not among the queries takes the place of the weakest, in a second pass of the decoder."""

    family = "RT-DETR"
    candidate_kind = "encoder token"
    values = ("confidence", "cls_prob", "cls_logit")
    confidence_is = "class probability"
    uses_iou = False
    pastes_edits = True
    notes = (
        "A held token is forced into the queries when an edit would drop it. "
        "candidate_kept says whether the detector, left alone, reports it.",
    )

    def __init__(self, network: Network) -> None:
        super().__init__(Trunk(network.module), dict(network.module.named_modules()), network.options)
        self._network = network
        self._head = network.head
        self.channel_order = network.channel_order
        self.max_det = network.max_det
        self.class_names = network.class_names
        # Versions whose head selects for itself report the best (query, class) pairs; older ones, each query once.
        self.multi_label = hasattr(self._head, "postprocess")
        self._numbering: Numbering | None = None

    def transform(self, frame_shape: tuple[int, int]) -> Transform:
        return stretch(frame_shape, self._network.size)

    def _decode(self, maps: Sequence[Tensor], forced: int | None = None) -> _Queries:
        head = self._head
        seen = []
        thread = threading.get_ident()

        def rank(module: Any, inputs: Any, logits: Tensor) -> Tensor:
            if threading.get_ident() != thread:  # frames that are detected side by side share the module
                return logits
            if forced is not None:
                logits = logits.index_fill(1, torch.tensor([forced], device=logits.device), torch.inf)
            seen.append(logits)
            return logits

        features, shapes = head._get_encoder_input(list(maps))
        if self._numbering is None:  # every frame is stretched to one size
            self._numbering = Numbering([Level(0, name) for name in self.gradient_layers()], shapes, False)
        with head.enc_score_head.register_forward_hook(rank):
            embedded, proposed = head._get_decoder_input(features, shapes)[:2]
        boxes, logits = head.decoder(
            embedded, proposed, features, shapes, head.dec_bbox_head, head.dec_score_head, head.query_pos_head
        )
        tokens = seen[0].amax(dim=2).topk(embedded.shape[1], dim=1).indices
        return _Queries(tokens[0], boxes[0, 0], logits[0, 0], seen[0][0])

    def _holding(self, maps: Sequence[Tensor], free: _Queries, hold: Detection) -> tuple[_Queries, int]:
        """The pass in which the held token is a query, and which query it is."""
        if hold.candidate is None or not 0 <= hold.candidate.index < len(free.token_logits):
            raise WhyboxError("score_unavailable", "The target is not one of the model's encoder tokens.")
        token = hold.candidate.index
        queries = free if token in free.tokens else self._decode(maps, token)
        return queries, int((queries.tokens == token).int().argmax())

    def _table(self, queries: _Queries, transform: Transform) -> Candidates:
        """Its boxes are in frame pixels already, rounded as Ultralytics rounds them."""
        boxes = xyxy_from_centres(queries.boxes.cpu().numpy()) * np.array(transform.frame_shape[::-1] * 2, np.float32)
        values = {name: column.cpu().numpy() for name, column in _values(queries.logits).items()}
        tokens = queries.tokens.cpu().numpy()
        return Candidates(tokens, boxes, {**values, "query": np.arange(len(tokens))})[tokens.argsort()]

    def detections_of(self, table: Candidates, rows: Array, classes: Array, transform: Transform) -> list[Detection]:
        detections = []
        for found in super().detections_of(table, rows, classes, dataclasses.replace(transform, box_scale=(1, 1))):
            assert found.candidate is not None
            values = dict(found.values)
            candidate = Candidate(found.candidate.index, {"query": int(values.pop("query")), **found.candidate.locator})
            detections.append(dataclasses.replace(found, candidate=candidate, values=values))
        return detections

    def locate(self, index: int, transform: Transform) -> dict[str, Any]:
        assert self._numbering is not None
        cells = self._numbering.cells(np.array(index))
        return {"token": index, "level": int(cells.level), "grid_y": int(cells.y), "grid_x": int(cells.x)}

    def select(self, table: Candidates, transform: Transform) -> tuple[Array, Array]:
        confidence = table.values["confidence"]
        if not self.multi_label:
            confidence = confidence * (np.arange(confidence.shape[1]) == confidence.argmax(axis=1)[:, None])
        return top_pairs(confidence, self.floor, min(self._head.num_queries, self._network.max_det))

    def finish(self, maps: Sequence[Tensor], transform: Transform, hold: Detection | None) -> Prediction:
        free = self._decode(maps)
        queries = self._holding(maps, free, hold)[0] if hold else free
        if queries is free:
            return self.conclude(self._table(free, transform), transform, hold)
        held = self.conclude(self._table(queries, transform), transform, hold).held
        return Prediction(self.conclude(self._table(free, transform), transform, None).detections, held, False)

    def held_values(self, maps: Sequence[Tensor], transform: Transform, hold: Detection) -> Mapping[str, Tensor]:
        # In the other layout, torch's batch norm on a CPU gives a wrong gradient for the head's flattened maps.
        maps = [each.contiguous(memory_format=torch.channels_last) for each in maps]
        queries, query = self._holding(maps, self._decode(maps), hold)
        return _values(queries.logits[query])

    def all_candidates(self, frame: Image) -> Candidates:
        with self.inference():
            inputs, transform = self.batch([frame])
            return self._table(self._decode(self.trunk(inputs)), transform)

    def best_candidate(self, frame: Image, class_id: int, box: Box | None = None) -> Detection | None:
        """The best query at the box. If none is there, the encoder's best token inside it is tried too."""
        with self.inference():
            inputs, transform = self.batch([frame])
            maps = self.trunk(inputs)
            free = self._decode(maps)
            tables = [self._table(free, transform)]
            if box is not None and box_iou(tables[0].boxes, box).max() < AT_BOX_IOU:
                token = self._token_in(box, free, class_id, transform)
                if token is not None:
                    forced = self._table(self._decode(maps, token), transform)
                    tables.append(forced[forced.index == token])
        found = []
        for table in tables:
            rows = np.arange(len(table.index))
            found += self.detections_of(table, rows, np.full_like(rows, class_id), transform)
        row = best_row(np.array([one.box for one in found]), np.array([one.score for one in found]), box)
        return None if row is None else found[row]

    def _token_in(self, box: Box, free: _Queries, class_id: int, transform: Transform) -> int | None:
        """The best token that is no query, of those whose cells are centred in the box."""
        assert self._numbering is not None
        cells = self._numbering.cells(np.arange(self._numbering.count))
        cell_size = np.divide(transform.frame_shape, self._numbering.shapes)[cells.level]
        y = (cells.y + 0.5) * cell_size[:, 0]
        x = (cells.x + 0.5) * cell_size[:, 1]
        inside = np.flatnonzero((box[0] <= x) & (x <= box[2]) & (box[1] <= y) & (y <= box[3]))
        inside = np.setdiff1d(inside, free.tokens.cpu().numpy())
        return int(inside[free.token_logits[:, class_id].cpu().numpy()[inside].argmax()]) if len(inside) else None

    def gradient_layers(self) -> list[str]:
        return self._network.feeding_layers()

    def default_layer(self, target: Detection) -> str:
        assert target.candidate is not None
        return self.gradient_layers()[int(target.candidate.locator["level"])]

    def engine(self, frame: Image, question: Question) -> None:
        """None: its attention spreads a patch over the whole frame so early that plain passes are as fast."""

    def reference(self) -> Reference:
        return reference_for(self._network)

    def settings(self) -> dict[str, Any]:
        return {**self._network.settings(), **super().settings()}


def _values(logits: Tensor) -> dict[str, Tensor]:
    probabilities = logits.sigmoid()
    return {"confidence": probabilities, "cls_prob": probabilities, "cls_logit": logits}
