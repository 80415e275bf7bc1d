"""YORU's plots and the confusion matrix, as PNG bytes. They use no window and change none of matplotlib's settings."""

from __future__ import annotations

import io
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cbook import boxplot_stats
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from whybox.arrays import Array
from whybox.preview import plot_fonts
from whybox.text import columns_of, printable
from whybox_evaluation.conventions import THRESHOLDS
from whybox_evaluation.report.drawings import MOST_LINES, commonest
from whybox_evaluation.scores import CONFUSION_IOU, CONFUSION_SCORE, Scoring

_MOST_ROWS = 30
"""Of more classes than these, a plot shows those with the most labels."""


def _drawable(name: str) -> str:
    """A name that draws as itself. An escape stands for a character that no font has."""
    name = plot_fonts().escaped(printable(unicodedata.normalize("NFC", name)))
    half = 15 if columns_of(name) == len(name) else 8
    return name if len(name) <= 2 * half + 2 else f"{name[:half]}…{name[-half:]}"


def _literal_text() -> dict[str, Any]:
    """The style in which a user's name is drawn as it is, and not as a formula."""
    return {"family": list(plot_fonts().families), "parse_math": False, "usetex": False}


def _axes(title: str, x: str, y: str, size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    axes = Figure(size, dpi=100, layout="constrained").subplots()
    axes.set_title(title, **_literal_text())
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _png(axes: Axes) -> bytes:
    file = io.BytesIO()
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(file, format="png", dpi=100, facecolor="white")
    return file.getvalue()


def _shown(scoring: Scoring, most: int) -> tuple[list[int], str]:
    """The classes with labels that a plot has room for, and a line for its title if some are left out."""
    return commonest(scoring, most), _limit_note(most, len(scoring.labelled_slots))


def _limit_note(most: int, classes: int) -> str:
    return f"\nthe {most} commonest of {classes} classes" if classes > most else ""


def _legend(axes: Axes, names: Sequence[str]) -> None:
    axes.set_ylim(-0.02, 1.02)
    axes.grid(alpha=0.3)
    if names:
        legend = axes.legend(axes.lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text in legend.get_texts():
            text.set(**_literal_text())


def ap_by_threshold(scoring: Scoring, name: str) -> bytes:
    slots, limit_note = _shown(scoring, MOST_LINES)
    axes = _axes(f"{_drawable(name)}: AP by IoU threshold{limit_note}", "IoU threshold", "AP", (7.6, 4.4))
    for slot in slots:
        axes.plot(THRESHOLDS, scoring.ap[:, slot], marker="o", markersize=4)
    names = [_drawable(scoring.names[slot]) for slot in slots]
    if len(slots) > 1:
        axes.plot(THRESHOLDS, np.nanmean(scoring.ap[:, scoring.listed], axis=1), "k--", linewidth=2)
        names.append("mean")
    axes.set_xticks(THRESHOLDS)
    _legend(axes, names)
    return _png(axes)


def _outline(recall: Array, envelope: Array) -> tuple[Array, Array]:
    return np.append(recall, recall[-1]), np.append(envelope, 0)


def class_curves(scoring: Scoring) -> Iterator[tuple[int, int, bytes]]:
    """For each threshold and each class with labels: the threshold's place, the class's, and their plot."""
    axes = _axes("title\ntitle", "recall", "precision", (5.2, 4.4))
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.grid(alpha=0.3)
    (steps,) = axes.plot([], [], drawstyle="steps-pre", label="envelope")
    (dots,) = axes.plot([], [], ".", markersize=3, label="at each true prediction")
    legend = axes.legend(loc="lower left")
    # The axes are drawn once, and only what changes is drawn for each plot.
    assert isinstance(axes.figure, Figure)
    canvas = FigureCanvasAgg(axes.figure)
    axes.figure.set_facecolor("white")
    canvas.draw()
    axes.figure.set_layout_engine("none")
    axes.title.set_text("")
    canvas.draw()
    background = canvas.copy_from_bbox(axes.figure.bbox)
    for level, threshold in enumerate(THRESHOLDS):
        outcomes = scoring.outcomes(level)
        for slot in scoring.labelled_slots.tolist():
            recall, precision, envelope = scoring.curve(outcomes, slot)
            steps.set_data(*_outline(recall, envelope))
            dots.set_data(recall, precision)
            axes.title.set_text(
                f"{_drawable(scoring.names[slot])}\nAP {scoring.ap[level, slot]:.4f} at IoU {threshold:.2f}"
            )
            canvas.restore_region(background)
            for artist in (steps, dots, axes.title, legend):
                axes.draw_artist(artist)
            pixels = cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2BGR)
            yield level, slot, cv2.imencode(".png", pixels)[1].tobytes()


def _draw_box(axes: Axes, place: int, sample: Array) -> None:
    """A box plot on its side. matplotlib's own has no option for that which both 3.7 and the newest accept."""
    if not len(sample):
        return
    (box,) = boxplot_stats(sample)
    axes.barh(place, box["iqr"], 0.5, box["q1"], fill=False, edgecolor="black")
    axes.hlines([place, place], [box["whislo"], box["q3"]], [box["q1"], box["whishi"]], "black", linewidth=1)
    axes.vlines([box["whislo"], box["whishi"]], place - 0.125, place + 0.125, "black", linewidth=1)
    axes.vlines(box["med"], place - 0.25, place + 0.25, "C1", linewidth=1)
    axes.plot(box["fliers"], np.full(len(box["fliers"]), place), "ko", markersize=3, markerfacecolor="none")


def iou_boxes(scoring: Scoring, name: str) -> bytes:
    slots, limit_note = _shown(scoring, _MOST_ROWS)
    rows, values = scoring.free_ious
    size = (7.6, max(3, 1.4 + 0.3 * len(slots)))
    axes = _axes(f"{_drawable(name)}: each prediction's best IoU with a free label{limit_note}", "IoU", "", size)
    samples = [values[scoring.matcher.slot[rows] == slot] for slot in slots]
    for place, sample in enumerate(samples, 1):
        _draw_box(axes, place, sample)
    names = [
        f"{_drawable(scoring.names[slot])} (n = {len(sample)})" for slot, sample in zip(slots, samples, strict=True)
    ]
    axes.set_yticks(range(1, len(slots) + 1), names, **_literal_text())
    axes.set(xlim=(-0.02, 1.02), ylim=(max(len(slots), 1) + 0.5, 0.5))
    axes.grid(axis="x", alpha=0.3)
    return _png(axes)


def confusion_matrix(scoring: Scoring, name: str) -> bytes:
    counts = scoring.confusion
    used = (counts.sum(axis=0) + counts.sum(axis=1))[:-1]
    slots = sorted(np.argsort(-used, kind="stable")[:_MOST_ROWS].tolist())
    limit_note = _limit_note(_MOST_ROWS, len(used))
    shown = counts[np.ix_([*slots, -1], [*slots, -1])].astype(float)
    shown[-1, -1] = np.nan
    names = [*(_drawable(scoring.names[slot]) for slot in slots), "background"]
    side = max(5.5, 2.5 + 0.35 * len(shown))
    title = f"{_drawable(name)}\nconfidence > {CONFUSION_SCORE}, IoU > {CONFUSION_IOU}{limit_note}"
    axes = _axes(title, "true", "predicted", (side + 0.5, side))
    shade = PowerNorm(0.5, 0, max(1, np.nan_to_num(shown).max()))
    axes.imshow(shown, cmap=colormaps["Blues"].with_extremes(bad="0.85"), norm=shade)
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor", **_literal_text())
    axes.set_yticks(range(len(names)), names, **_literal_text())
    is_small = len(names) <= 8
    for (row, column), count in np.ndenumerate(shown):
        if count > 0 or (count == 0 and is_small):
            colour = "white" if shade(count) > 0.6 else "black"
            axes.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour, size=11 if is_small else 7)
    return _png(axes)


def overview(scoring: Scoring, name: str) -> dict[str, bytes]:
    """The plots of a whole evaluation, by the ends of their files' names."""
    return {
        "ap50-95": ap_by_threshold(scoring, name),
        "iou_graph": iou_boxes(scoring, name),
        "confusion_matrix": confusion_matrix(scoring, name),
    }
