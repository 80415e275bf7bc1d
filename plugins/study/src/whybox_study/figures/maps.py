"""Mean maps, on the body and on the arena: a row for each class, and a column for each group."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
from matplotlib.axes import Axes

from whybox import WhyboxError
from whybox.arrays import Image
from whybox.text import counted
from whybox_study.figures.canvas import INK, Drawing, Unavailable, lettered, letters_in, page
from whybox_study.figures.run_data import Material, left_out_text
from whybox_study.figures.views import ALIGNED, SQUARE, show
from whybox_study.statistics.result import ALL

_PICTURES = 21
"""The frames in a mean picture. The six of a gallery are among them, and are read once."""
_PANEL_MM, _SMALLEST_MM, _TITLE_MM = 42, 26, 10


def mean_maps(material: Material) -> Iterator[Drawing]:
    about = f"The mean map around the animal, {ALIGNED[material.alignment]}. A panel is {SQUARE}."
    if material.alignment == "axis":
        about += " Each map was averaged with itself turned by 180°, so head and tail cannot be told apart."
    elif material.alignment == "box":
        about += " It shows how far from the animal the evidence lies, and not on which part of the body."
    yield _drawing(material, "body", "mean_maps", "Mean maps around the animal", about)


def arena_maps(material: Material) -> Iterator[Drawing]:
    about = (
        "The mean map over the whole frame. What stays in one place, such as a mark or the rim, stands out, and what "
        "moves with the animal is spread thin. It assumes that the arena lies alike in all videos. A place "
        "is averaged over the events whose maps reach it."
    )
    yield _drawing(material, "arena", "arena_maps", "Mean maps on the arena", about)


def _drawing(material: Material, place: str, name: str, title: str, about: str) -> Drawing:
    means = {key[1:]: mean for key, mean in material.means.maps.items() if key[0] == place}
    if not any(np.isfinite(mean.shown).any() for mean in means.values()):
        raise Unavailable(
            f"No place was measured in half of the {material.statistics.unit}s. For occlusion, run with --region full."
        )
    if unfit := left_out_text(material.unfit(place)):
        material.warnings.append(f"{title}. {unfit}")
    classes = [it for it in material.classes if (it, ALL) in means]
    try:
        pictures = {it: _mean_picture(material, place, it) for it in classes}
        about += f" Beside it is the mean of up to {_PICTURES} frames" + (
            ", whose outline it repeats." if place == "body" else "."
        )
    except WhyboxError as error:
        pictures = {}
        about += f" The frames could not be read ({error.code}), so there is no picture beside it."
        material.warnings.append(
            f"{title}. The frames cannot be read ({error.code}), so no picture is beside the maps."
        )
    # None stands for the picture. A single group would repeat the panel of all.
    panels: list[tuple[str, str | None]] = []
    for it in classes:
        groups = sorted(group for class_name, group in means if class_name == it and group != ALL)
        several = len({group for _, group in means}) > 2
        panels += [(it, group) for group in (*[None] * bool(pictures), ALL, *(groups if several else ()))]
    width, each = material.options.width, max(sum(it == name for it, _ in panels) for name in classes)
    columns = min(each if each > 2 else min(len(panels), 4 if width > 140 else 2), int(width // _SMALLEST_MM))
    cells: list[tuple[str, str | None] | None] = []
    for it in classes:
        cells += [panel for panel in panels if panel[0] == it]
        cells += [None] * (-len(cells) % columns if each > 2 else 0)
    rows, side = -(-len(cells) // columns), min(_PANEL_MM, width / columns)
    height, breadth = next(iter(means.values())).count.shape
    width = min(width, max(85, side * columns))
    figure = page(width, rows * (min(1.5, height / breadth) * (width / columns - 2) + _TITLE_MM) + 13)
    used = []
    for place_in_grid, cell in enumerate(cells, 1):
        if cell is None:
            continue
        (class_name, group), letters = cell, letters_in(width / columns)
        used.append(axes := figure.add_subplot(rows, columns, place_in_grid))
        if group is None:
            picture, count = pictures[class_name]
            show(axes, picture)
            axes.set_title(f"{lettered(class_name, letters, 1)}\nmean of {counted(count, 'frame')}", pad=3)
            continue
        mean = means[class_name, group]
        show(axes, material.colours.paint(mean.shown))
        if pictures and place == "body":
            _outline(axes, pictures[class_name][0], len(mean.count))
        sizes = f"{counted(mean.members, material.statistics.unit)}, {counted(mean.events, 'event')}"
        axes.set_title(
            f"{lettered(class_name if group == ALL else group, letters, 1)}\n{lettered(sizes, letters)}", pad=3
        )
    material.colours.add_bar(used, width)
    grey = f"Grey: measured in fewer than half of the {material.statistics.unit}s."
    return Drawing(name, title, f"{about} {material.population(place)} {material.colours.meaning} {grey}", figure)


def _mean_picture(material: Material, place: str, class_name: str) -> tuple[Image, int]:
    names = material.examples(class_name, _PICTURES)
    if place == "body":
        aligned = [name for name in names if material.alignment in material.poses[name]]
        pictures = [view.close.picture for view in material.views(aligned or names)]
    else:
        wholes = [view.whole.picture for view in material.views(names)]
        shapes = [it.shape for it in wholes]
        pictures = [it for it in wholes if it.shape == max(shapes, key=shapes.count)]
    mean = np.mean(pictures, axis=0)
    if place == "body" and material.alignment == "axis":
        mean = (mean + mean[::-1, ::-1]) / 2
    return mean.round().astype(np.uint8), len(pictures)


def _outline(axes: Axes, picture: Image, cells: int) -> None:
    """Where the mean picture is half-way from the floor's grey to the animal's, around its middle."""
    grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (0, 0), 2).astype(float)
    third, middle = len(grey) // 3, (len(grey) / 2,) * 2
    contrast = grey - np.median(grey)
    centre = contrast[third:-third, third:-third]
    animal = contrast * np.sign(centre.mean()) > max(0.4 * np.abs(centre).max(), 4)
    for ring in cv2.findContours(animal.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if cv2.pointPolygonTest(ring, middle, True) > -third / 4:
            axes.fill(*((ring[:, 0].T + 0.5) * cells / len(grey)), fill=False, edgecolor=INK, linewidth=0.4)
