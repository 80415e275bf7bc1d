"""YORU's table has no row for an empty frame. So one whose analysis was stopped looks like a video that goes empty."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whybox.arrays import Array
from whybox.errors import Message, Remedy
from whybox.text import some_of
from whybox_behaviour.detections.recording import Recording

_NEARLY_ALL = 0.9
_LONG_END = 0.05


def may_be_cut(with_rows: Array, n_frames: int) -> bool:
    """Whether nearly every frame has a row, apart from a long start or end."""
    if not len(with_rows):
        return False
    span = with_rows[-1] + 1 - with_rows[0]
    return bool(len(with_rows) >= _NEARLY_ALL * span and n_frames - span > _LONG_END * n_frames)


def settled(
    recordings: Sequence[Recording], suspects: Sequence[Recording], *, ends_are_known: bool
) -> tuple[list[Recording], list[str]]:
    """All `recordings`, without the frames after the end of a table that was cut short; and the warnings.

    A table counts as cut only if the detector is seen to give a row for an animal whatever it does. Otherwise one long
    bout from the start of a video would pass for a cut table, and get a share of 100%.
    """
    if not suspects:
        return list(recordings), []
    always_finds = 2 * sum(map(_is_full, recordings)) > len(recordings)
    cut = {
        recording: _up_to_last_row(recording)
        for recording in suspects
        if not ends_are_known and _starts_at_once(recording) and (always_finds or _n_classes(recording) > 1)
    }
    warnings: list[str] = []
    if cut:
        cause = (
            f"The rows of {some_of([it.origin for it in cut])} fill nearly every frame and then stop, as when an "
            "analysis is cut short. The frames after them count as missing."
        )
        remedy = Remedy(
            "If they were analysed and are empty, give {--frames} 0:{frames}.",
            action="detect_again",
            frames=max(len(it.covered) for it in recordings),
        )
        warnings.append(Message(cause, remedy))
    if doubtful := [it.origin for it in suspects if it not in cut]:
        cause = f"The rows begin late or end early in {some_of(doubtful)}. The frames outside them count as empty."
        remedy = Remedy("If they were not analysed, leave them out with {--frames}.", action="detect_again")
        warnings.append(Message(cause, remedy))
    return [cut.get(recording, recording) for recording in recordings], warnings


def _n_classes(recording: Recording) -> int:
    return len(np.unique(recording.rows["class_id"]))


def _is_full(recording: Recording) -> bool:
    return 0 < _NEARLY_ALL * recording.n_analysed <= len(np.unique(recording.rows["frame"]))


def _starts_at_once(recording: Recording) -> bool:
    """An analysis begins at the first frame, so rows that begin late show that frames can be empty."""
    before = recording.covered[: recording.rows["frame"].min()] if len(recording.rows) else recording.covered
    return bool(before.sum() <= _LONG_END / 2 * recording.n_analysed)


def _up_to_last_row(recording: Recording) -> Recording:
    covered = recording.covered.copy()
    covered[recording.rows["frame"].max() + 1 :] = False
    return replace(recording, covered=covered, n_analysed=int(covered.sum()))
