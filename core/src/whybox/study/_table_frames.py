"""Which frame of which source each row of a detection table is of."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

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
_NO_IMAGE = -1
_SEVERAL_IMAGES = -2


class FoundFrame(NamedTuple):
    """The frame that the detector saw, for a row that was stamped late."""

    frame: int
    certain: bool


@dataclass
class PlacedTable:
    """Rows that have the arrays `frame` and `source`, which is a place in `sources`.

    In a table that was stamped late, `frame` is that of a row's time. `found_frames` has the right one, by row.
    """

    rows: DetectionRows
    sources: list[SourceRecord]
    class_names: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    found_frames: dict[int, FoundFrame] = field(default_factory=dict)

    @property
    def source_ids(self) -> list[str]:
        return [source.source_id for source in self.sources]

    def detection(self, row: int) -> Detection:
        x1, y1, x2, y2 = self.rows["box"][row].tolist()
        score = float(self.rows["score"][row])
        class_id = int(self.rows["class_id"][row])
        obb = self.rows.rotated(self.rows["line"][row])
        return Detection((x1, y1, x2, y2), score, class_id, self.class_names[class_id], obb=obb)

    def attach(self, project: Project) -> None:
        """List the table in the records of its sources. An entry that is there already is brought up to date."""
        rows = self.rows
        for_yoru_explain, for_others = TABLE_KEYS
        key = for_others if rows.layout in ("yoru-images", "yoru-realtime") else for_yoru_explain
        identity = {"size": rows.path.stat().st_size, "quick_id": quick_id(rows.path)}
        for place, source_id in enumerate(self.source_ids):
            frames = rows["frame"][rows["source"] == place]
            entry = {
                "path": str(rows.path),
                "layout": rows.layout,
                "frames": len(np.unique(frames)),
                "detections": len(frames),
                **identity,
            }
            entries = list(project.sources[source_id].get(key) or ())
            paths = [listed["path"] for listed in entries]
            if entry["path"] in paths:
                index = paths.index(entry["path"])
                entries[index] = {**entries[index], **entry}
            else:
                entries.append(entry)
            project.update(source_id, **{key: entries})


def place_table(project: Project, path: Path, video: str | None = None) -> PlacedTable:
    """Read a table. Its video is `video`, or the one that it is attached to, or the one whose name it has."""
    return place_rows(project, read_detections(path), video)


def place_rows(project: Project, rows: DetectionRows, video: str | None) -> PlacedTable:
    path = rows.path
    table = PlacedTable(rows, [])
    if rows.layout == "yoru-images":
        _place_images(project, table)
    else:
        table.sources = [SourceNames(project).one(video) if video else _video_of(project, path)]
        rows.arrays["source"] = np.zeros(len(rows), np.int32)
        if rows.layout == "yoru-realtime":
            _place_in_time(table)
    _reject_boxes_outside(table)
    return table


def _reject_boxes_outside(table: PlacedTable) -> None:
    rows = table.rows
    sizes = [[source.get(side) or math.inf for side in ("width", "height")] for source in table.sources]
    # A video's one size serves all rows without being copied for each.
    size = np.array(sizes, float).reshape(-1, 2)[0 if len(sizes) == 1 else rows["source"]]
    top_left = rows["box"][:, :2]
    bottom_right = rows["box"][:, 2:]
    outside = (top_left >= size) | (bottom_right <= 0) | (bottom_right - top_left > 2 * size)
    rows.reject(outside.any(axis=1), "the box is not in the frame")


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
    rows = table.rows
    names = SourceNames(project, "image")
    texts = list(rows.texts)
    places = np.full(len(texts), _NO_IMAGE, np.int32)
    for code in np.unique(rows["image"]):
        found = names.all(f"{rows.path.parent}/{texts[code]}") or names.all(texts[code])
        if len(found) == 1:
            places[code] = len(table.sources)
            table.sources += found
        elif found:
            places[code] = _SEVERAL_IMAGES
    rows.arrays["source"] = places[rows["image"]]
    rows.arrays["frame"] = np.zeros(len(rows), np.int64)
    unknown = [texts[code] for code in np.unique(rows["image"][rows["source"] == _NO_IMAGE])]
    if hint := encoding_hint(*unknown):
        table.notes.append(f"The project lacks some images that {rows.path.name} names.{hint}")
    rows.reject(rows["source"] == _NO_IMAGE, "the project has no image with this file_name")
    rows.reject(rows["source"] == _SEVERAL_IMAGES, "several images of the project have this file_name")


def _place_in_time(table: PlacedTable) -> None:
    """Give each real-time row the recorded frame that has its time in the log."""
    rows = table.rows
    frames, times = read_log(find_log(rows.path, table.sources[0]))
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, rows["time"])
    distance = np.abs(times[nearest] - rows["time"])
    steps = np.diff(np.unique(times))
    reach = float(np.median(steps)) / 2 if len(steps) else 1e-6
    rows.arrays["frame"] = frames[nearest]
    if inexact := int(((distance > 1e-6) & (distance <= reach)).sum()):
        table.notes.append(f"{inexact} rows have a time that is not in the log, and were given the nearest frame.")
    rows.reject(distance > reach, "no recorded frame has this total_time")


def log_beside(video: SourceRecord) -> Path:
    """Where YORU writes the times of a video that it records."""
    return Path(video.path).parent / f"{Path(video.name).stem.removesuffix('_vid')}_log.csv"


def find_log(table: Path, video: SourceRecord) -> Path:
    places = [table.with_name(f"{table.stem.removesuffix('_detect')}_log.csv"), log_beside(video)]
    path = next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113 - never raises
    if path is None:
        raise WhyboxError(
            "missing_data", f"{table} has times but no frame numbers, so it needs {places[0].name}. Put that beside it."
        )
    return path


def read_log(path: Path) -> tuple[Array, Array]:
    """The frames of a real-time log, and their times."""
    with open_user_text(path) as file, open_records(path, file, _LOG_COLUMNS, "total_time") as (header, reader):
        pairs = np.fromiter(map(_frame_and_time, rows_of(path, header, reader, _LOG_COLUMNS)), (float, 2))
    frames, times = pairs[np.argsort(pairs[:, 0])].T
    if not len(pairs) or (np.diff(times) < 0).any() or (np.diff(frames) == 0).any():
        raise WhyboxError("invalid_config", f"{path} does not give one rising time for each frame. Restore it.")
    # The log has a row for each frame of the video, so one that begins at 1 counts from 1.
    first = 1 if frames[0] == 1 else 0
    return frames.astype(np.int64) - first, times


def _frame_and_time(row: Row) -> tuple[int, float]:
    frame = row.integer("frame")
    time = row.number("total_time")
    if frame is None or frame < 0:
        raise row.error("frame", "a number from 0, or remove the row")
    if time is None:
        raise row.error("total_time", "its value, or remove the row")
    return frame, time


def name_classes(table: PlacedTable, model_names: Mapping[int, str]) -> None:
    """Give each class one name: the model's where there is one, with a note if the table says otherwise."""
    rows = table.rows
    if model_names:
        rows.reject(~np.isin(rows["class_id"], list(model_names)), "the model has no such class")
    class_ids = np.unique(rows["class_id"]).tolist()
    if len(class_ids) > MAX_CLASSES:
        raise WhyboxError(
            "invalid_config", f"{rows.path} is over the limit of {MAX_CLASSES:,} classes. Check its column class."
        )
    texts = list(rows.texts)
    for class_id in class_ids:
        in_model = model_names.get(class_id)
        in_table = _keep_one_name(rows, texts, class_id, as_name(in_model or ""))
        if in_model is not None and in_table not in ("", as_name(in_model)):
            differs = f"Class {class_id} is {in_table!r} in {rows.path.name}, and {in_model!r} in the model."
            if in_table in map(as_name, model_names.values()):
                remedy = Remedy("Give the model that made the table with {--model}.")
                raise WhyboxError("invalid_config", differs, remedy)
            table.notes.append(f"{differs} The model's name is used.{encoding_hint(in_table)}")
        table.class_names[class_id] = in_model or in_table or str(class_id)


def _keep_one_name(rows: DetectionRows, texts: list[str], class_id: int, preferred: str) -> str:
    """A class's name in a table: the `preferred` one, or else the commonest. Rows with another name are rejected."""
    of_class = rows["class_id"] == class_id
    counts = np.bincount(rows["name"][of_class])
    codes = np.flatnonzero(counts).tolist()
    kept = max(codes, key=lambda code: (texts[code] == preferred, texts[code] != "", counts[code]))
    others = [code for code in codes if code != kept and texts[code]]
    rows.reject(of_class & np.isin(rows["name"], others), "class_name does not go with class")
    name: str = texts[kept]
    return name
