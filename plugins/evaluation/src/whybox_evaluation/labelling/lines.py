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
    """One labelled box.

    Args:
        class_id: The place of its class in the folder's list, from 0.
        box: cx, cy, w, h in the image's pixels, and the angle in radians.
        rotated: Whether it is saved as YOLO-OBB's four corners, and not as an upright box.
        line: Its line as it was read, which is saved unchanged. A new or changed label must have none.
        model: The model that suggested it, if one did.
    """

    class_id: int
    box: Obb
    rotated: bool = False
    line: str | None = None
    model: str | None = None


def read_labels(path: Path, content: bytes, size: Size, warnings: list[str]) -> list[Label]:
    boxes = parse_boxes([str(path)], [content], warnings)
    lines = lines_of(content, str(path))
    labels = []
    for class_id, number, outline in zip(boxes.class_id.tolist(), boxes.line.tolist(), boxes.outlines(), strict=True):
        fields = lines[number - 1].split()
        rotated = len(fields) == 9
        labels.append(Label(class_id, _fitted(outline, size, rotated), rotated, " ".join(fields)))
    return labels


def _fitted(outline: Array, size: Size, rotated: bool) -> Obb:
    """The box of four corners. Its angle is that of the longest side whose ends the image's edge has not moved."""
    points = outline * size
    if not rotated:
        return box_around(points, 0.0)
    unmoved = ((outline != 0) & (outline != 1)).all(axis=1)
    sides = np.roll(points, -1, axis=0) - points
    both_ends_unmoved = unmoved & np.roll(unmoved, -1)
    best = int(np.lexsort((np.hypot(*sides.T), both_ends_unmoved))[-1])
    angle = math.remainder(math.atan2(sides[best, 1], sides[best, 0]) - best * math.pi / 2, math.tau)
    return box_around(points, angle)


def box_around(points: Array, angle: float) -> Obb:
    """The smallest box at an angle that holds some points."""
    axes = np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])
    along = points @ axes.T
    cx, cy = ((along.min(0) + along.max(0)) / 2 @ axes).tolist()
    width, height = np.ptp(along, axis=0).tolist()
    return cx, cy, width, height, angle


def line_of(label: Label, size: Size) -> str:
    """As YORU's LabelImg writes it: six decimals, and nothing outside the image."""
    if fields := (label.line or "").split():
        return " ".join(fields)
    if np.shape(label.box) != (5,) or not all(abs(value) < 1e9 for value in label.box) or min(label.box[2:4]) <= 0:
        raise WhyboxError("invalid_config", f"{label.box} is no box. Give it a finite place, width and height.")
    points = corners(label.box) if label.rotated else enclosing_boxes(label.box).reshape(2, 2)
    points = np.clip(points, 0, size)
    if (np.ptp(points, axis=0) / size).min() < 1e-6:
        raise WhyboxError("invalid_config", f"The box {label.box} is outside the image. Move it inside.")
    numbers = [f"{value + 0.0:.6f}" for value in fields_of(points, size)]  # adding 0 makes -0 plain
    return " ".join([str(label.class_id), *numbers])


def fields_of(points: Array, size: Size) -> Sequence[float]:
    """The numbers of a line: four corners as they are, and two opposite ones as centre and size."""
    values = points if len(points) == 4 else np.array([(points[0] + points[1]) / 2, points[1] - points[0]])
    return list((values / size).ravel().tolist())
