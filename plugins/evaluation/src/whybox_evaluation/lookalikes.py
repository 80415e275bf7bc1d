"""Finds images that nearly duplicate training images."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox.errors import WhyboxError
from whybox.files import full_path
from whybox.media import IMAGE_SUFFIXES, GivenLevels, open_still
from whybox.progress import Progress
from whybox_evaluation.dataset import Dataset
from whybox_evaluation.readers.folder import frame_of, read_image, walk

_SIDE = 64
NEARLY_EQUAL = 16
"""The largest `_difference` of near duplicates, in grey levels. Frames of a fixed camera share nearly all their pixels,
so a mean or a perceptual hash would call them all alike; the largest difference is where an animal has moved."""


class NearDuplicate(TypedDict):
    """An entry of `near_duplicates` in an evaluation's JSON."""

    image: str
    training_image: str
    difference: float


def near_duplicates(dataset: Dataset, train: str | os.PathLike[str], progress: Progress) -> list[NearDuplicate]:
    """The labelled images that look like one in the folder `train`."""
    paths = dataset.image_files("The comparison with the training set")
    training = TrainingSet(train, progress, dataset.levels)
    duplicates: list[NearDuplicate] = []
    thumbnails = _thumbnails(paths, dataset.levels, "images compared", progress)
    for image, small in zip(dataset.images, thumbnails, strict=True):
        if lookalike := training.lookalike(small):
            path, difference = lookalike
            duplicates.append({"image": image, "training_image": str(path), "difference": difference})
    return duplicates


def thumbnail(pixels: Image) -> Array:
    """Small and grey, without its overall brightness."""
    small = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(small.ravel() - small.mean(), np.float32)


def _thumbnails(paths: Sequence[Path], levels: GivenLevels, what: str, progress: Progress) -> Array:
    rows = np.empty((len(paths), _SIDE**2), np.float32)
    for done, path in enumerate(paths):
        rows[done] = thumbnail(_pixels(path, levels))
        progress(what, done + 1, len(paths))
    return rows


def _pixels(path: Path, levels: GivenLevels) -> Image:
    """The training images of a deep recording often have 8 bits, and the levels are not meant for them."""
    if levels is not None and (still := open_still(path, "opencv")).bits == 8:
        return still.read(0).pixels
    return read_image(path, levels)


def are_alike(first: Array, second: Array) -> bool:
    """Whether two thumbnails are near duplicates."""
    return _difference(first, second) <= NEARLY_EQUAL


def _difference(first: Array, second: Array) -> float:
    return max(_excess(first, second), _excess(second, first))


def _excess(small: Array, other: Array) -> float:
    """How far a cell of one thumbnail is outside the range of the other's 3×3 cells there. A small move is free."""
    cells = small.reshape(_SIDE, _SIDE)
    other_cells = other.reshape(_SIDE, _SIDE)
    around = np.ones((3, 3), np.uint8)
    allowed = np.clip(cells, cv2.erode(other_cells, around), cv2.dilate(other_cells, around))
    return float(np.abs(cells - allowed).max())


class TrainingSet:
    """The images in a folder and its subfolders."""

    def __init__(self, folder: str | os.PathLike[str], progress: Progress, levels: GivenLevels = None) -> None:
        place = full_path(folder)
        self.paths = [place / name for name in walk(place, deep=True) if Path(name).suffix.lower() in IMAGE_SUFFIXES]
        if not self.paths:
            raise WhyboxError("missing_data", f"There are no images in {folder}. Give the folder of training images.")
        self._rows = _thumbnails(self.paths, levels, "training images", progress)
        self._squared_lengths = np.einsum("ij,ij->i", self._rows, self._rows)

    def lookalike(self, small: Array) -> tuple[Path, float] | None:
        """The training image that a `thumbnail` nearly duplicates, and their largest difference."""
        nearest = np.argsort(self._squared_lengths - 2 * (self._rows @ small))[:16]
        gaps = np.array([_difference(row, small) for row in self._rows[nearest]])
        if gaps.min() > NEARLY_EQUAL:
            return None
        return self.paths[nearest[gaps.argmin()]], float(gaps.min())

    def frames_of(self, *videos: str) -> list[int]:
        """The frames of a video that the images are named after."""
        named = (frame_of(path.name) for path in self.paths)
        return [number for video, number in named if video in videos and number is not None]
