"""When each video shows the behaviour."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from whybox.reports.figures import INK, Drawing, add_legend, as_plot, lettered, page
from whybox_behaviour.bouts import Bouts, runs_of
from whybox_behaviour.figures.style import WIDTH_MM, Style
from whybox_behaviour.measures import Measures

_MOST_NAMES = 60
_MOST_SHAPES = 50_000
"""With more bouts, a PDF or SVG file has them as one picture."""
_EMPTY = "#eeeeee"
_MISSING = "#b0a590"
_MINUTES_FROM_S = 300


def ethogram(measures: Measures, style: Style) -> Drawing:
    animals = style.cast.by_video()
    shown = [bouts for bouts in measures.bouts if bouts.recording.n_analysed]
    shown.sort(key=lambda bouts: animals[bouts.recording.source_id].group)
    scored = {it.detector.recording: it.person for it in measures.agreement.videos} if measures.agreement else {}
    longest = max(float(bouts.recording.edges[-1]) for bouts in shown)
    unit, seconds = ("min", 60) if longest >= _MINUTES_FROM_S else ("s", 1)

    figure = page(WIDTH_MM, 20 + min(len(shown), _MOST_NAMES) * (4.5 if scored else 3.3))
    axes = figure.subplots()
    as_plot(axes)
    for row, bouts in enumerate(shown):
        recording = bouts.recording
        whole = (row - 0.4, row + 0.4)
        colour = style.of(animals[recording.source_id].group)["color"]
        _bars(axes, Bouts(recording, *runs_of(np.flatnonzero(recording.covered))), seconds, whole, _EMPTY)
        _bars(axes, bouts, seconds, (row - 0.4, row + 0.1) if recording in scored else whole, colour)
        if recording in scored:
            _bars(axes, scored[recording], seconds, (row + 0.1, row + 0.4), INK)
        _bars(axes, Bouts(recording, *runs_of(np.flatnonzero(~recording.covered))), seconds, whole, _MISSING)
    if sum(map(len, shown)) > _MOST_SHAPES:
        axes.set_rasterization_zorder(0)
    named = range(0, len(shown), math.ceil(len(shown) / _MOST_NAMES))
    axes.set_yticks(named, [lettered(shown[place].recording.name, lines=1) for place in named])
    axes.set(xlabel=f"Time ({unit})", xlim=(0, longest / seconds), ylim=(len(shown) - 0.5, -0.5))

    entries = [(Patch(color=style.of(group)["color"]), lettered(group)) for group in style.cast.groups]
    entries = entries or [(Patch(color=style.of("")["color"]), lettered(measures.name))]
    if scored:
        entries.append((Patch(color=INK), "a person's scoring"))
    if not all(bouts.recording.covered.all() for bouts in shown):
        entries.append((Patch(color=_MISSING), "not analysed"))
    add_legend(figure, entries, WIDTH_MM)
    caption = f"Each row is a video, with the detector's bouts of {measures.name} in colour."
    if scored:
        caption += " In the videos that a person has scored, the black bars below them are that person's."
    return Drawing("ethogram", f"Ethogram of {measures.name}", caption, figure)


def _bars(axes: Axes, bouts: Bouts, seconds: float, heights: tuple[float, float], colour: str) -> None:
    """As one shape, so that bouts which are thinner than a pixel add up to the right shade."""
    if not len(bouts):
        return
    corners = np.empty((len(bouts), 4, 2))
    corners[..., 0] = np.transpose([bouts.start_s, bouts.start_s, bouts.stop_s, bouts.stop_s]) / seconds
    corners[..., 1] = (*heights, *reversed(heights))
    shape = PathPatch(Path.make_compound_path_from_polys(corners), facecolor=colour, lw=0, snap=False, zorder=-1)
    shape.set_in_layout(False)
    axes.add_artist(shape)
