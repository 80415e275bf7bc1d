"""Labels that spell out their class and are drawn in pixels, as in VOC, CVAT, Label Studio and LabelMe."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox.text import counted
from whybox_evaluation.dataset import Boxes, upright_corners
from whybox_evaluation.readers import FARTHEST_PX, MOST_CLASSES, first_few, tidy, unreadable

Point = tuple[float, float]


class Shape(NamedTuple):
    """Its label is the upright box around its `points`, unless they are the corners of a `rotated` box."""

    image: int
    line: int
    name: str
    points: Sequence[Sequence[float]]
    rotated: bool = False
    difficult: bool = False


@dataclass
class Drawn:
    """What a reader has found. A size of 0 is unknown."""

    images: list[str] = field(default_factory=list)
    sizes: list[Point] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    """Those that the file lists, with labels or without."""
    unlabelled: list[int] = field(default_factory=list)
    """The images that nobody has labelled yet."""
    _boxless: list[str] = field(default_factory=list)
    _names: set[str] = field(default_factory=set)

    def add_image(self, name: str, size: Point) -> None:
        self.images.append(name)
        self.sizes.append(size if all(1 <= side <= FARTHEST_PX for side in size) else (0, 0))

    def add(self, path: object, shape: Shape) -> None:
        name = tidy(shape.name)
        numbers = [number for point in shape.points for number in point]
        if not (name and numbers and all(abs(number) <= FARTHEST_PX for number in numbers)):
            problem = "has no class or no points, or a number that is too large. Correct it"
            raise unreadable(str(path), None, f"a label of {self.images[shape.image]} {problem}")
        self._names.add(name)
        if len(self._names) > MOST_CLASSES:
            raise unreadable(str(path), None, f"there are over {MOST_CLASSES:,} classes. Give alike labels one name")
        self.shapes.append(shape._replace(name=name))

    def leave_out(self, kind: str) -> None:
        """A shape of the latest image that has no box, such as a point."""
        self._boxless.append(f"{kind} in {self.images[-1]}")

    def warnings(self) -> list[str]:
        if not self._boxless:
            return []
        return [
            f"Left out, as only boxes are scored: {counted(len(self._boxless), 'shape')} ({first_few(self._boxless)})."
        ]

    def boxes(self, ids: dict[str, int]) -> Boxes:
        shapes = self.shapes
        xywh = np.array([_enclosing(shape.points) for shape in shapes], float).reshape(-1, 4)
        corners: Array | None = None
        if rotated := [row for row, shape in enumerate(shapes) if shape.rotated]:
            corners = upright_corners(xywh)
            corners[rotated] = [shapes[row].points for row in rotated]
        return Boxes(
            image=np.array([shape.image for shape in shapes], np.int64),
            class_id=np.array([ids[shape.name] for shape in shapes], np.int64),
            xywh=xywh,
            line=np.array([shape.line for shape in shapes], np.int64),
            corners=corners,
            difficult=np.array([shape.difficult for shape in shapes], bool),
        )


def _enclosing(points: Sequence[Sequence[float]]) -> tuple[float, float, float, float]:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def turned_box(first: Point, last: Point, degrees: float, pivot: Point | None = None) -> list[Point]:
    """The corners of a box that is turned clockwise on the screen, by default around its centre."""
    (x1, y1), (x2, y2) = first, last
    corners = [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]
    if not degrees:
        return corners
    px, py = pivot or ((x1 + x2) / 2, (y1 + y2) / 2)
    cos = math.cos(math.radians(degrees))
    sin = math.sin(math.radians(degrees))
    return [(px + (x - px) * cos - (y - py) * sin, py + (x - px) * sin + (y - py) * cos) for x, y in corners]


def is_slanted(degrees: float) -> bool:
    return degrees % 90 != 0


def around_ellipse(centre: Point, radii: Point, degrees: float = 0) -> list[Point]:
    """Two opposite corners of the upright box."""
    cos = math.cos(math.radians(degrees))
    sin = math.sin(math.radians(degrees))
    half_width = math.hypot(radii[0] * cos, radii[1] * sin)
    half_height = math.hypot(radii[0] * sin, radii[1] * cos)
    return [(centre[0] - half_width, centre[1] - half_height), (centre[0] + half_width, centre[1] + half_height)]
