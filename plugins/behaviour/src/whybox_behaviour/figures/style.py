"""What the figures have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from whybox.reports.figures import INK, MARKERS, PALETTE, add_legend, as_plot, lettered, page
from whybox_behaviour.animals import Cast
from whybox_behaviour.bouts import Rule
from whybox_behaviour.groups import ALL, LATENCY

WIDTH_MM = 180
LABELS = {
    "share": "Share of time (%)",
    "bouts_per_min": "Bouts per minute",
    "mean_bout_s": "Mean bout length (s)",
    LATENCY: "Latency (s)",
}


def scale_of(read_out: str) -> float:
    return 100 if read_out == "share" else 1


@dataclass(frozen=True)
class Style:
    """A group has one colour and one marker in all figures."""

    cast: Cast
    rule: Rule

    @property
    def groups(self) -> list[str]:
        return self.cast.groups or [ALL]

    def of(self, group: str) -> dict[str, Any]:
        """The `color` and `marker` of a group, or of an animal that has none."""
        if group not in self.cast.groups:
            return {"color": INK if self.cast.groups else PALETTE[0], "marker": "o"}
        place = self.cast.groups.index(group)
        return {"color": PALETTE[place % len(PALETTE)], "marker": MARKERS[place % len(MARKERS)]}

    def legend(self, figure: Figure, more: Sequence[tuple[Any, str]] = ()) -> None:
        entries = [(Line2D([], [], markersize=3, linewidth=1, **self.of(it)), lettered(it)) for it in self.cast.groups]
        if entries or more:
            add_legend(figure, [*entries, *more], WIDTH_MM)


def panels(rows: int, height_mm: float) -> tuple[Figure, list[list[Axes]]]:
    """A column for each read-out."""
    figure = page(WIDTH_MM, height_mm)
    grid = figure.subplots(rows, len(LABELS), squeeze=False)
    for axes in grid.flat:
        as_plot(axes)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    return figure, grid.tolist()
