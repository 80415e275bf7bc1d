"""Works out what the numbers in an ONNX detector's output mean, or that this cannot be told."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from whybox.arrays import Array

_EXTRA_COLUMNS = {"detect": range(1), "obb": range(1, 2), "segment": range(1, 9999), "pose": range(1, 9999)}
"""How many columns follow the scores in each of Ultralytics' tasks: none, the angle, masks or keypoints."""
_MOST_SELECTED = 1000
"""Rows. A longer output is no list of detections."""
_BLANK_SCORE = 0.1
"""On a blank frame, the median confidence of a class is at most this."""


class UnknownLayout(Exception):
    """Its text says why the output cannot be read."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A row is a candidate: cx, cy, w, h, objectness if there is one, the classes, and the task's extra columns.

    In a `selected` output a row is a detection: the box, score, class id, and the extra columns. Its box
    is x1, y1, x2, y2, except for OBB and RT-DETR, which gives cx, cy, w, h as fractions of the input.
    """

    classes: int
    task: str = "detect"
    transposed: bool = False
    objectness: bool = False
    selected: bool = False
    has_nms: bool = False
    """Whether it is `selected` by an NMS whose thresholds were fixed at the export. Spare rows are zeros."""

    @property
    def as_in_yoru(self) -> bool:
        """Whether YORU reads this layout. Those that it does not are run as Ultralytics runs them."""
        return self.task == "detect" and not self.selected

    @property
    def name(self) -> str:
        if self.task == "rtdetr":
            return "RT-DETR"
        if self.has_nms:
            kind = "built-in NMS"
        elif self.selected:
            kind = "end-to-end"
        elif self.objectness:
            kind = "YOLOv5"
        else:
            kind = "YOLOv8"
        if self.task == "detect":
            return kind
        task = "OBB" if self.task == "obb" else self.task
        return f"{kind} {task}"

    @property
    def first_class(self) -> int:
        """The column at which a candidate's class scores begin."""
        return _first_class(self.objectness)

    def rows(self, output: Array) -> Array:
        return output.T if self.transposed else output

    def class_scores(self, rows: Array) -> Array:
        return rows[:, self.first_class : self.first_class + self.classes]

    def confidence(self, rows: Array) -> Array:
        return rows[:, 4:5] * self.class_scores(rows) if self.objectness else self.class_scores(rows)


def literal(metadata: Mapping[str, str], key: str, default: Any) -> Any:
    """An entry of the metadata, which exporters write as Python literals."""
    try:
        return ast.literal_eval(metadata[key]) if key in metadata else default
    except (SyntaxError, ValueError) as error:
        raise UnknownLayout(f"its metadata's {key} is no Python literal: {metadata[key][:60]!r}") from error


def check_task(metadata: Mapping[str, str]) -> None:
    """Refuse what the metadata alone shows to be unreadable."""
    task = metadata.get("task", "detect")
    if task not in _EXTRA_COLUMNS:
        raise UnknownLayout(f"its task is {task}, which gives no boxes")


def read_layout(metadata: Mapping[str, str], classes: int, size: tuple[int, int], blank: Array) -> Layout:
    """The layout, from the metadata, the number of class names (0 if none) and the output for a blank frame."""
    if literal(metadata, "args", {}).get("nms") and not _is_rtdetr(metadata):
        return _with_nms(metadata, classes, blank)
    if _is_ranking(blank):
        return _selected(metadata, classes, blank)
    if _is_rtdetr(metadata) or literal(metadata, "end2end", False):
        raise _unknown(blank)
    layout = _candidates(metadata.get("task", "detect"), classes, size, blank)
    rows = layout.rows(blank)
    if not _probabilities(rows[:, 4 : layout.first_class + layout.classes]):
        raise _unknown(blank)
    if not _in_pixels(rows):
        raise UnknownLayout("its boxes are not in pixels, as in an older RT-DETR export or an undecoded head")
    if not classes:
        # Without names, an angle or an objectness would pass for a class that is found everywhere.
        found_everywhere = np.median(layout.confidence(rows), axis=0).max() > _BLANK_SCORE
        if found_everywhere or len(rows) < _cells(size, 8, 16, 32):
            raise _unknown(blank)
    return layout


