"""The read-outs, and the differences between groups, against the threshold and the smoothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from whybox.arrays import Array
from whybox.reports.figures import FAINT, INK, PALETTE, Drawing, lettered
from whybox_behaviour.figures.read_outs import corrected_shares
from whybox_behaviour.figures.style import LABELS, Style, panels, scale_of
from whybox_behaviour.groups import LATENCY
from whybox_behaviour.measures import Measures
from whybox_behaviour.sweep import Step

_AXES = {"threshold": "Threshold", "min_bout": "Shortest bout (s)", "max_gap": "Longest closed gap (s)"}
_ROW_MM = 38


def against_threshold(measures: Measures, style: Style) -> Drawing | None:
    return _figure("threshold", "the threshold", ["threshold"], measures, style)


def against_smoothing(measures: Measures, style: Style) -> Drawing | None:
    return _figure("smoothing", "the smoothing", ["min_bout", "max_gap"], measures, style)


def _figure(name: str, words: str, settings: Sequence[str], measures: Measures, style: Style) -> Drawing | None:
    steps = {setting: [step for step in measures.steps if step.setting == setting] for setting in settings}
    steps = {setting: own for setting, own in steps.items() if len(own) > 1}
    if not steps:
        return None
    pairs = list(dict.fromkeys((row.first, row.second) for row in measures.comparisons))
    n_rows = len(steps) * (2 if pairs else 1)
    figure, grid = panels(n_rows, 8 + _ROW_MM * n_rows)
    rows = iter(grid)
    colours = [INK] if len(pairs) == 1 else [PALETTE[-1 - place % len(PALETTE)] for place in range(len(pairs))]
    corrected = corrected_shares(measures, style)
    for setting, own in steps.items():
        of_groups = next(rows)
        for axes, read_out in zip(of_groups, LABELS, strict=True):
            _frame(axes, setting, own, style)
            _groups(axes, own, read_out, style)
        for group, share in corrected.items():
            of_groups[0].axhline(100 * (share.corrected or 0), color=style.of(group)["color"], lw=0.8, ls="--")
        for axes, read_out in zip(next(rows), LABELS, strict=True) if pairs else ():
            _frame(axes, setting, own, style)
            _differences(axes, own, read_out, dict(zip(pairs, colours, strict=True)))
        for axes in of_groups if pairs else ():
            axes.set_xlabel("")
            axes.tick_params(labelbottom=False)
    lines = [Line2D([], [], color=colour, linewidth=1) for colour in colours]
    style.legend(figure, [(line, lettered(" − ".join(pair), 40)) for line, pair in zip(lines, pairs, strict=False)])

    caption = f"Means over {style.cast.unit}s, and the median latency. Bands are 95% intervals."
    caption += " The dotted line is the value that was used."
    if corrected:
        caption += " The dashed line is the corrected share."
    if pairs:
        caption += (
            " Below each read-out is the difference between the groups. A filled point is a clear one, also when "
            "the number of comparisons is allowed for. Latencies are restricted means."
        )
    return Drawing(name, f"{measures.name} against {words}", caption, figure)


def _places(steps: Sequence[Step]) -> Array:
    """The values of smoothing about double each time, so they stand at equal distances."""
    return np.array([step.value for step in steps]) if steps[0].setting == "threshold" else np.arange(len(steps))


def _frame(axes: Axes, setting: str, steps: Sequence[Step], style: Style) -> None:
    values = [step.value for step in steps]
    axes.axvline(_places(steps)[values.index(getattr(style.rule, setting))], color=FAINT, lw=0.6, ls=":")
    axes.set_xlabel(_AXES[setting])
    if setting != "threshold":
        axes.set_xticks(_places(steps), [f"{value:g}".replace("0.", ".", value < 1) for value in values])


def _line(axes: Axes, steps: Sequence[Step], rows: Sequence[Any], name: str, colour: str) -> Array:
    """Draws the field `name` of the rows with their band, and gives its values."""
    cells = [[getattr(row, name), row.low, row.high] for row in rows]
    values, low, high = scale_of(rows[0].read_out) * np.array(cells, float).T
    axes.fill_between(_places(steps), low, high, color=colour, alpha=0.15, linewidth=0)
    axes.plot(_places(steps), values, color=colour, linewidth=0.9)
    return np.asarray(values)


def _groups(axes: Axes, steps: Sequence[Step], read_out: str, style: Style) -> None:
    for group in style.groups:
        rows = [row for step in steps for row in step.groups if (row.group, row.read_out) == (group, read_out)]
        values = _line(axes, steps, rows, "value", style.of(group)["color"])
        axes.plot(_places(steps), values, linestyle="", markersize=2, **style.of(group))
    axes.set_ylabel("Median latency (s)" if read_out == LATENCY else LABELS[read_out])
    axes.set_ylim(bottom=0)


def _differences(axes: Axes, steps: Sequence[Step], read_out: str, colours: dict[tuple[str, str], str]) -> None:
    axes.axhline(0, color=FAINT, linewidth=0.6)
    for pair, colour in colours.items():
        rows = [row for step in steps for row in step.comparisons if row[:3] == (*pair, read_out)]
        values = _line(axes, steps, rows, "difference", colour)
        faces = [colour if row.conclusion in ("higher", "lower") else "white" for row in rows]
        axes.scatter(_places(steps), values, 7, facecolors=faces, edgecolors=colour, linewidths=0.6, zorder=3)
    axes.set_ylabel("Difference" + {"share": " (points)", "bouts_per_min": ""}.get(read_out, " (s)"))
