"""The plots, as PNG bytes. They use no window and change none of matplotlib's settings."""

from __future__ import annotations

import io
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from whybox.arrays import Array
from whybox.preview import plot_fonts
from whybox_evaluation.conventions import AT_50, THRESHOLDS
from whybox_evaluation.report.summary import printable
from whybox_evaluation.scores import CONFUSION_IOU, CONFUSION_SCORE, Scoring

_MOST_LINES, _MOST_ROWS = 10, 30
"""Of more classes than these, a plot shows those with the most labels."""


def _text(name: str) -> str:
    """A name that draws as itself. An escape stands for a character that no font has."""
    name = printable(unicodedata.normalize("NFC", name))
    name = name if len(name) <= 32 else f"{name[:20]}…{name[-11:]}"
    return plot_fonts().escaped(name)


def _plain() -> dict[str, Any]:
    return {"family": list(plot_fonts().families), "parse_math": False, "usetex": False}


def _axes(title: str, x: str, y: str, size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    axes = Figure(size, dpi=100, layout="constrained").subplots()
    axes.set_title(title, **_plain())
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _png(axes: Axes) -> bytes:
    file = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(file, format="png", dpi=100, facecolor="white")
    return file.getvalue()


def _shown(scoring: Scoring, most: int) -> tuple[list[int], str]:
    """The classes with labels that a plot has room for, and a line for its title if some are left out."""
    slots = np.flatnonzero(scoring.listed & (scoring.positives > 0))
    commonest = np.sort(slots[np.argsort(-scoring.positives[slots], kind="stable")[:most]])
    return commonest.tolist(), f"\nthe {most} commonest of {len(slots)} classes" if len(slots) > most else ""


def _legend(axes: Axes, names: Sequence[str]) -> None:
    axes.set_ylim(-0.02, 1.02)
    axes.grid(alpha=0.3)
    if names:
        legend = axes.legend(axes.lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text in legend.get_texts():
            text.set(**_plain())


def ap_by_threshold(scoring: Scoring, name: str) -> bytes:
    slots, limit = _shown(scoring, _MOST_LINES)
    axes = _axes(f"{_text(name)}: AP by IoU threshold{limit}", "IoU threshold", "AP", (7.6, 4.4))
    for slot in slots:
        axes.plot(THRESHOLDS, scoring.ap[:, slot], marker="o", markersize=4)
    names = [_text(scoring.names[slot]) for slot in slots]
    if len(slots) > 1:
        axes.plot(THRESHOLDS, np.nanmean(scoring.ap[:, scoring.listed], axis=1), "k--", linewidth=2)
        names.append("mean")
    axes.set_xticks(THRESHOLDS)
    _legend(axes, names)
    return _png(axes)


def _outline(recall: Array, envelope: Array) -> tuple[Array, Array]:
    return np.append(recall, recall[-1]), np.append(envelope, 0)


def precision_recall(scoring: Scoring, name: str) -> bytes:
    slots, limit = _shown(scoring, _MOST_LINES)
    axes = _axes(f"{_text(name)}: precision envelope at IoU 0.50{limit}", "recall", "precision", (7.6, 4.4))
    for slot in slots:
        axes.plot(*_outline(*scoring.curve(scoring.at_50, slot)[::2]), drawstyle="steps-pre")
    axes.set_xlim(-0.02, 1.02)
    _legend(axes, [f"{_text(scoring.names[slot])} (AP {scoring.ap[AT_50, slot]:.3f})" for slot in slots])
    return _png(axes)


def class_curves(scoring: Scoring) -> Iterator[tuple[int, int, bytes]]:
    """For each threshold and each class with labels: the threshold's place, the class's, and their plot."""
    axes = _axes("title\ntitle", "recall", "precision", (5.2, 4.4))
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.grid(alpha=0.3)
    (steps,) = axes.plot([], [], drawstyle="steps-pre", label="envelope")
    (dots,) = axes.plot([], [], ".", markersize=3, label="at each true prediction")
    axes.legend(loc="lower left")
    _png(axes)
    axes.figure.set_layout_engine("none")  # type: ignore[union-attr]
    for level, threshold in enumerate(THRESHOLDS):
        verdicts = scoring.verdicts(level)
        for slot in _shown(scoring, len(scoring.names))[0]:
            recall, precision, envelope = scoring.curve(verdicts, slot)
            steps.set_data(*_outline(recall, envelope))
            dots.set_data(recall, precision)
            axes.title.set_text(
                f"{_text(scoring.names[slot])}\nAP {scoring.ap[level, slot]:.4f} at IoU {threshold:.2f}"
            )
            yield level, slot, _png(axes)


def iou_boxes(scoring: Scoring, name: str) -> bytes:
    (slots, limit), (rows, values) = _shown(scoring, _MOST_ROWS), scoring.free_ious
    size = (7.6, max(3, 1.4 + 0.3 * len(slots)))
    axes = _axes(f"{_text(name)}: each prediction's best IoU with a free label{limit}", "IoU", "", size)
    samples = [values[scoring.matcher.slot[rows] == slot] for slot in slots]
    if slots:
        axes.boxplot(samples, orientation="horizontal", widths=0.5, flierprops={"markersize": 3})
    names = [f"{_text(scoring.names[slot])} (n = {len(sample)})" for slot, sample in zip(slots, samples, strict=True)]
    axes.set_yticks(range(1, len(slots) + 1), names, **_plain())
    axes.set_xlim(-0.02, 1.02)
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    return _png(axes)


def confusion_matrix(scoring: Scoring, name: str) -> bytes:
    counts = scoring.confusion
    used = (counts.sum(axis=0) + counts.sum(axis=1))[:-1]
    slots = sorted(np.argsort(-used, kind="stable")[:_MOST_ROWS].tolist())
    limit = f"\nthe {_MOST_ROWS} commonest of {len(used)} classes" if len(used) > _MOST_ROWS else ""
    shown = counts[np.ix_([*slots, -1], [*slots, -1])].astype(float)
    shown[-1, -1] = np.nan
    names, side = [*(_text(scoring.names[slot]) for slot in slots), "background"], max(5.5, 2.5 + 0.35 * len(shown))
    title = f"{_text(name)}\nconfidence > {CONFUSION_SCORE}, IoU > {CONFUSION_IOU}{limit}"
    axes = _axes(title, "true", "predicted", (side + 0.5, side))
    shade = PowerNorm(0.5, 0, max(1, np.nan_to_num(shown).max()))
    axes.imshow(shown, cmap=colormaps["Blues"].with_extremes(bad="0.85"), norm=shade)
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor", **_plain())
    axes.set_yticks(range(len(names)), names, **_plain())
    for (row, column), count in np.ndenumerate(shown):
        if count > 0 or (count == 0 and len(names) <= 8):
            colour, size = "white" if shade(count) > 0.6 else "black", 11 if len(names) <= 8 else 7
            axes.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour, size=size)
    return _png(axes)


OVERVIEW = {
    "ap50-95": ap_by_threshold,
    "precision_recall": precision_recall,
    "iou_graph": iou_boxes,
    "confusion_matrix": confusion_matrix,
}
"""The plots of a whole evaluation, by the ends of their files' names."""
