"""The figures of an evaluation that are made for a paper. Each is None if there is nothing to draw."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from whybox.reports.figures import FAINT, INK, MARKERS, PALETTE, Drawing, add_legend, as_plot, lettered, page
from whybox_evaluation.conventions import AT_50
from whybox_evaluation.intervals import TITLES
from whybox_evaluation.report.numbers import Digits, threshold_text
from whybox_evaluation.report.tables import ALL, MAIN, Figures, class_rows
from whybox_evaluation.scores import Scoring

WIDTH_MM = 180
MOST_LINES = 10
_MOST_ROWS = 30
_MOST_PANELS = 8
"""Of more classes than these, a figure shows those with the most labels."""
_RATES: dict[str, tuple[str, Any]] = {"precision": (PALETTE[0], "-"), "recall": (PALETTE[1], "--"), "f1": (INK, ":")}


def commonest(scoring: Scoring, most: int) -> list[int]:
    """The classes with labels that a figure has room for."""
    slots = scoring.labelled_slots
    return list(np.sort(slots[np.argsort(-scoring.positives[slots], kind="stable")[:most]]).tolist())


def _limit_note(scoring: Scoring, most: int) -> str:
    classes = len(scoring.labelled_slots)
    return f" These are the {most} of {classes} classes that have the most labels." if classes > most else ""


def accuracy(figures: Figures, scoring: Scoring) -> Drawing | None:
    shown = {scoring.names[slot] for slot in commonest(scoring, _MOST_ROWS)}
    if not shown:
        return None
    *of_classes, of_all = class_rows(figures)
    listed = [row for row in of_classes if row[0] in shown] + ([of_all] if len(of_classes) > 1 else [])
    rows = [
        (name, {"": {key: {"value": row[key], "interval": intervals.get(key)} for key in MAIN}})
        for name, row, intervals in listed
    ]
    note = _limit_note(scoring, _MOST_ROWS)
    return _dots("accuracy", f"The accuracy of {figures['name']} for each class", rows, MAIN, figures, note)


def models(figures: Figures, scoring: Scoring) -> Drawing | None:
    if "models" not in figures:
        return None
    rows = [(model["name"], _series(model, scoring)) for model in figures["models"]]
    return _dots("models", "The accuracy of each model", rows, MAIN, figures)


def groups(figures: Figures, scoring: Scoring) -> Drawing | None:
    if "animal_groups" not in figures:
        return None
    rows = [(name, _series(group, scoring)) for name, group in figures["animal_groups"]["groups"].items()]
    return _dots("groups", "The accuracy in each group of animals", rows, MAIN[:3], figures)


def _series(row: Figures, scoring: Scoring) -> dict[str, Figures]:
    """All classes together, and each by itself if there are two to four."""
    names = [scoring.names[slot] for slot in scoring.labelled_slots]
    if not 2 <= len(names) <= 4:
        return {"": row}
    return {ALL: row, **{name: row["classes"].get(name, {}) for name in names}}


def _dots(
    name: str,
    title: str,
    rows: Sequence[tuple[str, Mapping[str, Figures]]],
    keys: Sequence[str],
    figures: Figures,
    note: str = "",
) -> Drawing:
    """A panel for each of the `keys`. Each row has a name, and for each series a `value` and an `interval` by key."""
    series = list(rows[0][1])
    colours = [INK, *PALETTE]
    figure = page(WIDTH_MM, 16 + len(rows) * (3.5 + 2.2 * len(series)) + 6 * (len(series) > 1))
    panels = figure.subplots(1, len(keys), sharey=True, gridspec_kw={"wspace": 0.04})
    has_intervals = False
    for axes, key in zip(panels, keys, strict=True):
        for number, of in enumerate(series):
            offset = (number - (len(series) - 1) / 2) / (len(series) + 1)
            points = {place + offset: found[of].get(key) or {} for place, (_, found) in enumerate(rows)}
            points = {y: point for y, point in points.items() if point.get("value") is not None}
            spans = {y: point["interval"] for y, point in points.items() if point["interval"]}
            has_intervals |= bool(spans)
            ends = np.reshape(list(spans.values()), (-1, 2))
            axes.hlines(list(spans), ends[:, 0], ends[:, 1], colours[number], linewidth=0.9)
            values = [point["value"] for point in points.values()]
            axes.plot(values, list(points), MARKERS[number], color=colours[number], markersize=3, clip_on=False)
        as_plot(axes)
        axes.set(xlim=(0, 1), xlabel=TITLES[key], xticks=np.linspace(0, 1, 6))
        axes.grid(axis="x", linewidth=0.3, color="0.88")
    panels[0].set_yticks(range(len(rows)), _row_labels([row_name for row_name, _ in rows]))
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    if len(series) > 1:
        add_legend(figure, list(zip(panels[0].lines, map(lettered, series), strict=True)), WIDTH_MM)
    lines = f" Lines are 95% intervals over {figures['intervals']['unit']}s." if has_intervals else ""
    return Drawing(name, title, f"Precision and recall are at an IoU of 0.5.{lines}{note}", figure)


def _row_labels(names: Sequence[str]) -> list[str]:
    """Long names that would look alike are numbered, in the order of the tables."""
    labels = [lettered(name, 30) for name in names]
    return labels if len(set(labels)) == len(labels) else [f"{place}. {it}" for place, it in enumerate(labels, 1)]


def thresholds(figures: Figures, scoring: Scoring) -> Drawing | None:
    slots = commonest(scoring, _MOST_PANELS)
    if not (slots and figures["predictions"]):
        return None
    columns = min(len(slots), 4)
    lines = math.ceil(len(slots) / columns)
    width = min(WIDTH_MM, 15 + 70 * columns)
    figure = page(width, 10 + 48 * lines)
    for place, slot in enumerate(slots, 1):
        axes = figure.add_subplot(lines, columns, place)
        _draw_rates(axes, scoring, slot, figures["class_details"][scoring.names[slot]]["best_f1"])
    keys = [(Line2D([], [], color=colour, linestyle=style), name) for name, (colour, style) in _RATES.items()]
    add_legend(figure, [(line, "F1" if name == "f1" else name) for line, name in keys], width)
    caption = (
        "Detections with a lower score are dropped. The grey line marks the threshold with the highest F1. "
        f"The curves run from the lowest score to the highest.{_limit_note(scoring, _MOST_PANELS)}"
    )
    return Drawing("thresholds", "Precision and recall against the score threshold", caption, figure)


def _draw_rates(axes: Axes, scoring: Scoring, slot: int, best: dict[str, Any] | None) -> None:
    rates = scoring.by_threshold(slot)
    for key, (colour, style) in _RATES.items():
        marker = "o" if len(rates[key]) == 1 else ""
        axes.plot(rates["threshold"], rates[key], style + marker, color=colour, drawstyle="steps-pre", linewidth=1)
    title = lettered(scoring.names[slot], 24, 1)
    if best:
        axes.axvline(best["threshold"], color=FAINT, linewidth=0.6, zorder=0)
        title += f"\nbest at {threshold_text(best['threshold'], scoring.score_below(best['threshold'], slot))}"
    as_plot(axes)
    right = max(1, rates["threshold"].max(initial=0))
    axes.set(xlim=(0, right), ylim=(0, 1.02), xlabel="score threshold", title=title)


def precision_recall(figures: Figures, scoring: Scoring) -> Drawing:
    figure = page(110, 65)
    axes = figure.subplots()
    digits = Digits(figures["labels"])
    names = []
    for colour, slot in zip(PALETTE, commonest(scoring, MOST_LINES), strict=False):
        recall, _, envelope = scoring.curve(scoring.at_50, slot)
        axes.plot(np.append(recall, recall[-1]), np.append(envelope, 0), drawstyle="steps-pre", color=colour, lw=1)
        names.append(f"{lettered(scoring.names[slot], 18, 1)} (AP {digits.share(scoring.ap[AT_50, slot])})")
    as_plot(axes)
    axes.set(xlim=(0, 1.01), ylim=(0, 1.02), xlabel="recall", ylabel="precision")
    if names:
        figure.legend(axes.lines, names, loc="outside right upper", frameon=False, fontsize=7)
    caption = "Each curve is the highest precision that reaches a recall, at an IoU of 0.5."
    caption += _limit_note(scoring, MOST_LINES)
    return Drawing("precision_recall", "Precision against recall", caption, figure)
