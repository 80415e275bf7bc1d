"""How Ultralytics fits a frame to a network, which its checkpoints and its ONNX exports share."""

from __future__ import annotations

import dataclasses

from whybox.transform import Transform, letterbox

__all__ = ["rectangular_letterbox", "stretch"]


def rectangular_letterbox(frame_shape: tuple[int, int], size: tuple[int, int], stride: int | None) -> Transform:
    """Fit the frame into `size`. With `stride`, pad only up to its next multiple.

    Boxes return by the exact inverse: each axis by its own scale, less the whole pixels of padding.

    Args:
        frame_shape: The frame's height and width.
        size: The greatest height and width of the input.
        stride: The network's largest stride, or None for an input of exactly `size`.
    """
    full = letterbox("ultralytics_letterbox", frame_shape, size)
    height, width = full.resized_shape
    spare_y = size[0] - height
    spare_x = size[1] - width
    if stride:
        spare_y = spare_y % stride
        spare_x = spare_x % stride
    return dataclasses.replace(
        full,
        input_shape=(height + spare_y, width + spare_x),
        pad_top=spare_y // 2,
        pad_left=spare_x // 2,
        box_scale=(width / frame_shape[1], height / frame_shape[0]),
        box_offset=(spare_x // 2, spare_y // 2),
    )


def stretch(frame_shape: tuple[int, int], size: tuple[int, int]) -> Transform:
    """RT-DETR's way: resize the frame to `size`, whatever its shape. Boxes are not clipped."""
    return Transform(
        kind="ultralytics_stretch",
        frame_shape=frame_shape,
        input_shape=size,
        resized_shape=size,
        box_scale=(size[1] / frame_shape[1], size[0] / frame_shape[0]),
        clip_boxes=False,
    )
