"""The read-outs of each animal, by group."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from whybox.reports.figures import INK, Drawing, lettered
from whybox_behaviour.correction.shares import CorrectedShare
from whybox_behaviour.figures.style import LABELS, Style, panels, scale_of
from whybox_behaviour.groups import ALL, LATENCY, members
from whybox_behaviour.latency import Latencies
from whybox_behaviour.measures import Measures

_BAR = {"markersize": 4, "linewidth": 0.9, "capsize": 0, "zorder": 3}


def read_outs(measures: Measures, style: Style) -> Drawing:
    figure, (row,) = panels(1, 60)
    corrected = corrected_shares(measures, style)
    for axes, read_out in zip(row, LABELS, strict=True):
        if read_out == LATENCY:
            _curves(axes, measures, style)
        else:
            _dots(axes, measures, style, read_out)
    for place, group in enumerate(style.groups):
        if share := corrected.get(group):
            values = [100 * (value or 0) for value in (share.corrected, share.low, share.high)]
            _bar(row[0], place + 0.36, *values, marker="D", markerfacecolor="white")
    style.legend(figure)
    unit = style.cast.unit
    caption = f"Each dot is one {unit}. Black bars are means, with 95% intervals where there are enough {unit}s."
    if corrected:
        caption += " The open diamond is the corrected share, with the 95% interval of the labelling."
    caption += (
        f" The curve of latencies is Kaplan and Meier's, and a tick is where the time ended for a censored {unit}."
    )
    return Drawing("read-outs", f"Read-outs of {measures.name}", caption, figure)


def corrected_shares(measures: Measures, style: Style) -> dict[str, CorrectedShare]:
    """By group. Without groups, the share over all videos stands for that over animals only if they are the same."""
    if not measures.correction:
        return {}
    rows = measures.correction.groups
    if not style.cast.groups and len(measures.animals) == len(style.cast.by_video()):
        rows = [measures.correction.overall]
    return {row.group: row for row in rows if row.corrected is not None}


def _bar(axes: Axes, x: float, value: float, low: float, high: float, **look: str) -> None:
    axes.errorbar(x, value, [[value - low], [high - value]], color=INK, **{**_BAR, **look})  # type: ignore[arg-type]


def _dots(axes: Axes, measures: Measures, style: Style, read_out: str) -> None:
    scale = scale_of(read_out)
    means = {row.group: row for row in measures.groups if row.read_out == read_out}
    for place, group in enumerate(style.groups):
        values = [scale * getattr(it, read_out) for it in members(measures.animals, group, read_out).values()]
        across = place - 0.1 + 0.3 * ((np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5)
        # An unclipped line without points would squeeze the layout.
        look = {"markersize": 2.5, "markeredgewidth": 0, "clip_on": False, "in_layout": False, **style.of(group)}
        axes.plot(across, values, linestyle="", **look)
        mean = means[group]
        if mean.value is not None:
            limits = (mean.value, mean.value) if mean.low is None or mean.high is None else (mean.low, mean.high)
            _bar(axes, place + 0.2, scale * mean.value, scale * limits[0], scale * limits[1], marker="_")
    names = ["" if group == ALL else lettered(group, 12) for group in style.groups]
    axes.set_xticks(range(len(names)), names, rotation=90 if len(names) > 2 else 0)
    axes.set(xlim=(-0.6, len(names) - 0.4), ylabel=LABELS[read_out])
    axes.set_ylim(bottom=0)


def _curves(axes: Axes, measures: Measures, style: Style) -> None:
    for group in style.groups:
        latencies = Latencies.of(list(members(measures.animals, group, LATENCY).values()))
        times, waiting = latencies.curve()
        started = 100 * (1 - waiting)
        colour = style.of(group)["color"]
        steps = (np.append(times, latencies.seconds.max()), np.append(started, started[-1]))
        axes.step(*steps, where="post", color=colour, linewidth=1)
        ends = latencies.seconds[latencies.started == 0]
        axes.plot(ends, started[np.searchsorted(times, ends, "right") - 1], "|", color=colour, markersize=4)
    axes.set(xlabel=LABELS[LATENCY], ylabel="Have started (%)", ylim=(-2, 102))
