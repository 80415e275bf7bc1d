"""Reading `events.csv`, which a person may have edited in a spreadsheet."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from whybox.detections import Candidate, Detection
from whybox.errors import WhyboxError
from whybox.store._events import Event
from whybox.store._locators import unpack_locator
from whybox.store._schema import BOX_COLUMNS, EVENT_COLUMNS, OBB_COLUMNS, SCHEMA_VERSION, check_version
from whybox.store.documents import parse_nested
from whybox.store.tables import Row, Table, parse_table

_T = TypeVar("_T")

_NUMERIC_COLUMNS = (
    *("frame_index", "timestamp_ms", "frame_width", "frame_height", "detection_index", "class_id", "score"),
    *("candidate_index", "target_class", "track_id", *BOX_COLUMNS, *OBB_COLUMNS),
)
# An id begins the names of files, and Windows takes a name such as aux.1 for a device.
_FILE_NAME_PART = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)\.)\w[\w.-]{0,63}", re.I)


@functools.lru_cache(maxsize=1)
def parse_events(path: Path, text: str) -> tuple[Table, Mapping[str, Event]]:
    """The table, and its events by id. The last answer is kept, as one command may open a project several times."""
    table = parse_table(path, text, EVENT_COLUMNS, "event_id", _NUMERIC_COLUMNS)
    own_columns = [name for name in table.columns if name in EVENT_COLUMNS]
    events = {}
    file_names = set()  # Windows and macOS would give the maps of ev-a and EV-A one file
    for row in table.rows:
        if lacking := [name for name in own_columns if name not in row.cells]:
            raise WhyboxError(
                "invalid_config",
                f"{row.path}, line {row.line} ends before the column {lacking[0]}, so it is cut short or a "
                "cell is missing. Complete the row, or remove it.",
            )
        event = parse_event(row)
        if event.event_id.lower() in file_names:
            raise row.error("event_id", "an id that no other row has, in any letter case")
        file_names.add(event.event_id.lower())
        events[event.event_id] = event
    return table, events


def parse_event(row: Row) -> Event:
    """The event of one row."""
    _check_version(row)
    event_id = _required(row, "event_id", row.word("event_id"))
    if not _FILE_NAME_PART.fullmatch(event_id):
        raise row.error("event_id", "a name of letters, digits and dashes, such as ev-0001")
    for name in ("frame_index", "class_id", "target_class", "candidate_index"):
        if (row.integer(name) or 0) < 0:
            raise row.error(name, "0 or more")
    detection = _detection(row)
    target_class = row.integer("target_class")
    return Event(
        event_id=event_id,
        source_id=_required(row, "source_id", row.word("source_id")),
        frame_index=_required(row, "frame_index", row.integer("frame_index")),
        detection=detection,
        target_class=detection.class_id if target_class is None else target_class,
        timestamp_ms=row.number("timestamp_ms"),
        frame_sha1=(row.word("frame_sha1") or "").lower() or None,
        frame_access=row.word("frame_access"),
        v_flip=row.flag("v_flip"),
        h_flip=row.flag("h_flip"),
        frame_width=row.integer("frame_width"),
        frame_height=row.integer("frame_height"),
        model_id=row.word("model_id"),
        detection_index=row.integer("detection_index"),
        track_id=row.integer("track_id"),
        origin=(row.word("origin") or "adapter").lower(),
        note=row.text("note"),
    )


def _check_version(row: Row) -> None:
    version = row.word("schema_version") or SCHEMA_VERSION
    if not version[0].isdigit():
        raise row.error("schema_version", f"{SCHEMA_VERSION}, or remove the row if it is no event")
    check_version(version, f"{row.path}, line {row.line},")


def _detection(row: Row) -> Detection:
    class_id = _required(row, "class_id", row.integer("class_id"))
    x1, y1, x2, y2 = _numbers(row, BOX_COLUMNS)
    if x2 < x1:
        raise row.error("x2", "a number that is not below x1")
    if y2 < y1:
        raise row.error("y2", "a number that is not below y1")
    rotated = any(row.word(name) for name in OBB_COLUMNS)
    obb = _numbers(row, OBB_COLUMNS) if rotated else None
    score = _required(row, "score", row.number("score"))
    class_name = row.text("class_name") or str(class_id)
    return Detection((x1, y1, x2, y2), score, class_id, class_name, _candidate(row), obb)


def _candidate(row: Row) -> Candidate | None:
    index = row.integer("candidate_index")
    if index is None:
        return None
    try:
        locator = parse_nested(json.loads, row.word("candidate_locator") or "{}")
        return Candidate(index, unpack_locator({**locator}))
    except (ValueError, TypeError):
        raise row.error("candidate_locator", "a JSON object, or empty it") from None


def _numbers(row: Row, columns: Sequence[str]) -> Any:
    return tuple(_required(row, name, row.number(name)) for name in columns)


def _required(row: Row, column: str, value: _T | None) -> _T:
    if value is None:
        raise row.error(column, "its value, or remove the row")
    return value
