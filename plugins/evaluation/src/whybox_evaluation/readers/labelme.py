"""LabelMe's labels, one JSON file for each image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from whybox_evaluation.readers import brief, unreadable
from whybox_evaluation.readers.coco import read_json
from whybox_evaluation.readers.shapes import Drawn, Point, Shape, around_ellipse

_WITH_AREA = {"rectangle", "polygon", "mask", "circle", "oriented_rectangle", "rotation"}
_WITHOUT_AREA = {"point", "points", "line", "linestrip"}
_ROTATED = {"oriented_rectangle", "rotation"}


class _Shape(msgspec.Struct):
    label: str
    points: list[Point]
    shape_type: str | None = None
    group_id: int | str | None = None
    difficult: bool = False


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_width: float | None = None
    image_height: float | None = None


def read_labelme(paths: Sequence[str | None]) -> Drawn:
    """Polygons with one class and one group id are parts of one animal, as in LabelMe's own export to COCO."""
    drawn = Drawn()
    for image, path in enumerate(paths):
        file = read_json(Path(path), _File, "Correct it, or save it again in LabelMe") if path else _File([])
        drawn.add_image(Path(path or "").name, (file.image_width or 0, file.image_height or 0))
        animals: dict[object, Shape] = {}
        for number, shape in enumerate(file.shapes, 1):
            kind = (shape.shape_type or "polygon").strip().lower()
            if kind in _WITHOUT_AREA:
                drawn.leave_out(kind)
                continue
            if kind not in _WITH_AREA:
                raise unreadable(str(path), None, f"shape {number} is of the unknown type {brief(kind)}. Draw it again")
            points = shape.points
            if len(points) < 2 or len(points) != {"circle": 2, **dict.fromkeys(_ROTATED, 4)}.get(kind, len(points)):
                raise unreadable(str(path), None, f"shape {number}, a {kind}, has {len(points)} points. Draw it again")
            if kind == "circle":
                radius = math.dist(*points)
                points = around_ellipse(points[0], (radius, radius))
            is_part = shape.group_id is not None and kind in ("polygon", "mask")
            key = (shape.label, shape.group_id) if is_part else number
            if key in animals:
                animals[key] = animals[key]._replace(points=[*_corners(animals[key]), *points])
            else:
                animals[key] = Shape(image, number, shape.label, points, kind in _ROTATED, shape.difficult)
        for animal in animals.values():
            drawn.add(path, animal)
    return drawn


def _corners(shape: Shape) -> list[Point]:
    xs, ys = zip(*shape.points, strict=True)
    return [(min(xs), min(ys)), (max(xs), max(ys))]
