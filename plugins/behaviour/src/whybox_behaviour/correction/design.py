"""Which frames are drawn, and with what chance.

This is sequential Poisson sampling (Ohlsson 1998). Each frame has a random number, divided by its priority, and the
smallest are taken. So a larger sample with the same seed begins with the smaller one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox_behaviour.detections.recording import Recording

_LEAST_DOUBT = 0.2
"""Of a frame about which the detector is sure. The most is 0.5, so no frame is very unlikely to be drawn."""


class Drawn(NamedTuple):
    """A frame of the recording with this `video_id`."""

    video_id: str
    frame: int
    chance: float


def priorities(recording: Recording, class_id: int) -> Array:
    """Each frame's part of its video's time, times the doubt of its score. It is 0 for a missing frame."""
    scores = np.nan_to_num(recording.scores(class_id)).astype(float)
    # The standard deviation of a yes or no whose odds are the square of the score's.
    doubt = scores * (1 - scores) / (scores**2 + (1 - scores) ** 2)
    time = np.diff(recording.edges) * recording.covered / recording.covered_before[-1]
    return np.asarray(time * np.maximum(doubt, _LEAST_DOUBT))


def draw(recordings: Sequence[Recording], class_id: int, count: int, seed: int) -> list[Drawn]:
    """The frames come in a random order. If there are no more than `count`, all are taken."""
    rng = np.random.default_rng(seed)
    smallest: list[tuple[float, str, int, float]] = []
    for recording in recordings:
        of_frames = priorities(recording, class_id)
        frames = np.flatnonzero(of_frames)
        keys = rng.random(len(frames)) / of_frames[frames]
        for place in np.argsort(keys)[: count + 1]:
            frame = int(frames[place])
            smallest.append((float(keys[place]), recording.source_id, frame, float(of_frames[frame])))
    smallest.sort()
    # A frame is drawn if its key is under that of the first frame which is not.
    limit = smallest[count][0] if len(smallest) > count else np.inf
    return [Drawn(video_id, frame, min(1.0, priority * limit)) for _, video_id, frame, priority in smallest[:count]]
