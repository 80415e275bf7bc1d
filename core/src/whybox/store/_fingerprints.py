"""Telling whether an id still names the same event. YORU-Explain gives the id of a removed event to the next one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, FiniteFloat
from typing_extensions import TypedDict

from whybox.arrays import Box
from whybox.geometry import box_iou
from whybox.store._events import Event
from whybox.store._schema import BOX_COLUMNS

_SAME_IOU = 0.8
"""A run stores the box that it found again, at an IoU of 0.9 or more. Around a rotated box, that can be less."""


class StoredFingerprint(TypedDict):
    """A fingerprint in JSON. It lacks the hash of the pixels, which the event's own row has."""

    source_id: str
    frame_index: int
    class_id: int
    target_class: int
    box: Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]


@dataclass(frozen=True)
class Fingerprint:
    """What an event is of, apart from its id. The pixels are compared only where both sides know them."""

    source_id: str
    frame_index: int
    class_id: int
    target_class: int
    box: Box
    frame_sha1: str | None = None

    @classmethod
    def of(cls, event: Event) -> Fingerprint:
        found = event.detection
        return cls(event.source_id, event.frame_index, found.class_id, event.target_class, found.box, event.frame_sha1)

    @classmethod
    def of_result(cls, row: Mapping[str, Any]) -> Fingerprint | None:
        """From a row of `results.csv`. None if the event was gone before the run reached it."""
        if any(row.get(name) is None for name in ("video_id", "frame_index", "class_id", *BOX_COLUMNS)):
            return None
        target_class = row["class_id"] if row.get("target_class") is None else row["target_class"]
        box = (row["x1"], row["y1"], row["x2"], row["y2"])
        frame_sha1 = row.get("frame_sha1") if row["status"] == "ok" else None
        return cls(row["video_id"], row["frame_index"], row["class_id"], target_class, box, frame_sha1)

    @classmethod
    def from_json(cls, stored: StoredFingerprint) -> Fingerprint:
        x1, y1, x2, y2 = stored["box"]
        box = (x1, y1, x2, y2)
        return cls(stored["source_id"], stored["frame_index"], stored["class_id"], stored["target_class"], box)

    def to_json(self) -> StoredFingerprint:
        return {
            "source_id": self.source_id,
            "frame_index": self.frame_index,
            "class_id": self.class_id,
            "target_class": self.target_class,
            "box": list(self.box),
        }

    def fits(self, event: Event) -> bool:
        return self.same_detection(Fingerprint.of(event))

    def same_detection(self, other: Fingerprint) -> bool:
        """Whether both are of one frame and class, and have nearly one box."""
        if (self.source_id, self.frame_index) != (other.source_id, other.frame_index):
            return False
        if self.frame_sha1 and other.frame_sha1 and self.frame_sha1 != other.frame_sha1:
            return False
        if (self.class_id, self.target_class) != (other.class_id, other.target_class):
            return False
        return math.dist(self.box, other.box) < 0.01 or float(box_iou(self.box, other.box)) >= _SAME_IOU