def _candidates(task: str, classes: int, size: tuple[int, int], blank: Array) -> Layout:
    """The layout that the shape of a table of candidates suggests. `classes` is 0 if the metadata names none."""
    # Ultralytics' candidates are columns, even where a tiny input has fewer of them than there are classes.
    transposed = blank.shape[0] < blank.shape[1] or (classes > 0 and blank.shape[0] == classes + 4)
    count, columns = blank.T.shape if transposed else blank.shape
    has_anchors = count > 1.5 * _cells(size, 8, 16, 32) and count != _cells(size, 4, 8, 16, 32)
    if task != "detect":
        objectness = False
    elif classes:
        objectness = columns == classes + 5
    else:
        objectness = has_anchors
    if objectness and transposed and not has_anchors:
        raise UnknownLayout("one of its columns may be objectness or an angle, and it has no metadata to tell")
    remaining = columns - _first_class(objectness)
    classes = classes or remaining
    if classes < 1 or remaining - classes not in _EXTRA_COLUMNS[task]:
        raise _unknown(blank)
    return Layout(classes=classes, task=task, transposed=transposed, objectness=objectness)


def _first_class(objectness: bool) -> int:
    return 5 if objectness else 4


def _cells(size: tuple[int, int], *strides: int) -> int:
    """How many cells the grids of these strides have together, on an input of this size."""
    return sum(math.ceil(size[0] / stride) * math.ceil(size[1] / stride) for stride in strides)


def _unknown(blank: Array) -> UnknownLayout:
    return UnknownLayout(f"its output of {blank.shape[0]}×{blank.shape[1]} is in no layout that whybox knows")


def _is_rtdetr(metadata: Mapping[str, str]) -> bool:
    return metadata.get("head") == "RTDETRDecoder"


def _is_ranking(rows: Array) -> bool:
    """Whether the rows have falling scores in their fifth column, and class ids in their sixth."""
    if len(rows) > _MOST_SELECTED or rows.shape[1] < 6:
        return False
    scores = rows[:, 4]
    ids = rows[:, 5]
    return bool(_probabilities(scores) and (np.diff(scores) <= 0).all() and (ids == np.abs(ids.round())).all())


def _selected(metadata: Mapping[str, str], classes: int, blank: Array) -> Layout:
    """The layout of an output that is a list of detections."""
    task = metadata.get("task")
    if task is None or not classes or not blank[-1].any():  # NMS fills its list up with zeros
        raise UnknownLayout("it gives a ready list of boxes, and no metadata says how they were selected")
    rtdetr = _is_rtdetr(metadata)
    columns_fit = blank.shape[1] - 6 in _EXTRA_COLUMNS[task] and blank[:, 5].max() < classes
    units_fit = _in_pixels(blank) != rtdetr  # RT-DETR alone gives fractions of the input
    if not (columns_fit and units_fit):
        raise UnknownLayout(f"its list of boxes, {blank.shape[0]}×{blank.shape[1]}, does not agree with its metadata")
    return Layout(classes=classes, task="rtdetr" if rtdetr else task, selected=True)


def _with_nms(metadata: Mapping[str, str], classes: int, blank: Array) -> Layout:
    """The layout of Ultralytics' export with `nms=True`."""
    task = metadata.get("task", "detect")
    found = blank[blank[:, 4] > 0] if blank.shape[1] - 6 in _EXTRA_COLUMNS[task] else None
    if found is None or not classes or not _probabilities(found[:, 4]) or (found[:, 5] >= classes).any():
        raise UnknownLayout(f"its list of boxes, {blank.shape[0]}×{blank.shape[1]}, does not agree with its metadata")
    return Layout(classes=classes, task=task, selected=True, has_nms=True)


def _probabilities(values: Array) -> bool:
    return not ((values < -1e-3) | (values > 1 + 1e-3)).any()


def _in_pixels(rows: Array) -> bool:
    """Fractions of the input, or offsets within a cell, are all small."""
    return not 0 < np.abs(rows[:, :4]).max(initial=0) < 8
