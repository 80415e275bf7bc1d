"""From the frames that show a behaviour to its bouts, and from those to the read-outs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox_behaviour.detections.recording import Recording, Trace

_ROUNDING_S = 0.00101
"""Many videos store their times in whole milliseconds."""


@dataclass(frozen=True)
class Rule:
    """What counts as a bout. Gaps are closed first, and short bouts are dropped after that."""

    threshold: float
    min_bout: float = 0.0
    max_gap: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.threshold < 1:
            remedy = Remedy("Give a {--threshold} from 0 to under 1.")
            raise WhyboxError("invalid_config", f"The threshold cannot be {self.threshold}.", remedy)
        if not (0 <= self.min_bout < math.inf and 0 <= self.max_gap < math.inf):
            raise WhyboxError("invalid_config", "", Remedy("Give {--min-bout} and {--max-gap} in seconds, from 0."))


def runs_of(frames: Array) -> tuple[Array, Array]:
    """The first and the last of each run of consecutive numbers."""
    if not len(frames):
        return frames, frames
    breaks = np.flatnonzero(np.diff(frames) > 1)
    return np.append(frames[0], frames[breaks + 1]), np.append(frames[breaks], frames[-1])


@dataclass(frozen=True, eq=False)
class Bouts:
    """The bouts in one recording.

    Attributes:
        recording: The video with its detections.
        first: The first frame of each bout.
        last: Its last frame.
    """

    recording: Recording
    first: Array
    last: Array

    @classmethod
    def of(cls, recording: Recording, trace: Trace, rule: Rule) -> Bouts:
        """Those that a `rule` finds in the `trace` of one class in a `recording`."""
        first, last = runs_of(trace.over(rule.threshold))
        edges = recording.edges
        rounding = min(_ROUNDING_S, recording.frame_s / 4)
        if rule.max_gap and len(first):
            stays_open = edges[first[1:]] - edges[last[:-1] + 1] > rule.max_gap + rounding
            first = first[np.append(True, stays_open)]
            last = last[np.append(stays_open, True)]
        if rule.min_bout:
            is_long = edges[last + 1] - edges[first] >= rule.min_bout - rounding
            first = first[is_long]
            last = last[is_long]
        return cls(recording, first, last)

    def __len__(self) -> int:
        return len(self.first)

    @property
    def start_s(self) -> Array:
        """The second at which each begins."""
        return np.asarray(self.recording.edges[self.first])

    @property
    def stop_s(self) -> Array:
        """The second at which each ends."""
        return np.asarray(self.recording.edges[self.last + 1])

    @property
    def is_cut(self) -> Array:
        """Which of them touch an end of the video or a missing frame, and so may really be longer."""
        covered = np.pad(self.recording.covered, 1)
        return np.asarray(~covered[self.first] | ~covered[self.last + 2])

    def read_outs(self) -> ReadOuts:
        """The video's `share`, `bouts`, `latency_s` and the others, as in the table `videos`."""
        return read_outs([self])

    def mask(self) -> Array:
        """For each frame, whether it has a result and lies in a bout."""
        steps = np.zeros(len(self.recording.edges), np.int8)
        steps[self.first] = 1
        steps[self.last + 1] -= 1
        return np.asarray((np.cumsum(steps[:-1]) > 0) & self.recording.covered)


def find_bouts(
    recording: Recording, class_id: int, threshold: float, *, min_bout: float = 0, max_gap: float = 0
) -> Bouts:
    """The bouts in one video, as `behaviour` finds them. It is quick enough to follow a slider.

    Args:
        recording: One of `Detections.recordings`.
        class_id: The behaviour.
        threshold: A frame shows the behaviour if a detection of it scores over this.
        min_bout: Remove bouts that are shorter than so many seconds.
        max_gap: Before that, close gaps of up to so many seconds.
    """
    return Bouts.of(recording, recording.trace(class_id), Rule(threshold, min_bout, max_gap))


class ReadOuts(NamedTuple):
    """What a paper reports of one video, track or animal. Without an analysed frame, most of it is None."""

    frames: int
    missing_frames: int
    analysed_s: float
    time_s: float | None = None
    share: float | None = None
    bouts: int | None = None
    bouts_per_min: float | None = None
    mean_bout_s: float | None = None
    latency_s: float | None = None
    """None if the behaviour never starts."""
    censored: bool | None = None
    latency_or_end_s: float | None = None
    """The latency, or else for how long the animal was watched: the time of a survival analysis."""
    watched_s: float = 0.0
    """From the first analysed frame to the end of the last."""


def read_outs(parts: Sequence[Bouts]) -> ReadOuts:
    """Of one recording, or of several as if each followed the one before."""
    frames = missing = count = 0
    analysed_s = time_s = lengths_s = watched_s = 0.0
    latency_s = None
    for bouts in parts:
        recording = bouts.recording
        before = recording.covered_before
        start, stop = recording.span
        frames += recording.n_analysed
        missing += len(recording.covered) - int(np.count_nonzero(recording.covered))
        analysed_s += float(before[-1])
        count += len(bouts)
        time_s += float((before[bouts.last + 1] - before[bouts.first]).sum())
        lengths_s += float((bouts.stop_s - bouts.start_s).sum())
        if latency_s is None and len(bouts):
            latency_s = watched_s + float(bouts.start_s[0]) - start
        watched_s += stop - start
    if not analysed_s:
        return ReadOuts(frames, missing, 0.0)
    return ReadOuts(
        frames=frames,
        missing_frames=missing,
        analysed_s=analysed_s,
        time_s=time_s,
        share=min(time_s / analysed_s, 1.0),
        bouts=count,
        bouts_per_min=60 * count / analysed_s,
        mean_bout_s=lengths_s / count if count else None,
        latency_s=latency_s,
        censored=latency_s is None,
        latency_or_end_s=watched_s if latency_s is None else latency_s,
        watched_s=watched_s,
    )
