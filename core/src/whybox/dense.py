"""Detectors that score a table of candidates and then select among them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from whybox.adapter import Adapter
from whybox.arrays import Array, Box, Image
from whybox.detections import Candidate, Detection, Prediction
from whybox.errors import WhyboxError
from whybox.geometry import box_iou, enclosing_boxes
from whybox.nms import nms, rotated_nms
from whybox.transform import Transform

__all__ = ["AT_BOX_IOU", "Candidates", "DenseAdapter", "best_row"]

AT_BOX_IOU = 0.5
NEAR_BOX_IOU = 0.1


@dataclass(frozen=True)
class Candidates:
    """Some of a frame's candidates, one per row by rising `index`, in the network's input pixels.

    `boxes` holds x1, y1, x2, y2 or, if it has five columns, cx, cy, w, h, angle.
    `values["confidence"]` has a column per class.
    """

    index: Array
    boxes: Array
    values: Mapping[str, Array]

    def __getitem__(self, rows: Any) -> Candidates:
        values = {name: column[rows] for name, column in self.values.items()}
        return Candidates(self.index[rows], self.boxes[rows], values)

    def in_frame(self, rows: Any, transform: Transform) -> tuple[Array, Array | None]:
        """The upright boxes of some rows in frame pixels, and their rotated ones if they have any."""
        if self.boxes.shape[1] == 4:
            return transform.boxes_to_frame(self.boxes[rows]), None
        obbs = transform.obbs_to_frame(self.boxes[rows])
        return enclosing_boxes(obbs), obbs


def best_row(boxes: Array, scores: Array, box: Box | None) -> int | None:
    """The highest-scoring row among those at `box`; failing that the nearest, if any is near.

    Args:
        boxes: A row of x1, y1, x2, y2 for each candidate.
        scores: Each candidate's score.
        box: Where to look, or None for anywhere.
    """
    if box is None:
        return int(scores.argmax()) if len(scores) else None
    overlap = np.nan_to_num(box_iou(boxes, box))
    if not len(overlap) or overlap.max() < NEAR_BOX_IOU:
        return None
    return int(np.where(overlap >= min(AT_BOX_IOU, overlap.max()), scores, -np.inf).argmax())


class DenseAdapter(Adapter):
    """Turns `Candidates` into detections, held candidates and misses."""

    @property
    def floor(self) -> float:
        """A candidate with no class scoring above this plays no part in `select`."""
        return self.options.conf

    @abstractmethod
    def transform(self, frame_shape: tuple[int, int]) -> Transform:
        """How a frame of this height and width reaches the network."""

    @abstractmethod
    def all_candidates(self, frame: Image) -> Candidates:
        """Every candidate of a frame."""

    def locate(self, index: int, transform: Transform) -> dict[str, Any]:
        """Where a candidate sits in the network."""
        return {"row": index}

    def select(self, table: Candidates, transform: Transform) -> tuple[Array, Array]:
        """The rows that become detections, in order, and their classes.

        By default: each row's best class if it scores above `floor`, through `suppress`.
        """
        confidence = table.values["confidence"]
        scores = confidence.max(axis=1)
        classes = confidence.argmax(axis=1)
        rows = np.flatnonzero(scores > self.floor)
        rows = rows[self.suppress(table.boxes[rows], scores[rows], classes[rows], transform)]
        return rows, classes[rows]

    def suppress(self, boxes: Array, scores: Array, classes: Array, transform: Transform) -> Array:
        """The rows that survive, by falling score."""
        if boxes.shape[1] == 4:
            return nms(boxes, scores, classes, self.options.iou)
        return rotated_nms(boxes, scores, classes, self.options.iou)

    def conclude(self, table: Candidates, transform: Transform, hold: Detection | None) -> Prediction:
        """A frame's prediction, from a table with its candidates above `floor` and the held one."""
        if not (np.isfinite(table.boxes).all() and np.isfinite(table.values["confidence"]).all()):
            raise WhyboxError(
                "non_finite",
                "The network gave NaN or infinity. Its training may have diverged; try other weights.",
            )
        rows, classes = self.select(table, transform)
        if hold is None or hold.candidate is None:
            return Prediction(self.detections_of(table, rows, classes, transform))
        at = np.flatnonzero(table.index == hold.candidate.index)
        if not len(at):
            raise WhyboxError("score_unavailable", f"The model has no candidate {hold.candidate.index} on this frame.")
        best = table.values["confidence"][at].argmax(axis=1)
        *detections, held = self.detections_of(table, np.append(rows, at), np.append(classes, best), transform)
        same = rows == at
        if self.multi_label:
            same &= classes == hold.class_id
        return Prediction(detections, held, bool(same.any()))

    def best_candidate(self, frame: Image, class_id: int, box: Box | None = None) -> Detection | None:
        table = self.all_candidates(frame)
        transform = self.transform(frame.shape[:2])
        boxes, _ = table.in_frame(slice(None), transform)
        row = best_row(boxes, table.values["confidence"][:, class_id], box)
        if row is None:
            return None
        return self.detections_of(table, np.array([row]), np.array([class_id]), transform)[0]

    def detections_of(self, table: Candidates, rows: Array, classes: Array, transform: Transform) -> list[Detection]:
        """Rows of the table as detections of the given classes."""
        boxes, obbs = table.in_frame(rows, transform)
        return [
            Detection(
                box=tuple(boxes[place].tolist()),
                score=float(table.values["confidence"][row, class_id]),
                class_id=class_id,
                class_name=self.class_name(class_id),
                candidate=Candidate(int(table.index[row]), self.locate(int(table.index[row]), transform)),
                obb=None if obbs is None else tuple(obbs[place].tolist()),
                values={name: column[row].copy() for name, column in table.values.items()},
            )
            for place, (row, class_id) in enumerate(zip(rows.tolist(), classes.tolist(), strict=True))
        ]
