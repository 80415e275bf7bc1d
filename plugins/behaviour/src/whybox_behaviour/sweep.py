"""The read-outs under other thresholds and other smoothing, and whether each conclusion survives them."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from whybox_behaviour.animals import Animal, Cast
from whybox_behaviour.bouts import Bouts, ReadOuts, Rule, read_outs
from whybox_behaviour.detections.recording import Detections
from whybox_behaviour.groups import Comparison, GroupValue, comparisons, group_values

SETTINGS = ("threshold", "min_bout", "max_gap")
_THRESHOLDS = [step / 20 for step in range(1, 20)]
_SECONDS = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0)
_LONGEST_OF_A_VIDEO = 0.25
"""Smoothing over a larger share of the usual video would leave nothing to measure."""
_LEAST_LEFT = 0.1
"""No conclusion could survive a value that leaves less of the behaviour than this part, so it does not count."""


class Step(NamedTuple):
    """The results with one setting changed to `value`. `share` is the mean over the videos."""

    setting: str
    value: float
    share: float
    groups: list[GroupValue]
    comparisons: list[Comparison]


class Survival(NamedTuple):
    """Of one comparison: from which value of a setting to which its conclusion stays, and what was tried."""

    first: str
    second: str
    read_out: str
    conclusion: str
    setting: str
    tried_from: float
    tried_to: float
    holds_from: float
    holds_to: float
    other_conclusions: str
    """Those that other values give, separated by spaces."""

    @property
    def survives(self) -> bool:
        return not self.other_conclusions


class Traces:
    """One class in each video and in each animal, from which any rule gives the read-outs."""

    def __init__(self, detections: Detections, cast: Cast, class_id: int) -> None:
        self._videos = {recording: recording.trace(class_id) for recording in detections.recordings}
        self._cast = cast
        parts = [part for of_animal in cast.parts.values() for part in of_animal if part.tracks is not None]
        self._parts = {part: part.recording.trace(class_id, part.tracks) for part in parts}

    @property
    def highest(self) -> float:
        return max(float(trace.scores.max(initial=0)) for trace in self._videos.values())

    def bouts(self, rule: Rule) -> tuple[list[Bouts], dict[Animal, list[Bouts]]]:
        """Those of each video, and those of each animal in each of its videos."""
        videos = {recording: Bouts.of(recording, trace, rule) for recording, trace in self._videos.items()}
        of_parts = {part: Bouts.of(part.recording, trace, rule) for part, trace in self._parts.items()}
        animals = {
            animal: [of_parts[part] if part in of_parts else videos[part.recording] for part in parts]
            for animal, parts in self._cast.parts.items()
        }
        return list(videos.values()), animals


def mean_share(videos: Sequence[ReadOuts]) -> float:
    return float(np.mean([video.share for video in videos if video.share is not None]))


def sweep(detections: Detections, traces: Traces, rule: Rule, unit: str) -> list[Step]:
    """Each setting is changed in turn, while the other two stay as they are."""
    steps = []
    for setting, values in _values(detections, traces, rule).items():
        for value in values:
            videos, of_animals = traces.bouts(dataclasses.replace(rule, **{setting: value}))
            animals = {animal: read_outs(parts) for animal, parts in of_animals.items()}
            share = mean_share([read_outs([bouts]) for bouts in videos])
            compared = comparisons(animals, unit, tests=False)
            steps.append(Step(setting, value, share, group_values(animals, unit), compared))
    return steps


def _values(detections: Detections, traces: Traces, rule: Rule) -> dict[str, list[float]]:
    """Only those that can make a difference, and at which something is still detected."""
    highest = traces.highest
    thresholds = [value for value in _THRESHOLDS if detections.floor - 1e-9 <= value < highest - 1e-6]
    frame_s = min(recording.frame_s for recording in detections.analysed)
    longest = _LONGEST_OF_A_VIDEO * np.median([recording.covered_before[-1] for recording in detections.analysed])
    seconds = [0.0, *(value for value in _SECONDS if 0.99 * frame_s <= value <= longest)]
    tried = {"threshold": thresholds, "min_bout": seconds, "max_gap": seconds}
    return {setting: sorted({*values, getattr(rule, setting)}) for setting, values in tried.items()}


def survivals(steps: Sequence[Step], rule: Rule) -> list[Survival]:
    """For each comparison that has a conclusion, and each setting."""
    found = []
    for setting in SETTINGS:
        of_setting = [step for step in steps if step.setting == setting]
        chosen = next(step for step in of_setting if step.value == getattr(rule, setting))
        usable = [step for step in of_setting if step.share >= _LEAST_LEFT * chosen.share]
        for place, row in enumerate(chosen.comparisons):
            if row.conclusion != "unknown":
                conclusions = {step.value: step.comparisons[place].conclusion for step in usable}
                found.append(_survival(row, setting, chosen.value, conclusions))
    return found


def _survival(row: Comparison, setting: str, chosen: float, conclusions: Mapping[float, str]) -> Survival:
    """A value that leaves too few animals with a bout says nothing either way."""
    tried = [value for value, conclusion in conclusions.items() if conclusion != "unknown"]
    changed = [value for value in tried if conclusions[value] != row.conclusion]
    below = max((value for value in changed if value < chosen), default=-np.inf)
    above = min((value for value in changed if value > chosen), default=np.inf)
    holds = [value for value in tried if below < value < above]
    others = " ".join(sorted({conclusions[value] for value in changed}))
    reach = (tried[0], tried[-1], holds[0], holds[-1])
    return Survival(row.first, row.second, row.read_out, row.conclusion, setting, *reach, others)
