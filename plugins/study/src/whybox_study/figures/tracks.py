"""One track's score and regions over time, as a figure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D

from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox.reports.figures import (
    FAINT,
    INK,
    MARKERS,
    PALETTE,
    Drawing,
    add_legend,
    as_plot,
    lettered,
    letters_in,
    page,
)
from whybox.study.lookup import SourceNames
from whybox_study.figures.canvas import Unavailable, add_title
from whybox_study.figures.gallery import STRIPED
from whybox_study.figures.run_data import RunData, spread
from whybox_study.figures.views import ALIGNED, View, show
from whybox_study.statistics.summaries import group_by

_FEWEST_FRAMES = 3
_TILE_MM = 22
_PICK_FRAMES = Remedy(
    "Add some, as with `whybox events pick DIR --video NAME --frames {frames}`. "
    "Frames that were chosen by hand count only with {--all-events}.",
    action="pick_frames",
    frames="100:160",
)
_LegendEntries = list[tuple[Line2D, str]]


@dataclass(frozen=True)
class Track:
    """The events of one track in the order of time; or those of one video that have no track."""

    rows: list[Mapping[str, Any]]
    name: str

    @classmethod
    def longest(cls, data: RunData) -> Track:
        """The one with the most explained frames, of those that the options `video` and `track` allow."""
        project = data.revisit.project
        wanted_source = SourceNames(project).one(data.options.video).source_id if data.options.video else None
        wanted_track = data.options.track
        tracks = group_by(map(data.row, data.members), lambda row: (row["video_id"], row["track_id"]))
        lengths = {}
        for (source_id, track_id), rows in tracks.items():
            if wanted_source in (None, source_id) and wanted_track in (None, track_id):
                lengths[source_id, track_id] = len({row["frame_index"] for row in rows})
        if max(lengths.values(), default=0) < _FEWEST_FRAMES:
            none = "No" if wanted_source is None and wanted_track is None else "No such"
            raise Unavailable(f"{none} track or video has {_FEWEST_FRAMES} explained frames.", _PICK_FRAMES)

        source_id, track_id = max(lengths, key=lambda key: lengths[key])
        name = project.sources[source_id].name
        if track_id is not None:
            name += f", track {track_id}"
        return cls(sorted(tracks[source_id, track_id], key=lambda row: row["frame_index"]), name)

    @property
    def steps(self) -> Array:
        """The frames from each event to the next."""
        return np.diff([row["frame_index"] for row in self.rows])

    @cached_property
    def has_times(self) -> bool:
        return all(row["timestamp_ms"] is not None for row in self.rows)

    @cached_property
    def times(self) -> dict[str, float]:
        """Each event's place on the time axis: in seconds if the track `has_times`, or else in frames."""
        if self.has_times:
            return {row["event_id"]: row["timestamp_ms"] / 1000 for row in self.rows}
        return {row["event_id"]: row["frame_index"] for row in self.rows}

    @property
    def caveat(self) -> str:
        """To follow a sentence of a caption."""
        if self.rows[0]["track_id"] is not None:
            return ""
        return " The events have no track, so they may be of different animals."


def track_figure(data: RunData) -> Iterator[Drawing]:
    """From the top: close-ups of a few events, the score, and each region's main measure."""
    track = Track.longest(data)
    width = data.options.width
    views = _close_ups(data, track)
    figure = page(width, 134 if views else 92)
    add_title(figure, lettered(track.name, letters_in(width), 1))
    if views:
        above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=[42, 88])[:, 0]
        _draw_close_ups(above, data, track, views)
    top, bottom = (below if views else figure).subplots(2, 1, sharex=True, height_ratios=[2, 3])
    for axes in (top, bottom):
        as_plot(axes)
        axes.axhline(0, color=FAINT, linewidth=0.5)
    entries = _plot_scores(top, data, track, numbered=list(views))
    entries += _plot_regions(bottom, data, track)
    add_legend(figure, entries, width)

    measure = data.statistics.measures[data.statistics.main]
    caption = (
        f"The {len(track.rows)} explained events of {track.name}: their {data.score_name}, and for each region the "
        f"{measure.lower()}. Lines join neighbouring frames only.{track.caveat}"
    )
    if views:
        caption += f" Above are the numbered events, {ALIGNED[data.alignment]}. {data.colours.meaning} {STRIPED}"
    yield Drawing("track", "One track over time", caption, figure)


