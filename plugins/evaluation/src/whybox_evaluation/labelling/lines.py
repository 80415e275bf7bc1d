"""A label in pixels, and its line in a YOLO or YOLO-OBB file."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whybox.arrays import Array, Obb
from whybox.errors import WhyboxError
from whybox.geometry import corners, enclosing_boxes
from whybox_evaluation.readers.yolo import lines_of, parse_boxes

Size = tuple[int, int]
"""An image's width and height."""


@dataclass(frozen=True)
class Label:
    """One box, as cx, cy, w, h and angle in the image's pixels and radians."""

    class_id: int
    box: Obb
    rotated: bool = False
    line: str | None = None
    """As it is in its file, where it is kept so. A new or changed label has none."""
    model: str | None = None
    """The model that suggested it, if one did."""


def read_labels(path: Path, content: bytes, size: Size, warnings: list[str]) -> list[Label]:
    boxes, lines, labels = parse_boxes([str(path)], [content], warnings), lines_of(content, str(path)), []
    for class_id, number, outline in zip(boxes.class_id.tolist(), boxes.line.tolist(), boxes.outlines(), strict=True):
        fields = lines[number - 1].split()
        rotated = len(fields) == 9
        labels.append(Label(class_id, _fitted(outline, size, rotated), rotated, " ".join(fields)))
    return labels


def _fitted(outline: Array, size: Size, rotated: bool) -> Obb:
    """The box of four corners. Its angle is that of the longest side whose ends the image's edge has not moved."""
    points, free = outline * size, ((outline != 0) & (outline != 1)).all(axis=1)
    sides = np.roll(points, -1, axis=0) - points
    best = int(np.lexsort((np.hypot(*sides.T), free & np.roll(free, -1)))[-1])
    angle = math.remainder(math.atan2(sides[best, 1], sides[best, 0]) - best * math.pi / 2, math.tau)
    return box_around(points, angle if rotated else 0.0)


def box_around(points: Array, angle: float) -> Obb:
    """The smallest box at an angle that holds some points."""
    axes = np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])
    along = points @ axes.T
    (cx, cy), (width, height) = ((along.min(0) + along.max(0)) / 2 @ axes).tolist(), np.ptp(along, axis=0).tolist()
    return cx, cy, width, height, angle


def line_of(label: Label, size: Size) -> str:
    """As YORU's LabelImg writes it: six decimals, and nothing outside the image."""
    if fields := (label.line or "").split():
        return " ".join(fields)
    if np.shape(label.box) != (5,) or not all(abs(value) < 1e9 for value in label.box) or min(label.box[2:4]) <= 0:
        raise WhyboxError("invalid_config", f"{label.box} is no box. Give it a finite place, width and height.")
    points = np.clip((corners(label.box) if label.rotated else enclosing_boxes(label.box).reshape(2, 2)), 0, size)
    if (np.ptp(points, axis=0) / size).min() < 1e-6:
        raise WhyboxError("invalid_config", f"The box {label.box} is outside the image. Move it inside.")
    return " ".join([str(label.class_id), *(f"{value + 0.0:.6f}" for value in fields_of(points, size))])


def fields_of(points: Array, size: Size) -> Sequence[float]:
    """The numbers of a line: four corners as they are, and two opposite ones as centre and size."""
    values = points if len(points) == 4 else np.array([(points[0] + points[1]) / 2, points[1] - points[0]])
    return list((values / size).ravel().tolist())
