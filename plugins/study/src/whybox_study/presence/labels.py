"""A folder of YOLO labels, in which a person says where the animals are."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from whybox import WhyboxError
from whybox.arena import Shape
from whybox.arrays import Array
from whybox.errors import reading
from whybox.files import check_size
from whybox.store.documents import parse_nested
from whybox.store.records import SourceRecord
from whybox.study.lookup import folded
from whybox.text import read_user_text

_MODEL_LABELLED = "model-labelled.json"
_MOST_BYTES = 32 * 2**20
_FARTHEST = 2
"""In sides of the image. A label that lies farther out is surely in pixels."""


@dataclass(frozen=True)
class Labelled:
    """The labels of one frame, in its pixels. If they are `complete`, a place without one has no animal."""

    shapes: list[Shape]
    complete: bool


class LabelFolder:
    """`NAME.txt` is for the image NAME, and `NAME_12.txt` for frame 12 of the video NAME."""

    def __init__(self, folder: Path) -> None:
        with reading(folder):
            files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".txt")
        self._files: dict[tuple[str, int | None], Path] = {}
        for path in files:
            self._files[folded(path.stem), None] = path
            if numbered := re.fullmatch(r"(.+)_([0-9]+)", path.stem):
                self._files[folded(numbered[1]), int(numbered[2])] = path
        self._from_models = _model_labelled(folder / _MODEL_LABELLED)
        self._videos = {name for name, frame in self._files if frame is not None}

    def has(self, source: SourceRecord) -> bool:
        """Whether it has a file for this image, or for any frame of this video."""
        if source.kind == "image":
            return (_stem(source), None) in self._files
        return _stem(source) in self._videos

    def check(self) -> None:
        """Raise `WhyboxError` unless the file of every frame can be read."""
        for (_, frame), path in self._files.items():
            if frame is not None:
                self.read(path, (1, 1), (False, False))

    def file_for(self, source: SourceRecord, frame: int) -> Path | None:
        return self._files.get((_stem(source), None if source.kind == "image" else frame))

    def read(self, path: Path, size: tuple[int, int], flips: tuple[bool, bool]) -> Labelled:
        """`flips` are across and down. A label that is still a model's own box is no evidence."""
        check_size(path, _MOST_BYTES)
        lines = [" ".join(line.split()) for line in read_user_text(path).splitlines()]
        from_models = self._from_models.get(path.name, ())
        shapes = []
        for number, line in enumerate(lines, 1):
            if line and line not in from_models:
                points = _points(line, f"{path}, line {number}")
                in_pixels = np.where(flips, 1 - points, points) * size
                shapes.append(shapely.MultiPoint(in_pixels).convex_hull)
        return Labelled(shapes, complete=not any(line in from_models for line in lines))


def _stem(source: SourceRecord) -> str:
    return folded(source.name.rpartition(".")[0])


def _points(line: str, where: str) -> Array:
    """The four corners of a label, in shares of the image's size."""
    values = _coordinates(line)
    if len(values) not in (4, 8) or not (np.abs(values) <= _FARTHEST).all():
        raise WhyboxError(
            "invalid_config",
            f"{where} is not a YOLO label. Write `class cx cy w h` or `class x1 y1 … x4 y4`, in shares of the image's "
            "size, with spaces between the numbers and decimal points in them.",
        )
    if len(values) == 8:
        return np.reshape(values, (4, 2))
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return np.asarray(values[:2] + corners * values[2:] / 2)


def _coordinates(line: str) -> list[float]:
    """The numbers after the class. There are none unless the line has only numbers, and begins with a class."""
    try:
        class_id, *values = map(float, line.split())
    except ValueError:
        return []
    return values if class_id >= 0 and class_id.is_integer() else []


def _model_labelled(path: Path) -> dict[str, dict[str, str]]:
    """For each label file, the lines that the workbench took from a model."""
    if not path.is_file():
        return {}
    try:
        record = parse_nested(json.loads, read_user_text(path))
        return {name: dict(lines) for name, lines in record.items()}
    except (ValueError, TypeError, AttributeError):
        raise WhyboxError("invalid_config", f"{path} is damaged. Restore it, or remove it.") from None
