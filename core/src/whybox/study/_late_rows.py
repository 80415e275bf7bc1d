"""The frames of the rows in an older real-time table.

Such a row has the time of the frame that was newest when the detector had finished: its stamp. The detector saw an
earlier frame, and how much earlier differs from row to row. So the model is run on the frames up to the stamp, and
the one on which it agrees best with the rows of that stamp is taken.
"""

from __future__ import annotations

import functools
import itertools
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from whybox._model.model import Model
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.geometry import iou
from whybox.media import Media
from whybox.progress import Progress
from whybox.study._row_matches import EXACT, Match, clearly_below, match, mean_error, possible_rows
from whybox.study._table_frames import PlacedTable

_FIRST_REACH = 6
_LONGEST_REACH = 30
"""So many frames before a stamp are tried at first, and at most. Both are more if the detector was slow."""
_PAUSE = 60
"""Stamps that are further apart than so many frames have a pause between them, and not one slow pass."""
_COMPRESSION = 0.015
_SHARE = 0.6
"""The table is of the camera's frames, and the video is compressed. That can move an error by this much, and to this
share of it. benchmarks/late_rows.py measures how often these two numbers give the right frame."""
_PULL = 0.3
"""Among frames that fit about equally, each frame of distance from the usual lag costs this share of the noise."""
_SAME_ANIMAL_IOU = 0.5
_NEAR_THRESHOLD = 0.15
_KEPT_FRAMES = 256


class Stamps:
    """The stamps of a table's rows, and what their distances say of how long the detector took."""

    def __init__(self, table: PlacedTable) -> None:
        self._table = table
        self._order = np.argsort(table.rows["frame"], kind="stable")
        self._sorted = table.rows["frame"][self._order]
        gaps = np.diff(np.unique(self._sorted))
        gaps = gaps[gaps <= _PAUSE]
        short_gap, usual_gap = np.quantile(gaps, (0.25, 0.5), method="lower").tolist() if len(gaps) else (1, 1)
        self.pass_length: int = short_gap
        """In frames. A gap is one pass of the detector, and any time that it waited."""
        self.usual_reach: int = max(_FIRST_REACH, 2 * usual_gap + 2)
        self.longest_reach = max(_LONGEST_REACH, self.usual_reach)

    def first_reach(self, stamp: int) -> int:
        """A pass that took long has left a long gap before its stamp."""
        first = int(np.searchsorted(self._sorted, stamp))
        gap = stamp - int(self._sorted[first - 1]) if first else 0
        return min(max(self.usual_reach, gap + 2 if gap <= _PAUSE else 0), self.longest_reach)

    def seen_with(self, row: int) -> list[Detection]:
        """The row's detection, and then those of the other animals with its stamp."""
        stamp = self._table.rows["frame"][row]
        first, stop = np.searchsorted(self._sorted, [stamp, stamp + 1])
        own = self._table.detection(row)
        # Rows are repeated. And if two passes have ended during one frame, an animal is there twice.
        others = dict.fromkeys(map(self._table.detection, self._order[first:stop].tolist()))
        return [own, *(other for other in others if iou(own, other) < _SAME_ANIMAL_IOU)]


@dataclass(frozen=True)
class Evidence:
    """For each frame that was tried, the match of a row and then those of the other rows with its stamp."""

    stamp: int
    matches: dict[int, list[Match]]
    weak: list[bool]
    """For each of those rows, whether its score is so near the threshold that compression may remove it."""

    def error(self, frame: int) -> float:
        return mean_error(self.matches[frame])

    @functools.cached_property
    def best(self) -> int:
        """The frame that agrees best. One on which the row itself is found comes before all others."""
        return min(self.matches, key=lambda frame: (not self._has_row(frame), self.error(frame), -frame))

    @property
    def found(self) -> bool:
        """Whether the best frame has any of the rows."""
        return any(each.found for each in self.matches[self.best])

    @functools.cached_property
    def fitting(self) -> list[int]:
        """The frames that the evidence does not rule out."""
        return sorted(frame for frame in self.matches if not self._rules_out(frame))

    @property
    def certain(self) -> bool:
        # The detector may have seen a frame from before the recording, which cannot be tried.
        may_be_earlier = self.best == 0 and self.error(0) > 2 * _COMPRESSION
        return self.found and len(self.fitting) == 1 and not may_be_earlier

    def likeliest(self, usual_lag: int) -> int:
        """Of the fitting frames, one that agrees well and is near the table's usual lag."""
        pull = _PULL * min(statistics.median(map(self.error, self.fitting)), _COMPRESSION)

        def cost(frame: int) -> tuple[bool, float, int]:
            distance = abs(self.stamp - frame - usual_lag)
            return not self._has_row(frame), self.error(frame) + pull * distance, distance

        return min(self.fitting, key=cost)

    def _has_row(self, frame: int) -> bool:
        return self.matches[frame][0].found

    def _rules_out(self, frame: int) -> bool:
        best = self.matches[self.best]
        other = self.matches[frame]
        if mean_error(best) <= EXACT:
            return clearly_below(mean_error(best), mean_error(other))
        # Compression can make one box jump or vanish. So weak rows count only alone, and no row may speak against.
        if not all(self.weak):
            firm = [not weak for weak in self.weak]
            best = list(itertools.compress(best, firm))
            other = list(itertools.compress(other, firm))
        if any(there.error < here.error - _COMPRESSION for here, there in zip(best, other, strict=True)):
            return False
        return clearly_below(mean_error(best), mean_error(other), margin=_COMPRESSION, share=_SHARE)


class FrameSearch:
    """Runs a model on the frames before the stamps of a table's rows. Ask for the rows in the order of their stamps."""

    def __init__(self, table: PlacedTable, stamps: Stamps, media: Media, model: Model, progress: Progress) -> None:
        self._table = table
        self._stamps = stamps
        self._media = media
        self._model = model
        self._progress = progress
        self._detections = functools.lru_cache(_KEPT_FRAMES)(self._detect)

    def evidence(self, row: int, *, patient: bool = True) -> Evidence | None:
        """None if no frame can be read. Only a `patient` search goes further back for a row that it does not find."""
        stamp = int(self._table.rows["frame"][row])
        stored = self._stamps.seen_with(row)
        weak = [each.score < self._model.adapter.options.conf + _NEAR_THRESHOLD for each in stored]
        reach = self._stamps.first_reach(stamp)
        while True:
            frames = range(max(0, stamp - reach), stamp + 1)
            readable = {frame: present for frame in frames if (present := self._detections(frame)) is not None}
            if not readable:
                return None
            matches = {frame: [match(each, present) for each in stored] for frame, present in readable.items()}
            evidence = Evidence(stamp, matches, weak)
            may_be_further = evidence.best <= frames[0] + 1 or (patient and not evidence.found)
            if not may_be_further or reach >= min(stamp, self._stamps.longest_reach):
                return evidence
            reach = min(2 * reach, self._stamps.longest_reach)

    def _detect(self, frame: int) -> Sequence[Detection] | None:
        try:
            pixels = self._media.read(frame, functools.partial(self._progress, "frames")).pixels
        except WhyboxError as error:
            if error.code == "cancelled":
                raise
            return None  # a row that has no other frame is rejected when its event is made
        return possible_rows(self._model, pixels)


def usual_lag(samples: Iterable[Evidence], stamps: Stamps) -> int:
    """Without a certain sample, it is the time that a pass seems to take."""
    lags = [sample.stamp - sample.best for sample in samples if sample.certain]
    return statistics.median_low(lags) if lags else stamps.pass_length
