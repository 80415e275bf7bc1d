"""Events: the detections that were chosen for explanation."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from whybox.detections import Candidate, Detection
from whybox.errors import Remedy, WhyboxError
from whybox.store._schema import BOX_COLUMNS, OBB_COLUMNS, SCHEMA_VERSION, check_version, now
from whybox.store.documents import parse_nested, plain
from whybox.store.tables import Row

_T = TypeVar("_T")

Purpose = Literal["drawn", "chosen", "error"]
PURPOSES: tuple[Purpose, ...] = ("drawn", "chosen", "error")

NUMERIC_COLUMNS = (
    *("frame_index", "timestamp_ms", "frame_width", "frame_height", "detection_index", "class_id", "score"),
    *("candidate_index", "target_class", "track_id", *BOX_COLUMNS, *OBB_COLUMNS),
)
MAX_NOTE_LENGTH = 32_767
"""What a spreadsheet's cell holds."""

# An id begins the names of files, and Windows takes a name such as aux.1 for a device.
_FILE_NAME_PART = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)\.)\w[\w.-]{0,63}", re.I)


@dataclass(frozen=True, kw_only=True)
class Event:
    """A row of `events.csv`. Its `origin` is `adapter`, `csv_import` or, for a miss, `box`.

    Its `purpose` is `drawn` for the study's sample, `chosen` by hand, or an `error` that an evaluation found.
    """

    event_id: str = ""
    source_id: str
    frame_index: int
    detection: Detection
    target_class: int
    timestamp_ms: float | None = None
    frame_sha1: str | None = None
    frame_access: str | None = None
    v_flip: bool | None = None
    h_flip: bool | None = None
    frame_width: int | None = None
    frame_height: int | None = None
    model_id: str | None = None
    detection_index: int | None = None
    track_id: int | None = None
    origin: str = "adapter"
    note: str | None = None
    purpose: Purpose = "drawn"

    @property
    def identity(self) -> tuple[Any, ...]:
        """Equal for two events that are of the same detection."""
        found = self.detection
        shape = tuple(round(value, 2) for value in (*found.box, *(found.obb or ())))
        where = found.candidate.index if found.candidate else shape
        frame = (self.source_id, self.frame_index, self.frame_sha1)
        return (*frame, self.model_id, where, found.class_id, self.target_class, self.origin)

    def check(self) -> None:
        """Refuse an event whose row could not be read again."""
        x1, y1, x2, y2 = self.detection.box
        if x2 < x1 or y2 < y1:
            raise WhyboxError(
                "invalid_config",
                f"The box {x1:.0f}, {y1:.0f}, {x2:.0f}, {y2:.0f} ends before it begins, so it cannot be explained.",
                Remedy("Choose another detection, or a higher {--conf}."),
            )
        if len(self.note or "") > MAX_NOTE_LENGTH:
            raise WhyboxError(
                "invalid_config", f"The note is over the limit of {MAX_NOTE_LENGTH:,} characters. Cut it."
            )

    def cells(self) -> dict[str, Any]:
        """Its cells in `events.csv`, with the present time as `created`."""
        found = self.detection
        return {
            **vars(self),
            **detection_cells(found),
            "schema_version": SCHEMA_VERSION,
            "class_name": found.class_name,
            "score": found.score,
            "candidate_locator": found.candidate and json.dumps(plain(found.candidate.locator)),
            "created": now(),
        }


def detection_cells(found: Detection) -> dict[str, Any]:
    """The cells that `events.csv` and `results.csv` both have for a detection."""
    return {
        "class_id": found.class_id,
        "candidate_index": found.candidate and found.candidate.index,
        **dict(zip(BOX_COLUMNS, found.box, strict=True)),
        **dict(zip(OBB_COLUMNS, found.obb or (None,) * 5, strict=True)),
    }


def read_event(row: Row) -> Event:
    def given(name: str, value: _T | None) -> _T:
        if value is None:
            raise row.error(name, "its value, or remove the row")
        return value

    version = row.word("schema_version") or SCHEMA_VERSION
    if not version[0].isdigit():
        raise row.error("schema_version", f"{SCHEMA_VERSION}, or remove the row if it is no event")
    check_version(version, f"{row.path}, line {row.line},")
    event_id = given("event_id", row.word("event_id"))
    if not _FILE_NAME_PART.fullmatch(event_id):
        raise row.error("event_id", "a name of letters, digits and dashes, such as ev-0001")
    class_id = given("class_id", row.integer("class_id"))
    target_class = row.integer("target_class")
    box: Any = tuple(given(name, row.number(name)) for name in BOX_COLUMNS)
    for low, high in (("x1", "x2"), ("y1", "y2")):
        if box[BOX_COLUMNS.index(high)] < box[BOX_COLUMNS.index(low)]:
            raise row.error(high, f"a number that is not below {low}")
    for name in ("frame_index", "class_id", "target_class", "candidate_index"):
        if (row.integer(name) or 0) < 0:
            raise row.error(name, "0 or more")
    rotated = any(row.word(name) for name in OBB_COLUMNS)
    obb: Any = tuple(given(name, row.number(name)) for name in OBB_COLUMNS) if rotated else None
    score = given("score", row.number("score"))
    return Event(
        event_id=event_id,
        source_id=given("source_id", row.word("source_id")),
        frame_index=given("frame_index", row.integer("frame_index")),
        detection=Detection(box, score, class_id, row.text("class_name") or str(class_id), _candidate(row), obb),
        target_class=class_id if target_class is None else target_class,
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


def _candidate(row: Row) -> Candidate | None:
    index = row.integer("candidate_index")
    try:
        return (
            None
            if index is None
            else Candidate(index, {**parse_nested(json.loads, row.word("candidate_locator") or "{}")})
        )
    except (ValueError, TypeError):
        raise row.error("candidate_locator", "a JSON object, or empty it") from None
