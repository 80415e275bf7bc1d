"""A video's detection table without its boxes, and with what it shows of the frames that have no detection.

`read_scores` needs pandas, which the core does not install.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox.store._analysis_csv import noted_range, range_note
from whybox.store._detection_csv import NO_TRACK, read_detections
from whybox.store._project import Project
from whybox.store.records import SourceRecord
from whybox.study._table_frames import find_log, log_beside, name_classes, place_rows, read_log

__all__ = ["TableScores", "log_of", "noted_range", "range_note", "read_log", "read_scores"]


@dataclass(frozen=True)
class TableScores:
    """The first four arrays have an entry for each usable row.

    Attributes:
        frame: Counted from 0.
        class_id: Its name is in `class_names`.
        score: The confidence.
        track: −1 for a row without one.
        empty_frames: Frames that have a row which is no detection, as YORU-Tracker writes for an empty frame.
        spoiled_frames: Frames that have a rejected row.
        class_names: By id.
        layout: Such as `yoru-analysis` or `yoru-realtime`.
        stamped_late: Whether the rows have later frames than the detector saw, as in older real-time tables.
        lists_empty_frames: Whether every frame that was analysed has a row.
        rejected: How many rows could not be used.
        first_rejected: The line and the reason of the first of them.
        notes: What else the user must know, such as that the model has another name for a class.
    """

    frame: Array
    class_id: Array
    score: Array
    track: Array
    empty_frames: Array
    spoiled_frames: Array
    class_names: dict[int, str]
    layout: str
    stamped_late: bool
    lists_empty_frames: bool
    rejected: int
    first_rejected: str
    notes: list[str]


def read_scores(project: Project, video: SourceRecord, path: Path, model_names: Mapping[int, str]) -> TableScores:
    """Read a table in any of YORU's layouts for a video.

    Args:
        project: The project.
        video: The video that the table is of.
        path: The table.
        model_names: The classes of the project's model by id, which come before the table's. It may be empty.
    """
    from whybox.store._plain_detections import read_plain  # pandas is slow to load

    table = place_rows(project, read_plain(path) or read_detections(path), video.source_id)
    rows = table.rows
    if rows.layout == "yoru-images":
        raise WhyboxError("invalid_config", f"{path} is a table of images, and not of {video.name}. Restore it.")
    name_classes(table, model_names)
    first = min(rows.rejections, key=lambda rejection: rejection.line, default=None)
    return TableScores(
        frame=rows["frame"],
        class_id=rows["class_id"],
        score=rows["score"],
        track=np.where(rows["track"] == NO_TRACK, -1, rows["track"]),
        empty_frames=_known(rows.empty_frames),
        spoiled_frames=_known(rows.spoiled_frames),
        class_names=table.class_names,
        layout=rows.layout,
        stamped_late=rows.stamped_late,
        lists_empty_frames=rows.layout == "yoru-tracker" or rows.skipped["frames without a detection"] > 0,
        rejected=rows.rejected.total(),
        first_rejected=f"line {first.line} ({first.reason})" if first else "",
        notes=table.notes,
    )


def _known(parts: list[Array]) -> Array:
    frames = np.unique(np.concatenate([np.empty(0, np.int64), *parts]))
    return np.asarray(frames[frames >= 0])


def log_of(video: SourceRecord, realtime_table: Path | None = None) -> Path | None:
    """The log with the times at which YORU captured the frames of a `video`, if it has one.

    A `realtime_table` must have one, which may also lie beside that table.
    """
    if realtime_table:
        return find_log(realtime_table, video)
    log = log_beside(video)
    return log if Path(video.name).stem.endswith("_vid") and log.is_file() else None
