"""The plots of a check, as PNG bytes. Lines differ in dashes as well as in Okabe and Ito's colours."""

from __future__ import annotations

import io
import math
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

from whybox.preview import plot_fonts
from whybox_saliency.checking.comparisons import Agreement
from whybox_saliency.checking.measurements import ORDERS, SHARES, Measured
from whybox_saliency.checking.verdicts import AGREES

TITLES = {
    "curves.png": "Confidence as the top pixels are hidden, or shown alone",
    "events.png": "Faithfulness of each event",
    "scrambling.png": "The map as the network's weights are scrambled",
    "agreement.png": "Agreement with other runs",
}
_NAMES = {"map": "the map", "centre": "blob on the box", "random": "random cells"}
_COLOURS = {"map": "#0072B2", "centre": "#E69F00", "random": "#777777"}
_DASHES = {"map": "-", "centre": "--", "random": ":"}


def plots(label: str, events: Sequence[Measured], agreements: Sequence[Agreement]) -> Iterator[tuple[str, bytes]]:
    """The file name and the content of each plot that has something to show."""
    with_curves = [event for event in events if event.curves]
    scrambled = [event for event in events if event.views]
    figures = {}
    if with_curves:
        figures["curves.png"] = _curves(with_curves)
        figures["events.png"] = _dots(with_curves)
    if scrambled:
        figures["scrambling.png"] = _strips(scrambled[:3])
    if agreements:
        figures["agreement.png"] = _bars(agreements)
    for name, figure in figures.items():
        figure.suptitle(f"{TITLES[name]}\n{textwrap.shorten(plot_fonts().escaped(label), 70)}")
        _letter(figure)
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        file = io.BytesIO()
        figure.savefig(file, format="png", dpi=110, facecolor="white")
        yield name, file.getvalue()


def _letter(figure: Figure) -> None:
    """Draw users' names in a font that has their letters, and not as formulas."""
    for text in figure.findobj(Text):
        text.set(family=list(plot_fonts().families), parse_math=False)


def _curves(events: Sequence[Measured]) -> Figure:
    figure = Figure((8.6, 4.3), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    titles = {"deletion": "Hidden: lower is better", "insertion": "Shown alone: higher is better"}
    for axes, (kind, title) in zip(panels, titles.items(), strict=True):
        for order in ORDERS:
            mean = np.mean([getattr(event.curves[order], kind) for event in events], axis=0)
            style = {"color": _COLOURS[order], "linestyle": _DASHES[order], "label": _NAMES[order]}
            axes.plot(np.linspace(0, 1, len(mean)), mean, linewidth=2.2, **style)
        axes.set(title=title, xlabel="Top pixels, as a share of the box's area", xlim=(0, 1), ylim=(-0.03, 1.03))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel(f"Confidence left (mean, n = {len(events)})")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _dots(events: Sequence[Measured]) -> Figure:
    figure = Figure((6, 4.3), layout="constrained")
    axes = figure.subplots()
    values = np.array([[event.curves[order].faithfulness for event in events] for order in ORDERS])
    places = np.arange(len(ORDERS))[:, None] + np.linspace(-0.12, 0.12, len(events) + 2)[1:-1]
    axes.plot(places, values, color="#dddddd", linewidth=0.8, zorder=1)
    for number, order in enumerate(ORDERS):
        axes.scatter(places[number], values[number], s=22, color=_COLOURS[order])
        axes.hlines(values[number].mean(), number - 0.22, number + 0.22, color="black")
    names = [f"{_NAMES[order]}\nmean {mean:.2f}" for order, mean in zip(ORDERS, values.mean(axis=1), strict=True)]
    axes.set_xticks(range(len(ORDERS)), names)
    axes.set(ylabel="Faithfulness (higher is better)", ylim=(-1.05, 1.05), xlim=(-0.5, len(ORDERS) - 0.5))
    return figure


def _strips(events: Sequence[Measured]) -> Figure:
    figure = Figure((8.6, 1.1 + 1.8 * len(events)), layout="constrained")
    titles = ["frame", "trained"]
    titles += [f"last {share:.0%} of layers" if share < 1 else "100% of layers" for share in SHARES]
    for row, event in zip(figure.subplots(len(events), len(titles), squeeze=False), events, strict=True):
        captions = [plot_fonts().escaped(event.event_id), ""]
        captions += ["flat, or no map" if math.isnan(each) else f"correlation {each:.2f}" for each in event.scrambled]
        for axes, title, view, caption in zip(row, titles, event.views, captions, strict=True):
            shown = np.full(np.asarray(event.views[1]).shape, np.nan) if view is None else view
            axes.imshow(shown[..., ::-1] if shown.ndim == 3 else shown, cmap="viridis")
            axes.set(xticks=[], yticks=[], frame_on=False)
            axes.set_xlabel(caption)
            axes.set_title(title if event is events[0] else "", fontsize=10)
    figure.supxlabel("Each map has its own scale, from purple (low) to yellow (high). It should change.", fontsize=10)
    return figure


def _bars(agreements: Sequence[Agreement]) -> Figure:
    figure = Figure((8, 1.7 + 0.42 * len(agreements)), layout="constrained")
    axes = figure.subplots()
    places = range(len(agreements))
    axes.axvline(0, color="black", linewidth=0.8)
    axes.axvline(AGREES, color=_COLOURS["random"], linestyle=":", zorder=0)
    bars = axes.barh(places, [each.correlation for each in agreements], height=0.6, color=_COLOURS["map"])
    axes.bar_label(bars, fmt="%.2f", padding=3, bbox={"color": "white", "pad": 0})
    labels = [plot_fonts().escaped(each.label) for each in agreements]
    axes.set_yticks(places, [textwrap.fill(label, 36, max_lines=2) for label in labels])
    lowest = -1.2 if agreements[-1].correlation < 0 else 0
    axes.set(xlabel=f"Rank correlation around the box (from {AGREES}: agrees)", xlim=(lowest, 1.12))
    axes.invert_yaxis()
    return figure