def _close_ups(data: RunData, track: Track) -> dict[str, View]:
    """As many as fit side by side, by their events' ids. There are none if the maps or frames are lacking."""
    event_ids = spread(list(track.times), int((data.options.width - 12) // _TILE_MM))
    try:
        _ = data.colours  # a close-up needs the scale, and so all the maps
        return dict(zip(event_ids, data.views(event_ids), strict=True))
    except Unavailable:  # the method makes no map
        return {}
    except WhyboxError as error:
        if error.code == "invalid_config":
            raise
        data.warnings.append(f"The track is shown without pictures, as they cannot be read ({error.code}).")
        return {}


def _draw_close_ups(room: SubFigure, data: RunData, track: Track, views: Mapping[str, View]) -> None:
    tiles = room.subplots(1, len(views), squeeze=False)[0]
    for index, (event_id, view) in enumerate(views.items()):
        show(tiles[index], data.colours.overlay(view.close.values, view.close.picture))
        time = track.times[event_id]
        when = f"{time:.2f} s" if track.has_times else f"frame {time}"
        tiles[index].set_title(f"{index + 1}: {when}", pad=3)
    data.colours.add_bar(list(tiles), data.options.width)


def _plot_scores(axes: Axes, data: RunData, track: Track, numbered: list[str]) -> _LegendEntries:
    """A line for each class. The `numbered` events are those of the close-ups."""
    scores = {row["event_id"]: row["original_score"] for row in track.rows}
    classes = group_by(scores, lambda event_id: data.members[event_id].class_name)
    entries = []
    for index, class_name in enumerate(sorted(classes)):
        of_class = {event_id: scores[event_id] for event_id in classes[class_name]}
        face = "white" if index % 2 else INK
        line = _plot(axes, track, of_class, color=INK, marker=MARKERS[index % len(MARKERS)], markerfacecolor=face)
        entries.append((line, lettered(class_name)))
    for number, event_id in enumerate(numbered, 1):
        point = (track.times[event_id], scores[event_id])
        axes.annotate(str(number), point, (0, 4), textcoords="offset points", ha="center")
    axes.margins(y=0.25)
    axes.set_ylabel(lettered(data.score_name.capitalize(), 18))
    return entries


def _plot_regions(axes: Axes, data: RunData, track: Track) -> _LegendEntries:
    statistics = data.statistics
    rows = [row for row in statistics.events if row.measure == statistics.main and row.event_id in track.times]
    regions = group_by(rows, lambda row: row.region)
    entries = []
    for index, region in enumerate(statistics.regions):
        if region not in regions:
            continue
        values = {row.event_id: row.value for row in regions[region]}
        colour = PALETTE[index % len(PALETTE)]
        line = _plot(axes, track, values, color=colour, marker=MARKERS[index % len(MARKERS)], fillstyle="none")
        entries.append((line, lettered(region)))
    axes.set_xlabel("Time (s)" if track.has_times else "Frame")
    axes.set_ylabel(lettered(statistics.measures[statistics.main], 24))
    return entries


def _plot(axes: Axes, track: Track, values: Mapping[str, float], **style: Any) -> Line2D:
    """A line breaks where a frame was not explained, a value is missing, or a frame has several events."""
    steps = track.steps
    gaps = np.flatnonzero((steps != 1) | (steps == 0).any()) + 1
    x = np.array(list(track.times.values()), float)
    y = np.array([values.get(event_id, np.nan) for event_id in track.times], float)
    x = np.insert(x, gaps, np.nan)
    y = np.insert(y, gaps, np.nan)
    return axes.plot(x, y, linewidth=0.7, markersize=3.5, markeredgewidth=0.7, **style)[0]
