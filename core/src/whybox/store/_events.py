"""Events: the detections that were chosen for explanation."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Literal

from whybox.detections import Detection
from whybox.errors import Remedy, WhyboxError
from whybox.store._locators import pack_locator
from whybox.store._schema import BOX_COLUMNS, OBB_COLUMNS, SCHEMA_VERSION, now

Purpose = Literal["drawn", "chosen", "error"]
PURPOSES: tuple[Purpose, ...] = ("drawn", "chosen", "error")

MAX_NOTE_LENGTH = 32_767
"""What a spreadsheet's cell holds."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """One detection on one frame, to be explained: a row of `events.csv`.

    Attributes:
        event_id: Such as `ev-0001`. It is empty until a project has the event.
        source_id: The id of its image or video.
        frame_index: Counted from 0.
        detection: The box, class and score, as they were when the event was made.
        target_class: The class whose score is explained.
        timestamp_ms: The frame's time in its video.
        frame_sha1: The hash of the frame's pixels.
        frame_access: How the frame was read: `image`, `sequential` or `seek_verified`.
        v_flip: Whether the frame was turned upside down.
        h_flip: Whether the frame was mirrored.
        frame_width: In pixels.
        frame_height: In pixels.
        model_id: The id of the model that made the detection.
        detection_index: The detection's place among those of its frame.
        track_id: The track that a tracker has put it on.
        origin: `adapter`, `csv_import` or, for a miss, `box`.
        note: The user's own text.
        purpose: `drawn` for the study's sample, `chosen` by hand, or an `error` that an evaluation found.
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
                "invalid_config", f"The note is over the limit of {MAX_NOTE_LENGTH:,} characters. Shorten it."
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
            "candidate_locator": found.candidate and json.dumps(pack_locator(found.candidate.locator)),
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
