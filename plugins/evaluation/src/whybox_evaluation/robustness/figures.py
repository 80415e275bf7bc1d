"""The curves and the example pictures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from whybox.reports.figures import FAINT, INK, PALETTE, Drawing, add_legend, as_picture, as_plot, lettered, page
from whybox_evaluation.robustness.cells import RATES, Cell
from whybox_evaluation.robustness.changes import FrameChange
from whybox_evaluation.robustness.findings import capitalised, cells_of, strengths_in_words

if TYPE_CHECKING:
    from whybox_evaluation.robustness.result import Robustness

_WIDTH_MM = 180
_CURVES_IN_A_ROW = 3
_PICTURES_IN_A_ROW = 4
_COLOURS = {"precision": PALETTE[1], "recall": PALETTE[0]}
_DASHES = ("dashed", "dotted", "dashdot")
_FAILS = "#fcefc2"
"""Not grey, as the two bands are where they overlap."""
_NEW = PALETTE[2]
_BOXES = {"labels": "#f0e442", "correct": PALETTE[0], "false": PALETTE[1]}
_MOST_TICKS = 7


def _panels(count: int, most_columns: int, height_mm: float) -> tuple[Figure, list[Axes], float]:
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    width = max(_WIDTH_MM * columns / most_columns, _WIDTH_MM / 2)
    figure = page(width, rows * height_mm + (9 if width > 100 else 15))
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)], width


def curves(result: Robustness) -> Drawing:
    figure, panels, width = _panels(len(result.changes), _CURVES_IN_A_ROW, 36)
    classes = list(result.unchanged.classes)
    classes = classes if 1 < len(classes) <= len(_DASHES) else []
    for place, (axes, change) in enumerate(zip(panels, result.changes, strict=True)):
        _curve(axes, change, result, classes)
        if place % _CURVES_IN_A_ROW == 0:
            axes.set_ylabel("precision, recall" if result.has_labels else "agreement")
    entries: list[tuple[Any, str]] = [
        (Line2D([], [], color=_COLOURS[rate], marker="o", ms=2.5), rate) for rate in RATES
    ]
    for name, dashes in zip(classes, _DASHES, strict=False):
        entries.append((Line2D([], [], color=INK, lw=0.7, ls=dashes), lettered(name, 20, 1)))
    entries.append((Patch(color=_FAILS), "fails"))
    if result.new:
        entries.append((Line2D([], [], color=_NEW), "new set-up"))
    add_legend(figure, entries, width)
    caption = [
        f"Precision and recall of {result.model['name']} against {result.against}, at each strength of each change.",
        "Thick lines are for all classes together, and thin ones for each class." if classes else "",
        f"Bands are 95% intervals over {result.groups} {result.unit}s." if result.has_intervals else "",
        "An open circle marks the unchanged frames. The strengths are spaced evenly, whatever their values.",
        "There is no precision where nothing is detected.",
    ]
    return Drawing("curves", "The detector under each change", " ".join(filter(None, caption)), figure)


def _curve(axes: Axes, change: FrameChange, result: Robustness, classes: Sequence[str]) -> None:
    start = -math.inf if change.neutral is None else change.neutral
    by_strength = {start: result.unchanged}
    by_strength |= {cell.step.strength: cell for cell in cells_of(change, result.cells)}
    strengths = sorted(by_strength)
    cells = [by_strength[strength] for strength in strengths]
    places = np.arange(len(cells))
    neutral = strengths.index(start)
    as_plot(axes)
    for place, cell in enumerate(cells):
        if cell.overall.status == "fails":
            axes.axvspan(place - 0.5, place + 0.5, color=_FAILS, lw=0, zorder=0)
    for rate, colour in _COLOURS.items():
        values = _values(cells, rate, None)
        ends = np.array([cell.overall.intervals.get(rate) or (np.nan, np.nan) for cell in cells])
        axes.fill_between(places, *ends.T, color=colour, alpha=0.18, lw=0)
        axes.plot(places, values, color=colour, lw=1.3, marker="o", ms=2.5)
        axes.plot(neutral, values[neutral], color=colour, marker="o", ms=3.5, mfc="white", mew=0.8, zorder=3)
        for name, dashes in zip(classes, _DASHES, strict=False):
            axes.plot(places, _values(cells, rate, name), color=colour, lw=0.6, ls=dashes)
    for placed in result.new:
        if (strength := placed.strengths.get(change.name)) is not None:
            at = np.interp(strength, strengths, places, left=-0.4, right=len(cells) - 0.6)
            axes.axvline(float(at), color=_NEW, lw=0.9)
    numbers = [f"{strength:g}" if math.isfinite(strength) else "none" for strength in strengths]
    names = numbers if change.amount("1") else ["no", "yes"]
    every = math.ceil(len(cells) / _MOST_TICKS)
    axes.set_xticks(places[::every], names[::every])
    axes.set(xlim=(-0.5, len(cells) - 0.5), ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
    axes.set_xlabel(lettered(change.unit, 30, 1), labelpad=1)
    axes.set_title(lettered(capitalised(change.title), 28, 1), loc="left", fontweight="bold", pad=3)


def _values(cells: Sequence[Cell], rate: str, class_name: str | None) -> list[float]:
    each = [cell.of(class_name) for cell in cells]
    return [getattr(figures, rate) if figures and figures.has(rate) else math.nan for figures in each]


def pictures(result: Robustness) -> Drawing:
    height, width = result.examples[0].pixels.shape[:2]
    figure, panels, width_mm = _panels(len(result.examples), _PICTURES_IN_A_ROW, 5 + 43 * min(height / width, 1.3))
    for axes, example in zip(panels, result.examples, strict=True):
        height, width = example.pixels.shape[:2]
        axes.imshow(example.pixels[..., ::-1], extent=(0, width, height, 0), interpolation="none")
        for kind, colour in _BOXES.items():
            boxes = PolyCollection(getattr(example, kind), facecolors="none", edgecolors=colour, linewidths=0.8)
            axes.add_collection(boxes, autolim=False)
        as_picture(axes)
        title = "unchanged"
        if change := example.cell.step.change:
            title = ", ".join(filter(None, [change.title, strengths_in_words(change, [example.cell])]))
        colour = INK if example.cell.overall.status == "fails" else "#555555"
        weight = "bold" if example.cell.overall.status == "fails" else "normal"
        axes.set_title(lettered(capitalised(title), 32, 1), loc="left", pad=2, color=colour, fontweight=weight)
    names = ["label", "correct detection", "false detection"]
    if not result.has_labels:
        names = ["detection on the unchanged frame", "found again", "new detection"]
    keys = [Patch(facecolor=FAINT, edgecolor=colour, lw=1.2) for colour in _BOXES.values()]
    add_legend(figure, list(zip(keys, names, strict=True)), width_mm)
    caption = (
        f"The frame {result.example_name}, with each change at its greatest or most harmful strength. A bold title "
        "means that the detector fails there, over all frames. This frame was chosen because its errors follow those "
        "of all frames most closely."
    )
    return Drawing("examples", "One frame under each change", caption, figure)
