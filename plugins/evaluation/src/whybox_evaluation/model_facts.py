"""What an evaluation records of its model, and what in the model limits the figures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from whybox.errors import Message
from whybox.text import counted
from whybox_evaluation.dataset import Boxes, Dataset, Predictions
from whybox_evaluation.readers import first_few

if TYPE_CHECKING:
    import whybox


def model_record(model: whybox.Model) -> dict[str, Any]:
    """The model's file, and every setting that can change a prediction."""
    adapter = model.adapter
    return {
        "name": model.name,
        "sha256": model.sha256,
        "adapter": model.backend,
        "input_size": None,
        "uses_iou": adapter.uses_iou,
        **model.settings(),
        "max_det": adapter.max_det,
    }


def model_warnings(model: whybox.Model | None, source: object, boxes: Boxes, dataset: Dataset) -> list[str]:
    """Of thresholds that cannot be lowered, and of the cap on detections. The `boxes` are from `source`."""
    warnings = []
    if model and model.adapter.fixed_thresholds:
        warnings.append(f"{model.name}: {model.adapter.fixed_thresholds}")
    cut_off = {}
    if isinstance(source, Predictions):
        cut_off = _cut_off_in_memory(source, dataset)
    elif model:
        cut_off = _cut_off_in_files(model, boxes, dataset)
    if cut_off:
        share = f"{len(cut_off):,} of {counted(len(dataset.images), 'image')}"
        warnings.append(
            next(iter(cut_off.values())).after(f"The model reached its cap on {share} ({first_few(cut_off)}).")
        )
    return warnings


def _cut_off_in_files(model: whybox.Model, boxes: Boxes, dataset: Dataset) -> dict[str, Message]:
    """As `Predictions.cut_off`, for predictions that were saved."""
    from whybox.detections import Detection

    counts = np.bincount(boxes.image, minlength=len(dataset.images)).tolist()
    any_box = Detection(box=(0, 0, 1, 1), score=1, class_id=0, class_name="")  # only their number matters
    said = {count: model.adapter.cut_off([any_box] * count) for count in set(counts)}
    return {name: warning for name, count in zip(dataset.images, counts, strict=True) if (warning := said[count])}


def _cut_off_in_memory(held: Predictions, dataset: Dataset) -> dict[str, Message]:
    """Only the images that are scored."""
    from whybox_evaluation.prediction_files import stems_in

    stems = stems_in(dataset, held.contents)
    return {name: held.cut_off[stem] for name, stem in zip(dataset.images, stems, strict=True) if stem in held.cut_off}
