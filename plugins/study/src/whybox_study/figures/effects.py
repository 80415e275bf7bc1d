"""What each region does to the score: a dot for each animal, their mean and its interval, and the control."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from whybox.arrays import Array
from whybox.reports.figures import (
    FAINT,
    INK,
    MARKERS,
    PALETTE,
    Drawing,
    add_legend,
    as_plot,
    lettered,
    letters_in,
    page,
)
from whybox.study.animals import MIN_ANIMALS
from whybox.text import counted
from whybox_study.figures.canvas import Unavailable
from whybox_study.figures.region_labels import region_label
from whybox_study.figures.run_data import MAKE_REGIONS_RUN, RunData, left_out_text
from whybox_study.statistics.result import ALL, GroupMean, Statistics
from whybox_study.statistics.run_choice import run_names
from whybox_study.statistics.text_tables import marked_as_skewed

_CONTROLS = {"lost": "control", "share": "area"}
"""The measure that each is held against."""
_CONTROL_LABELS = {"control": "equal area of bare floor", "area": "its share of the area"}
_ROW_MM = 3.4
_NAMES_MM = 30
"""The room for the regions' names, at the left."""


class _Panel(NamedTuple):
    """One class of one run. `run_name` is empty if there is only one run."""

    statistics: Statistics
    class_name: str
    run_name: str


@dataclass(frozen=True)
class _Layout:
    """What each panel shows. A region has a band, with a strip of dots for each group and for its control."""

    measure: str
    control: str | None
    regions: list[str]
    groups: list[str]

    @property
    def strips(self) -> list[tuple[str, str]]:
        """The group and the measure of each strip in a band, from the top."""
        measures = [self.measure, self.control] if self.control else [self.measure]
        return [(group, measure) for group in self.groups for measure in measures]


def region_effects(data: RunData, others: Sequence[Statistics]) -> Iterator[Drawing]:
    """The figure of the run's main measure. The `others` are the runs that it is compared with."""
    yield _drawing(data, others, data.statistics.main, "region_effects")


def region_details(data: RunData, others: Sequence[Statistics]) -> Iterator[Drawing]:
    """The figures of the score that each region keeps alone, and of the Shapley values."""
    measures = [name for name in ("kept", "shapley") if name in data.statistics.measures]
    if not measures:
        raise Unavailable("Only a regions run shows regions alone, and gives Shapley values.", MAKE_REGIONS_RUN)
    for measure in measures:
        yield _drawing(data, others, measure, f"region_{measure}")


