"""Reads, of a grid detector's maps, only the cells that can decide the question.

Suppression makes a candidate's fate depend on its stronger rivals, and theirs on others. So the answer
is first worked out from the cells that were read, and then proved: every candidate that it relies on
being kept must be out of reach of all the cells that were not. If the proof fails, the cells that it
lacked are demanded, and the edit is computed again with them.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from whybox.adapter import Question
from whybox.arrays import Array
from whybox.dense import Candidates
from whybox.detections import Prediction
from whybox.geometry import box_iou, iou
from whybox.nms import probabilistic_iou
from whybox_engine._host import Grids
from whybox_engine._reach import reachable
from whybox_engine._readings import Reading
from whybox_engine._steps import Numbers

_ROUNDING = 0.999
"""Thresholds are lowered by this factor wherever including too much is harmless."""
_MARGIN = 0.94
_WIDE_MARGIN = 0.8
"""The first reading allows for a box that moves, and for more where most of the network is needed anyway.
That only saves second attempts."""
_LIKELY = 0.1
"""Likewise, it has the boxes of cells whose unchanged score is this share of the lowest that counts."""


@dataclass(frozen=True)
class Wanted:
    """Masks over all cells, level after level: those whose scores are read, and whose boxes are."""

    scores: Array
    boxes: Array


def first_reading(grids: Grids, maps: Sequence[Numbers], question: Question, unchanged: Prediction) -> Reading | None:
    """What to read of each edit's maps at first, from those of the unchanged frame. None stands for all."""
    grid = GridQuestion(grids, maps, question)
    # Near the limit on detections, any cell of the frame could push the target out.
    near_limit = len(unchanged.detections) > grid.limit / 4
    return None if near_limit and not grid.alone else grid.first_reading()


