"""How an event is identified in a run's files."""

from __future__ import annotations

from typing import Any

from whybox._identity.target import Reproduction
from whybox.media import Frame
from whybox.store._events import Event, detection_cells
from whybox.store._locators import pack_locator
from whybox.store._project import SourceRecord
from whybox.store._schema import COORDINATES
from whybox.transform import Transform


def stored_cells(event: Event, source: SourceRecord | None) -> dict[str, Any]:
    """The identification columns of `results.csv`, as the project has them."""
    return {
        "event_id": event.event_id,
        "frame_index": event.frame_index,
        "timestamp_ms": event.timestamp_ms,
        "frame_sha1": event.frame_sha1,
        **detection_cells(event.detection),
        "video_id": event.source_id,
        "source_path": source and source.path,
        "detection_id": event.detection_index,
        "track_id": event.track_id,
        "behavior_class": event.detection.class_name,
        "target_class": event.target_class,
        "stored_score": event.detection.score,
    }


def found_cells(frame: Frame, found: Reproduction) -> dict[str, Any]:
    """Those that are known anew once the target has been found again."""
    return {
        **detection_cells(found.detection),
        "timestamp_ms": frame.timestamp_ms,
        "frame_sha1": frame.sha1,
        "detection_id": found.index,
        "reproduction": found.how,
        "reproduction_iou": found.iou,
    }


def target_json(
    event: Event,
    source: SourceRecord,
    frame: Frame,
    found: Reproduction,
    model_id: str,
    transform: Transform | None,
) -> dict[str, Any]:
    """The `target` of a map file's `meta_json`."""
    detection = found.detection.to_json()
    if candidate := detection["candidate"]:
        candidate["locator"] = pack_locator(candidate["locator"])
    return {
        "event_id": event.event_id,
        "frame": {
            "source_id": source.source_id,
            "path": source.path,
            "kind": source.kind,
            "v_flip": source.v_flip,
            "h_flip": source.h_flip,
            "frame_index": frame.index,
            "width": frame.pixels.shape[1],
            "height": frame.pixels.shape[0],
            "timestamp_ms": frame.timestamp_ms,
            "frame_sha1": frame.sha1,
            "access": frame.access,
        },
        "detection": detection,
        "detection_index": found.index,
        "target_class": event.target_class,
        "model_id": model_id,
        "track_id": event.track_id,
        "origin": event.origin,
        "coordinate_system": COORDINATES["coordinate_system"],
        "transform": transform and transform.to_json(),
    }
