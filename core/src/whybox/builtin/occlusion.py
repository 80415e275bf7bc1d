"""Occlusion: hide one patch at a time, and measure how far the score falls."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field

from whybox import Edit, Explainer, Outcome, Result, Subject
from whybox.arrays import Array, Rect
from whybox.builtin._patch_sizes import PatchSettings, PatchSizes, target_size
from whybox.builtin.patches import region_of, tile
from whybox.geometry import inside_mask
from whybox.matching import STATUSES, unscored

_MATCHED_BOX = ("matched_x1", "matched_y1", "matched_x2", "matched_y2")
_MATCHED_OBB = ("matched_cx", "matched_cy", "matched_w", "matched_h", "matched_angle")


class OcclusionSettings(PatchSettings):
    region: Literal["context", "box", "full"] = Field(
        "context",
        description="Where the patches lie: on the box and its surroundings (context), on the box, or on the "
        "whole frame.",
    )
    context_scale: float = Field(
        3.0, ge=1, le=1000, description="How many times as wide and as high as the box the context is."
    )


@dataclass(frozen=True)
class _Hidden:
    """One rectangle that was hidden, and what that did to the target."""

    rect: Rect
    pixel_change: float
    """The mean absolute difference between the new pixels and the old, in grey levels."""
    outcome: Outcome


class Occlusion(Explainer[OcclusionSettings]):
    name = "occlusion"
    description = "hides one patch at a time and measures how far the score falls"
    kind = "perturbation_effect"
    settings = OcclusionSettings

    def validate(self, subject: Subject, settings: OcclusionSettings) -> None:
        _layout(subject, settings)

    def explain(self, subject: Subject, settings: OcclusionSettings) -> Result:
        roi, patches = _layout(subject, settings)
        *hidden, whole = _hide_each(subject, [*patches, roi])
        scorer = subject.scorer
        reference = scorer.reference_score
        arrays = _arrays(subject.frame.shape[:2], roi, hidden, reference)
        noop_row = _row(-1, "noop", _Hidden((0, 0, 0, 0), 0.0, scorer.noop), reference)
        rows = [noop_row, _row(len(patches), "full_region", whole, reference)]
        rows += [_row(patch_id, "patch", patch, reference) for patch_id, patch in enumerate(hidden)]
        columns = {
            "reference_score": reference,
            "matching_status": scorer.reference.status,
            "noop_delta": noop_row["delta_score"],
            "full_region_score": whole.outcome.score,
            "full_region_status": whole.outcome.status,
            **_counts([patch.outcome for patch in hidden]),
            **_statistics(arrays, inside_mask(subject.target, subject.frame.shape)),
        }
        meta = {
            "status_codes": {status: code for code, status in enumerate(STATUSES)},
            "reference_score_batch": reference,
        }
        sizes = settings.sizes_for(subject.target)
        if settings.patch_fraction:
            arrays |= {"patch_size_px": np.array(sizes.patch, np.int32), "stride_px": np.array(sizes.stride, np.int32)}
            meta["target_size_px"] = target_size(subject.target)
        return Result(
            arrays=arrays,
            map="delta_map",
            map_definition="The mean, over the counted patches that cover a pixel, of the reference score minus "
            "the score with the patch hidden. Positive pixels support the score. NaN where there is none.",
            signed=True,
            scale_label=f"Drop in {settings.score} when hidden",
            notes=[_note(settings, sizes, columns)],
            columns=columns,
            rows=rows,
            meta=meta,
        )


def _layout(subject: Subject, settings: OcclusionSettings) -> tuple[Rect, list[Rect]]:
    roi = region_of(subject.target.box, subject.frame.shape, settings.region, settings.context_scale)
    sizes = settings.sizes_for(subject.target)
    patches = tile(roi, subject.frame.shape, sizes.patch, sizes.stride, relative=bool(settings.patch_fraction))
    return roi, patches


def _hide_each(subject: Subject, rects: Sequence[Rect]) -> list[_Hidden]:
    changes: list[float] = []

    # The edits are made one by one, since all of them together may not fit in memory.
    def edits() -> Iterator[Edit]:
        for patch_id, rect in enumerate(rects):
            edit = subject.hide(rect, patch_id)
            changes.append(cv2.norm(subject.frame[edit.window], edit.pixels, cv2.NORM_L1) / edit.pixels.size)
            yield edit

    outcomes = list(subject.scorer(edits(), len(rects)))
    return [_Hidden(rect, change, outcome) for rect, change, outcome in zip(rects, changes, outcomes, strict=True)]


def _arrays(shape: tuple[int, ...], roi: Rect, hidden: Sequence[_Hidden], reference: float) -> dict[str, Array]:
    """What the map file holds. A patch without a score has NaN."""
    rects = [patch.rect for patch in hidden]
    scores = np.array([patch.outcome.score for patch in hidden], np.float64)
    deltas = reference - scores
    return {
        **_maps(shape, rects, deltas),
        "patch_id": np.arange(len(hidden), dtype=np.int32),
        "patch_xyxy": np.array(rects, np.int32),
        "patch_score": scores,
        "patch_delta": deltas,
        "patch_counted": np.isfinite(scores),
        "patch_status": np.array([STATUSES.index(patch.outcome.status) for patch in hidden], np.int8),
        "patch_pixel_change": np.array([patch.pixel_change for patch in hidden], np.float32),
        "roi": np.array(roi, np.int32),
    }


def _maps(shape: tuple[int, ...], patches: Sequence[Rect], deltas: Array) -> dict[str, Array]:
    total = np.zeros(shape, np.float64)
    coverage = np.zeros(shape, np.uint16)
    coverage_all = np.zeros(shape, np.uint16)
    for (x0, y0, x1, y1), delta, counted in zip(patches, deltas, np.isfinite(deltas), strict=True):
        coverage_all[y0:y1, x0:x1] += 1
        if counted:
            coverage[y0:y1, x0:x1] += 1
            total[y0:y1, x0:x1] += delta
    delta_map = np.full(shape, np.nan, np.float32)
    lost = np.full(shape, np.nan, np.float32)
    left, top = patches[0][:2]
    right, bottom = patches[-1][2:]
    tiled = np.s_[top:bottom, left:right]
    with np.errstate(invalid="ignore"):
        delta_map[tiled] = total[tiled] / coverage[tiled]
        lost[tiled] = 1 - coverage[tiled] / coverage_all[tiled]
    return {"delta_map": delta_map, "coverage": coverage, "coverage_all": coverage_all, "lost_fraction": lost}


def _counts(outcomes: Sequence[Outcome]) -> dict[str, int]:
    statuses = Counter(outcome.status for outcome in outcomes)
    return {
        "n_perturbations": len(outcomes),
        "n_counted": sum(outcome.score is not None for outcome in outcomes),
        **{f"n_{status}": statuses[status] for status in STATUSES},
        "n_candidate_dropped": sum(outcome.kept is False for outcome in outcomes),
    }


def _statistics(arrays: dict[str, Array], inside: Array) -> dict[str, Any]:
    if not arrays["patch_counted"].any():
        return {}
    deltas = arrays["patch_delta"]
    worst = int(np.nanargmax(deltas))
    values = arrays["delta_map"]
    defined = np.isfinite(values)
    means = {"in_box_mean_delta": values[defined & inside], "out_box_mean_delta": values[defined & ~inside]}
    return {
        "perturbed_score": float(arrays["patch_score"][worst]),
        "delta_score": float(deltas[worst]),
        "max_delta_patch_id": worst,
        "delta_min": float(np.nanmin(deltas)),
        "delta_mean": float(np.nanmean(deltas)),
        **{name: float(pixels.mean(dtype=np.float64)) for name, pixels in means.items() if pixels.size},
    }


def _row(patch_id: int, kind: str, hidden: _Hidden, reference: float) -> dict[str, Any]:
    """A row of the table of perturbations."""
    outcome = hidden.outcome
    row: dict[str, Any] = {
        "patch_id": patch_id,
        "kind": kind,
        **dict(zip(("x0", "y0", "x1", "y1"), hidden.rect, strict=True)),
        "pixel_change": hidden.pixel_change,
        "status": outcome.status,
        "perturbed_score": outcome.score,
        "delta_score": None if outcome.score is None else reference - outcome.score,
        "counted": outcome.score is not None,
        "iou": outcome.iou,
        "candidate_kept": outcome.kept,
        "n_overlapping": outcome.n_overlapping,
    }
    found = outcome.held or outcome.match
    if found and found.candidate:
        row["candidate_index"] = found.candidate.index
    if outcome.held:
        row["candidate_class"] = outcome.held.class_id
    if match := outcome.match:
        row.update(zip(_MATCHED_BOX, match.box, strict=True))
        row.update(matched_score=match.score, matched_class=match.class_id)
        row.update(zip(_MATCHED_OBB, match.obb or (), strict=False))
    return row


def _note(settings: OcclusionSettings, sizes: PatchSizes, columns: dict[str, Any]) -> str:
    size = "×".join(map(str, sizes.patch))
    stride = "×".join(map(str, sizes.stride))
    share = f" ({settings.patch_fraction:g} of the target's size)" if settings.patch_fraction else ""
    text = f"{columns['n_perturbations']} patches of {size} px{share}, stride {stride}, region {settings.region}"
    if "delta_score" in columns:
        text += f" · largest drop {columns['delta_score']:.3g}"
    return " · ".join([text, *unscored(columns)])
