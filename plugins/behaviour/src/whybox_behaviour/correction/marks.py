"""The marked frames of a sample that whybox has drawn, if they can correct these videos."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

import whybox
from whybox.errors import Message, Remedy, WhyboxError
from whybox.text import counted, some_of
from whybox_behaviour.correction.sample import Sample, StoredVideo
from whybox_behaviour.detections.recording import Detections, Recording


class Mark(NamedTuple):
    """A frame that had this `chance` to be drawn, and whether it `shows` the behaviour."""

    video_id: str
    frame: int
    chance: float
    shows: bool


@dataclass(frozen=True)
class Marks:
    """The marks for one class. `design` is `drawn` by whybox, `random` over all frames, or random in `each video`."""

    folder: Path
    design: str
    frames: list[Mark]
    warnings: list[str] = field(default_factory=list)


def marks_of(sample: Sample, detections: Detections) -> Marks:
    """Only a round whose frames are all marked counts. People tend to mark the easy frames, or the yes, first."""
    with contextlib.suppress(WhyboxError):  # a folder that cannot be written to can still be used
        sample.keep_answers()
    project = whybox.Project.open(detections.root)
    outside = [
        recording.name
        for recording in detections.analysed
        if not _was_drawn_from(sample.record.videos.get(recording.source_id), recording, project)
    ]
    if outside:
        remedy = Remedy(
            "Choose its videos with {--video}, or {--draw} a new sample into another {--labels} folder.",
            action="draw_afresh",
        )
        cause = f"The sample in {sample.folder} was not drawn from all frames of {some_of(outside)}."
        return Marks(sample.folder, "drawn", [], [Message(f"{cause} So it corrects nothing.", remedy)])

    unmarked = sample.unmarked
    complete = [chances for chances in sample.record.rounds if not unmarked or len(chances) < unmarked[0].number]
    chances = complete[-1] if complete else []
    frames = [
        Mark(it.video_id, it.frame, chance, bool(it.answer)) for it, chance in zip(sample.frames, chances, strict=False)
    ]
    if not unmarked:
        return Marks(sample.folder, "drawn", frames)
    effect = f"only the first {len(frames)} are used" if frames else f"{sample.class_name} is not corrected"
    cause = f"{sample.folder} has {counted(len(unmarked), 'frame')} still to mark, so {effect}."
    remedy = Remedy("Move each picture into yes or no.", action="mark_frames")
    if not all(frame.picture for frame in unmarked):
        remedy = Remedy(
            "Make the lacking pictures again with {--draw} {count}.", action="mark_frames", count=len(sample.frames)
        )
    return Marks(sample.folder, "drawn", frames, [Message(cause, remedy)])


def _was_drawn_from(stored: StoredVideo | None, recording: Recording, project: whybox.Project) -> bool:
    if stored is None or stored.quick_id != project.sources[recording.source_id].quick_id:
        return False
    had_a_chance = np.zeros(len(recording.covered), bool)
    for first, last in stored.covered:
        had_a_chance[first : last + 1] = True
    return bool(had_a_chance[recording.covered].all())
