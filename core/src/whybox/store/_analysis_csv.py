"""Detections in the layout of YORU's analysis tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from whybox.detections import Detection
from whybox.files import new_folder, replacing
from whybox.geometry import as_rotated
from whybox.store._schema import BOX_COLUMNS
from whybox.store.tables import table_bytes

_SHAPE = ("x_center", "y_center", "w", "h", "angle")
_COLUMNS = (*BOX_COLUMNS, *_SHAPE, "confidence", "class", "class_name")


def write_detections(path: Path, key: str, frames: Iterable[tuple[int | str, Sequence[Detection]]]) -> tuple[int, int]:
    """Write a row per detection, and count the frames and the rows. `key` is `frame` or `file_name`."""
    columns = (key, *_COLUMNS)
    n_frames = 0
    n_rows = 0
    with new_folder(path.parent), replacing(path) as file:
        file.write(table_bytes(columns, [], header=True))
        for label, detections in frames:
            file.write(table_bytes(columns, ({key: label, **_cells(found)} for found in detections)))
            n_frames += 1
            n_rows += len(detections)
    return n_frames, n_rows


def _cells(found: Detection) -> dict[str, Any]:
    values = (*found.box, *as_rotated(found), found.score, found.class_id, found.class_name)
    return dict(zip(_COLUMNS, values, strict=True))
