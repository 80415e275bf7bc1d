"""Mean maps, on the body and on the arena: a row for each class, and a column for each group."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whybox import WhyboxError
from whybox.arrays import Image
from whybox.errors import Remedy
from whybox.reports.figures import INK, Drawing, lettered, letters_in, page
from whybox.text import counted
from whybox_study.figures.canvas import Unavailable
from whybox_study.figures.mean_maps import Place, RunningMean
from whybox_study.figures.run_data import RunData, left_out_text
from whybox_study.figures.views import ALIGNED, SQUARE, show
from whybox_study.statistics.result import ALL

_PICTURES = 21
"""The frames in a mean picture. The six of a gallery are among them, and are read once."""
_PANEL_MM = 42
_SMALLEST_MM = 26
_TITLE_MM = 10
_Maps = Mapping[tuple[str, str], RunningMean]
"""By class and group."""


class _Panel(NamedTuple):
    """The mean map of a group or, if `group` is None, the class's mean picture."""

    class_name: str
    group: str | None


class _MeanPicture(NamedTuple):
    picture: Image
    frames: int


def mean_maps(data: RunData) -> Iterator[Drawing]:
    """The figure of the maps in a square around the animal."""
    caption = f"The mean map around the animal, {ALIGNED[data.alignment]}. A panel is {SQUARE}."
    if data.alignment == "axis":
        caption += " Each map was averaged with itself turned by 180°, so head and tail cannot be told apart."
    elif data.alignment == "box":
        caption += " It shows how far from the animal the evidence lies, and not on which part of the body."
    yield _drawing(data, "body", "mean_maps", "Mean maps around the animal", caption)


def arena_maps(data: RunData) -> Iterator[Drawing]:
    """The figure of the maps on the whole frame."""
    caption = (
        "The mean map over the whole frame. What stays in one place, such as a spot or the rim, stands out, and what "
        "moves with the animal is spread thin. It assumes that the arena lies alike in all videos. A place "
        "is averaged over the events whose maps reach it."
    )
    yield _drawing(data, "arena", "arena_maps", "Mean maps on the arena", caption)


def _drawing(data: RunData, place: Place, name: str, title: str, caption: str) -> Drawing:
    unit = data.statistics.unit
    maps = data.means.of_place(place)
    if not any(np.isfinite(mean.shown).any() for mean in maps.values()):
        remedy = Remedy("For occlusion, run with {--region} full.")
        raise Unavailable(f"No place was measured in half of the {unit}s.", remedy)
    if unfit := left_out_text(data.unfit(place)):
        data.warnings.append(f"{title}. {unfit}")

    classes = [class_name for class_name in data.classes if (class_name, ALL) in maps]
    try:
        pictures = {class_name: _mean_picture(data, place, class_name) for class_name in classes}
    except WhyboxError as error:
        pictures = {}
        caption += f" The frames could not be read ({error.code}), so there is no picture beside it."
        data.warnings.append(f"{title}. The frames cannot be read ({error.code}), so no picture is beside the maps.")
    else:
        caption += f" Beside it is the mean of up to {_PICTURES} frames"
        caption += ", whose outline it repeats." if place == "body" else "."

    panels = [_panels_of(class_name, maps, with_picture=bool(pictures)) for class_name in classes]
    figure = _figure(data, place, panels, maps, pictures)
    caption += f" {data.population(place)} {data.colours.meaning} Grey: measured in fewer than half of the {unit}s."
    return Drawing(name, title, caption, figure)


def _panels_of(class_name: str, maps: _Maps, *, with_picture: bool) -> list[_Panel]:
    panels = [_Panel(class_name, None)] if with_picture else []
    panels.append(_Panel(class_name, ALL))
    groups = sorted({group for _, group in maps} - {ALL})
    if len(groups) > 1:  # a single group would repeat the panel of all
        panels += [_Panel(class_name, group) for group in groups if (class_name, group) in maps]
    return panels


