"""SLEAP's analysis .h5 files: an array of frames, tracks, keypoints and coordinates, in some order."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.progress import warn
from whybox_study.regions.track_formats.hdf5 import Hdf5, json_of, text_of
from whybox_study.regions.track_formats.poses import SLEAP, Instance, Point, Poses, key_of

_ORDER = ("frame", "track", "node", "xy")
_FILLED_SINCE = (0, 7, 0)
"""From this version on, sleap-io's arrays reach to the video's last frame."""


class SleapAnalysis:
    """Its writer has put each corrected instance in place of its prediction already."""

    def __init__(self, file: Hdf5) -> None:
        self._file = file
        self._order: Sequence[str] = ("track", "xy", "node", "frame")
        if dims := file.attribute("tracks", "dims"):
            self._order = json_of(dims)
        elif not file.attribute("", "transpose", True):
            self._order = ("frame", "node", "xy", "track")
        self._sizes = dict(zip(self._order, file.dataset("tracks").shape, strict=True))
        self._video: dict[str, Any] = json_of(file.attribute("", "video_backend_metadata", "{}"))

    def videos(self) -> dict[str, bool]:
        if "video_path" not in self._file.names() or self._file.dataset("video_path").shape:
            return {}
        name = text_of(self._file.whole("video_path"))
        return {name: True} if name else {}

    def read(self, frames: Collection[int], video: str | None) -> Poses:
        keypoints = [key_of(text_of(name)) for name in self._file.whole("node_names")]
        if (self._sizes["node"], self._sizes["xy"]) != (len(keypoints), 2):
            raise ValueError("tracks does not have an x and a y for each of node_names")
        first = self._first_frame()
        rows = sorted({frame - first for frame in frames if 0 <= frame - first < self._sizes["frame"]})
        has_scores = "point_scores" in self._file.names()
        all_scores = self._on_rows("point_scores", rows) if has_scores else None
        corner = self._video.get("crop", (0, 0))[:2]
        found = {}
        for row, places in zip(rows, self._on_rows("tracks", rows), strict=True):
            scores = next(all_scores) if all_scores else np.full(places.shape[:2], np.nan)
            present = np.flatnonzero(np.isfinite(places).any(axis=(1, 2)))
            found[first + row] = [_instance(keypoints, places[track] + corner, scores[track]) for track in present]
        return Poses(SLEAP, keypoints, found)

    def _on_rows(self, name: str, rows: Sequence[int]) -> Iterator[Array]:
        """For each frame, an array by track and keypoint."""
        dataset = self._file.dataset(name)
        order = [axis for axis in self._order if axis != "xy" or name == "tracks"]
        if dataset.shape != tuple(self._sizes[axis] for axis in order):
            raise ValueError(f"{name} does not fit tracks")
        within = [axis for axis in order if axis != "frame"]
        axes = [within.index(axis) for axis in _ORDER if axis in within]
        for values in self._file.rows(dataset, rows, order.index("frame")):
            yield values.transpose(axes)

    def _first_frame(self) -> int:
        """`sio export --no-empty-frames` drops the frames before the first animal, and does not say how many."""
        lacking = int((self._video.get("shape") or [0])[0]) - int(self._sizes["frame"])
        if lacking <= 0 or not np.isfinite(next(self._on_rows("tracks", [0]))).any():
            return 0
        if "labels_path" in self._file.names() and self._file.whole("labels_path"):
            return 0  # only SLEAP's own export names the labels, and it begins with frame 0
        version = re.findall(r"\d+", text_of(self._file.attribute("", "sleap_io_version", "")))
        if tuple(map(int, version[:3])) < _FILLED_SINCE:
            raise self._file.refusal(
                "has fewer frames than its video, and does not say with which it begins. Give the .slp file."
            )
        warn(f"{self._file.path.name} lacks the video's first frames. Its first row is taken for frame {lacking}.")
        return lacking


def _instance(keypoints: Sequence[str], places: Array, scores: Array) -> Instance:
    """A point that a person has placed has no score."""
    points = {}
    for keypoint, (x, y), score in zip(keypoints, places.tolist(), scores.tolist(), strict=True):
        points[keypoint] = Point(x, y, None if math.isnan(score) else score)
    return Instance(points)
