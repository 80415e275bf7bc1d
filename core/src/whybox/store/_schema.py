"""The names and versions of the stored files: YORU-Explain's data schema 0.2.0."""

from __future__ import annotations

import datetime
from pathlib import Path

from whybox.errors import WhyboxError

SCHEMA_VERSION = "0.2.0"
PROJECT_KIND = "yoru-explain-project"
CONFIG_KIND, MANIFEST_KIND = "yoru-explain-run-config", "yoru-explain-run-manifest"

COORDINATES = {
    "coordinate_system": "frame_px_xyxy",
    "coordinate_system_description": "Pixels of the frame that the detector was given, after any flip: origin at "
    "the top left, x to the right, y down. Boxes are x1, y1, x2, y2; patches are [x0, x1) by [y0, y1).",
}


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


BOX_COLUMNS = _names("x1 y1 x2 y2")
OBB_COLUMNS = _names("obb_cx obb_cy obb_w obb_h obb_angle")

EVENT_COLUMNS = _names("""
    schema_version event_id source_id frame_index timestamp_ms frame_sha1 frame_access v_flip h_flip frame_width
    frame_height model_id detection_index class_id class_name x1 y1 x2 y2 obb_cx obb_cy obb_w obb_h obb_angle score
    candidate_index candidate_locator target_class track_id origin note created""")

RESULT_COLUMNS = _names("""
    schema_version run_id event_id video_id source_path frame_index timestamp_ms frame_sha1 detection_id
    candidate_index track_id behavior_class class_id target_class x1 y1 x2 y2 obb_cx obb_cy obb_w obb_h obb_angle
    stored_score reproduction reproduction_iou method method_kind score_type identity_mode baseline original_score
    reference_score perturbed_score delta_score max_delta_patch_id delta_min delta_mean in_box_mean_delta
    out_box_mean_delta noop_delta full_region_score full_region_status n_perturbations n_counted n_ok n_matched
    n_ambiguous n_class_changed n_unmatched n_disappeared n_non_finite n_error n_candidate_dropped matching_status
    gradcam_layer gradcam_stride gradient_support gradient_score cam_max cam_in_box_fraction status error_code
    message map_file preview_file cache_key cached_from elapsed_s""")

PERTURBATION_COLUMNS = _names("""
    schema_version run_id event_id patch_id kind x0 y0 x1 y1 pixel_change status perturbed_score delta_score counted
    iou candidate_index candidate_kept candidate_class matched_x1 matched_y1 matched_x2 matched_y2 matched_cx
    matched_cy matched_w matched_h matched_angle matched_score matched_class n_overlapping error_code""")

# The types of the cells in a run's tables, with the columns that 0.3.0 adds. All other cells are text.
FLAG_COLUMNS = frozenset(_names("counted candidate_kept"))
WHOLE_COLUMNS = frozenset(
    _names("""
    frame_index detection_id candidate_index track_id class_id target_class max_delta_patch_id n_perturbations
    n_counted n_ok n_matched n_ambiguous n_class_changed n_unmatched n_disappeared n_non_finite n_error
    n_candidate_dropped gradcam_stride gradient_support patch_id x0 y0 candidate_class matched_class n_overlapping
    patch_height_px patch_width_px stride_y_px stride_x_px""")
)
NUMBER_COLUMNS = WHOLE_COLUMNS.union(
    BOX_COLUMNS,
    OBB_COLUMNS,
    _names("""
    timestamp_ms stored_score reproduction_iou original_score reference_score perturbed_score delta_score delta_min
    delta_mean in_box_mean_delta out_box_mean_delta noop_delta full_region_score gradient_score cam_max
    cam_in_box_fraction elapsed_s pixel_change iou matched_x1 matched_y1 matched_x2 matched_y2 matched_cx matched_cy
    matched_w matched_h matched_angle matched_score target_size_px"""),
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
