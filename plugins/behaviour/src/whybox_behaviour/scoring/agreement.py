"""How well the detector's frames, bouts, onsets and read-outs agree with a person's."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from whybox.arrays import Array
from whybox.study.animals import MIN_ANIMALS
from whybox.study.inference import all_alike, t_interval
from whybox_behaviour.animals import Animal
from whybox_behaviour.bouts import Bouts, ReadOuts, read_outs, runs_of
from whybox_behaviour.groups import READ_OUTS, Comparison, Design, groups_of, of_means
from whybox_behaviour.scoring.frames import Scoring

MEASURES = ("precision", "recall", "kappa", "bout_precision", "bout_recall", "bout_f1", "bout_f1_half")


class Counts(NamedTuple):
    """Frames, by who has the behaviour on them; and bouts."""

    both: int
    detector_only: int
    person_only: int
    neither: int
    detector_bouts: int
    person_bouts: int
    paired: int
    paired_by_half: int
    """Pairs that share at least half of the time which either covers."""

    def measures(self) -> dict[str, float | None]:
        """Those of `MEASURES`. One that would be 0 over 0 is None."""
        detector = self.both + self.detector_only
        person = self.both + self.person_only
        frames = detector + self.person_only + self.neither
        differing_by_chance = detector * (frames - person) + person * (frames - detector)
        differing = frames * (self.detector_only + self.person_only)
        bouts = self.detector_bouts + self.person_bouts
        fractions = [
            (self.both, detector),
            (self.both, person),
            (differing_by_chance - differing, differing_by_chance),
            (self.paired, self.detector_bouts),
            (self.paired, self.person_bouts),
            (2 * self.paired, bouts),
            (2 * self.paired_by_half, bouts),
        ]
        return {name: top / below if below else None for name, (top, below) in zip(MEASURES, fractions, strict=True)}


def total(counts: Sequence[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


@dataclass(frozen=True)
class ScoredVideo:
    """`pairs` has the places of a bout of the detector's and of the person's that go with each other."""

    detector: Bouts
    person: Bouts
    pairs: list[tuple[int, int]]
    counts: Counts

    @classmethod
    def of(cls, detector: Bouts, mask: Array) -> ScoredVideo:
        person = Bouts(detector.recording, *runs_of(np.flatnonzero(mask)))
        kinds = 2 * detector.mask() + mask
        neither, person_only, detector_only, both = np.bincount(kinds[detector.recording.covered], minlength=4).tolist()
        pairs = _pairs(detector, person)
        by_half = sum(overlap >= 0.5 - 1e-9 for overlap in pairs.values())
        counts = Counts(both, detector_only, person_only, neither, len(detector), len(person), len(pairs), by_half)
        return cls(detector, person, sorted(pairs), counts)

    def onset_errors(self) -> Array:
        """How many seconds later the detector begins each paired bout."""
        ours, theirs = np.array(self.pairs, int).reshape(-1, 2).T
        return np.asarray(self.detector.start_s[ours] - self.person.start_s[theirs])


def _pairs(detector: Bouts, person: Bouts) -> dict[tuple[int, int], float]:
    """Overlapping bouts, one to one, with the share of their time that they have in common. The largest goes first."""
    edges = detector.recording.edges
    candidates = []
    lows = np.searchsorted(detector.last, person.first)
    highs = np.searchsorted(detector.first, person.last, "right")
    for theirs, (low, high) in enumerate(zip(lows.tolist(), highs.tolist(), strict=True)):
        for ours in range(low, high):
            starts = (edges[detector.first[ours]], edges[person.first[theirs]])
            stops = (edges[detector.last[ours] + 1], edges[person.last[theirs] + 1])
            candidates.append((float((min(stops) - max(starts)) / (max(stops) - min(starts) or 1)), ours, theirs))
    pairs = {}
    ours_taken = set()
    theirs_taken = set()
    for overlap, ours, theirs in sorted(candidates, key=lambda candidate: -candidate[0]):
        if ours not in ours_taken and theirs not in theirs_taken:
            pairs[ours, theirs] = overlap
            ours_taken.add(ours)
            theirs_taken.add(theirs)
    return pairs


class Measure(NamedTuple):
    """Of all scored videos together, with a jackknife interval over the animals."""

    measure: str
    value: float | None
    low: float | None = None
    high: float | None = None


class Limits(NamedTuple):
    """Bland and Altman's analysis of one read-out: the detector minus the person, for `n` animals that have both."""

    read_out: str
    n: int
    n_one_side_only: int
    bias: float | None = None
    bias_low: float | None = None
    bias_high: float | None = None
    lower_limit: float | None = None
    upper_limit: float | None = None


