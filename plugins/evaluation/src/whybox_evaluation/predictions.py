"""A detector's predictions on a folder of images, in memory or as YORU's `_yolo.txt` files."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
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
from whybox_evaluation.labelling.lines import Size, fields_of
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.folder import PREDICTED, open_folder, read_image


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
    """Write a model's predictions as one `_yolo.txt` for each image, in place of any earlier one.

    All files are replaced or none is, so the folder never holds a mix of two models' predictions.

    Args:
        folder: A folder of images, a tree of `images` and `labels`, a project, or a YORU `config.yaml`.
        model: A model, or its file.
        out: The folder for the files. Default: beside the images.
        progress: Called after each image. To cancel, raise an exception from it.

    Returns:
        The `folder` of the files, and the numbers of `images`, of `detections` and of `replaced` files.
    """
    opened = open_folder(folder)
    place = opened.images if out is None else full_path(out)
    earlier = opened.files(place, PREDICTED)
    predictions = predict_in_memory(folder, model, progress=progress)
    contents = {}
    for stem, image in predictions.images.items():
        name = earlier.get(stem, image.rpartition(".")[0] + PREDICTED)
        contents[name] = predictions.contents[stem]
    replaced = replace_files(place, contents)
    detections = sum(content.count(b"\n") for content in contents.values())
    return Predicted(place, len(contents), detections, replaced)


def predict_in_memory(
    folder: str | os.PathLike[str], model: whybox.Model | str | os.PathLike[str], *, progress: Progress = silent
) -> Predictions:
    """Make the predictions that `predict` would write, and write no file.

    Args:
        folder: A folder of images, a tree of `images` and `labels`, a project, or a YORU `config.yaml`.
        model: A model, or its file.
        progress: Called after each image.

    Returns:
        What `evaluate` takes as `predictions`.
    """
    opened = open_folder(folder)
    images = opened.image_files()
    if not images:
        raise WhyboxError("missing_data", f"There are no images in {opened.images}. Give the folder that holds them.")
    if not isinstance(model, whybox.Model):
        model = whybox.load_model(model)
    contents = {}
    found = _detect_each(model, opened.images, images.values())
    for (stem, name), (size, detections) in zip(images.items(), found, strict=True):
        if not all(0 <= detection.score <= 1 for detection in detections):
            raise WhyboxError("model_unsupported", f"{model.name} gives a score outside 0 to 1 on {name}. Rescale it.")
        contents[stem] = "".join(_line(detection, size) for detection in detections).encode()
        progress("images", len(contents), len(images))
    return Predictions(model.name, images, contents)


def _detect_each(
    model: whybox.Model, folder: Path, names: Iterable[str]
) -> Iterator[tuple[Size, Sequence[whybox.Detection]]]:
    """The size and the detections of each image. The model takes several images before it answers."""
    waiting: deque[tuple[str, Size]] = deque()

    def frames() -> Iterator[Image]:
        for name in names:
            pixels = read_image(folder / name)
            height, width = pixels.shape[:2]
            waiting.append((name, (width, height)))
            yield pixels

    try:
        for detections in model.detect_each(frames()):
            _, size = waiting.popleft()
            yield size, detections
    except WhyboxError as error:
        if error.code != "non_finite":
            raise
        where = _where_non_finite(model, folder, [name for name, _ in waiting])
        raise WhyboxError("non_finite", f"{model.name} gives NaN or infinity on {where}. Try other weights.") from error


def _where_non_finite(model: whybox.Model, folder: Path, names: Sequence[str]) -> str:
    """Which image of a failed batch it was."""
    for name in names:
        try:
            model.detect(read_image(folder / name))
        except WhyboxError as error:
            if error.code != "non_finite":
                raise
            return name
    return f"one of {first_few(names)}"


def _line(detection: whybox.Detection, size: Size) -> str:
    points = corners(detection.obb) if detection.obb else np.reshape(detection.box, (2, 2))
    fields = [int(detection.class_id), float(detection.score), *fields_of(points, size)]
    return " ".join(map(repr, fields)) + "\n"
