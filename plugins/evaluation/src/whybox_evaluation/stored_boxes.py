"""The labels and predictions of a kept evaluation, from which all else can be worked out again."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox.files import read_arrays, write_atomically
from whybox.store.documents import json_bytes, read_text
from whybox_evaluation.dataset import Boxes, Dataset
from whybox_evaluation.project_folders import key_of

_ARRAYS = "boxes.npz"
_IMAGES = "images.json"


class _Images(msgspec.Struct):
    version: Literal[1]
    images: list[str]
    paths: list[str | None]
    names: dict[int, str] | None
    in_pixels: bool
    coco_ids: list[int | str] | None
    levels: str | int | list[int] | None
    models: int


def write_boxes(folder: Path, root: Path, dataset: Dataset, predictions: Sequence[Boxes]) -> None:
    """Paths within the project at `root` are stored relative to it."""
    arrays = _columns("labels", dataset.truth)
    for place, boxes in enumerate(predictions):
        arrays |= _columns(f"predictions{place}", boxes)
    if dataset.sizes is not None:
        arrays["sizes"] = dataset.sizes
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    images = {
        "version": 1,
        "images": dataset.images,
        "paths": [path and key_of(root, path) for path in dataset.paths],
        "names": dataset.names,
        "in_pixels": dataset.in_pixels,
        "coco_ids": dataset.coco_ids,
        "levels": dataset.levels,
        "models": len(predictions),
    }
    write_atomically({folder / _ARRAYS: packed.getvalue(), folder / _IMAGES: json_bytes(images)})


def read_boxes(folder: Path, root: Path) -> tuple[Dataset, list[Boxes]]:
    """The dataset, and the predictions of each model."""
    arrays = read_arrays(folder / _ARRAYS)
    stored = _read_images(folder)
    try:
        truth = _boxes("labels", arrays)
        predictions = [_boxes(f"predictions{place}", arrays) for place in range(stored.models)]
    except TypeError:
        raise _damaged(folder / _ARRAYS) from None
    dataset = Dataset(
        images=stored.images,
        paths=[root / path if path else None for path in stored.paths],
        truth=truth,
        names=stored.names,
        in_pixels=stored.in_pixels,
        sizes=arrays.get("sizes"),
        coco_ids=stored.coco_ids,
        levels=stored.levels,
    )
    return dataset, predictions


def stored_paths(folder: Path) -> list[str]:
    """The images' paths as they are stored."""
    return list(filter(None, _read_images(folder).paths))


def _read_images(folder: Path) -> _Images:
    try:
        return msgspec.json.decode(read_text(folder / _IMAGES), type=_Images)
    except (msgspec.DecodeError, RecursionError):
        raise _damaged(folder / _IMAGES) from None


def _damaged(path: Path) -> WhyboxError:
    return WhyboxError("invalid_config", f"{path} is damaged, or is of a later whybox. Evaluate again.")


def _columns(owner: str, boxes: Boxes) -> dict[str, Any]:
    return {f"{owner}.{name}": value for name, value in vars(boxes).items() if isinstance(value, np.ndarray)}


def _boxes(owner: str, arrays: Mapping[str, Array]) -> Boxes:
    columns: dict[str, Any] = {key.partition(".")[2]: it for key, it in arrays.items() if key.startswith(f"{owner}.")}
    return Boxes(**columns)
