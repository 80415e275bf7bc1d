"""Which frame of which source each row of a detection table is of."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.hashes import quick_id
from whybox.store._detection_csv import DetectionRows, read_detections
from whybox.store._project import Project
from whybox.store.records import TABLE_KEYS, SourceRecord
from whybox.store.tables import Row, as_name, open_records, rows_of
from whybox.study.lookup import SourceNames
from whybox.text import encoding_hint, open_user_text

MAX_CLASSES = 2000
"""In one table. LVIS has 1,203."""

_LOG_COLUMNS = ("frame", "total_time")
_ENDINGS = ("_detect", "_detections", "_tracks")


@dataclass
class PlacedTable:
    """Rows that have the arrays `frame` and `source`, which is a place in `sources`."""

    rows: DetectionRows
    sources: list[SourceRecord]
    class_names: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def detection(self, row: int) -> Detection:
        x1, y1, x2, y2 = self.rows["box"][row].tolist()
        class_id, obb = int(self.rows["class_id"][row]), self.rows.rotated(self.rows["line"][row])
        return Detection(
            (x1, y1, x2, y2), float(self.rows["score"][row]), class_id, self.class_names[class_id], obb=obb
        )

    def attach(self, project: Project) -> None:
        """List the table in the records of its sources."""
        rows, key = self.rows, TABLE_KEYS[self.rows.layout in ("yoru-images", "yoru-realtime")]
        entry = {"path": str(rows.path), "layout": rows.layout}
        identity = {"size": rows.path.stat().st_size, "quick_id": quick_id(rows.path)}
        for place, source in enumerate(self.sources):
            frames = rows["frame"][rows["source"] == place]
            counts = {"frames": len(np.unique(frames)), "detections": len(frames)}
            listed = project.sources[source.source_id].get(key) or []
            old: dict[str, Any] = next((it for it in listed if it["path"] == entry["path"]), {})
            new = {**old, **entry, **counts, **identity}
            project.update(source.source_id, **{key: [new if it is old else it for it in listed] + [new] * (not old)})


def place_table(project: Project, path: Path, video: str | None = None) -> PlacedTable:
    """Read a table. Its video is `video`, or the one that it is attached to, or the one whose name it has."""
    rows = read_detections(path)
    table = PlacedTable(rows, [])
    if rows.layout == "yoru-images":
        _place_images(project, table)
    else:
        table.sources = [SourceNames(project).one(video) if video else _video_of(project, path)]
        rows.arrays["source"] = np.zeros(len(rows), np.int32)
        if rows.layout == "yoru-realtime":
            _place_in_time(table)
    sizes = [[source.get(side) or math.inf for side in ("width", "height")] for source in table.sources]
    size = np.array(sizes, float).reshape(-1, 2)[rows["source"] if len(sizes) != 1 else 0]
    start, end = rows["box"][:, :2], rows["box"][:, 2:]
    rows.reject(((start >= size) | (end <= 0) | (end - start > 2 * size)).any(axis=1), "the box is not in the frame")
    return table


def _video_of(project: Project, path: Path) -> SourceRecord:
    names = SourceNames(project, "video")
    found = [source for source in project.sources.values() if str(path) in source.tables][-1:]
    base = next((path.stem.removesuffix(end) for end in _ENDINGS if path.stem.endswith(end)), path.stem)
    for stem in (path.stem, f"{base}_vid", base):
        found = found or names.all(str(path.parent / stem)) or names.all(stem)
    if len(found) != 1:
        cause = f"{len(found)} videos of the project have" if found else "no video of the project has"
        raise WhyboxError(
            "invalid_config",
            f"Cannot tell which video {path} is of: {cause} its name.",
            Remedy("Add it, or name it with {--video}.", action="name_video_of_table"),
        )
    return found[0]


def _place_images(project: Project, table: PlacedTable) -> None:
    rows, names = table.rows, SourceNames(project, "image")
    places, texts = np.full(len(rows.texts), -1, np.int32), list(rows.texts)
    for code in np.unique(rows["image"]):
        found = names.all(f"{rows.path.parent}/{texts[code]}") or names.all(texts[code])
        if len(found) == 1:
            places[code] = len(table.sources)
            table.sources += found
        elif found:
            places[code] = -2
    rows.arrays |= {"source": places[rows["image"]], "frame": np.zeros(len(rows), np.int64)}
    unknown = [texts[code] for code in np.unique(rows["image"][rows["source"] == -1])]
    if hint := encoding_hint(*unknown):
        table.notes.append(f"The project lacks some images that {rows.path.name} names.{hint}")
    rows.reject(rows["source"] == -1, "the project has no image with this file_name")
    rows.reject(rows["source"] == -2, "several images of the project have this file_name")


def _place_in_time(table: PlacedTable) -> None:
    """A real-time row has the time at which its frame was captured, and the log has that of each recorded frame."""
    rows = table.rows
    frames, times = _read_log(rows.path, table.sources[0])
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, rows["time"])
    off = np.abs(times[nearest] - rows["time"])
    steps = np.diff(np.unique(times))
    reach = float(np.median(steps)) / 2 if len(steps) else 1e-6
    rows.arrays["frame"] = frames[nearest]
    if inexact := int(((off > 1e-6) & (off <= reach)).sum()):
        table.notes.append(f"{inexact} rows have a time that is not in the log, and were given the nearest frame.")
    rows.reject(off > reach, "no recorded frame has this total_time")


def _read_log(table: Path, video: SourceRecord) -> tuple[Array, Array]:
    places = [
        table.with_name(f"{table.stem.removesuffix('_detect')}_log.csv"),
        Path(video.path).parent / f"{Path(video.name).stem.removesuffix('_vid')}_log.csv",
    ]
    path = next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113 - never raises
    if path is None:
        raise WhyboxError(
            "missing_data", f"{table} has times but no frame numbers, so it needs {places[0].name}. Put that beside it."
        )
    with open_user_text(path) as file, open_records(path, file, _LOG_COLUMNS, "total_time") as (header, reader):
        pairs = np.fromiter(map(_logged, rows_of(path, header, reader, _LOG_COLUMNS)), (float, 2))
    frames, times = pairs[np.argsort(pairs[:, 0])].T
    if not len(pairs) or (np.diff(times) < 0).any() or (np.diff(frames) == 0).any():
        raise WhyboxError("invalid_config", f"{path} does not give one rising time for each frame. Restore it.")
    # The log has a row for each frame of the video, so one that begins at 1 counts from 1.
    return frames.astype(np.int64) - int(frames[0] == 1), times


def _logged(row: Row) -> tuple[int, float]:
    frame, time = row.integer("frame"), row.number("total_time")
    if frame is None or frame < 0:
        raise row.error("frame", "a number from 0, or remove the row")
    if time is None:
        raise row.error("total_time", "its value, or remove the row")
    return frame, time


def name_classes(table: PlacedTable, model_names: Mapping[int, str]) -> None:
    """Give each class one name: the model's where there is one, with a note if the table says otherwise."""
    rows, texts = table.rows, list(table.rows.texts)
    if model_names:
        rows.reject(~np.isin(rows["class_id"], list(model_names)), "the model has no such class")
    if len(class_ids := np.unique(rows["class_id"])) > MAX_CLASSES:
        raise WhyboxError(
            "invalid_config", f"{rows.path} is over the limit of {MAX_CLASSES:,} classes. Check its column class."
        )
    for class_id in class_ids.tolist():
        counts = np.bincount(rows["name"][rows["class_id"] == class_id])
        known = model_names.get(class_id)
        codes = np.flatnonzero(counts).tolist()
        code = max(codes, key=lambda code: (texts[code] == as_name(known or ""), texts[code] != "", counts[code]))
        strays = [other for other in codes if other != code and texts[other]]
        rows.reject((rows["class_id"] == class_id) & np.isin(rows["name"], strays), "class_name does not go with class")
        name = texts[code]
        if known is not None and name not in ("", as_name(known)):
            differs = f"Class {class_id} is {name!r} in {rows.path.name}, and {known!r} in the model."
            if name in map(as_name, model_names.values()):
                raise WhyboxError(
                    "invalid_config", differs, Remedy("Give the model that made the table with {--model}.")
                )
            table.notes.append(f"{differs} The events have the model's name.{encoding_hint(name)}")
        table.class_names[class_id] = known or name or str(class_id)
