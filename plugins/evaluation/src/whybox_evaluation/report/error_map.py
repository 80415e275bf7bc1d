"""Where in the frame the false positives and the misses lie."""

from __future__ import annotations

import contextlib
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes

from whybox.arrays import Array, Image
from whybox.errors import WhyboxError
from whybox.reports.figures import FAINT, PALETTE, Drawing, add_legend, as_picture, lettered, page
from whybox_evaluation.dataset import Dataset
from whybox_evaluation.error_groups import NO_VIDEO, centres, videos_of
from whybox_evaluation.readers.folder import read_image
from whybox_evaluation.report.drawings import WIDTH_MM
from whybox_evaluation.report.tables import Figures
from whybox_evaluation.scores import Scoring

_MOST_VIDEOS = 2
_MOST_VECTOR_POINTS = 2000
"""More are stored as pixels, to keep a PDF small."""
_BACKDROP_PX = 600


def error_map(figures: Figures, scoring: Scoring) -> Drawing | None:
    """A panel for all images, and one for each of the videos with the most false positives."""
    dataset = scoring.dataset
    matcher = scoring.matcher
    found = centres(matcher.found, dataset)
    true = centres(matcher.truth, dataset)
    if found is None or true is None or not (scoring.false.any() or scoring.unfound.any()):
        return None
    videos = np.array(videos_of(dataset))
    panels = {"all images": np.ones(len(videos), bool)}
    if len(figures["errors_by"]["video"]) > 1:
        ranked = sorted(figures["errors_by"]["video"], key=lambda row: -row["false_positives"])
        names = [row["video"] for row in ranked if row["false_positives"] > 1 and row["video"] != NO_VIDEO]
        panels |= {f"video {name}": videos == name for name in names[:_MOST_VIDEOS]}
    width = min(WIDTH_MM, 85 * len(panels))
    figure = page(width, 22 + 0.75 * width / len(panels))
    has_backdrop = False
    for axes, (title, among) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        false = scoring.false & among[matcher.found.image]
        labels = matcher.regular & among[matcher.truth.image]
        worst = int(np.bincount(matcher.found.image[false], minlength=1).argmax())
        frame = _frame(dataset, worst)
        is_one_video = len(set(videos[among])) == 1 and videos[among][0] != NO_VIDEO
        if frame is not None and is_one_video:
            axes.imshow(frame, extent=(0, 1, 1, 0), alpha=0.55, aspect="auto")
            has_backdrop = True
        _draw_points(axes, true[labels & ~scoring.unfound], found[false], true[labels & scoring.unfound])
        axes.set_box_aspect(0.75 if frame is None else frame.shape[0] / frame.shape[1])
        axes.set_title(f"{lettered(title, 30, 1)}\nfalse detections: {false.sum():,}")
    names = ["label that was found", "false detection", "miss"]
    add_legend(figure, list(zip(figure.axes[0].lines, names, strict=True)), width)
    caption = "Each mark is the centre of a box. If false detections gather in one place, look at what is there."
    if has_backdrop:
        caption += " A video is drawn over one of its frames, so the animals in it are those of that frame alone."
    return Drawing("error_map", "Where the errors lie in the frame", caption, figure)


def _frame(dataset: Dataset, image: int) -> Image | None:
    """In RGB, and small. The gallery says so if an image cannot be read."""
    if path := dataset.paths[image]:
        with contextlib.suppress(WhyboxError):
            pixels = read_image(path, dataset.levels)
            zoom = min(1, _BACKDROP_PX / max(pixels.shape[:2]))
            size = [max(1, round(side * zoom)) for side in pixels.shape[1::-1]]
            return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)[..., ::-1], np.uint8)
    return None


def _draw_points(axes: Axes, found_labels: Array, false_positives: Array, misses: Array) -> None:
    marks = ((found_labels, ".", FAINT, 2), (false_positives, "x", PALETTE[1], 4), (misses, "o", PALETTE[0], 4))
    for points, marker, colour, size in marks:
        is_many = len(points) > _MOST_VECTOR_POINTS
        style: dict[str, Any] = {"markersize": 0.7 if is_many else size, "markeredgewidth": 0.2 if is_many else 0.8}
        axes.plot(*points.T, marker, color=colour, markerfacecolor="none", rasterized=is_many, **style)
    as_picture(axes)
    axes.set(xlim=(0, 1), ylim=(1, 0))
