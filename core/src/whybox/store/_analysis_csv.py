"""Detections in the layout of YORU's analysis tables."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from whybox.detections import Detection
from whybox.errors import WhyboxError, writing
from whybox.files import new_folder, replacing, write_atomically
from whybox.geometry import as_rotated
from whybox.store._schema import BOX_COLUMNS
from whybox.store.documents import json_bytes, parse_nested, read_text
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


def range_note(table: Path) -> Path:
    """The file beside a `table` that says which frames it is of, if not all."""
    return table.with_suffix(".frames.json")


def note_range(table: Path, frames: range | None) -> None:
    """Record beside a table that it is of only these frames, or with None of all. Its rows cannot show that."""
    path = range_note(table)
    if frames is None:
        with writing(path):
            path.unlink(missing_ok=True)
    else:
        write_atomically({path: json_bytes({"version": 1, "start": frames.start, "stop": frames.stop})})


def noted_range(table: Path) -> range | None:
    """The way back from `note_range`."""
    path = range_note(table)
    if not path.is_file():
        return None
    try:
        stored = parse_nested(json.loads, read_text(path))
        if stored["version"] == 1 and 0 <= stored["start"] < stored["stop"]:
            return range(stored["start"], stored["stop"])
    except (ValueError, TypeError, LookupError):
        pass
    raise WhyboxError("invalid_config", f"{path} is damaged, or of another version than 1. Make {table.name} again.")


def _cells(found: Detection) -> dict[str, Any]:
    values = (*found.box, *as_rotated(found), found.score, found.class_id, found.class_name)
    return dict(zip(_COLUMNS, values, strict=True))
