"""How a frame becomes a network's input, and how boxes and maps find their way back."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import cv2
import numpy as np

from whybox.arrays import Array, Image

__all__ = ["Transform", "as_grey", "letterbox"]

LETTERBOX_GREY = 114


@dataclass(frozen=True, kw_only=True)
class Transform:
    """The frame is resized to `resized_shape` and placed at (`pad_left`, `pad_top`) in the input.

    Shapes are (h, w); `box_scale` and `box_offset` are (x, y). Boxes return as
    `(input - box_offset) / box_scale`, which in some families is not quite the inverse of the resize.
    """

    kind: str
    frame_shape: tuple[int, int]
    input_shape: tuple[int, int]
    resized_shape: tuple[int, int]
    box_scale: tuple[float, float]
    box_offset: tuple[float, float] = (0.0, 0.0)
    pad_top: int = 0
    pad_left: int = 0
    clip_boxes: bool = True
    fill: int = LETTERBOX_GREY

    @property
    def padding(self) -> tuple[int, int, int, int]:
        """Top, bottom, left, right."""
        bottom = self.input_shape[0] - self.resized_shape[0] - self.pad_top
        right = self.input_shape[1] - self.resized_shape[1] - self.pad_left
        return self.pad_top, bottom, self.pad_left, right

    def apply(self, frame: Image) -> Array:
        """The frame resized bilinearly and padded. It is the frame itself if neither is needed."""
        image: Array = frame
        if self.resized_shape != self.frame_shape:
            image = cv2.resize(image, self.resized_shape[::-1], interpolation=cv2.INTER_LINEAR)
        if self.resized_shape != self.input_shape:
            image = cv2.copyMakeBorder(image, *self.padding, cv2.BORDER_CONSTANT, value=(self.fill,) * 3)
        return image

    def boxes_to_frame(self, boxes: Array) -> Array:
        """Rows of x1, y1, x2, y2 from input pixels to frame pixels."""
        moved = (boxes - np.array(self.box_offset * 2, boxes.dtype)) / np.array(self.box_scale * 2, boxes.dtype)
        if self.clip_boxes:
            moved = np.minimum(np.maximum(moved, 0), np.array(self.frame_shape[::-1] * 2, boxes.dtype))
        return np.asarray(moved)

    def obbs_to_frame(self, obbs: Array) -> Array:
        """Rows of cx, cy, w, h, angle from input pixels to frame pixels. They are never clipped."""
        offset = np.array((*self.box_offset, 0, 0, 0), obbs.dtype)
        return np.asarray((obbs - offset) / np.array((*self.box_scale * 2, 1), obbs.dtype))

    def grid_to_frame(self, grid: Array, stride: int) -> Array:
        """A map whose cell (i, j) is centred at ((j + ½)·stride, (i + ½)·stride), in frame pixels."""
        fine = cv2.resize(grid, (grid.shape[1] * stride, grid.shape[0] * stride), interpolation=cv2.INTER_LINEAR)
        short = [(0, max(0, wanted - got)) for wanted, got in zip(self.input_shape, fine.shape, strict=True)]
        height, width = self.resized_shape
        shown = np.pad(fine, short, mode="edge")[self.pad_top :, self.pad_left :][:height, :width]
        return cv2.resize(shown, self.frame_shape[::-1], interpolation=cv2.INTER_LINEAR)

    def shares_to_frame(self, shares: Array) -> Array:
        """A number for each input pixel, dealt out to the frame's pixels so that the sum stays. Padding is left out."""
        height, width = self.resized_shape
        shown = shares[self.pad_top :, self.pad_left :][:height, :width]
        return _rebin(_rebin(shown.T, self.frame_shape[1]).T, self.frame_shape[0]).astype(np.float32, order="C")

    def to_json(self) -> dict[str, Any]:
        """The transform as a map file's `meta_json` holds it."""
        _, bottom, _, right = self.padding
        gain = min(self.box_scale)
        extra = {"ratio": gain, "pad_bottom": bottom, "pad_right": right}
        return {**asdict(self), **extra, "box_gain": gain, "box_pad": self.box_offset}


def _rebin(rows: Array, count: int) -> Array:
    """The rows cut into `count` equal bands, each with the sum of what it covers."""
    if count == len(rows):
        return rows
    edges = np.linspace(0, len(rows), count + 1)
    cut = np.minimum(edges.astype(int), len(rows) - 1)
    up_to = rows.cumsum(axis=0, dtype=np.float64)[cut] - rows[cut] * (cut + 1 - edges)[:, None]
    return np.asarray(np.diff(up_to, axis=0))


def as_grey(frame: Image) -> Image:
    """A frame with its grey level in all three channels, for a network that takes only one."""
    return np.asarray(cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR))


def letterbox(kind: str, frame_shape: tuple[int, int], input_shape: tuple[int, int]) -> Transform:
    """Fit the frame into `input_shape`, centred and undistorted. An odd pixel of padding goes after it.

    Args:
        kind: What a map file calls this way of fitting.
        frame_shape: The frame's height and width.
        input_shape: Those of the network's input.
    """
    ratio = min(input_shape[0] / frame_shape[0], input_shape[1] / frame_shape[1])
    height, width = (max(1, round(side * ratio)) for side in frame_shape)
    spare_y = input_shape[0] - height
    spare_x = input_shape[1] - width
    return Transform(
        kind=kind,
        frame_shape=frame_shape,
        input_shape=input_shape,
        resized_shape=(height, width),
        pad_top=spare_y // 2,
        pad_left=spare_x // 2,
        box_scale=(ratio, ratio),
        box_offset=(spare_x / 2, spare_y / 2),
    )
