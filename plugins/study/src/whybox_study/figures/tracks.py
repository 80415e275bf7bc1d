"""One track's explanation over time, as a figure and as a video."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from whybox import WhyboxError
from whybox.arrays import Array, Image
from whybox.study.lookup import SourceNames
from whybox_study.figures import canvas as drawing
from whybox_study.figures.canvas import FAINT, INK, MARKERS, PALETTE, Drawing, Unavailable, lettered, page
from whybox_study.figures.gallery import STRIPED
from whybox_study.figures.run_data import Material, spread
from whybox_study.figures.video import write_video
from whybox_study.figures.views import ALIGNED, Part, show
from whybox_study.statistics.summaries import split

_FEWEST_FRAMES, _TILE_MM = 3, 22
_VIDEO_CELLS, _SLIDES_PER_S = 720, 2


@dataclass(frozen=True)
class Series:
    """The events of one track in the order of time; or those of one video that have no track."""

    rows: list[dict[str, Any]]
    name: str

    @classmethod
    def longest(cls, material: Material) -> Series:
        options, project = material.options, material.revisit.project
        video = SourceNames(project).one(options.video).source_id if options.video else None
        found = split(map(material.row, material.whose), lambda row: (row["video_id"], row["track_id"]))
        frames = {
            key: len({row["frame_index"] for row in rows})
            for key, rows in found.items()
            if video in (None, key[0]) and options.track in (None, key[1])
        }
        if max(frames.values(), default=0) < _FEWEST_FRAMES:
            raise Unavailable(
                f"No {'such ' if video or options.track is not None else ''}track or video has {_FEWEST_FRAMES} "
                "explained frames. Add some, as with `whybox events pick DIR --video NAME --frames 100:160`. "
                "Frames that were chosen by hand count only with --all-events."
            )
        source_id, track = max(frames, key=frames.__getitem__)
        name = project.sources[source_id].name + ("" if track is None else f", track {track}")
        return cls(sorted(found[source_id, track], key=lambda row: row["frame_index"]), name)

    @property
    def steps(self) -> Array:
        """The frames from each event to the next."""
        return np.diff([row["frame_index"] for row in self.rows])

    @property
    def caveat(self) -> str:
        return " The events have no track, so they may be of different animals." * (self.rows[0]["track_id"] is None)


def track_figure(material: Material) -> Iterator[Drawing]:
    series, statistics, width = Series.longest(material), material.statistics, material.options.width
    timed = all(row["timestamp_ms"] is not None for row in series.rows)
    times = {row["event_id"]: row["timestamp_ms"] / 1000 if timed else row["frame_index"] for row in series.rows}
    try:
        colours, names = material.colours, spread(list(times), int((width - 12) // _TILE_MM))
        views = material.views(names)
    except Unavailable:  # the method makes no map
        names, views = [], []
    except WhyboxError as error:
        if error.code == "invalid_config":
            raise
        material.warnings.append(f"The track is shown without pictures, as they cannot be read ({error.code}).")
        names, views = [], []
    figure = page(width, 92 + 42 * bool(views))
    figure.suptitle(lettered(series.name, drawing.letters_in(width), 1))
    if views:
        above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=[42, 88])[:, 0]
        tiles = above.subplots(1, len(views), squeeze=False)[0]
        for number, (axes, name, view) in enumerate(zip(tiles, names, views, strict=True), 1):
            show(axes, colours.overlay(view.close.values, view.close.picture))
            axes.set_title(f"{number}: {times[name]:.2f} s" if timed else f"{number}: frame {times[name]}", pad=3)
        colours.add_bar(list(tiles), width)
    top, bottom = (below if views else figure).subplots(2, 1, sharex=True, height_ratios=[2, 3])
    for axes in (top, bottom):
        drawing.as_plot(axes)
        axes.axhline(0, color=FAINT, linewidth=0.5)

    classes = split(times, lambda name: material.whose[name].class_name)
    scores = {row["event_id"]: row["original_score"] for row in series.rows}
    entries = []
    for place, (class_name, members) in enumerate(sorted(classes.items())):
        style = {
            "color": INK,
            "marker": MARKERS[place % len(MARKERS)],
            "markerfacecolor": "white" if place % 2 else INK,
        }
        entries.append(
            (_plot(top, series, times, {name: scores[name] for name in members}, style), lettered(class_name))
        )
    for number, name in enumerate(names, 1):
        top.annotate(str(number), (times[name], scores[name]), (0, 4), textcoords="offset points", ha="center")
    top.margins(y=0.25)
    values = split(
        (it for it in statistics.events if it.measure == statistics.main and it.event_id in times), lambda it: it.region
    )
    for place, region in enumerate(statistics.regions):
        if region in values:
            style = {
                "color": PALETTE[place % len(PALETTE)],
                "marker": MARKERS[place % len(MARKERS)],
                "fillstyle": "none",
            }
            line = _plot(bottom, series, times, {it.event_id: it.value for it in values[region]}, style)
            entries.append((line, lettered(region)))
    top.set_ylabel(lettered(material.score_name.capitalize(), 18))
    bottom.set(xlabel="Time (s)" if timed else "Frame", ylabel=lettered(statistics.measures[statistics.main], 24))
    drawing.add_legend(figure, entries, width)
    caption = (
        f"The {len(times)} explained events of {series.name}: their {material.score_name}, and for each region the "
        f"{statistics.measures[statistics.main].lower()}. Lines join neighbouring frames only.{series.caveat}"
    )
    if views:
        caption += f" Above are the numbered events, {ALIGNED[material.alignment]}. {colours.meaning} {STRIPED}"
    yield Drawing("track", "One track over time", caption, figure)


def _plot(
    axes: Axes, series: Series, times: dict[str, float], values: dict[str, float], style: dict[str, Any]
) -> Line2D:
    """A line breaks where a frame was not explained, a value is missing, or a frame has several events."""
    steps = series.steps
    gaps = np.flatnonzero((steps != 1) | (steps == 0).any()) + 1
    x, y = np.array([(time, values.get(name, np.nan)) for name, time in times.items()]).T
    x, y = np.insert(x, gaps, np.nan), np.insert(y, gaps, np.nan)
    return axes.plot(x, y, linewidth=0.7, markersize=3.5, markeredgewidth=0.7, **style)[0]


def overlay_video(material: Material, path: Path) -> str:
    """Write the video, and give its caption."""
    series, colours = Series.longest(material), material.colours
    fps = material.revisit.project.sources[series.rows[0]["video_id"]].get("fps")
    real_time = bool(fps) and 1 <= fps <= 60 and np.median(series.steps) == 1
    rate = fps if real_time else 30 if np.median(series.steps) == 1 else _SLIDES_PER_S

    @cache
    def footer(class_name: str, pixels: int) -> Image:
        figure = page(120, 19)
        figure.suptitle(f"{lettered(series.name, 40, 1)}: {lettered(class_name, 30, 1)}")
        figure.text(0.99, 0.05, ", ".join(material.statistics.marks).capitalize(), ha="right", color=PALETTE[1])
        figure.set_layout_engine("none")
        colours.draw_bar(figure.add_axes((0.2, 0.5, 0.6, 0.15)))
        png = Drawing("", "", "", figure).render(dpi=250)
        band = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR))
        return np.asarray(cv2.resize(band, (pixels, pixels * 19 // 120), interpolation=cv2.INTER_AREA), np.uint8)

    def frames() -> Iterator[Image]:
        for done, row in enumerate(series.rows, 1):
            view = material.view(row["event_id"], _VIDEO_CELLS)
            panels = _side_by_side(
                [_boxed(it, colours.overlay(it.values, it.picture)) for it in (view.whole, view.close)]
            )
            time = "" if row["timestamp_ms"] is None else f"   {row['timestamp_ms'] / 1000:.2f} s"
            header = np.full((44, panels.shape[1], 3), 255, np.uint8)
            stamp = f"frame {row['frame_index']}{time}   score {row['original_score']:.2f}"
            cv2.putText(header, stamp, (12, 31), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (34, 34, 34), 1, cv2.LINE_AA)
            yield np.vstack([header, panels, footer(material.whose[row["event_id"]].class_name, panels.shape[1])])
            material.progress("video", done, len(series.rows))

    write_video(path, frames(), rate)
    return (
        f"The {len(series.rows)} explained events of {series.name}, at {rate:g} a second. Other frames "
        f"are left out. The close-up is {ALIGNED[material.alignment]}.{series.caveat} {colours.meaning} {STRIPED}"
    )


def _boxed(part: Part, picture: Image) -> Image:
    ring = [np.rint(16 * (part.box - 0.5)).astype(np.int32)]
    for colour, thickness in ((255, 3), (34, 1)):
        cv2.polylines(picture, ring, True, (colour,) * 3, thickness, cv2.LINE_AA, shift=4)
    return picture


def _side_by_side(pictures: Sequence[Image]) -> Image:
    height = max(map(len, pictures))
    spare = [height - len(it) for it in pictures]
    pads = [[(gap // 2, gap - gap // 2), (6, 6), (0, 0)] for gap in spare]
    return np.hstack([np.pad(it, pad, constant_values=255) for it, pad in zip(pictures, pads, strict=True)])
