"""The corrected share of all videos and of each group, and the corrected differences between groups."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from whybox.arrays import Array
from whybox.study.inference import t_interval
from whybox_behaviour.animals import Animal
from whybox_behaviour.bouts import Bouts, read_outs
from whybox_behaviour.correction.estimator import MIN_MARKS, Estimate
from whybox_behaviour.correction.marks import Mark, Marks
from whybox_behaviour.groups import ALL, SHARES, Comparison, Design, allowing_for, conclusion_of


class CorrectedShare(NamedTuple):
    """The mean over all videos, or over a group's animals. The interval is for the labelling alone."""

    group: str
    n_marked: int
    detector: float
    corrected: float | None = None
    low: float | None = None
    high: float | None = None
    more_needed: int | None = None
    """Frames, for the wanted precision."""


class UnequalError(NamedTuple):
    """By how much more the detector overstates the share in the first group than in the second, in these videos."""

    first: str
    second: str
    difference: float
    low: float
    high: float
    conclusion: str


@dataclass(frozen=True)
class Correction:
    """Of one class. The intervals of the `comparisons` allow for both the animals and the labelling."""

    marks: Marks
    precision: float
    overall: CorrectedShare
    groups: list[CorrectedShare]
    comparisons: list[Comparison]
    unequal_errors: list[UnequalError]


class _Video(NamedTuple):
    """All that a correction needs of one video. `marked` has a row for each mark: shows, score, chance and seconds."""

    seconds: float
    n_frames: int
    share: float
    mean_score: float
    marked: Array

    @classmethod
    def of(cls, bouts: Bouts, class_id: int, marks: Sequence[Mark]) -> _Video:
        recording = bouts.recording
        scores = np.nan_to_num(recording.scores(class_id))
        lengths = np.diff(recording.edges) * recording.covered
        marked = [(it.shows, scores[it.frame], it.chance, lengths[it.frame]) for it in marks if lengths[it.frame]]
        mean_score = float(np.average(scores, weights=lengths))
        share = read_outs([bouts]).share or 0.0
        return cls(lengths.sum(), int(np.count_nonzero(lengths)), share, mean_score, np.reshape(marked, (-1, 4)))


class _Group:
    """Animals that count alike, each with its videos. An animal's share is of all its time."""

    def __init__(self, name: str, animals: Mapping[str, Sequence[_Video]]) -> None:
        self._name = name
        self._animals = animals
        seconds = {key: [video.seconds for video in videos] for key, videos in animals.items()}
        self._mean_scores = np.array([_mean(videos, "mean_score") for videos in animals.values()])
        self.detector = float(np.mean([_mean(videos, "share") for videos in animals.values()]))
        marked = [np.concatenate([video.marked for video in videos]) for videos in animals.values()]
        self._animal_of_mark = np.repeat(np.arange(len(animals)), [len(rows) for rows in marked])
        shows, scores, chances, lengths = np.concatenate(marked).T
        totals = np.array([sum(own) for own in seconds.values()])
        weights = lengths / totals[self._animal_of_mark] / len(animals)
        self.estimate = Estimate(shows, scores, chances, weights, float(self._mean_scores.mean()))

    @property
    def has_enough_marks(self) -> bool:
        return len(self.estimate.shows) >= MIN_MARKS

    def row(self, precision: float) -> CorrectedShare:
        estimate = self.estimate
        row = CorrectedShare(self._name, len(estimate.shows), self.detector)
        if not self.has_enough_marks:
            return row
        low, high = estimate.interval()
        n_frames = sum(video.n_frames for videos in self._animals.values() for video in videos)
        more = estimate.more_needed(precision, n_frames)
        return row._replace(corrected=estimate.share, low=low, high=high, more_needed=more)

    def by_animal(self) -> dict[str, float]:
        """Each is unbiased but noisy. So their spread holds both the animals' and the labelling's."""
        count = len(self._animals)
        corrections = count * np.bincount(self._animal_of_mark, self.estimate.corrections, count)
        return dict(zip(self._animals, (self.estimate.line(self._mean_scores) + corrections).tolist(), strict=True))


def _mean(videos: Sequence[_Video], name: str) -> float:
    return float(np.average([getattr(video, name) for video in videos], weights=[video.seconds for video in videos]))


def correct(
    marks: Marks, class_id: int, bouts: Sequence[Bouts], animal_of: Mapping[str, Animal], unit: str, precision: float
) -> Correction:
    """Each group is corrected by its own marks alone."""
    marks_of = defaultdict(list)
    for mark in marks.frames:
        marks_of[mark.video_id].append(mark)
    videos = {}
    members: dict[str, dict[str, list[_Video]]] = defaultdict(lambda: defaultdict(list))
    for each in bouts:
        video_id = each.recording.source_id
        if each.recording.n_analysed:
            video = _Video.of(each, class_id, marks_of[video_id])
            videos[video_id] = [video]
            animal = animal_of[video_id]
            members[animal.group][animal.unit_id].append(video)
    groups = {name: _Group(name, members[name]) for name in sorted(members) if name}
    comparisons = []
    unequal_errors = []
    pairs = list(itertools.combinations([name for name in groups if groups[name].has_enough_marks], 2))
    for first, second in pairs:
        comparisons.append(_difference(first, second, groups, unit, len(pairs)))
        unequal_errors.append(_unequal_error(first, second, groups))
    rows = [group.row(precision) for group in groups.values()]
    return Correction(marks, precision, _Group(ALL, videos).row(precision), rows, comparisons, unequal_errors)


def _reach_of_difference(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """Below and above, from those of two independent estimates."""
    return math.hypot(first[0], second[1]), math.hypot(first[1], second[0])


def _difference(first: str, second: str, groups: Mapping[str, _Group], unit: str, among: int) -> Comparison:
    ours = groups[first].by_animal()
    theirs = groups[second].by_animal()
    design = Design.of(ours, theirs, unit)
    samples = design.samples(ours, theirs)
    difference = float(samples[0].mean() - sum(sample.mean() for sample in samples[1:]))
    row = design.blank(first, second, "share")._replace(difference=float(np.clip(difference, -1, 1)))
    if not design.name:
        return row

    def interval(among: int) -> tuple[float, float]:
        half = difference - t_interval(*samples, among=among)[0]
        z = scipy.stats.norm.isf(0.025 / among)
        unseen = [(z * np.sqrt(groups[name].estimate.unseen())).tolist() for name in (first, second)]
        below, above = (math.hypot(half, reach) for reach in _reach_of_difference(*unseen))
        return SHARES.of_a_difference.clip((difference - below, difference + above))

    low, high = interval(1)
    row = row._replace(low=low, high=high, conclusion=conclusion_of(low, high))
    return allowing_for(row, among, among == 1 or conclusion_of(*interval(among)) != "unclear")


def _unequal_error(first: str, second: str, groups: Mapping[str, _Group]) -> UnequalError:
    ours = groups[first]
    theirs = groups[second]
    difference = (ours.detector - ours.estimate.share) - (theirs.detector - theirs.estimate.share)
    below, above = _reach_of_difference(theirs.estimate.reach(), ours.estimate.reach())
    low = difference - below
    high = difference + above
    return UnequalError(first, second, difference, low, high, conclusion_of(low, high))
