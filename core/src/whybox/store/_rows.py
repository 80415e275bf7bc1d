"""The rows of a run's two tables. The columns, their order and how their cells are read all follow from these types.

docs/files.md says what each column holds. An empty cell is None.
"""

# The annotations are read as types below, so they must not be postponed.
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, get_args

# None only where an event has failed, or in another program's run. A type checker does not ask for a test of it.
if TYPE_CHECKING:
    RarelyNone: TypeAlias = Any
else:
    RarelyNone = None


class ResultRow(TypedDict):
    """A row of `results.csv`."""

    schema_version: str
    run_id: str
    event_id: str
    video_id: str | RarelyNone
    source_path: str | RarelyNone
    frame_index: int | RarelyNone
    timestamp_ms: float | None
    frame_sha1: str | RarelyNone
    detection_id: int | None
    candidate_index: int | None
    track_id: int | None
    behavior_class: str | RarelyNone
    class_id: int | RarelyNone
    target_class: int | RarelyNone
    x1: float | RarelyNone
    y1: float | RarelyNone
    x2: float | RarelyNone
    y2: float | RarelyNone
    obb_cx: float | None
    obb_cy: float | None
    obb_w: float | None
    obb_h: float | None
    obb_angle: float | None
    stored_score: float | RarelyNone
    reproduction: str | None
    reproduction_iou: float | None
    method: str | RarelyNone
    method_kind: str | RarelyNone
    score_type: str | RarelyNone
    identity_mode: str | None
    baseline: str | None
    original_score: float | RarelyNone
    reference_score: float | None
    perturbed_score: float | None
    delta_score: float | None
    max_delta_patch_id: int | None
    delta_min: float | None
    delta_mean: float | None
    in_box_mean_delta: float | None
    out_box_mean_delta: float | None
    noop_delta: float | None
    full_region_score: float | None
    full_region_status: str | None
    n_perturbations: int | None
    n_counted: int | None
    n_ok: int | None
    n_matched: int | None
    n_ambiguous: int | None
    n_class_changed: int | None
    n_unmatched: int | None
    n_disappeared: int | None
    n_non_finite: int | None
    n_error: int | None
    n_candidate_dropped: int | None
    matching_status: str | None
    gradcam_layer: str | None
    gradcam_stride: int | None
    gradient_support: int | None
    gradient_score: float | None
    cam_max: float | None
    cam_in_box_fraction: float | None
    status: str
    error_code: str | None
    message: str | None
    map_file: str | RarelyNone
    preview_file: str | None
    cache_key: str | None
    cached_from: str | None
    elapsed_s: float | RarelyNone


class PerturbationRow(TypedDict):
    """A row of `perturbations.csv`."""

    schema_version: str
    run_id: str
    event_id: str
    patch_id: int | None
    kind: str | None
    x0: int | None
    y0: int | None
    x1: int | None
    y1: int | None
    pixel_change: float | None
    status: str
    perturbed_score: float | None
    delta_score: float | None
    counted: bool | None
    iou: float | None
    candidate_index: int | None
    candidate_kept: bool | None
    candidate_class: int | None
    matched_x1: float | None
    matched_y1: float | None
    matched_x2: float | None
    matched_y2: float | None
    matched_cx: float | None
    matched_cy: float | None
    matched_w: float | None
    matched_h: float | None
    matched_angle: float | None
    matched_score: float | None
    matched_class: int | None
    n_overlapping: int | None
    error_code: str | None


class _LaterColumns(TypedDict):
    """The numbers that YORU-Explain 0.3.0 adds."""

    patch_height_px: int | None
    patch_width_px: int | None
    stride_y_px: int | None
    stride_x_px: int | None
    target_size_px: float | None


RESULT_COLUMNS = tuple(ResultRow.__annotations__)
PERTURBATION_COLUMNS = tuple(PerturbationRow.__annotations__)


def cell_types(*row_types: Any) -> dict[str, type]:
    """`str`, `int`, `float` or `bool` for each column. Of two rows with one column, the last counts."""
    annotations = {name: hint for row_type in row_types for name, hint in row_type.__annotations__.items()}
    return {name: (get_args(hint) or (hint,))[0] for name, hint in annotations.items()}


# x1 and y1 are a box's in one table, and a patch's in the other.
RESULT_TYPES = cell_types(_LaterColumns, PerturbationRow, ResultRow)
PERTURBATION_TYPES = cell_types(_LaterColumns, ResultRow, PerturbationRow)
