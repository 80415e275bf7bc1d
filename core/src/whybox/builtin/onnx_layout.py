"""Works out what the numbers in an ONNX detector's output mean, or that this cannot be told."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from whybox.arrays import Array

_EXTRA_COLUMNS = {"detect": range(1), "obb": range(1, 2), "segment": range(1, 9999), "pose": range(1, 9999)}
"""How many columns follow the scores in each of Ultralytics' tasks: none, the angle, masks or keypoints."""
_MOST_SELECTED = 1000
_BLANK_SCORE = 0.1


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

    @property
    def as_in_yoru(self) -> bool:
        """Whether YORU reads this layout. Those that it does not are run as Ultralytics runs them."""
        return self.task == "detect" and not self.selected

    @property
    def name(self) -> str:
        if self.task == "rtdetr":
            return "RT-DETR"
        kind = "end-to-end" if self.selected else "YOLOv5" if self.objectness else "YOLOv8"
        return kind + {"detect": "", "obb": " OBB"}.get(self.task, f" {self.task}")

    def rows(self, output: Array) -> Array:
        return output.T if self.transposed else output

    def class_scores(self, rows: Array) -> Array:
        return rows[:, 4 + self.objectness :][:, : self.classes]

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
    if (task := metadata.get("task", "detect")) not in _EXTRA_COLUMNS:
        raise UnknownLayout(f"its task is {task}, which gives no boxes")
    if literal(metadata, "args", {}).get("nms"):
        raise UnknownLayout("it has NMS and its thresholds built in")


def read_layout(metadata: Mapping[str, str], classes: int, size: tuple[int, int], blank: Array) -> Layout:
    """The layout, from the metadata, the number of class names (0 if none) and the output for a blank frame."""
    if _is_ranking(blank):
        return _selected(metadata, classes, blank)
    task, rtdetr = metadata.get("task", "detect"), metadata.get("head") == "RTDETRDecoder"
    unknown = UnknownLayout(f"its output of {blank.shape[0]}×{blank.shape[1]} is in no layout that whybox knows")
    if rtdetr or literal(metadata, "end2end", False):
        raise unknown

    def cells(*strides: int) -> int:
        return sum(-(-size[0] // stride) * -(-size[1] // stride) for stride in strides)

    # Ultralytics' candidates are columns, even where a tiny input has fewer of them than there are classes.
    transposed = blank.shape[0] < blank.shape[1] or (classes > 0 and blank.shape[0] == classes + 4)
    count, columns = blank.shape[:: -1 if transposed else 1]
    anchors = count > 1.5 * cells(8, 16, 32) and count != cells(4, 8, 16, 32)
    objectness = task == "detect" and (columns == classes + 5 if classes else anchors)
    if objectness and transposed and not anchors:
        raise UnknownLayout("one of its columns may be objectness or an angle, and it has no metadata to tell")
    named, classes = classes > 0, classes or columns - 4 - objectness
    if classes < 1 or columns - 4 - objectness - classes not in _EXTRA_COLUMNS[task]:
        raise unknown
    layout = Layout(classes=classes, task=task, transposed=transposed, objectness=objectness)
    rows = layout.rows(blank)
    if not _probabilities(rows[:, 4 : 4 + objectness + classes]):
        raise unknown
    if not _in_pixels(rows):
        raise UnknownLayout("its boxes are not in pixels, as in an older RT-DETR export or an undecoded head")
    # Without names, an angle or an objectness would pass for a class that is found everywhere.
    if not named and (count < cells(8, 16, 32) or np.median(layout.confidence(rows), axis=0).max() > _BLANK_SCORE):
        raise unknown
    return layout


def _is_ranking(rows: Array) -> bool:
    """Whether the rows have falling scores in their fifth column, and class ids in their sixth."""
    if len(rows) > _MOST_SELECTED or rows.shape[1] < 6:
        return False
    scores, ids = rows[:, 4], rows[:, 5]
    return bool(_probabilities(scores) and (np.diff(scores) <= 0).all() and (ids == np.abs(ids.round())).all())


def _selected(metadata: Mapping[str, str], classes: int, blank: Array) -> Layout:
    task, rtdetr = metadata.get("task"), metadata.get("head") == "RTDETRDecoder"
    if task is None or not classes or not blank[-1].any():  # NMS fills its list up with zeros
        raise UnknownLayout("it gives a ready list of boxes, and no metadata says how they were selected")
    fits = blank.shape[1] - 6 in _EXTRA_COLUMNS[task] and blank[:, 5].max() < classes
    if not fits or _in_pixels(blank) == rtdetr:
        raise UnknownLayout(f"its list of boxes, {blank.shape[0]}×{blank.shape[1]}, does not agree with its metadata")
    return Layout(classes=classes, task="rtdetr" if rtdetr else task, selected=True)


def _probabilities(values: Array) -> bool:
    return not ((values < -1e-3) | (values > 1 + 1e-3)).any()


def _in_pixels(rows: Array) -> bool:
    """Fractions of the input, or offsets within a cell, are all small."""
    return not 0 < np.abs(rows[:, :4]).max(initial=0) < 8
