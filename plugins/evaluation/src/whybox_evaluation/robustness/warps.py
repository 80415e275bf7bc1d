"""Changes that move the animals, and how the labels move with them.

A matrix is 2×3, and takes a point of the frame to its place in the changed frame. As in a box, the top left corner of
the first pixel is (0, 0).
"""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from whybox.arrays import Array, Image
from whybox_evaluation.dataset import Boxes, upright_corners
from whybox_evaluation.robustness.effects import resized

UNMOVED = np.eye(2, 3)
IN_VIEW = 0.9
"""The share of a label's box that must stay in the frame."""
_QUARTER_TURNS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}
_ROUNDING = 1e-6


def mirroring(frame: Image, _: float) -> tuple[Image, Array]:
    return np.asarray(cv2.flip(frame, 1)), np.array([(-1.0, 0, frame.shape[1]), (0, 1, 0)])


def rotation(frame: Image, degrees: float) -> tuple[Image, Array]:
    """Clockwise. Quarter turns keep every pixel, so the frame's width and height may change places."""
    cos = math.cos(math.radians(degrees))
    sin = math.sin(math.radians(degrees))
    turn = np.array([(cos, -sin), (sin, cos)])
    if degrees % 90:
        return _warped(frame, turn)
    quarters = round(degrees / 90) % 4
    turned = np.asarray(cv2.rotate(frame, _QUARTER_TURNS[quarters]), np.uint8) if quarters else frame
    return turned, _about_centres(turn.round(), frame, turned)


def magnification(frame: Image, factor: float) -> tuple[Image, Array]:
    """The frame keeps its size, as a camera's does."""
    if factor >= 1:
        return _warped(frame, factor * np.eye(2))
    height, width = frame.shape[:2]
    small = resized(frame, factor)
    size = np.array(small.shape[1::-1])
    left, top = ((width, height) - size) // 2
    right, bottom = (width, height) - size - (left, top)
    padded = cv2.copyMakeBorder(small, top, bottom, left, right, cv2.BORDER_CONSTANT, value=_edge_colour(frame))
    return np.asarray(padded), np.array([(size[0] / width, 0, left), (0, size[1] / height, top)])


def _edge_colour(frame: Image) -> list[float]:
    """For what the camera has not seen. A mirror image there would add animals that have no label."""
    edge = np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
    return list(np.median(edge, axis=0).round().tolist())


def _about_centres(linear: Array, frame: Image, changed: Image) -> Array:
    centre = np.array(frame.shape[1::-1]) / 2
    return np.column_stack([linear, np.array(changed.shape[1::-1]) / 2 - linear @ centre])


def _warped(frame: Image, linear: Array) -> tuple[Image, Array]:
    matrix = _about_centres(linear, frame, frame)
    of_centres = matrix.copy()  # OpenCV counts from the middle of the first pixel
    of_centres[:, 2] += linear.sum(axis=1) / 2 - 0.5
    return np.asarray(cv2.warpAffine(frame, of_centres, frame.shape[1::-1], borderValue=_edge_colour(frame))), matrix


def moved_points(points: Array, matrices: Array) -> Array:
    """N×K×2 points, each row by its own matrix."""
    return np.asarray(points @ matrices[:, :, :2].transpose(0, 2, 1) + matrices[:, None, :, 2])


def moved_upright(xywh: Array, matrices: Array) -> Array:
    """The box around each box's moved ellipse (Kalra et al. 2021). It is exact unless the frame is turned aslant."""
    centres = moved_points((xywh[:, :2] + xywh[:, 2:] / 2)[:, None], matrices)[:, 0]
    sizes = np.linalg.norm(matrices[:, :, :2] * xywh[:, None, 2:], axis=2)
    return np.column_stack([centres - sizes / 2, sizes])


def is_aslant(matrices: Array) -> bool:
    return bool((np.abs(matrices[:, :, 0] * matrices[:, :, 1]) > _ROUNDING).any())


def moved_labels(truth: Boxes, matrices: Array, sizes: Array, new_sizes: Array, class_ids: Array) -> Boxes:
    """The labels on the changed frames. The other arrays have a row for each frame, but for `class_ids`.

    An animal that the new edge cuts need not be found, nor be given the right class. So its label becomes what COCO
    calls a crowd, once for each of the `class_ids`.
    """
    if (matrices == UNMOVED).all():
        return truth
    xywh, corners = _moved(truth, matrices)
    visible = _within(xywh, new_sizes[truth.image])
    is_cut = are_cut(truth, matrices, sizes, new_sizes)
    if corners is None:
        xywh = np.where(_are_cropped(matrices, sizes, new_sizes)[truth.image, None], visible, xywh)
    moved = replace(truth, xywh=xywh, corners=corners, area=None, crowd=truth.flag("crowd") | is_cut)

    whole = np.flatnonzero(~is_cut)
    partly_seen = np.flatnonzero(is_cut & (_areas(visible) > 0))
    labels = moved.take(np.concatenate([whole, partly_seen.repeat(len(class_ids))]))
    labels.class_id[len(whole) :] = np.tile(class_ids, len(partly_seen))
    return labels


def are_cut(boxes: Boxes, matrices: Array, sizes: Array, new_sizes: Array) -> Array:
    """Which boxes of the unchanged frames lose too much to the new edge."""
    xywh, _ = _moved(boxes, matrices)
    is_small = _areas(_within(xywh, new_sizes[boxes.image])) < IN_VIEW * _areas(xywh)
    return np.asarray(is_small & _are_cropped(matrices, sizes, new_sizes)[boxes.image])


def _moved(boxes: Boxes, matrices: Array) -> tuple[Array, Array | None]:
    """Their `xywh` and their `corners`."""
    if boxes.corners is None:
        return moved_upright(boxes.xywh, matrices[boxes.image]), None
    corners = moved_points(boxes.corners, matrices[boxes.image])
    return np.column_stack([corners.min(axis=1), np.ptp(corners, axis=1)]), corners


def _are_cropped(matrices: Array, sizes: Array, new_sizes: Array) -> Array:
    """Which frames lose a part."""
    outlines = moved_points(upright_corners(np.column_stack([np.zeros_like(sizes), sizes])), matrices)
    return np.asarray(np.maximum(-outlines, outlines - new_sizes[:, None]).max(axis=(1, 2)) > _ROUNDING)


def _within(xywh: Array, sizes: Array) -> Array:
    low = xywh[:, :2].clip(0, sizes)
    return np.column_stack([low, (xywh[:, :2] + xywh[:, 2:]).clip(0, sizes) - low])


def _areas(xywh: Array) -> Array:
    return np.asarray(xywh[:, 2] * xywh[:, 3])
