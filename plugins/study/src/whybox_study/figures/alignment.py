"""Where an animal is and which way it lies, and a square of the frame that is turned to match."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from whybox import WhyboxError
from whybox.arrays import Array, Obb
from whybox.store.tables import Row, parse_table
from whybox.text import read_user_text
from whybox_study.figures.kinds import ALIGNMENTS

GRID = 64
SPAN = 2.5
"""The side of the square, in lengths of the animal."""
_UP = -math.pi / 2
_LEAST_ELONGATION = 1.1
_NUMBER_COLUMNS = ("cx", "cy", "angle_deg", "length")
_COLUMNS = ("event_id", *_NUMBER_COLUMNS, "directed")


@dataclass(frozen=True)
class Pose:
    """In frame pixels. `angle`, in radians from +x towards +y, is the direction that a figure shows as up."""

    x: float
    y: float
    length: float
    angle: float = _UP

    def matrix(self, cells: int) -> Array:
        """The 2×3 matrix from a square of so many cells to the frame, both with their corner at 0, 0."""
        cos = math.cos(self.angle)
        sin = math.sin(self.angle)
        turn = np.array([(-sin, -cos), (cos, -sin)]) * SPAN * self.length / cells
        return np.column_stack([turn, (self.x, self.y) - turn.sum(axis=1) * cells / 2])

    def cut(self, array: Array, cells: int = GRID) -> Array:
        """A map at the nearest pixels, with NaN beyond the frame; or a picture, smoothly, with white beyond it."""
        matrix = self.matrix(cells)
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from the middle of a pixel
        is_picture = array.ndim == 3
        method = cv2.INTER_LINEAR if is_picture else cv2.INTER_NEAREST
        beyond = 255 if is_picture else math.nan
        flags = method | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(array, matrix, (cells, cells), flags=flags, borderValue=(beyond,) * 3))

    def place(self, points: Array, cells: int) -> Array:
        """N×2 points of the frame, in the square."""
        matrix = self.matrix(cells)
        return np.asarray(np.linalg.solve(matrix[:, :2], (points - matrix[:, 2]).T).T)


def box_of(row: Mapping[str, Any]) -> Obb:
    """The rotated box of a row of `results.csv`, or its upright one at angle 0."""
    if row["obb_angle"] is not None:
        return row["obb_cx"], row["obb_cy"], row["obb_w"], row["obb_h"], row["obb_angle"]
    x1, y1, x2, y2 = (row[name] for name in ("x1", "y1", "x2", "y2"))
    return (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, 0.0


def poses_of(row: Mapping[str, Any], heading: float | None) -> dict[str, Pose]:
    """An event's pose under each alignment that it allows. A box that is nearly square has no axis."""
    x, y, width, height, angle = box_of(row)
    length = max(width, height, 1.0)
    poses = {"box": Pose(x, y, length)}
    if heading is not None:
        poses["heading"] = poses["axis"] = Pose(x, y, length, heading)
    elif row["obb_angle"] is not None and length >= _LEAST_ELONGATION * min(width, height):
        poses["axis"] = Pose(x, y, length, angle if width >= height else angle + math.pi / 2)
    return poses


def read_orientations(path: Path, events: Collection[str]) -> dict[str, dict[str, Pose]]:
    """The poses in a table of YORU-Explain's layout, for each of the project's `events` that it lists."""
    table = parse_table(path, read_user_text(path), _COLUMNS, "event_id", _NUMBER_COLUMNS)
    if not table.rows or not set(_COLUMNS) <= set(table.columns):
        raise WhyboxError("invalid_config", f"{path} needs rows under the columns {', '.join(_COLUMNS)}.")
    poses: dict[str, dict[str, Pose]] = {}
    for row in table.rows:
        event_id = row.word("event_id") or ""
        directed = row.flag("directed")
        if event_id not in events or event_id in poses:
            raise row.error("event_id", "an event of the project that no other row has")
        x, y, degrees, length = (_number(row, column) for column in _NUMBER_COLUMNS)
        if directed is None:
            raise row.error("directed", "true if the angle points to the head, else false")
        alignments = ("heading", "axis") if directed else ("axis",)
        poses[event_id] = dict.fromkeys(alignments, Pose(x, y, length, math.radians(degrees)))
    return poses


def _number(row: Row, column: str) -> float:
    number = row.number(column)
    if number is None or abs(number) > 1e6 or (column == "length" and number < 1):
        raise row.error(column, "degrees" if column == "angle_deg" else "a number of pixels")
    return number


def best_alignment(poses: Collection[Mapping[str, Pose]]) -> str:
    """The best that at least half of the events allow. Events that are aligned differently are never averaged."""
    return next(name for name in ALIGNMENTS if 2 * sum(name in each for each in poses) >= len(poses))