@dataclass(frozen=True)
class Agreement:
    """Of one class. `animals` has each one's read-outs by the detector and by the person."""

    videos: list[ScoredVideo]
    animals: dict[Animal, tuple[ReadOuts, ReadOuts]]
    measures: list[Measure]
    limits: list[Limits]
    unequal_errors: list[Comparison]
    """Between groups, of the detector's share minus the person's."""

    def onsets(self) -> dict[str, float | None]:
        """The number of paired bouts, and the median, median size and 90th percentile of size of the onsets' error."""
        errors = np.concatenate([video.onset_errors() for video in self.videos])
        figures = [None] * 3
        if len(errors):
            # Without interpolation, at least that share of the onsets is within each size.
            figures = [np.median(errors), *np.quantile(np.abs(errors).round(6), [0.5, 0.9], method="inverted_cdf")]
        names = ("median_s", "median_size_s", "size_90_s")
        return {"n": len(errors), **dict(zip(names, figures, strict=True))}


def agreement(
    scoring: Scoring, class_id: int, bouts: Sequence[Bouts], animal_of: Mapping[str, Animal], unit: str
) -> Agreement | None:
    """None if the person has not scored this class in any analysed video."""
    scored = scoring.bouts.get(class_id, {})
    videos = [
        ScoredVideo.of(each, scoring.mask(class_id, each.recording))
        for each in bouts
        if each.recording.source_id in scored and each.recording.n_analysed
    ]
    if not videos:
        return None
    of_animal = defaultdict(list)
    counts = defaultdict(list)
    for video in videos:
        animal = animal_of[video.detector.recording.source_id]
        of_animal[animal].append(video)
        counts[animal.unit_id].append(video.counts)
    animals = {
        animal: (read_outs([it.detector for it in own]), read_outs([it.person for it in own]))
        for animal, own in of_animal.items()
    }
    measures = _measures([total(own) for own in counts.values()])
    limits = [_limits(read_out, animals) for read_out in READ_OUTS]
    return Agreement(videos, animals, measures, limits, _unequal_errors(animals, unit))


def _measures(animals: list[Counts]) -> list[Measure]:
    whole = total(animals)
    without_each = [Counts(*np.subtract(whole, own).tolist()).measures() for own in animals]
    measures = []
    for name, value in whole.measures().items():
        others = np.array([each[name] for each in without_each], float)
        if value is None or len(animals) < MIN_ANIMALS or np.isnan(others).any() or all_alike(others):
            measures.append(Measure(name, value))
            continue
        half = float(scipy.stats.t.ppf(0.975, len(animals) - 1) * others.std() * np.sqrt(len(animals) - 1))
        measures.append(Measure(name, value, max(value - half, -1 if name == "kappa" else 0), min(value + half, 1)))
    return measures


def paired_values(read_out: str, animals: Mapping[Animal, tuple[ReadOuts, ReadOuts]]) -> Array:
    """A row for each animal: the detector's value and the person's. One that is not known is NaN."""
    return np.array([[getattr(side, read_out) for side in sides] for sides in animals.values()], float)


def _limits(read_out: str, animals: Mapping[Animal, tuple[ReadOuts, ReadOuts]]) -> Limits:
    values = paired_values(read_out, animals)
    unknown = np.isnan(values).sum(axis=1)
    differences = values[unknown == 0, 0] - values[unknown == 0, 1]
    row = Limits(read_out, len(differences), int((unknown == 1).sum()))
    if not len(differences):
        return row
    bias = float(differences.mean())
    if len(differences) < MIN_ANIMALS:
        return row._replace(bias=bias)
    low, high = t_interval(differences)
    reach = 1.96 * float(differences.std(ddof=1))
    return row._replace(bias=bias, bias_low=low, bias_high=high, lower_limit=bias - reach, upper_limit=bias + reach)


def _unequal_errors(animals: Mapping[Animal, tuple[ReadOuts, ReadOuts]], unit: str) -> list[Comparison]:
    errors: dict[str, dict[str, float]] = defaultdict(dict)
    for animal, (detector, person) in animals.items():
        errors[animal.group][animal.unit_id] = (detector.share or 0) - (person.share or 0)
    rows = []
    for first, second in itertools.combinations(groups_of(animals), 2):
        design = Design.of(errors[first], errors[second], unit)
        samples = design.samples(errors[first], errors[second])
        rows.append(of_means(design.blank(first, second, "share"), samples, tests=False))
    return rows
