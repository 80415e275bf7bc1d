"""Where the videos of a new set-up lie on the curves of brightness, defocus and magnification."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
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
from whybox_evaluation.robustness.frames import Frames, evenly, still_recordings, video_recordings

AXES = {"brightness": "brightness", "defocus": "defocus", "magnification": "animal size"}
"""By the change on whose curve each lies."""
SAMPLE = 8
"""Frames of each new video."""
_OWN_SAMPLE = 32
_SURE = 0.8
"""Animals are measured only where the detector reaches this share of its usual best score."""
_SAME = {"brightness": 0.1, "defocus": 1.0, "magnification": 0.1}
"""A smaller difference is within the error of the measurement."""
_WORDS = {
    "holds": "where the detector holds",
    "fails": "where the detector fails",
    "between": "between a strength that holds and one that fails",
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
    new: dict[str, Frames], frames: Frames, model: whybox.Model, cells: Sequence[Cell], progress: Progress
) -> list[Placed]:
    """`frames` are those of the sweep, whose `cells` these are."""
    if not new:
        return []
    usual = _Usual(frames, replace(model, warns_of_cap=False))
    placed = []
    for name, its_frames in new.items():
        strengths = usual.strengths(its_frames)
        placed.append(Placed(name, strengths, {axis: _status(axis, strengths[axis], cells) for axis in AXES}))
        progress("new videos", len(placed), len(new))
    return placed


class _Usual:
    """The medians of the frames on which the sweep was made."""

    def __init__(self, frames: Frames, model: whybox.Model) -> None:
        self._model = model
        sizes = sorted(recording.size for recording in frames.recordings for _ in recording.taken)
        self._size = sizes[len(sizes) // 2]
        levels = []
        blurs = []
        best = []
        for _, frame in frames.read(set(evenly(len(sizes), _OWN_SAMPLE))):
            levels.append(effects.mean_level(frame))
            blurs.append(measures.edge_blur(frame, max(self._size)))
            if detections := model.detect(self._as_seen(frame)):
                best.append(max(detections, key=lambda detection: detection.score))
        self._level = _median(levels)
        self._blur = _median(blurs)
        self._score = sum(detection.score for detection in best) / max(len(best), 1)
        self._animals = {
            class_id: _median([measures.size_of(each) for each in best if each.class_id == class_id])
            for class_id in {detection.class_id for detection in best}
        }

    def _as_seen(self, frame: Image) -> Image:
        """A detector brings every frame to one size, unless it works on tiles."""
        scale = max(self._size) / max(frame.shape)
        if scale == 1 or self._model.adapter.options.tile:
            return frame
        size = [max(round(side * scale), 1) for side in frame.shape[1::-1]]
        return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC))

    def strengths(self, frames: Frames) -> dict[str, float | None]:
        sample = [self._as_seen(frame) for _, frame in frames.read()]
        brightness = _median([effects.mean_level(frame) for frame in sample]) / (self._level or math.nan)
        added = _median([measures.edge_blur(frame, max(frame.shape)) for frame in sample]) - self._blur
        defocus = 2 * math.sqrt(max(added, 0))  # along one axis, a disc's standard deviation is half its radius
        size = math.nan
        if brightness > 0:
            size = self._animal_size([effects.brightness(frame, 1 / brightness) for frame in sample])
        measured = zip(AXES, (brightness, defocus, size), strict=True)
        return {axis: value if math.isfinite(value) else None for axis, value in measured}

    def _animal_size(self, sample: Sequence[Image]) -> float:
        """The detector may be blind at the new size. So it measures at the zoom at which it is most confident."""
        found = measures.best_at_each_zoom(self._model, sample, self._size)
        zoom = max(found, key=lambda zoom: sum(detection.score for detection in found[zoom]))
        sure = [each for each in found[zoom] if each.score >= _SURE * self._score and each.class_id in self._animals]
        if 2 * len(sure) < len(sample):
            return math.nan
        return _median([measures.size_of(each) / self._animals[each.class_id] for each in sure]) / zoom


def _median(values: Sequence[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return float(np.median(known)) if known else math.nan


def _status(axis: str, strength: float | None, cells: Sequence[Cell]) -> str:
    """From the nearest strengths on both sides."""
    if strength is None:
        return "not_measured"
    neutral = BUILT_IN[axis].neutral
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
        return "fails"
    if distance < _SAME[axis] and nearer == "holds":
        return "holds"
    return "between" if farther else "untested"
