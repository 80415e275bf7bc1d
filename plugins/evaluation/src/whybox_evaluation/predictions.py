"""A detector's predictions on a folder of images, in memory or as YORU's `_yolo.txt` files."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import whybox
from whybox.arrays import Image
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path
from whybox.geometry import corners
from whybox.media import GivenLevels, Levels, open_still
from whybox.progress import Progress, say, silent, warn
from whybox_evaluation.dataset import Dataset, Predictions
from whybox_evaluation.folder_swap import replace_files
from whybox_evaluation.labelling.lines import Size, fields_of
from whybox_evaluation.readers import first_few
from whybox_evaluation.readers.folder import PREDICTED, Folder, nothing_in, read_image, stem_of
from whybox_evaluation.readers.layouts import open_folder
from whybox_evaluation.readers.passed_over import left_out_warnings, split_note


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
    split: str | None = None,
    out: str | os.PathLike[str] | None = None,
    levels: GivenLevels = None,
    progress: Progress = silent,
) -> Predicted:
    """Write a model's predictions as one `_yolo.txt` for each image, in place of any earlier one.

    All files are replaced or none is, so the folder never holds a mix of two models' predictions.

    Args:
        folder: A folder of images, or any dataset that `evaluate` takes.
        model: A model, or its file.
        split: The split of a dataset. Default: the validation split.
        out: The folder for the files. Default: beside the images.
        levels: For images of more than 8 bits, as in `whybox.open_media`. Default: one depth for each folder.
        progress: Called after each image. To cancel, raise an exception from it.

    Returns:
        The `folder` of the files, and the numbers of `images`, of `detections` and of `replaced` files.
    """
    opened = _open(folder, split)
    place = opened.images if out is None else full_path(out)
    earlier = opened.files(place, PREDICTED)
    predictions = _predict(opened.images, opened.image_files(), model, levels, progress)
    contents = {}
    for stem, image in predictions.images.items():
        name = earlier.get(stem, image.rpartition(".")[0] + PREDICTED)
        contents[name] = predictions.contents[stem]
    replaced = replace_files(place, contents)
    detections = sum(content.count(b"\n") for content in contents.values())
    return Predicted(place, len(contents), detections, replaced)


def predict_in_memory(
    folder: str | os.PathLike[str],
    model: whybox.Model | str | os.PathLike[str],
    *,
    split: str | None = None,
    levels: GivenLevels = None,
    progress: Progress = silent,
) -> Predictions:
    """Make the predictions that `predict` would write, and write no file.

    Args:
        folder: A folder of images, or any dataset that `evaluate` takes.
        model: A model, or its file.
        split: The split of a dataset. Default: the validation split.
        levels: For images of more than 8 bits, as in `whybox.open_media`. Default: one depth for each folder.
        progress: Called after each image.

    Returns:
        What `evaluate` takes as `predictions`.
    """
    opened = _open(folder, split)
    return _predict(opened.images, opened.image_files(), model, levels, progress)


def predict_labelled(folder: Path, dataset: Dataset, model: whybox.Model, progress: Progress) -> Predictions:
    """On the images of a dataset alone, which lie in `folder`. The evaluation says where the cap was reached."""
    paths = dataset.image_files("The model") if any(dataset.paths) else []
    images: dict[str, str] = {}
    for name, path in zip(dataset.images, paths, strict=False):
        file = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
        other = images.setdefault(stem_of(name.replace("\\", "/")), file)
        if other != file:
            raise WhyboxError("missing_data", f"{other} and {file} differ only in their endings. Rename one.")
    return _predict(folder, images, replace(model, warns_of_cap=False), dataset.levels, progress)


def _open(folder: str | os.PathLike[str], split: str | None) -> Folder:
    opened = open_folder(folder, split)
    if note := split_note(opened):
        say(note)
    for warning in left_out_warnings(opened):
        warn(warning)
    return opened


def _predict(
    folder: Path,
    images: dict[str, str],
    model: whybox.Model | str | os.PathLike[str],
    levels: GivenLevels,
    progress: Progress,
) -> Predictions:
    if not images:
        remedy = Remedy(
            "For labels of videos, add the videos to a project, and use `whybox evaluate DIR {--truth} LABELS`.",
            action="open_labels",
        )
        raise WhyboxError("missing_data", nothing_in(folder, "images").message, remedy)
    if not isinstance(model, whybox.Model):
        model = whybox.load_model(model)
    contents = {}
    cut_off = {}
    used: set[Levels] = set()
    found = _detect_each(model, folder, images.values(), levels, used)
    for (stem, name), (size, detections) in zip(images.items(), found, strict=True):
        if not all(0 <= detection.score <= 1 for detection in detections):
            raise WhyboxError("model_unsupported", f"{model.name} gives a score outside 0 to 1 on {name}. Rescale it.")
        contents[stem] = "".join(_line(detection, size) for detection in detections).encode()
        if warning := model.adapter.cut_off(detections):
            cut_off[stem] = warning
        progress("images", len(contents), len(images))
    return Predictions(model.name, images, contents, model.class_names, cut_off, sorted(used), model)


def _detect_each(
    model: whybox.Model, folder: Path, names: Iterable[str], levels: GivenLevels, used: set[Levels]
) -> Iterator[tuple[Size, Sequence[whybox.Detection]]]:
    """The size and the detections of each image. The model takes several at once. `used` gets their levels."""
    waiting: deque[tuple[str, Size]] = deque()

    def frames() -> Iterator[Image]:
        for name in names:
            still = open_still(folder / name, levels, whole_folder=True)
            if still.levels:
                used.add(still.levels)
            pixels = still.read(0).pixels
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
        where = _where_non_finite(model, folder, [name for name, _ in waiting], levels)
        raise WhyboxError("non_finite", f"{model.name} gives NaN or infinity on {where}. Try other weights.") from error


def _where_non_finite(model: whybox.Model, folder: Path, names: Sequence[str], levels: GivenLevels) -> str:
    """Which image of a failed batch it was."""
    for name in names:
        try:
            model.detect(read_image(folder / name, levels))
        except WhyboxError as error:
            if error.code != "non_finite":
                raise
            return name
    return f"one of {first_few(names)}"


def _line(detection: whybox.Detection, size: Size) -> str:
    points = corners(detection.obb) if detection.obb else np.reshape(detection.box, (2, 2))
    fields = [int(detection.class_id), float(detection.score), *fields_of(points, size)]
    return " ".join(map(repr, fields)) + "\n"
