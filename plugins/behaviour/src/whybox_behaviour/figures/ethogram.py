"""When each video shows the behaviour."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from whybox.arrays import Array
from whybox.reports.figures import INK, Drawing, add_legend, as_plot, lettered, page
from whybox_behaviour.bouts import Bouts
from whybox_behaviour.figures.style import WIDTH_MM, Style
from whybox_behaviour.measures import Measures

_COLUMNS = 1500
_LINES_IN_A_ROW = 10
_MOST_NAMES = 60
_EMPTY = "#f0f0f0"
_MISSING = "#b0a590"
_MINUTES_FROM_S = 300


def ethogram(measures: Measures, style: Style) -> Drawing:
    animals = style.cast.by_video()
    shown = [bouts for bouts in measures.bouts if bouts.recording.n_analysed]
    shown.sort(key=lambda bouts: animals[bouts.recording.source_id].group)
    scored = {it.detector.recording: it.person for it in measures.agreement.videos} if measures.agreement else {}
    longest = max(float(bouts.recording.edges[-1]) for bouts in shown)
    times = np.linspace(0, longest, _COLUMNS + 1)
    pixels = np.full((len(shown), _LINES_IN_A_ROW, _COLUMNS, 3), 255, np.uint8)
    for row, bouts in zip(pixels, shown, strict=True):
        row[1:-1] = _strip(bouts, times, style.of(animals[bouts.recording.source_id].group)["color"])
        if bouts.recording in scored:
            row[-4:-1] = _strip(scored[bouts.recording], times, INK)

    figure = page(WIDTH_MM, 20 + min(len(shown), _MOST_NAMES) * (4.5 if scored else 3.3))
    axes = figure.subplots()
    as_plot(axes)
    unit, seconds = ("min", 60) if longest >= _MINUTES_FROM_S else ("s", 1)
    extent = (0, longest / seconds, len(shown) - 0.5, -0.5)
    axes.imshow(pixels.reshape(-1, _COLUMNS, 3), extent=extent, aspect="auto", interpolation="none")
    named = range(0, len(shown), math.ceil(len(shown) / _MOST_NAMES))
    axes.set_yticks(named, [lettered(shown[place].recording.name, lines=1) for place in named])
    axes.set_xlabel(f"Time ({unit})")

    entries = [(Patch(color=style.of(group)["color"]), lettered(group)) for group in style.cast.groups]
    entries = entries or [(Patch(color=style.of("")["color"]), lettered(measures.name))]
    if scored:
        entries.append((Patch(color=INK), "a person's scoring"))
    if not all(bouts.recording.covered.all() for bouts in shown):
        entries.append((Patch(color=_MISSING), "not analysed"))
    add_legend(figure, entries, WIDTH_MM)
    caption = f"Each row is a video, with the detector's bouts of {measures.name} in colour."
    if scored:
        caption += " The black bars below them are the person's."
    if longest / _COLUMNS > min(bouts.recording.frame_s for bouts in shown):
        caption += " A paler colour means that the behaviour fills only part of that moment."
    return Drawing("ethogram", f"Ethogram of {measures.name}", caption, figure)


def _strip(bouts: Bouts, times: Array, colour: str) -> Array:
    """A colour for each step of the `times`, mixed by how much of it is a bout, empty, missing or past the end."""
    recording = bouts.recording
    lengths = np.diff(recording.edges)
    in_bout = bouts.mask()
    mixed = np.ones((len(times) - 1, 3))
    for frames, paint in ((in_bout, colour), (recording.covered & ~in_bout, _EMPTY), (~recording.covered, _MISSING)):
        so_far = np.interp(times, recording.edges, np.append(0, np.cumsum(lengths * frames)))
        mixed -= np.outer(np.diff(so_far) / np.diff(times), 1 - np.array(to_rgb(paint)))
    return np.asarray((255 * mixed).round().clip(0, 255), np.uint8)
