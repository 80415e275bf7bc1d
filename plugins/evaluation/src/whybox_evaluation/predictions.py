"""A detector's predictions on a folder of images, in memory or as YORU's `_yolo.txt` files."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import whybox
from whybox.arrays import Image
from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.geometry import corners
from whybox.progress import Progress, silent
from whybox_evaluation.dataset import Predictions
from whybox_evaluation.folder_swap import replace_files
from whybox_evaluation.labelling.lines import fields_of
from whybox_evaluation.lookalikes import read_image
from whybox_evaluation.readers.folder import PREDICTED, open_folder


@dataclass(frozen=True)
class Predicted:
    """Where predictions were written, for how many images, how many there are, and how many files they replaced."""

    folder: Path
    images: int
    detections: int
    replaced: int


def predict(
    folder: str | os.PathLike[str],
    model: whybox.Model | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Predicted:
    """Write a `_yolo.txt` for each image, beside it or into `out`, in place of any earlier one.

    All files are replaced or none is, so the folder never holds a mix of two models' predictions.
    To cancel, interrupt, or raise from `progress`.
    """
    opened = open_folder(folder)
    place = opened.images if out is None else full_path(out)
    earlier = opened.files(place, PREDICTED)
    found = predict_in_memory(folder, model, progress=progress)
    contents = {}
    for stem, image in found.images.items():
        contents[earlier.get(stem, image.rpartition(".")[0] + PREDICTED)] = found.contents[stem]
    replaced = replace_files(place, contents)
    return Predicted(place, len(contents), sum(content.count(b"\n") for content in contents.values()), replaced)


def predict_in_memory(
    folder: str | os.PathLike[str], model: whybox.Model | str | os.PathLike[str], *, progress: Progress = silent
) -> Predictions:
    """What `predict` would write, to give to `evaluate` as `predictions`. No file is written."""
    opened = open_folder(folder)
    images = opened.image_files()
    if not images:
        raise WhyboxError("missing_data", f"There are no images in {opened.images}. Give the folder that holds them.")
    model = model if isinstance(model, whybox.Model) else whybox.load_model(model)
    contents = {}
    shapes: deque[Sequence[int]] = deque()

    def pictures() -> Iterator[Image]:
        for name in images.values():
            pixels = read_image(opened.images / name)
            shapes.append(pixels.shape)
            yield pixels

    for (stem, name), detections in zip(images.items(), model.detect_each(pictures()), strict=True):
        shape = shapes.popleft()
        rows = [_row(found, shape) for found in detections]
        if not all(np.isfinite(row).all() for row in rows):
            raise WhyboxError("non_finite", f"{model.name} gives NaN or infinity on {name}. Try other weights.")
        if not all(0 <= row[1] <= 1 for row in rows):
            raise WhyboxError("model_unsupported", f"{model.name} gives a score outside 0 to 1 on {name}. Rescale it.")
        contents[stem] = "".join(" ".join(map(repr, row)) + "\n" for row in rows).encode()
        progress("images", len(contents), len(images))
    return Predictions(model.name, images, contents)


def _row(found: whybox.Detection, shape: Sequence[int]) -> list[float]:
    points = corners(found.obb) if found.obb else np.reshape(found.box, (2, 2))
    return [int(found.class_id), float(found.score), *fields_of(points, (shape[1], shape[0]))]
