"""The share of time at a glance, from a result's JSON alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from whybox.reports.figures import FAINT, INK, PALETTE, Drawing, as_plot, lettered, letters_in, page
from whybox_behaviour.figures.style import LABELS, WIDTH_MM
from whybox_behaviour.groups import ALL

_DETECTOR = PALETTE[0]
_CORRECTED = PALETTE[1]


def overview(place: int, name: str, document: Mapping[str, Any]) -> Drawing:
    """`place` is that of the class among those that are drawn."""
    results = document["classes"][name]
    figure = page(WIDTH_MM, 55)
    left, right = figure.subplots(1, 2, sharey=True)
    as_plot(left)
    as_plot(right)
    _against_threshold(left, results, document["threshold"])
    _by_group(right, results)
    left.set_ylim(bottom=0)
    caption = (
        "Left: the detector's share of time (blue) at each threshold, as a mean over the videos. The dotted line is "
        f"the threshold that was used. Right: each {document['unit']} (grey), and their mean (blue). A vertical line "
        "is a 95% interval."
    )
    if "corrected" in results["overall"]:
        caption += " Orange is the share after the correction with the checked frames."
    return Drawing(f"share_{place + 1}", f"The share of time in {name}", caption, figure)


def _against_threshold(axes: Axes, results: Mapping[str, Any], threshold: float) -> None:
    overall = results["overall"]
    steps = results["by_threshold"] or [{"threshold": threshold, "share": overall["detector"]}]
    shares = [100 * step["share"] for step in steps]
    axes.plot([step["threshold"] for step in steps], shares, color=_DETECTOR, lw=1, marker="o", ms=2)
    axes.axvline(threshold, color=FAINT, lw=0.6, ls=":")
    if "corrected" in overall:
        axes.axhspan(100 * overall["low"], 100 * overall["high"], color=_CORRECTED, alpha=0.15, lw=0)
        axes.axhline(100 * overall["corrected"], color=_CORRECTED, lw=1, ls="--")
    axes.set(xlabel="Threshold", ylabel=LABELS["share"], xlim=(0, 1))


def _by_group(axes: Axes, results: Mapping[str, Any]) -> None:
    means = [row for row in results["groups"] if row["read_out"] == "share"]
    corrected = {row["group"]: row for row in results["corrected"]}
    for place, mean in enumerate(means):
        members = [row for row in results["animals"] if mean["group"] in (ALL, row["group"])]
        shares = [100 * row["share"] for row in members if row["share"] is not None]
        axes.scatter(place - np.linspace(0.1, 0.3, len(shares)), shares, 5, color=FAINT, linewidths=0)
        _with_interval(axes, place, mean, "value", _DETECTOR)
        if mean["group"] in corrected:
            _with_interval(axes, place + 0.15, corrected[mean["group"]], "corrected", _CORRECTED)
    letters = letters_in(WIDTH_MM / 3 / max(len(means), 1))
    names = ["all" if row["group"] == ALL else lettered(row["group"], letters) for row in means]
    axes.set_xticks(range(len(means)), names, color=INK, rotation=90 if len(means) > 8 else 0)
    axes.set_xlim(-0.6, len(means) - 0.4)


def _with_interval(axes: Axes, x: float, row: Mapping[str, Any], key: str, colour: str) -> None:
    if row[key] is not None:
        axes.plot(x, 100 * row[key], "o", color=colour, ms=3.5)
    if row["low"] is not None and row["high"] is not None:
        axes.plot([x, x], [100 * row["low"], 100 * row["high"]], color=colour, lw=1)
