"""One track's maps as a video: the whole frame and a close-up, side by side."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from whybox.arrays import Image
from whybox.reports.figures import PALETTE, Drawing, lettered, page
from whybox_study.figures.colours import Colours
from whybox_study.figures.gallery import STRIPED
from whybox_study.figures.run_data import RunData
from whybox_study.figures.tracks import Track
from whybox_study.figures.video import write_video
from whybox_study.figures.views import ALIGNED, Cutout

_CELLS = 720
_USUAL_FPS = 30
_SLIDES_PER_S = 2
_FOOTER_WIDTH_MM = 120
_FOOTER_HEIGHT_MM = 19
_WHITE = (255, 255, 255)
_INK = (34, 34, 34)


def write_overlay(data: RunData, path: Path) -> str:
    """Write the video of the longest track, and give its caption."""
    track = Track.longest(data)
    colours = data.colours
    rate = _frame_rate(data, track)
    write_video(path, _frames(data, track), rate)
    return (
        f"The {len(track.rows)} explained events of {track.name}, at {rate:g} a second. Other frames "
        f"are left out. The close-up is {ALIGNED[data.alignment]}.{track.caveat} {colours.meaning} {STRIPED}"
    )


def _frame_rate(data: RunData, track: Track) -> float:
    """Neighbouring frames play in real time, if a player can show that. Others are shown as slides."""
    if np.median(track.steps) != 1:
        return _SLIDES_PER_S
    fps = data.revisit.project.sources[track.rows[0]["video_id"]].get("fps")
    return float(fps) if fps and 1 <= fps <= 60 else _USUAL_FPS


def _frames(data: RunData, track: Track) -> Iterator[Image]:
    @cache
    def footer(class_name: str, width: int) -> Image:
        return _footer(data, f"{lettered(track.name, 40, 1)}: {lettered(class_name, 30, 1)}", width)

    for done, row in enumerate(track.rows, 1):
        view = data.view(row["event_id"], _CELLS)
        panels = _side_by_side([_panel(view.whole, data.colours), _panel(view.close, data.colours)])
        width = panels.shape[1]
        yield np.vstack([_header(row, width), panels, footer(data.members[row["event_id"]].class_name, width)])
        data.progress("video", done, len(track.rows))


def _header(row: Mapping[str, Any], width: int) -> Image:
    time = "" if row["timestamp_ms"] is None else f"   {row['timestamp_ms'] / 1000:.2f} s"
    text = f"frame {row['frame_index']}{time}   score {row['original_score']:.2f}"
    header = np.full((44, width, 3), 255, np.uint8)
    cv2.putText(header, text, (12, 31), cv2.FONT_HERSHEY_SIMPLEX, 0.8, _INK, 1, cv2.LINE_AA)
    return header


def _footer(data: RunData, title: str, width: int) -> Image:
    """The title and the colour scale. matplotlib draws it, since OpenCV has only Latin letters."""
    figure = page(_FOOTER_WIDTH_MM, _FOOTER_HEIGHT_MM)
    figure.suptitle(title)
    figure.text(0.99, 0.05, ", ".join(data.statistics.marks).capitalize(), ha="right", color=PALETTE[1])
    figure.set_layout_engine("none")
    data.colours.draw_bar(figure.add_axes((0.2, 0.5, 0.6, 0.15)))
    png = Drawing("", "", "", figure).render(dpi=250)
    picture = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR))
    height = width * _FOOTER_HEIGHT_MM // _FOOTER_WIDTH_MM
    return np.asarray(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _panel(cutout: Cutout, colours: Colours) -> Image:
    """The map on the picture, and the target's box."""
    picture = colours.overlay(cutout.values, cutout.picture)
    ring = np.rint(16 * (cutout.box - 0.5)).astype(np.int32)  # in sixteenths of a pixel, for `shift`
    cv2.polylines(picture, [ring], True, _WHITE, 3, cv2.LINE_AA, shift=4)
    cv2.polylines(picture, [ring], True, _INK, 1, cv2.LINE_AA, shift=4)
    return picture


def _side_by_side(pictures: Sequence[Image]) -> Image:
    height = max(map(len, pictures))
    padded = []
    for picture in pictures:
        above = (height - len(picture)) // 2
        below = height - len(picture) - above
        padded.append(np.pad(picture, [(above, below), (6, 6), (0, 0)], constant_values=255))
    return np.hstack(padded)
