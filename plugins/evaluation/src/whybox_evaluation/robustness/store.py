"""Detections on the disk. A sweep thus holds only one strength's in memory, and goes on where it was stopped."""

from __future__ import annotations

import contextlib
import sqlite3
import sys
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox.files import locked, new_folder
from whybox.geometry import corners
from whybox.hashes import file_sha256, json_sha256
from whybox.store.documents import plain
from whybox_evaluation.dataset import Boxes, upright_corners
from whybox_evaluation.model_facts import model_record
from whybox_evaluation.robustness.changes import ChangedFrame
from whybox_evaluation.robustness.warps import UNMOVED

_FILE = "detections-1.sqlite"
_FIELDS = 11
"""Of a detection: its class, its score, whether it is rotated, and its four corners."""
_SAVE_EVERY = 256
"""Frames. So many at most are lost if the process is killed."""


@dataclass(frozen=True, eq=False)
class Found:
    """The detections at one strength. The other arrays have a row for each frame of the dataset."""

    boxes: Boxes
    matrices: Array
    sizes: Array
    """Of the changed frames."""
    seen: Array
    """Whether the frame could be read."""


class Store:
    """Detections go by the model and by the very pixels that it saw, so none can be out of date."""

    def __init__(self, connection: sqlite3.Connection, model: whybox.Model) -> None:
        self._db = connection
        self._model = _model_key(model)
        self._unsaved = 0
        connection.execute(
            "CREATE TABLE IF NOT EXISTS detections (model, pixels, boxes, PRIMARY KEY (model, pixels)) WITHOUT ROWID"
        )
        connection.execute("CREATE TEMP TABLE sweep (cell, image, pixels, place, PRIMARY KEY (cell, image))")
        connection.execute("DELETE FROM detections WHERE model LIKE 'live %'")

    def note(self, cell: int, image: int, frame: ChangedFrame, pixels_hash: str) -> bool:
        """Enter a changed frame into this sweep, and say whether its detections are there already."""
        place = np.append(frame.matrix, frame.pixels.shape[1::-1]).tobytes()
        self._db.execute("INSERT INTO sweep VALUES (?, ?, ?, ?)", (cell, image, pixels_hash, place))
        query = "SELECT 1 FROM detections WHERE model = ? AND pixels = ?"
        return self._db.execute(query, (self._model, pixels_hash)).fetchone() is not None

    def add(self, pixels_hash: str, detections: Sequence[whybox.Detection]) -> None:
        row = (self._model, pixels_hash, as_rows(detections).tobytes())
        self._db.execute("INSERT OR IGNORE INTO detections VALUES (?, ?, ?)", row)
        self._unsaved += 1
        if self._unsaved == _SAVE_EVERY:
            self._db.commit()
            self._unsaved = 0

    def found(self, cell: int, frames: int) -> Found:
        places = np.tile(np.append(UNMOVED, (0, 0)), (frames, 1))
        counts = np.zeros(frames, np.int64)
        content = bytearray()
        query = (
            "SELECT image, place, boxes FROM sweep CROSS JOIN detections "
            "WHERE cell = ? AND model = ? AND detections.pixels = sweep.pixels ORDER BY image"
        )
        for image, place, boxes in self._db.execute(query, (cell, self._model)):
            places[image] = np.frombuffer(place)
            counts[image] = len(boxes) // (8 * _FIELDS)
            content += boxes
        rows = np.frombuffer(content).reshape(-1, _FIELDS)
        points = rows[:, 3:].reshape(-1, 4, 2)
        image = np.arange(frames).repeat(counts)
        boxes = Boxes(
            image=image,
            class_id=rows[:, 0].astype(np.int64),
            xywh=np.column_stack([points.min(axis=1), np.ptp(points, axis=1)]),
            line=np.arange(len(rows)) - np.searchsorted(image, image) + 1,
            corners=points if rows[:, 2].any() else None,
            score=rows[:, 1],
        )
        return Found(boxes, places[:, :6].reshape(-1, 2, 3), places[:, 6:], places[:, 6] > 0)


def as_rows(detections: Sequence[whybox.Detection]) -> Array:
    rows = np.empty((len(detections), _FIELDS))
    xyxy = np.reshape([detection.box for detection in detections], (-1, 4))
    rows[:, 3:] = upright_corners(np.column_stack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])).reshape(-1, 8)
    for row, detection in zip(rows, detections, strict=True):
        row[:3] = detection.class_id, detection.score, detection.obb is not None
        if detection.obb is not None:
            row[3:] = corners(detection.obb).ravel()
    return rows


@contextlib.contextmanager
def open_store(folder: Path, model: whybox.Model) -> Iterator[Store]:
    """What has been detected is kept, however the block ends."""
    path = folder / _FILE
    busy = f"Another whybox is making a sweep in {folder}. Wait for it."
    with new_folder(folder), locked(folder / ".lock", busy):
        try:
            with contextlib.closing(sqlite3.connect(path)) as connection:
                try:
                    yield Store(connection, model)
                finally:
                    connection.commit()
        except sqlite3.DatabaseError as error:
            raise WhyboxError(
                "output_failed",
                f"{path} cannot be used: {error}. Check that the disk has room, or remove the file. It holds only "
                "detections that can be made again.",
            ) from error


def _model_key(model: whybox.Model) -> str:
    """Nothing shows whether a Python object is still the same, so its detections serve only one sweep."""
    if model.sha256 is None:
        return f"live {uuid.uuid4().hex}"
    record = {**model_record(model), "name": None, "code": _adapter_code(model), "whybox": version("whybox")}
    return json_sha256(plain(record))[:32]


def _adapter_code(model: whybox.Model) -> list[str]:
    """The hashes of its plugin's files, since an author who edits them seldom raises the version."""
    registry = model.registry
    owners = [owner for owner, _ in registry.offers("adapters").get(model.backend, ())]
    files: list[Path] = []
    for name in sorted({name for owner in owners for name in registry.top_level_modules(owner)}):
        if file := getattr(sys.modules.get(name), "__file__", None):
            files += sorted(Path(file).parent.rglob("*.py")) if Path(file).stem == "__init__" else [Path(file)]
    return [file_sha256(file) for file in files]
