"""One video's frames and detections, and those of a whole project."""

from __future__ import annotations

import functools
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox.study.kept import MadeFrom
from whybox.study.lookup import folded
from whybox.text import counted

NO_TRACK = -1
COLUMNS = ("class_id", "frame", "score", "track")
ROW = np.dtype([("class_id", "<i4"), ("frame", "<i4"), ("score", "<f4"), ("track", "<i4")])


def as_rows(class_id: Any, frame: Any, score: Any, track: Any = NO_TRACK) -> Array:
    """Detections as one array."""
    rows = np.empty(len(frame), ROW)
    rows["class_id"] = class_id
    rows["frame"] = frame
    rows["score"] = score
    rows["track"] = track
    return rows


def in_order(rows: Array) -> Array:
    """By class and frame. The best on a frame comes first."""
    return np.asarray(rows[np.lexsort((-rows["score"], rows["frame"], rows["class_id"]))])


class Trace(NamedTuple):
    """The rising frames on which a class was detected, and its best score on each."""

    frames: Array
    scores: Array

    @classmethod
    def of(cls, rows: Array) -> Trace:
        is_best = np.diff(rows["frame"], prepend=-1) != 0
        return cls(rows["frame"][is_best], rows["score"][is_best])

    def over(self, threshold: float) -> Array:
        """The frames whose score is over the threshold."""
        return np.asarray(self.frames[self.scores > np.float32(threshold)])


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """One video with its detections.

    Attributes:
        source_id: Its id in the project.
        name: Its file's name without the extension, and with the id if two videos share it.
        edges: Seconds from its start. Frame n lasts from `edges[n]` to `edges[n + 1]`.
        player_edges: The same, as a video player shows them. They differ if a log or `fps` gives the true times.
        covered: For each frame, whether there is a result. The others are missing.
        n_analysed: How many frames the detector saw. One that it skipped at a steady pace has the result before it.
        rows: The detections, with the fields `class_id`, `frame`, `score` and `track`, which is −1 for none.
        origin: The name of the table or of the model. It is empty for a video that has neither.
    """

    source_id: str
    name: str
    edges: Array
    player_edges: Array
    covered: Array
    n_analysed: int
    rows: Array
    origin: str

    def __repr__(self) -> str:
        return f"<Recording {self.name}: {counted(self.n_analysed, 'frame')}, {counted(len(self.rows), 'detection')}>"

    @functools.cached_property
    def covered_before(self) -> Array:
        """For each of the `edges`, the seconds before it that are not missing."""
        if self.covered.all():
            return self.edges
        return np.concatenate([[0], np.cumsum(np.diff(self.edges) * self.covered)])

    @functools.cached_property
    def span(self) -> tuple[float, float]:
        """When the first frame that has a result begins, and when the last one ends."""
        frames = np.flatnonzero(self.covered)
        return (float(self.edges[frames[0]]), float(self.edges[frames[-1] + 1])) if len(frames) else (0.0, 0.0)

    @functools.cached_property
    def frame_s(self) -> float:
        """The usual length of a frame, in seconds."""
        return float(np.median(np.diff(self.edges)))

    @functools.cached_property
    def tracks(self) -> dict[int, int]:
        """By the number of each track, on how many frames it has a detection of any class."""
        tracked = self.rows[self.rows["track"] != NO_TRACK]
        n_frames = len(self.covered)
        seen = np.sort(tracked["track"].astype(np.int64) * n_frames + tracked["frame"])
        tracks, counts = np.unique(seen[np.diff(seen, prepend=-1) != 0] // n_frames, return_counts=True)
        return dict(zip(tracks.tolist(), counts.tolist(), strict=True))

    @property
    def has_holes(self) -> bool:
        """Whether frames are missing between two that are not."""
        return bool((np.diff(np.flatnonzero(self.covered)) > 1).any())

    def scores(self, class_id: int) -> Array:
        """The best score of the class `class_id` on each frame: 0 without a detection, and NaN if it is missing."""
        trace = self.trace(class_id)
        scores = np.where(self.covered, np.float32(0), np.float32("nan"))
        scores[trace.frames] = trace.scores
        return scores

    def trace(self, class_id: int, tracks: Collection[int] | None = None) -> Trace:
        """The frames and scores of the class `class_id`, in all of the video or in some of its `tracks`."""
        rows = self._of_class(class_id)
        return Trace.of(rows if tracks is None else rows[np.isin(rows["track"], list(tracks))])

    def track_traces(self, class_id: int) -> Iterator[tuple[int, Trace]]:
        """Each track's number, with its `trace` of the class `class_id`."""
        rows = self._of_class(class_id)
        rows = rows[np.argsort(rows["track"], kind="stable")]
        starts = np.searchsorted(rows["track"], list(self.tracks), "left")
        stops = np.searchsorted(rows["track"], list(self.tracks), "right")
        for track, start, stop in zip(self.tracks, starts, stops, strict=True):
            yield track, Trace.of(rows[start:stop])

    def _of_class(self, class_id: int) -> Array:
        start, stop = np.searchsorted(self.rows["class_id"], [class_id, class_id + 1])
        return np.asarray(self.rows[start:stop])


@dataclass(frozen=True, eq=False, repr=False)
class Detections:
    """The detections of a project's videos. Give it to `behaviour` to try other settings without reading anything.

    Attributes:
        root: The project's folder.
        recordings: One for each video, in the order of their names.
        class_names: By id.
        conf: The threshold of the project's model, or else 0.25. It is the default of `behaviour`.
        floor: No score is lower than this, so a lower threshold changes nothing.
        model: The model, if it was needed.
        timing: Where the frames' times are from, in words.
        made_from: By source id, a hash of the video, its table or model, and the options.
        warnings: What the user must know about the tables and videos.
        noted: The files that were read, by which a kept result knows when it is out of date.
    """

    root: Path
    recordings: list[Recording]
    class_names: dict[int, str]
    conf: float
    floor: float
    model: whybox.Model | None = None
    timing: str = ""
    made_from: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    noted: MadeFrom | None = None

    def __repr__(self) -> str:
        return f"<Detections of {', '.join(self.class_names.values())} in {counted(len(self.recordings), 'video')}>"

    @property
    def analysed(self) -> list[Recording]:
        """The recordings that are not missing altogether."""
        return [recording for recording in self.recordings if recording.n_analysed]

    def class_id(self, class_: int | str) -> int:
        """The id of a class. `class_` is its name or its id."""
        names = self.class_names
        exact = [class_id for class_id, name in names.items() if name == class_]
        alike = [class_id for class_id, name in names.items() if name_key(name) == name_key(str(class_))]
        numbered = [class_id for class_id in names if str(class_id) == str(class_)]
        if found := exact or alike or numbered:
            return found[0]
        known = ", ".join(names.values())
        raise WhyboxError("invalid_config", f"The detections have no class {class_!r}. Choose one of: {known}.")


def name_key(name: str) -> str:
    """A behaviour's name as it is compared: `Wing extension` is `wing_extension`."""
    return folded(unicodedata.normalize("NFKC", name).replace("_", " ").replace("-", " ").strip(" ."))
