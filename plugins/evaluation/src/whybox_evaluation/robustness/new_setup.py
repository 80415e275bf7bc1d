"""Where the videos of a new set-up lie on the curves of brightness, defocus and magnification."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import whybox
from whybox.arrays import Image
from whybox.media import GivenLevels, list_recordings
from whybox.progress import Progress
from whybox.study.lookup import named_paths
from whybox_evaluation.inputs import Source, existing_path
from whybox_evaluation.readers.folder import nothing_in
from whybox_evaluation.robustness import effects, measures
from whybox_evaluation.robustness.cells import Cell
from whybox_evaluation.robustness.changes import BUILT_IN
from whybox_evaluation.robustness.common_scale import CommonScale
from whybox_evaluation.robustness.frames import Frames, evenly, still_recordings, video_recordings

AXES = {"brightness": "brightness", "defocus": "defocus", "magnification": "animal size"}
"""By the change on whose curve each lies."""
SAMPLE = 8
"""Frames of each new video."""
_OWN_SAMPLE = 24
_SURE = 0.8
"""Animals are measured only where the detector reaches this share of its usual best score."""
_SAME = {"brightness": 0.1, "defocus": 1.0, "magnification": 0.15}
"""A smaller difference is within the error of the measurement."""
_WORDS = {
    "holds": "where the detector still works",
    "fails": "where the detector fails",
    "usual": "as in a part of the tested frames",
    "between": "between a strength at which it works and one at which it fails",
    "beyond": "beyond a strength at which the detector fails",
    "untested": "outside the strengths that were judged",
}


@dataclass(frozen=True)
class Placed:
    """One video, or one folder's images. Both mappings go by the keys of `AXES`."""

    name: str
    strengths: dict[str, float | None]
    """The strength that would make the tested frames like these. None if it could not be measured."""
    statuses: dict[str, str]

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, **self.strengths, "statuses": self.statuses}

    def amount(self, axis: str) -> str:
        strength = self.strengths[axis]
        digits = 1 if axis == "defocus" else 2
        return "not measured" if strength is None else BUILT_IN[axis].amount(f"{strength:.{digits}f}")

    def where(self, axis: str) -> str:
        return _WORDS.get(self.statuses[axis], "")

    def in_words(self, axis: str) -> str:
        return ", ".join(filter(None, [self.amount(axis), self.where(axis)]))


def open_new(given: Source | Sequence[Source] | None, levels: GivenLevels) -> dict[str, Frames]:
    """A few frames of each video, and of the images of each folder, by name."""
    videos = []
    found = {}
    for path in map(existing_path, named_paths(given)):
        if not path.is_dir():
            videos.append(path)
            continue
        listed = list_recordings(path)
        if not (listed.videos or listed.images):
            raise nothing_in(path, "videos or images")
        videos += listed.videos
        if listed.images:
            images = [listed.images[place] for place in evenly(len(listed.images), SAMPLE)]
            found[path] = still_recordings([image.name for image in images], images, levels)
    for path in videos:
        found[path] = video_recordings([path], levels)
    is_unique = len({path.name for path in found}) == len(found)
    return {path.name if is_unique else str(path): Frames.sampled(its, SAMPLE) for path, its in found.items()}


def place(
    new: dict[str, Frames],
    frames: Frames,
    model: whybox.Model,
    cells: Sequence[Cell],
    levels: GivenLevels,
    progress: Progress,
) -> tuple[list[Placed], list[str]]:
    """With any warnings. `frames` are those of the sweep, whose `cells` these are."""
    if not new:
        return [], []
    scale = CommonScale(frames, levels)
    usual = _Usual(frames, replace(model, warns_of_cap=False))
    placed = []
    for name, its_frames in new.items():
        rescaled = scale.frames(name, its_frames)
        strengths = usual.strengths(rescaled or its_frames)
        if rescaled is None:
            strengths["brightness"] = None
        statuses = {axis: _status(axis, strengths[axis], cells) for axis in AXES}
        if statuses["brightness"] != "holds" and usual.has_brightness(strengths["brightness"]):
            statuses["brightness"] = "usual"
        placed.append(Placed(name, strengths, statuses))
        progress("new videos", len(placed), len(new))
    return placed, scale.warnings()


class _Usual:
    """The medians of the frames on which the sweep was made."""

    def __init__(self, frames: Frames, model: whybox.Model) -> None:
        self._model = model
        sizes = sorted(recording.size for recording in frames.recordings for _ in recording.taken)
        self._size = sizes[len(sizes) // 2]
        sample = [self._as_seen(frame) for _, frame in frames.read(set(evenly(len(sizes), _OWN_SAMPLE)))]
        self._levels = [effects.mean_level(frame) for frame in sample]
        self._level = _median(self._levels)
        self._ladder = [_median(blurs) for blurs in zip(*map(measures.blur_ladder, sample), strict=True)]
        seen = measures.sightings(model, sample, self._size, zooms=[1])
        self._score = _median([each.score for each in seen])
        self._width = _median([each.width for each in seen])

    def has_brightness(self, factor: float | None) -> bool:
        """Whether a tenth of the frames are at least as far out. The curve then says little, as it moves them all."""
        low, high = np.quantile(self._levels, (0.1, 0.9))
        return factor is not None and bool(low <= factor * self._level <= high)

    def _as_seen(self, frame: Image) -> Image:
        """A detector brings every frame to one size, unless it works on tiles."""
        return frame if self._model.adapter.options.tile else effects.resized(frame, max(self._size) / max(frame.shape))

    def strengths(self, frames: Frames) -> dict[str, float | None]:
        sample = [self._as_seen(frame) for _, frame in frames.read()]
        brightness = _median([effects.mean_level(frame) for frame in sample]) / (self._level or math.nan)
        defocus = measures.defocus_like(_median([measures.edge_blur(frame) for frame in sample]), self._ladder)
        size = math.nan
        if brightness > 0:
            size = self._animal_size([effects.brightness(frame, 1 / brightness) for frame in sample])
        measured = zip(AXES, (brightness, defocus, size), strict=True)
        return {axis: value if math.isfinite(value) else None for axis, value in measured}

    def _animal_size(self, sample: Sequence[Image]) -> float:
        """The detector may be blind at the new size, so it looks for the animals at several zooms."""
        seen = measures.sightings(self._model, sample, self._size, measures.ZOOMS)
        sure = [each.width for each in seen if each.score >= _SURE * self._score]
        return _median(sure) / self._width if 2 * len(sure) >= len(sample) else math.nan


def _median(values: Sequence[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return float(np.median(known)) if known else math.nan


def _status(axis: str, strength: float | None, cells: Sequence[Cell]) -> str:
    """From the nearest strengths on both sides."""
    if strength is None:
        return "not_measured"
    neutral = BUILT_IN[axis].neutral or 0
    tried = {neutral: "holds"}
    for cell in cells:
        if cell.step.change and cell.step.change.name == axis and cell.overall.status != "unclear":
            tried[cell.step.strength] = str(cell.overall.status)
    distance = abs(strength - neutral)
    its_side = {abs(key - neutral): said for key, said in tried.items() if (key - neutral) * (strength - neutral) >= 0}
    nearer = its_side[max(key for key in its_side if key <= distance)]
    if farther := [key for key in its_side if key >= distance]:
        if its_side[min(farther)] == nearer:
            return nearer
    elif nearer == "fails":
        return "beyond"
    if distance < _SAME[axis] and nearer == "holds":
        return "holds"
    return "between" if farther else "untested"