class GridQuestion:
    """One question about one frame, on a detector's grids."""

    def __init__(self, grids: Grids, maps: Sequence[Numbers], question: Question) -> None:
        adapter = grids.adapter
        self.grids = grids
        self.transform = grids.transform
        self.question = question
        self.numbering = grids.numbering
        self.per_level = len(maps) // len(grids.levels)
        self.starts = np.cumsum([0, *(height * width for height, width in self.numbering.shapes)])
        self.limit = adapter.settings().get("max_det") or np.inf
        candidate = question.target.candidate  # the unchanged frame's prediction has shown that it exists
        self.held = np.array([candidate.index] if question.hold and candidate else [], int)
        self.alone = question.hold and not question.rivals
        """Whether nothing is asked but the held candidate's own numbers."""
        self._scale = np.array(self.transform.box_scale * 2)
        self._offset = np.array(self.transform.box_offset * 2)
        frame = np.array([0, 0, *self.transform.frame_shape[::-1]]) * self._scale + self._offset
        self._frame = frame if self.transform.clip_boxes else None
        self._cut_to = self._frame if grids.clips_first else None
        best = [
            grids.best_scores(each.reshape(-1, each.shape[2] // level.anchors)).reshape(*each.shape[:2], -1).max(axis=2)
            for level, each in zip(grids.levels, maps[:: self.per_level], strict=True)
        ]
        likely = [(each > adapter.floor * _LIKELY).astype(np.uint8) for each in best]
        self.likely = np.concatenate([cv2.dilate(each, np.ones((3, 3), np.uint8)).ravel() for each in likely]) > 0

    def cells_of(self, index: Array) -> Array:
        """A mask of the cells that these candidates sit in."""
        cells = self.numbering.cells(index)
        mask = np.zeros(self.starts[-1], bool)
        widths = np.array(self.numbering.shapes)[cells.level, 1]
        mask[self.starts[cells.level] + cells.y * widths + cells.x] = True
        return mask

    def reach(self, boxes: Array, threshold: float, clip: Array | None = None) -> Array:
        """boxes × cells: where a box with this overlap could come from."""
        rule = self.grids.reach
        levels = zip(self.grids.levels, self.numbering.shapes, strict=True)
        if rule is None:
            return np.ones((len(boxes), self.starts[-1]), bool)
        masks = [
            reachable(rule, boxes, threshold, number, level.stride, shape, clip).reshape(
                len(boxes), shape[0] * shape[1]
            )
            for number, (level, shape) in enumerate(levels)
        ]
        return np.concatenate(masks, axis=1)

    def as_suppressed(self, boxes: Array) -> Array:
        """The boxes as suppression compares them."""
        return boxes if self._cut_to is None else boxes.clip(self._cut_to[[0, 1, 0, 1]], self._cut_to[[2, 3, 2, 3]])

    def rivals(self, boxes: Array, margin: float = 1) -> Array:
        """boxes × cells: where a box that could suppress it could come from."""
        return self.reach(self.as_suppressed(boxes), self.grids.adapter.options.iou * margin, self._cut_to)

    def first_reading(self) -> GridReading:
        grids = self.grids
        question = self.question
        scale = self._scale
        offset = self._offset
        scores = self.cells_of(self.held)
        box = np.array([question.target.box]) * scale + offset
        if question.target.obb:
            box = np.array([question.target.obb]) * [*scale, 1] + [*offset[:2], 0, 0, 0]
        if grids.suppresses and not self.alone:
            scores |= self.rivals(box, _MARGIN if grids.reach and grids.reach.centred else _WIDE_MARGIN)[0]
        if not question.hold and question.target.obb:
            scores[:] = True
        elif not question.hold:
            scores |= self.reach(box, question.iou_threshold * _ROUNDING, self._frame)[0]
        return GridReading(self, Wanted(scores, self.cells_of(self.held)))


class GridReading:
    """The `Reading` of some cells of the grids. What an edit lacks is answered with a `Wanted`."""

    def __init__(self, grid: GridQuestion, wanted: Wanted) -> None:
        self._grid = grid
        self._grids = grid.grids
        self._adapter = grid.grids.adapter
        scores = wanted.scores | wanted.boxes
        self._known = Wanted(scores, scores if grid.per_level == 1 else wanted.boxes | (scores & grid.likely))
        self._complete = bool(scores.all())
        masks = [self._by_level(self._known.scores), *[self._by_level(self._known.boxes)] * (grid.per_level - 1)]
        self.wanted: Sequence[Array] = [mask for level in zip(*masks, strict=True) for mask in level]
        # The candidates that are read, by rising index, and their places among those read of each map.
        read = self._candidates(masks[0])
        boxed = self._candidates(masks[-1])
        self._places = np.argsort(read)
        self._index = read[self._places]
        self._box_places = np.full(len(read), -1)
        self._box_places[self._index.searchsorted(boxed)] = np.arange(len(boxed))
        self._held = self._index.searchsorted(grid.held)

    def _by_level(self, mask: Array) -> list[Array]:
        parts = np.split(mask, self._grid.starts[1:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._grid.numbering.shapes, strict=True)]

    def _candidates(self, masks: Sequence[Array]) -> Array:
        index = [
            self._grid.numbering.index(number, np.arange(level.anchors), *np.argwhere(mask).T[:, :, None]).ravel()
            for number, (level, mask) in enumerate(zip(self._grids.levels, masks, strict=True))
        ]
        return np.concatenate(index)

    def widened(self, demands: Sequence[Any]) -> Reading:
        parts = [self._known, *demands]
        scores, boxes = (np.any([getattr(part, name) for part in parts], axis=0) for name in ("scores", "boxes"))
        return GridReading(self._grid, Wanted(scores, boxes))

    def _by_candidate(self, maps: Sequence[Numbers]) -> Numbers:
        """edits × candidates × raw numbers, from one map of each level."""
        parts = [
            each.reshape(len(each), each.shape[1] * level.anchors, each.shape[2] // level.anchors)
            for each, level in zip(maps, self._grids.levels, strict=True)
        ]
        return self._grids.joined(parts)

    def answer(self, maps: Sequence[Numbers]) -> list[Prediction | Any]:
        grid = self._grid
        count = len(maps[0])
        raws = [self._by_candidate(maps[kind :: grid.per_level]) for kind in range(grid.per_level)]
        edit, column = self._contenders(raws[0])
        answers: list[Prediction | Any] = [None] * count
        boxless = self._box_places[column] < 0
        for each in np.unique(edit[boxless]):
            lacking = grid.cells_of(self._index[column[boxless & (edit == each)]])
            answers[each] = Wanted(lacking, lacking)
        edit = edit[~boxless]
        column = column[~boxless]
        places = [self._places[column], *[self._box_places[column]] * (grid.per_level - 1)]
        table = self._grids.table([raw[edit, at] for raw, at in zip(raws, places, strict=True)], self._index[column])

        relied_on: list[int] = []
        for each, (start, stop) in enumerate(itertools.pairwise(edit.searchsorted(np.arange(count + 1)).tolist())):
            if answers[each] is None:
                answers[each], rows = self._decide(table[start:stop])
                relied_on += [start + row for row in rows]
        if relied_on and not self._complete:
            unread = grid.rivals(table.boxes[relied_on]) & ~self._known.scores
            for place in np.flatnonzero(unread.any(axis=1)):
                each = edit[relied_on[place]]
                answer = answers[each]
                before = answer if isinstance(answer, Wanted) else self._known
                answers[each] = Wanted(before.scores | unread[place], before.boxes)
        return answers

    def _contenders(self, raw: Numbers) -> tuple[Array, Array]:
        """The edits and columns of the candidates that can matter. NaN is let through, to be reported."""
        adapter = self._adapter
        best = self._grids.best_scores(raw.reshape(-1, raw.shape[2])).reshape(raw.shape[:2]).take(self._places, axis=1)
        chosen = ~(best <= adapter.floor)
        chosen[:, self._held] = True
        edit, column = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
        if not len(self._held):
            return edit, column
        # Only what outscores the held candidate can displace it, and nothing need if it is too weak anyway.
        scores = self._grids.confidence(raw[edit, self._places[column]])
        own = scores[column == self._held]
        bar = own[:, self._grid.question.target.class_id] if adapter.multi_label else own.max(axis=1)
        bar = np.where(bar < adapter.floor * _ROUNDING, np.inf, bar * _ROUNDING)
        keep = ~(scores.max(axis=1) < bar[edit]) | (column == self._held)
        return edit[keep], column[keep]

    def _decide(self, table: Candidates) -> tuple[Prediction | Wanted, list[int]]:
        """The answer for one edit if the unread cells do not interfere, and the rows that they could interfere with."""
        grid = self._grid
        adapter = self._adapter
        question = self._grid.question
        prediction = adapter.conclude(table, grid.transform, question.target if question.hold else None)
        if self._complete or grid.alone:
            return prediction, []
        everything = Wanted(np.ones_like(self._known.scores), self._known.boxes)
        if len(prediction.detections) > grid.limit / 4:
            return everything, []
        if question.hold:
            asked = np.flatnonzero(table.index == grid.held)
        elif all(iou(question.target, found) < question.iou_threshold for found in prediction.detections):
            return everything, []  # whether anything so much as touches the target is now asked
        else:
            boxes, _ = table.in_frame(slice(None), grid.transform)
            asked = np.flatnonzero(box_iou(boxes, question.target.box) >= question.iou_threshold * _ROUNDING)
        if not self._grids.suppresses:
            return prediction, []
        kept = table.index.searchsorted([found.candidate.index for found in prediction.detections if found.candidate])
        return prediction, _relied_on(
            table, grid.as_suppressed(table.boxes), kept.tolist(), asked.tolist(), adapter.options.iou
        )


def _relied_on(table: Candidates, boxes: Array, kept: list[int], asked: list[int], threshold: float) -> list[int]:
    """The kept rows that the fate of the asked rows rests on."""
    if len(table.index) == 1 or not kept:
        return kept
    confidence = table.values["confidence"]
    scores = confidence.max(axis=1)
    classes = confidence.argmax(axis=1)
    overlap = box_iou(boxes[:, None], boxes) if boxes.shape[1] == 4 else probabilistic_iou(boxes[:, None], boxes)
    threatens = (overlap >= threshold * _ROUNDING) & (classes[:, None] == classes) & (scores[:, None] <= scores)
    is_kept = np.zeros(len(scores), bool)
    is_kept[kept] = True
    # A kept row rests on all its stronger rivals being dropped, and a dropped one on the kept rival that dropped it.
    rests_on = threatens & (is_kept[:, None] | is_kept)
    found = np.zeros(len(scores), bool)
    found[asked] = True
    while (more := rests_on[found].any(axis=0) & ~found).any():
        found |= more
    rows: list[int] = np.flatnonzero(found & is_kept).tolist()
    return rows
