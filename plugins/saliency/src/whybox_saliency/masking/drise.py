"""D-RISE (Petsiuk et al. 2021): random soft masks, each weighted by how well the target survives it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from whybox import Detection, Edit, Explainer, Outcome, Result, Subject
from whybox.arrays import Array, Image
from whybox.settings import Size, Spelled
from whybox_saliency.faithfulness import box_area, scores_of
from whybox_saliency.masking.settings import MaskingSettings, check_positive, hidden_frame

CELLS_ACROSS = 4
AT_ONCE, PIXELS_AT_ONCE = 16, 2**23
"""The most masks that are held in memory, and the most pixels in them, unless a batch is larger."""


class DriseSettings(MaskingSettings):
    masks: int = Field(1000, ge=2, le=1_000_000, description="How many random masks are scored.")
    mask_cell: Annotated[Size | None, Spelled("N|H,W")] = Field(
        None, description="Size of a mask's cells, in frame pixels. Default: a quarter of the box's side."
    )
    shown: float = Field(0.5, gt=0, lt=1, description="The chance that a mask shows a cell.")
    weighting: Literal["score", "published"] = Field(
        "score",
        description="score maps how far IoU × score rises where a pixel is shown; published sums the masks by "
        "IoU × class similarity × objectness.",
    )


class Drise(Explainer[DriseSettings]):
    name = "drise"
    description = "averages random masks by how well the detection survives each"
    settings = DriseSettings

    def validate(self, subject: Subject, settings: DriseSettings) -> None:
        check_positive(subject, settings)

    def explain(self, subject: Subject, settings: DriseSettings) -> Result:
        check_positive(subject, settings)
        frame, hidden, scorer = subject.frame, hidden_frame(subject), subject.scorer_on()
        side = max(2, round(math.sqrt(box_area(subject.target)) / CELLS_ACROSS))
        cell = settings.mask_cell or (side, side)
        masks, published = _masks(frame.shape[:2], cell, settings), settings.weighting == "published"
        weighted, shown = np.zeros((2, *frame.shape[:2]), np.float64)
        batches = math.ceil(min(AT_ONCE, PIXELS_AT_ONCE / shown.size) / settings.batch_size)
        at_once, total, counted = batches * settings.batch_size, 0.0, 0
        for done in range(0, settings.masks, at_once):
            some = [next(masks) for _ in range(min(at_once, settings.masks - done))]
            outcomes = scorer(_blend(frame, hidden, mask) for mask in some)
            weights = _weights(subject.target, outcomes, published)
            weighted += sum(mask * weight for mask, weight in zip(some, weights.tolist(), strict=True))
            shown += sum(some)
            total, counted = total + weights.sum(), counted + sum(each.score is not None for each in outcomes)
            subject.progress("masks", done + len(some), settings.masks)

        mean = float(total / settings.masks)
        if published:
            values, label = weighted / (settings.masks * settings.shown), "D-RISE as published"
            definition = "The masks' sum, weighted by IoU × class similarity × objectness, over its expected size."
        else:
            values = np.divide(weighted, shown, out=np.full_like(shown, np.nan), where=shown > 0) - mean
            label = f"Rise in IoU × {settings.score} when shown"
            definition = (
                "The mean of IoU × score over the masks that show a pixel, minus its mean over all masks. "
                "A lost target counts as 0. NaN where no mask showed the pixel."
            )
        notes = [
            f"{settings.masks} masks of {cell[0]}×{cell[1]} px cells, {settings.shown:.0%} shown · mean weight "
            f"{mean:.3g} · faint colour far from the animal is sampling noise"
        ]
        if mean < 0.01 * scorer.reference_score:
            notes.append("The target survived hardly any mask, so the map means little: raise --shown")
        return Result(
            arrays={"saliency": values.astype(np.float32)},
            map="saliency",
            map_definition=definition,
            signed=not published,
            scale_label=label,
            notes=notes,
            columns={
                "reference_score": scorer.reference_score,
                "matching_status": scorer.reference.status,
                "n_perturbations": settings.masks,
            },
            meta={"mask_cell": list(cell), "mean_weight": mean, "masks_with_target": counted},
        )


def _masks(shape: tuple[int, ...], cell: tuple[int, int], settings: DriseSettings) -> Iterator[Array]:
    """Random grids, enlarged smoothly and shifted by up to a cell. 1 shows the frame."""
    generator, (height, width) = np.random.default_rng(settings.seed), shape
    tall, wide = min(cell[0], height), min(cell[1], width)
    rows, columns = math.ceil(height / tall) + 1, math.ceil(width / wide) + 1
    while True:
        grid = (generator.random((rows, columns)) < settings.shown).astype(np.float32)
        y, x = generator.integers((tall, wide))
        yield cv2.resize(grid, (columns * wide, rows * tall))[y : y + height, x : x + width]


def _blend(frame: Image, hidden: Image, mask: Array) -> Edit:
    pixels = np.asarray(cv2.blendLinear(frame, hidden, mask, 1 - mask), np.uint8)
    return Edit((0, 0, frame.shape[1], frame.shape[0]), pixels)


def _weights(target: Detection, outcomes: Sequence[Outcome], published: bool) -> Array:
    scores = np.maximum(scores_of(outcomes), 0)
    if published:
        scores = np.array([_similarity(target, each.held or each.match) for each in outcomes])
    return np.asarray(scores * [each.iou or 0.0 for each in outcomes])


def _similarity(target: Detection, found: Detection | None) -> float:
    """The cosine of the class vectors, times objectness where the model has it. A black box gives only its class."""
    if found is None:
        return 0.0
    if not (found.values and target.values):
        return float(found.class_id == target.class_id)
    ours, theirs = (np.asarray(each.values.get("cls_prob", each.values["confidence"])) for each in (target, found))
    lengths = np.linalg.norm(ours) * np.linalg.norm(theirs)
    return float(ours @ theirs / lengths * found.values.get("obj_prob", 1.0)) if lengths else 0.0
