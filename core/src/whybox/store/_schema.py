"""The names and versions of the stored files: YORU-Explain's data schema 0.2.0."""

from __future__ import annotations

import datetime
from pathlib import Path

from whybox.errors import WhyboxError

SCHEMA_VERSION = "0.2.0"
PROJECT_KIND = "yoru-explain-project"
CONFIG_KIND = "yoru-explain-run-config"
MANIFEST_KIND = "yoru-explain-run-manifest"
MAX_PATH_LENGTH = 4096

COORDINATES = {
    "coordinate_system": "frame_px_xyxy",
    "coordinate_system_description": "Pixels of the frame that the detector was given, after any flip: origin at "
    "the top left, x to the right, y down. Boxes are x1, y1, x2, y2; patches are [x0, x1) by [y0, y1).",
}


BOX_COLUMNS = ("x1", "y1", "x2", "y2")
OBB_COLUMNS = ("obb_cx", "obb_cy", "obb_w", "obb_h", "obb_angle")

EVENT_COLUMNS = (
    *("schema_version", "event_id", "source_id", "frame_index", "timestamp_ms"),
    *("frame_sha1", "frame_access", "v_flip", "h_flip", "frame_width", "frame_height"),
    *("model_id", "detection_index", "class_id", "class_name", *BOX_COLUMNS, *OBB_COLUMNS, "score"),
    *("candidate_index", "candidate_locator", "target_class", "track_id", "origin", "note", "created"),
)


def now() -> str:
    return datetime.datetime.now().astimezone().isoformat(timespec="seconds")


def check_version(version: object, where: Path | str) -> None:
    if str(version).partition(".")[0] != SCHEMA_VERSION.partition(".")[0]:
        raise WhyboxError(
            "invalid_config",
            f"{where} has schema version {version!s:.40}, and this whybox reads 0.x. "
            "Open it with the program that wrote it.",
        )
