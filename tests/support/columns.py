"""The columns of schema 0.2.0, kept apart from the product's own lists."""

EVENTS = """
    schema_version event_id source_id frame_index timestamp_ms frame_sha1 frame_access v_flip h_flip frame_width
    frame_height model_id detection_index class_id class_name x1 y1 x2 y2 obb_cx obb_cy obb_w obb_h obb_angle score
    candidate_index candidate_locator target_class track_id origin note created"""

RESULTS = """
    schema_version run_id event_id video_id source_path frame_index timestamp_ms frame_sha1 detection_id
    candidate_index track_id behavior_class class_id target_class x1 y1 x2 y2 obb_cx obb_cy obb_w obb_h obb_angle
    stored_score reproduction reproduction_iou method method_kind score_type identity_mode baseline original_score
    reference_score perturbed_score delta_score max_delta_patch_id delta_min delta_mean in_box_mean_delta
    out_box_mean_delta noop_delta full_region_score full_region_status n_perturbations n_counted n_ok n_matched
    n_ambiguous n_class_changed n_unmatched n_disappeared n_non_finite n_error n_candidate_dropped matching_status
    gradcam_layer gradcam_stride gradient_support gradient_score cam_max cam_in_box_fraction status error_code
    message map_file preview_file cache_key cached_from elapsed_s"""

PERTURBATIONS = """
    schema_version run_id event_id patch_id kind x0 y0 x1 y1 pixel_change status perturbed_score delta_score counted
    iou candidate_index candidate_kept candidate_class matched_x1 matched_y1 matched_x2 matched_y2 matched_cx
    matched_cy matched_w matched_h matched_angle matched_score matched_class n_overlapping error_code"""
