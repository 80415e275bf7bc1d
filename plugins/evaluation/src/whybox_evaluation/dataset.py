"""Labels and predictions as flat arrays, whatever files they came from."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from whybox.arrays import Array
from whybox.errors import Message, WhyboxError

if TYPE_CHECKING:
    import whybox
    from whybox.media import GivenLevels, Levels


@dataclass(frozen=True, eq=False)
class Boxes:
    """The boxes of many images, one per row of each array."""

    image: Array
    """Positions in `Dataset.images`."""
    class_id: Array
    xywh: Array
    """The left, top, width and height of the upright box, which encloses a rotated one."""
    line: Array
    """Where the box is in its file, from 1: a line, or a place in a COCO list."""
    corners: Array | None = None
    """N×4×2, if any of the boxes is rotated."""
    score: Array = field(default_factory=lambda: np.empty(0))
    """Of predictions."""
    area: Array | None = None
    """What a COCO annotation states, in pixels."""
    crowd: Array | None = None
    difficult: Array | None = None
    named: bool = False
    """Whether the file of these predictions names their classes."""

    def __len__(self) -> int:
        return len(self.image)

    def take(self, rows: Array) -> Boxes:
        columns: dict[str, Any] = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray) and len(value)
        }
        return replace(self, **{name: value.take(rows, axis=0) for name, value in columns.items()})

    def on_images(self, kept: Array) -> Boxes:
        """Only those on some images, which are given in order and are numbered afresh."""
        boxes = self.take(np.flatnonzero(np.isin(self.image, kept)))
        return replace(boxes, image=np.searchsorted(kept, boxes.image))

    def with_lines(self, lines: Array) -> Boxes:
        return replace(self, line=lines)

    def scaled(self, sizes: Array) -> Boxes:
        """From fractions of the images' widths and heights to pixels."""
        size = sizes[self.image]
        corners = None if self.corners is None else self.corners * size[:, None]
        return replace(self, xywh=self.xywh * np.tile(size, 2), corners=corners)

    def outlines(self) -> Array:
        """The four corners of every box."""
        return upright_corners(self.xywh) if self.corners is None else self.corners

    def flag(self, name: str) -> Array:
        """`crowd` or `difficult`, which most formats lack."""
        flags: Array | None = getattr(self, name)
        return np.zeros(len(self), bool) if flags is None else flags


def upright_corners(xywh: Array) -> Array:
    return np.asarray(xywh[:, None, :2] + xywh[:, None, 2:] * np.array([(0, 0), (1, 0), (1, 1), (0, 1)]))


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled images, in the order that breaks ties of confidence."""

    images: list[str]
    paths: list[Path | None]
    """The image files, where they are at hand."""
    truth: Boxes
    names: dict[int, str] | None
    """The classes that have an AP. None if nothing lists them, and then they go by id."""
    in_pixels: bool
    """Otherwise the coordinates are fractions of the image's width and height."""
    sizes: Array | None = None
    """Each image's width and height, where the labels state them."""
    coco_ids: list[int | str] | None = None
    levels: GivenLevels = None
    """As the user gave them, for images of more than 8 bits."""

    def without(self, images: list[int]) -> Dataset:
        """Without some images and their labels."""
        kept = np.delete(np.arange(len(self.images)), images)
        return replace(
            self,
            images=[self.images[image] for image in kept],
            paths=[self.paths[image] for image in kept],
            truth=self.truth.on_images(kept),
            coco_ids=self.coco_ids and [self.coco_ids[image] for image in kept],
            sizes=None if self.sizes is None else self.sizes[kept],
        )

    def image_files(self, purpose: str) -> list[Path]:
        """`paths`, for something that needs them all."""
        if None in self.paths:
            name = self.images[self.paths.index(None)]
            raise WhyboxError("missing_data", f"{purpose} needs the images, such as {name}. Give their folder.")
        return list(filter(None, self.paths))


@dataclass(frozen=True, repr=False)
class Predictions:
    """A model's predictions on a folder, held in memory. `predict_in_memory` makes them, and `evaluate` takes them.

    Args:
        model: The model's name.
        images: Each image's path within the folder, by that path without its ending.
        contents: What each image's `_yolo.txt` would hold, by the same keys.
        class_names: The model's, by id.
        cut_off: The warning for each image on which the model reached its cap on detections, by the same keys.
        levels: Those with which images of more than 8 bits were read.
        detector: The model itself, so that an evaluation can name its weights and settings.
    """

    model: str
    images: dict[str, str]
    contents: dict[str, bytes]
    class_names: dict[int, str] = field(default_factory=dict)
    cut_off: dict[str, Message] = field(default_factory=dict)
    levels: list[Levels] = field(default_factory=list)
    detector: whybox.Model | None = field(default=None, compare=False)


def distinct_names(names: dict[int, str]) -> dict[int, str]:
    """Names that can serve as keys: those that several classes share get their ids."""
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in sorted(names.items())}
