"""One event at the size of a panel: close up and aligned, and on its whole frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from whybox.arrays import Array, Image, Obb
from whybox.geometry import corners
from whybox_study.figures.alignment import SPAN, Pose
from whybox_study.figures.canvas import INK, as_picture
from whybox_study.figures.mean_maps import shrunk

ALIGNED = {
    "heading": "turned so that the head points up",
    "axis": "turned so that the long axis is upright, with the head at either end",
    "box": "not turned, since an upright box does not say which way the animal faces",
}
SQUARE = f"{SPAN:g} times as wide as the animal's box is long"


@dataclass(frozen=True)
class Part:
    """A picture, the map on it, and the corners of the target's box in its pixels."""

    picture: Image
    values: Array
    box: Array


@dataclass(frozen=True)
class View:
    close: Part
    whole: Part

    @classmethod
    def of(cls, frame: Image, values: Array, pose: Pose, box: Obb, cells: int) -> View:
        """`cells` is the longer side of the whole frame. The close-up is a square of three quarters of that."""
        points, side, small = corners(box), cells * 3 // 4, shrunk(frame, cells)
        close = Part(pose.cut(frame, side), pose.cut(values, side), pose.place(points, side))
        return cls(
            close, Part(small, shrunk(values, cells), points * np.divide(small.shape[1::-1], frame.shape[1::-1]))
        )


def show(axes: Axes, picture: Image, box: Array | None = None) -> None:
    """A BGR picture with its corner at 0, 0. Vector files get its pixels as they are."""
    height, width = picture.shape[:2]
    axes.imshow(picture[..., ::-1], extent=(0, width, height, 0), origin="upper", aspect="equal", interpolation="none")
    if box is not None:
        axes.add_artist(Polygon(box, fill=False, edgecolor="white", linewidth=0.9))
        axes.add_artist(Polygon(box, fill=False, edgecolor=INK, linewidth=0.4))
    as_picture(axes)
