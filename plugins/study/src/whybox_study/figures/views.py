"""One event at the size of a panel: close up and aligned, and on its whole frame."""

from __future__ import annotations

from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from whybox.arrays import Array, Image, Obb
from whybox.geometry import corners
from whybox.reports.figures import INK, as_picture
from whybox_study.figures.alignment import SPAN, Pose
from whybox_study.figures.mean_maps import shrunk, zoom_between

ALIGNED = {
    "heading": "turned so that the head points up",
    "axis": "turned so that the long axis is upright, with the head at either end",
    "box": "not turned, since an upright box does not say which way the animal faces",
}
SQUARE = f"{SPAN:g} times as wide as the animal's box is long"


@dataclass(frozen=True)
class Cutout:
    """A picture, the map on it, and the corners of the target's box in its pixels."""

    picture: Image
    values: Array
    box: Array


@dataclass(frozen=True)
class View:
    """An event close up, and on its whole frame."""

    close: Cutout
    whole: Cutout

    @classmethod
    def of(cls, frame: Image, values: Array, pose: Pose, box: Obb, cells: int) -> View:
        """`cells` is the longer side of the whole frame. The close-up is a square of three quarters of that."""
        points = corners(box)
        side = cells * 3 // 4
        close = Cutout(pose.cut(frame, side), pose.cut(values, side), pose.place(points, side))
        small = shrunk(frame, cells)
        whole = Cutout(small, shrunk(values, cells), points * zoom_between(frame, small))
        return cls(close, whole)


def show(axes: Axes, picture: Image, box: Array | None = None) -> None:
    """A BGR picture with its corner at 0, 0. Vector files get its pixels as they are."""
    height, width = picture.shape[:2]
    axes.imshow(picture[..., ::-1], extent=(0, width, height, 0), origin="upper", aspect="equal", interpolation="none")
    if box is not None:
        axes.add_artist(Polygon(box, fill=False, edgecolor="white", linewidth=0.9))
        axes.add_artist(Polygon(box, fill=False, edgecolor=INK, linewidth=0.4))
    as_picture(axes)