def _arranged(panels: Sequence[Sequence[_Panel]], width: float) -> tuple[list[_Panel | None], int]:
    """The cells of a grid, row by row, and its number of columns. With groups, each class starts a new row."""
    most_of_a_class = max(map(len, panels))
    has_groups = most_of_a_class > 2
    usual_columns = 4 if width > 140 else 2
    wanted = most_of_a_class if has_groups else min(sum(map(len, panels)), usual_columns)
    columns = min(wanted, int(width // _SMALLEST_MM))
    cells: list[_Panel | None] = []
    for of_class in panels:
        cells += of_class
        while has_groups and len(cells) % columns:
            cells.append(None)
    return cells, columns


def _figure(
    data: RunData, place: Place, panels: Sequence[Sequence[_Panel]], maps: _Maps, pictures: Mapping[str, _MeanPicture]
) -> Figure:
    cells, columns = _arranged(panels, data.options.width)
    rows = math.ceil(len(cells) / columns)
    side = min(_PANEL_MM, data.options.width / columns)
    width = min(data.options.width, max(85, side * columns))
    map_height, map_width = next(iter(maps.values())).count.shape
    row_height = min(1.5, map_height / map_width) * (width / columns - 2) + _TITLE_MM
    figure = page(width, rows * row_height + 13)
    letters = letters_in(width / columns)

    for number, panel in enumerate(cells, 1):
        if panel is None:
            continue
        axes = figure.add_subplot(rows, columns, number)
        if panel.group is None:
            show(axes, pictures[panel.class_name].picture)
            heading = panel.class_name
            size = f"mean of {counted(pictures[panel.class_name].frames, 'frame')}"
        else:
            mean = maps[panel.class_name, panel.group]
            show(axes, data.colours.paint(mean.shown))
            if pictures and place == "body":
                _outline(axes, pictures[panel.class_name].picture, len(mean.count))
            heading = panel.class_name if panel.group == ALL else panel.group
            size = lettered(f"{counted(mean.members, data.statistics.unit)}, {counted(mean.events, 'event')}", letters)
        axes.set_title(f"{lettered(heading, letters, 1)}\n{size}", pad=3)
    data.colours.add_bar(list(figure.axes), width)
    return figure


def _mean_picture(data: RunData, place: Place, class_name: str) -> _MeanPicture:
    event_ids = data.examples(class_name, _PICTURES)
    if place == "body":
        aligned = [event_id for event_id in event_ids if data.is_aligned(event_id)]
        pictures = [view.close.picture for view in data.views(aligned or event_ids)]
    else:
        frames = [view.whole.picture for view in data.views(event_ids)]
        shapes = [frame.shape for frame in frames]
        commonest = max(shapes, key=shapes.count)
        pictures = [frame for frame in frames if frame.shape == commonest]
    mean = np.mean(pictures, axis=0)
    if place == "body" and data.alignment == "axis":
        mean = (mean + mean[::-1, ::-1]) / 2
    return _MeanPicture(mean.round().astype(np.uint8), len(pictures))


def _outline(axes: Axes, picture: Image, cells: int) -> None:
    """Where the mean picture is half-way from the floor's grey to the animal's, around its middle."""
    grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (0, 0), 2).astype(float)
    side = len(grey)
    third = side // 3
    contrast = grey - np.median(grey)
    centre = contrast[third:-third, third:-third]
    threshold = max(0.4 * np.abs(centre).max(), 4)
    animal = contrast * np.sign(centre.mean()) > threshold
    rings, _ = cv2.findContours(animal.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    for ring in rings:
        is_near_the_middle = cv2.pointPolygonTest(ring, (side / 2, side / 2), True) > -third / 4
        if is_near_the_middle:
            x, y = (ring[:, 0].T + 0.5) * cells / side
            axes.fill(x, y, fill=False, edgecolor=INK, linewidth=0.4)