def _drawing(data: RunData, others: Sequence[Statistics], measure: str, name: str) -> Drawing:
    ours = data.statistics
    runs = [ours, *others]
    means = [row for run in runs for row in run.groups if row.measure == measure and row.class_name in data.classes]
    layout = _layout(runs, measure, means)
    panels = _panels(runs, data.classes)

    most_columns = len(runs) if others else 3
    columns = min(len(panels), max(1, int(data.options.width // 55)), most_columns)
    rows = math.ceil(len(panels) / columns)
    width = min(data.options.width, _NAMES_MM + 62 * columns)
    panel_height = max(2, len(layout.regions)) * (len(layout.strips) + 0.8) * _ROW_MM + 20
    legend_height = 4 * (len(layout.groups) // 2 + 2)
    figure = page(width, rows * panel_height + legend_height)
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()

    letters = letters_in((width - _NAMES_MM) / columns)
    for axes, panel in zip(grid, panels, strict=False):
        _draw_bands(axes, panel, layout)
        _label_panel(axes, panel, ours.measures[measure], letters)
    for axes in grid[len(panels) :]:
        axes.remove()
    first = grid[0]  # the others share its axes
    labels = [lettered(region_label(region, ours), 18) for region in layout.regions]
    first.set_yticks(range(len(labels)), labels)
    first.set_ylim(len(layout.regions) - 0.5, -0.5)
    first.update_datalim([(ours.relevant, 0)])  # or else noise would fill the axis
    first.autoscale_view(scaley=False)

    _add_key(figure, layout, ours.unit, width, has_intervals=any(row.low is not None for row in means))
    caption = _caption(data, layout, has_skew_marks=any(axes.texts for axes in grid))
    return Drawing(name, ours.measures[measure], caption, figure)


def _layout(runs: Sequence[Statistics], measure: str, means: Sequence[GroupMean]) -> _Layout:
    in_order = dict.fromkeys(region for run in runs for region in (*run.regions, *run.wholes))
    measured = {row.region for row in means}
    regions = [region for region in in_order if region in measured]
    if not regions:
        raise Unavailable("No region has a number to draw, as when hiding changed no pixel or no score.")
    groups = sorted({row.group for row in means} - {ALL})
    if not 1 < len(groups) < len(PALETTE):
        groups = []
    return _Layout(measure, _CONTROLS.get(measure), regions, [ALL, *groups])


def _panels(runs: Sequence[Statistics], classes: Sequence[str]) -> list[_Panel]:
    names = _run_names(runs)
    panels = []
    for class_name in classes:
        for run, run_name in zip(runs, names, strict=True):
            if class_name in run.classes:
                panels.append(_Panel(run, class_name, run_name))
    return panels


def _run_names(runs: Sequence[Statistics]) -> list[str]:
    """Several runs go by their models' names, if those differ."""
    if len(runs) == 1:
        return [""]
    models = [each.model.rpartition(" (")[0] for each in runs]  # the caption has the id and the hash
    return models if len(set(models)) == len(runs) else run_names([each.run for each in runs])


def _draw_bands(axes: Axes, panel: _Panel, layout: _Layout) -> None:
    as_plot(axes)
    axes.axvline(0, color=FAINT, linewidth=0.5, zorder=0)
    count = len(layout.strips)
    for band, region in enumerate(layout.regions):
        if band % 2 == 0:
            axes.axhspan(band - 0.5, band + 0.5, color="#f3f3f3", linewidth=0, zorder=-1)
        for strip, (group, measure) in enumerate(layout.strips):
            y = band + (strip - (count - 1) / 2) / (count + 0.5)
            cell = (panel.class_name, region, measure)
            animals = [row for row in panel.statistics.animals if (row.class_name, row.region, row.measure) == cell]
            dots = [row.mean for row in animals if group in (ALL, row.group)]
            style = _dot_style(layout.groups.index(group), is_control=measure == layout.control)
            axes.plot(dots, y + 0.3 / (count + 0.5) * _scatter(len(dots)), **style)
            for row in panel.statistics.groups:
                if row.group == group and (row.class_name, row.region, row.measure) == cell:
                    _draw_mean(axes, row, y)


def _scatter(count: int) -> Array:
    """Offsets from -1 to 1. Steps of the golden ratio scatter the dots evenly, and alike in every panel."""
    return np.asarray(2 * ((0.5 + 0.618 * np.arange(count)) % 1) - 1)


def _dot_style(group_index: int, *, is_control: bool) -> dict[str, Any]:
    colour = FAINT if is_control else PALETTE[group_index]
    return {
        "linestyle": "none",
        "marker": MARKERS[group_index],
        "markersize": 3,
        "markeredgewidth": 0.5,
        "markeredgecolor": colour,
        "markerfacecolor": "none" if is_control else to_rgba(colour, 0.5),
    }


def _draw_mean(axes: Axes, row: GroupMean, y: float) -> None:
    axes.plot(row.mean, y, color=INK, marker="|", markersize=7, markeredgewidth=1.2)
    if row.low is None or row.high is None:
        return
    axes.plot([row.low, row.high], [y, y], color=INK, linewidth=1, solid_capstyle="butt")
    if marked_as_skewed(row):
        axes.annotate("†", (row.high, y), (2, 0), textcoords="offset points", va="center")


def _label_panel(axes: Axes, panel: _Panel, measure_label: str, letters: int) -> None:
    animals = {row.unit_id for row in panel.statistics.animals if row.class_name == panel.class_name}
    lines = [lettered(name, letters, 1) for name in (panel.run_name, panel.class_name) if name]
    lines.append(counted(len(animals), panel.statistics.unit))
    axes.set_title("\n".join(lines), pad=3)
    axes.set_xlabel(lettered(measure_label, letters))
    axes.tick_params(labelbottom=True)
    axes.tick_params(axis="y", length=0)


def _add_key(figure: Figure, layout: _Layout, unit: str, width: float, *, has_intervals: bool) -> None:
    entries = []
    for index, group in enumerate(layout.groups):
        label = lettered(group) if len(layout.groups) > 1 else f"one {unit}"
        entries.append((Line2D([], [], **_dot_style(index, is_control=False)), label))
    if layout.control:
        entries.append((Line2D([], [], **_dot_style(0, is_control=True)), _CONTROL_LABELS[layout.control]))
    mean = Line2D([], [], color=INK, linewidth=1 if has_intervals else 0, marker="|", markersize=6, markeredgewidth=1.2)
    entries.append((mean, "mean and 95% interval" if has_intervals else "mean"))
    add_legend(figure, entries, width)


def _caption(data: RunData, layout: _Layout, *, has_skew_marks: bool) -> str:
    labels = data.statistics.measures
    unit = data.statistics.unit
    caption = (
        f"{labels[layout.measure]}, for each region. A dot is the mean of one {unit}'s events. The black mark is "
        f"the mean of the dots, and the line its 95% interval, which needs at least {MIN_ANIMALS} {unit}s."
    )
    if has_skew_marks:
        caption += " † marks very skewed values, whose interval is only approximate."
    if layout.control:
        control_label = labels.get(layout.control, _CONTROL_LABELS[layout.control])
        caption += f" The open dots are the control: {control_label.lower()}."
    if layout.measure == "lost":
        caption += " For a large region, there may be too little bare floor for that."
    if wholes := [name for name in data.statistics.wholes if name in layout.regions]:
        names = " and ".join(f"“{region_label(name, data.statistics)}”" for name in wholes)
        caption += f" In {names}, all regions of that kind are taken together."
    if left_out := left_out_text(data.left_out()):
        caption += f" {left_out}"
    return caption
