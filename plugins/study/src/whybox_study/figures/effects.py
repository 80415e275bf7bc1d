"""What each region does to the score: a dot for each animal, their mean and its interval, and the control."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from whybox.study.animals import MIN_ANIMALS
from whybox.text import counted
from whybox_study.figures.canvas import (
    FAINT,
    INK,
    MARKERS,
    PALETTE,
    Drawing,
    Unavailable,
    add_legend,
    as_plot,
    lettered,
    letters_in,
    page,
)
from whybox_study.figures.run_data import Material, left_out_text
from whybox_study.statistics.result import ALL, Statistics
from whybox_study.statistics.run_choice import run_names
from whybox_study.statistics.text_tables import marked_as_skewed

_CONTROLS = {"lost": ("control", "equal area of bare floor"), "share": ("area", "its share of the area")}
_ROW_MM = 3.4
_Panel = tuple[Statistics, str, str]
"""The statistics of a run, one of its classes, and the panel's title."""


def region_effects(material: Material, others: Sequence[Statistics]) -> Iterator[Drawing]:
    yield _drawing(material, others, material.statistics.main, "region_effects")


def region_details(material: Material, others: Sequence[Statistics]) -> Iterator[Drawing]:
    measures = [name for name in ("kept", "shapley") if name in material.statistics.measures]
    if not measures:
        raise Unavailable("Only `whybox run DIR --method regions` shows regions alone, and gives Shapley values.")
    for measure in measures:
        yield _drawing(material, others, measure, f"region_{measure}")


def _drawing(material: Material, others: Sequence[Statistics], measure: str, name: str) -> Drawing:
    ours, runs = material.statistics, [material.statistics, *others]
    panels = [
        (it, class_name, run_name)
        for class_name in material.classes
        for it, run_name in zip(runs, _run_names(runs), strict=True)
        if class_name in it.classes
    ]
    rows = [row for it in runs for row in it.groups if row.measure == measure and row.class_name in material.classes]
    order = dict.fromkeys(region for it in runs for region in (*it.regions, *it.wholes))
    regions = [region for region in order if any(row.region == region for row in rows)]
    if not regions:
        raise Unavailable("No region has a number to draw, as when hiding changed no pixel or no score.")
    groups = sorted({row.group for row in rows} - {ALL})
    groups = [ALL, *groups] if 1 < len(groups) < len(PALETTE) else [ALL]
    control, control_name = _CONTROLS.get(measure, ("", ""))

    columns = min(len(panels), max(1, int(material.options.width // 55)), len(runs) if others else 3)
    width, lines = min(material.options.width, 30 + 62 * columns), -(-len(panels) // columns)
    strips = len(groups) * (1 + bool(control))
    figure = page(width, lines * (max(2, len(regions)) * (strips + 0.8) * _ROW_MM + 20) + 4 * (len(groups) // 2 + 2))
    grid = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
    letters = letters_in((width - 30) / columns)
    for axes, (statistics, class_name, run_name) in zip(grid, panels, strict=False):
        as_plot(axes)
        axes.axvline(0, color=FAINT, linewidth=0.5, zorder=0)
        for line, region in enumerate(regions):
            if line % 2 == 0:
                axes.axhspan(line - 0.5, line + 0.5, color="#f3f3f3", linewidth=0, zorder=-1)
            cells = [(group, it) for group in groups for it in (measure, control) if it]
            for strip, (group, shown) in enumerate(cells):
                y = line + (strip - (strips - 1) / 2) / (strips + 0.5)
                style = _style(groups.index(group), shown == control)
                _strip(axes, statistics, (group, class_name, region, shown), y, 0.3 / (strips + 0.5), style)
        count = len({row.unit_id for row in statistics.animals if row.class_name == class_name})
        titles = [lettered(it, letters, 1) for it in (run_name, class_name) if it]
        axes.set_title("\n".join([*titles, counted(count, statistics.unit)]), pad=3)
        axes.set_xlabel(lettered(ours.measures[measure], letters))
        axes.tick_params(labelbottom=True)
        axes.tick_params(axis="y", length=0)
    for axes in grid[len(panels) :]:
        axes.remove()
    grid[0].set_yticks(range(len(regions)), [lettered(region, 18) for region in regions])
    grid[0].set_ylim(len(regions) - 0.5, -0.5)
    grid[0].update_datalim([(ours.relevant, 0)])  # or else noise would fill the axis
    grid[0].autoscale_view(scaley=False)

    keys = [
        (_style(place, False), lettered(group) if len(groups) > 1 else f"one {ours.unit}")
        for place, group in enumerate(groups)
    ]
    keys += [(_style(0, True), control_name)] * bool(control)
    interval = "mean and 95% interval" if any(row.low is not None for row in rows) else "mean"
    mean = Line2D([], [], color=INK, linewidth=float(interval != "mean"), marker="|", markersize=6, markeredgewidth=1.2)
    add_legend(figure, [*((Line2D([], [], **style), label) for style, label in keys), (mean, interval)], width)
    caption = (
        f"{ours.measures[measure]}, for each region. A dot is the mean of one {ours.unit}'s events. The black mark is "
        f"the mean of the dots, and the line its 95% interval, which takes at least {MIN_ANIMALS} {ours.unit}s."
    )
    if any(axes.texts for axes in grid):
        caption += " † marks a very skewed sample, whose interval is rough."
    if control:
        caption += f" Open dots below are the control: {ours.measures.get(control, control_name).lower()}."
    if measure == "lost":
        caption += " A large region may have no room for one."
    if wholes := [it for it in ours.wholes if it in regions]:
        caption += f" In {' and '.join(wholes)}, all regions of that kind are taken together."
    if left_out := left_out_text(material.left_out()):
        caption += f" {left_out}"
    return Drawing(name, ours.measures[measure], caption, figure)


def _run_names(runs: Sequence[Statistics]) -> list[str]:
    """Several runs go by their weights' names, if those differ."""
    if len(runs) == 1:
        return [""]
    weights = [PureWindowsPath(str(it.run.manifest["model"].get("weights"))).name for it in runs]
    return weights if len(set(weights)) == len(runs) else run_names([it.run for it in runs])


def _style(group: int, control: bool) -> dict[str, Any]:
    colour = FAINT if control else PALETTE[group]
    dots = {"linestyle": "none", "marker": MARKERS[group], "markersize": 3, "markeredgewidth": 0.5}
    return {**dots, "markeredgecolor": colour, "markerfacecolor": "none" if control else (colour, 0.5)}


def _strip(
    axes: Axes, statistics: Statistics, key: tuple[str, str, str, str], y: float, reach: float, style: dict[str, Any]
) -> None:
    """The animals of one group, class, region and measure."""
    dots = [row.mean for row in statistics.animals if key[0] in (ALL, row.group) and row[2:5] == key[1:]]
    # Steps of the golden ratio scatter the dots evenly, and alike in every panel.
    axes.plot(dots, y + reach * (2 * ((0.5 + 0.618 * np.arange(len(dots))) % 1) - 1), **style)
    for row in statistics.groups:
        if row[:4] == key:
            axes.plot(row.mean, y, color=INK, marker="|", markersize=7, markeredgewidth=1.2)
            if row.low is not None and row.high is not None:
                axes.plot([row.low, row.high], [y, y], color=INK, linewidth=1, solid_capstyle="butt")
                if marked_as_skewed(row):
                    axes.annotate("†", (row.high, y), (2, 0), textcoords="offset points", va="center")
