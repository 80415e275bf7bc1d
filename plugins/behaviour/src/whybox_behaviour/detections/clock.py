"""When each frame of a video begins and ends."""

from __future__ import annotations

import functools
from pathlib import Path

import numpy as np

import whybox
from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox.progress import Progress
from whybox.store.records import SourceRecord
from whybox.study.table_scores import read_log
from whybox_behaviour.detections import cache


def player_times(project: whybox.Project, video: SourceRecord, progress: Progress) -> Array:
    """The second at which a player shows each frame. They are NaN for a stack without a frame rate."""

    def read() -> dict[str, Array]:
        with video.open(project.index_folder) as media:
            return {"seconds": media.times_ms(functools.partial(progress, "times")) / 1000}

    if problem := video.problem(video.verify()):
        raise problem
    path = project.index_folder / f"times-{cache.key_of(video.quick_id or video.path)}.npz"
    return cache.cached(path, read)["seconds"]


def true_times(video: SourceRecord, shown: Array, log: Path | None, fps: float | None) -> Array:
    """The user's frame rate comes first, then YORU's log, then the video's own times."""
    if fps:
        return np.arange(len(shown)) / fps
    if log:
        return _logged_times(video, len(shown), log)
    if np.isnan(shown).any():
        remedy = Remedy("Give it with {--fps}.")
        raise WhyboxError("invalid_config", f"{video.path} does not state its frame rate.", remedy)
    return shown


def _logged_times(video: SourceRecord, n_frames: int, log: Path) -> Array:
    """A recording that was stopped may lack the last row or two of its log, or its own last frame or two."""
    frames, times = read_log(log)
    lacking = n_frames - 1 - int(frames[-1])
    if frames[0] > 0 or abs(lacking) > 2 or len(frames) < 2:
        raise WhyboxError(
            "invalid_config",
            f"{log} has the times of frames {frames[0]} to {frames[-1]}, but {video.name} has {n_frames} frames.",
            Remedy("Check that the log is this video's and that neither was cut, or give the frame rate with {--fps}."),
        )
    every = np.arange(n_frames)
    beyond = np.maximum(every - frames[-1], 0) * np.median(np.diff(times) / np.diff(frames))
    return np.asarray(np.interp(every, frames, times - times[0]) + beyond)


def edges_of(times: Array, fps: float | None) -> Array:
    """A frame lasts until the next one. The last one lasts as long as the median frame."""
    usual = np.median(np.diff(times)) if len(times) > 1 else 1 / (fps or 1)
    return np.append(times, times[-1] + usual)
