"""Examples of each class, chosen by a rule and not by eye; and one frame with its regions drawn in."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from whybox.arrays import Array
from whybox.reports.figures import INK, PALETTE, Drawing, add_legend, lettered, page
from whybox.text import counted
from whybox_study.figures.canvas import Unavailable, add_title
from whybox_study.figures.mean_maps import shrunk, zoom_between
from whybox_study.figures.region_labels import region_label
from whybox_study.figures.run_data import MAKE_REGIONS_RUN, RunData, spread
from whybox_study.figures.views import ALIGNED, SQUARE, show
from whybox_study.regions.results import BACKGROUND, METHOD, SURROUND, RegionResult, region_results

_TILE_MM = 28
STRIPED = "Striped: not measured."


def galleries(data: RunData) -> Iterator[Drawing]:
    """A figure for each class."""
    for class_name in data.classes:
        event_ids = data.examples(class_name, data.options.examples)
        if not event_ids:
            continue
        number = data.statistics.classes.index(class_name) + 1
        figure = _gallery(data, class_name, event_ids)
        caption = _gallery_caption(data, class_name, event_ids)
        yield Drawing(f"gallery_{number}", f"Examples of {class_name}", caption, figure)


def _gallery(data: RunData, class_name: str, event_ids: Sequence[str]) -> Figure:
    """Each event is a column of three tiles. Those that do not fit side by side go into a further band."""
    colours = data.colours
    views = data.views(event_ids)
    most_columns = int(data.options.width // _TILE_MM)
    columns = min(len(event_ids), most_columns)
    bands = math.ceil(len(event_ids) / columns)
    side = data.options.width / most_columns
    frame_height = min(1.5, max(np.divide(*view.whole.values.shape) for view in views))  # in sides of a tile
    width = max(min(data.options.width, 85), side * columns)

    figure = page(width, bands * ((2 + frame_height) * side + 6) + 17)
    add_title(figure, lettered(class_name, 50, 1))
    grid = figure.add_gridspec(3 * bands, columns, height_ratios=[1, 1, frame_height] * bands)
    for index, (event_id, view) in enumerate(zip(event_ids, views, strict=True)):
        band, column = divmod(index, columns)
        plain, close, whole = (figure.add_subplot(grid[3 * band + row, column]) for row in range(3))
        show(plain, view.close.picture, view.close.box)
        show(close, colours.overlay(view.close.values, view.close.picture))
        show(whole, colours.overlay(view.whole.values, view.whole.picture), view.whole.box)
        plain.set_title(f"{lettered(event_id, 18, 1)}\nscore {data.row(event_id)['original_score']:.2f}", pad=3)
    colours.add_bar(list(figure.axes), width)
    return figure


def _gallery_caption(data: RunData, class_name: str, event_ids: Sequence[str]) -> str:
    unturned = [event_id for event_id in event_ids if not data.is_aligned(event_id)]
    exceptions = f" (but for {', '.join(unturned)})" if unturned else ""
    return (
        f"{counted(len(event_ids), 'event')} of {class_name}, at even steps from the highest {data.score_name} to "
        "the lowest. From the top: the animal and its box, the map on it, and the map on the whole frame. "
        f"Close-ups are {SQUARE}, and {ALIGNED[data.alignment]}{exceptions}. {data.colours.meaning} {STRIPED}"
    )


def region_key(data: RunData) -> Iterator[Drawing]:
    """One frame with its regions and, beside it, with their controls."""
    if data.run.manifest["method"] != METHOD:
        raise Unavailable("The run has no regions.", MAKE_REGIONS_RUN)
    event_id, regions = _event_with_most_regions(data)
    frame = data.revisit.frame(event_id)
    picture = shrunk(frame, 640)
    zoom = zoom_between(frame, picture)

    width = min(data.options.width, 140)
    figure = page(width, min(1.5, len(picture) / picture.shape[1]) * width / 2 + 18)
    left, right = figure.subplots(1, 2)
    for axes, title in ((left, "Regions"), (right, "Their controls on bare floor")):
        show(axes, picture)
        axes.set_title(title, pad=3)
    entries = []
    for region in regions:
        colour = _colour_of(region.name, data.statistics.regions)
        fill = to_rgba(colour, 0.12 if region.name in (SURROUND, BACKGROUND) else 0.4)
        label = lettered(region_label(region.name, data.statistics))
        entries.append((Patch(facecolor=fill, edgecolor=colour, linewidth=0.7), label))
        _draw_rings(left, region.outline, zoom, colour, fill)
        _draw_rings(right, region.control_outline, zoom, colour, fill)
    add_legend(figure, entries, width)
    caption = (
        f"Where the regions lie on one event ({event_id}, {data.members[event_id].class_name}), and the areas of bare "
        "floor that were hidden as their controls. A large region may have no room for a control."
    )
    yield Drawing("region_key", "The regions on one frame", caption, figure)


def _event_with_most_regions(data: RunData) -> tuple[str, list[RegionResult]]:
    """Only a few events are tried."""
    present = {}
    for event_id in spread(list(data.members), 9):
        present[event_id] = [region for region in region_results(data.run, event_id).regions if region.present]
    best = max(present, key=lambda event_id: len(present[event_id]))
    return best, present[best]


def _colour_of(region: str, regions: Sequence[str]) -> str:
    return PALETTE[regions.index(region) % len(PALETTE)] if region in regions else INK


def _draw_rings(
    axes: Axes, rings: Sequence[Any], zoom: Array, colour: str, fill: tuple[float, float, float, float]
) -> None:
    paths = [Path(np.array([*ring, ring[0]]) * zoom, closed=True) for ring in rings]
    if paths:
        axes.add_artist(PathPatch(Path.make_compound_path(*paths), fc=fill, ec=colour, linewidth=0.7))
