"""D-RISE (Petsiuk et al. 2021): random soft masks, each weighted by how well the target survives it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from whybox import Detection, Edit, Explainer, Outcome, Result, Subject
from whybox.arrays import Array, Image
from whybox.errors import Message, Remedy
from whybox.settings import Size, Spelled
from whybox_saliency.faithfulness import box_area, scores_of
from whybox_saliency.masking.settings import MaskingSettings, check_positive, hidden_frame

CELLS_ACROSS = 4
AT_ONCE = 16
PIXELS_AT_ONCE = 2**23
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
        side = max(2, round(math.sqrt(box_area(subject.target)) / CELLS_ACROSS))
        cell = settings.mask_cell or (side, side)
        published = settings.weighting == "published"
        hidden = hidden_frame(subject)
        scorer = subject.scorer_on()
        sums = _score_masks(subject, scorer, hidden, cell, settings)

        mean = float(sums.weights / settings.masks)
        if published:
            values = sums.weighted_masks / (settings.masks * settings.shown)
            label = "D-RISE as published"
            definition = "The masks' sum, weighted by IoU × class similarity × objectness, over its expected size."
        else:
            undefined = np.full_like(sums.masks, np.nan)
            values = np.divide(sums.weighted_masks, sums.masks, out=undefined, where=sums.masks > 0) - mean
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
            cause = "The target survived hardly any mask, so the map means little."
            notes.append(Message(cause, Remedy("Raise {--shown}.")))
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
            meta={"mask_cell": list(cell), "mean_weight": mean, "masks_with_target": sums.with_target},
        )


@dataclass
class _Sums:
    """Totals over the masks that were scored."""

    masks: Array
    weighted_masks: Array
    weights: float = 0.0
    with_target: int = 0


def _score_masks(
    subject: Subject,
    scorer: Callable[[Iterable[Edit]], Sequence[Outcome]],
    hidden: Image,
    cell: tuple[int, int],
    settings: DriseSettings,
) -> _Sums:
    shape = subject.frame.shape[:2]
    masks = _masks(shape, cell, settings)
    sums = _Sums(np.zeros(shape), np.zeros(shape))
    batch_size = settings.batch_size or 1
    at_once = math.ceil(min(AT_ONCE, PIXELS_AT_ONCE / sums.masks.size) / batch_size) * batch_size
    for done in range(0, settings.masks, at_once):
        chunk = [next(masks) for _ in range(min(at_once, settings.masks - done))]
        outcomes = scorer(_blend(subject.frame, hidden, mask) for mask in chunk)
        weights = _weights(subject.target, outcomes, published=settings.weighting == "published")
        sums.weighted_masks += sum(mask * weight for mask, weight in zip(chunk, weights.tolist(), strict=True))
        sums.masks += sum(chunk)
        sums.weights += weights.sum()
        sums.with_target += sum(outcome.score is not None for outcome in outcomes)
        subject.progress("masks", done + len(chunk), settings.masks)
    return sums


def _masks(shape: tuple[int, ...], cell: tuple[int, int], settings: DriseSettings) -> Iterator[Array]:
    """Random grids, enlarged smoothly and shifted by up to a cell. 1 shows the frame."""
    generator = np.random.default_rng(settings.seed)
    height, width = shape
    cell_height = min(cell[0], height)
    cell_width = min(cell[1], width)
    rows = math.ceil(height / cell_height) + 1
    columns = math.ceil(width / cell_width) + 1
    while True:
        grid = (generator.random((rows, columns)) < settings.shown).astype(np.float32)
        y, x = generator.integers((cell_height, cell_width))
        yield cv2.resize(grid, (columns * cell_width, rows * cell_height))[y : y + height, x : x + width]


def _blend(frame: Image, hidden: Image, mask: Array) -> Edit:
    pixels = np.asarray(cv2.blendLinear(frame, hidden, mask, 1 - mask), np.uint8)
    return Edit((0, 0, frame.shape[1], frame.shape[0]), pixels)


def _weights(target: Detection, outcomes: Sequence[Outcome], published: bool) -> Array:
    if published:
        scores = np.array([_similarity(target, outcome.held or outcome.match) for outcome in outcomes])
    else:
        scores = np.maximum(scores_of(outcomes), 0)
    return np.asarray(scores * [outcome.iou or 0.0 for outcome in outcomes])


def _similarity(target: Detection, found: Detection | None) -> float:
    """The cosine of the class vectors, times objectness where the model has it. A black box gives only its class."""
    if found is None:
        return 0.0
    if not (found.values and target.values):
        return float(found.class_id == target.class_id)
    ours = _class_vector(target)
    theirs = _class_vector(found)
    lengths = np.linalg.norm(ours) * np.linalg.norm(theirs)
    return float(ours @ theirs / lengths * found.values.get("obj_prob", 1.0)) if lengths else 0.0


def _class_vector(detection: Detection) -> Array:
    return np.asarray(detection.values.get("cls_prob", detection.values["confidence"]))
