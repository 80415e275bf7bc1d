"""The edits of one event in a regions run, and their scores.

A region's `label` is its place in the layout. A set of regions is an integer, with the bit `1 << label` for each.
"""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterable

import numpy as np

from whybox import Edit, Outcome, Subject
from whybox.arena import difference, floor_colour
from whybox.arrays import Array, Image
from whybox.geometry import pixel_rect
from whybox.matching import LOST
from whybox_study import background
from whybox_study.regions.floor import Control, bare_floor, control_for, other_lights
from whybox_study.regions.layout import Layout
from whybox_study.regions.positions import Scene
from whybox_study.regions.results import BACKGROUND, BUILT_IN, KINDS, SURROUND, Kind
from whybox_study.regions.settings import RegionSettings
from whybox_study.regions.shapes import bounds, centre_of
from whybox_study.regions.subsets import Hider, coalitions

MAX_PLAYERS = 10
"""Shapley values need a score for each choice among the players."""


class RegionEdits:
    """Making one scores the frame with sets of regions hidden, with their controls hidden, and in other light.

    Attributes:
        present: The labels of the regions that are on the frame.
        everything: The set of those regions.
        of_kind: The set of each kind.
        players: The sets that get a Shapley value each.
        change: For each pixel, the grey levels by which hiding changes it.
        set_outcomes: By the set that was hidden.
        control_outcomes: By the label of each region that has room for a control.
        bare_outcomes: By the label of each region that has none, with its own bare floor hidden.
        light_outcomes: By the name of the light.
        scored: The outcomes of the sets and the controls.
    """

    def __init__(self, subject: Subject, settings: RegionSettings, scene: Scene, layout: Layout) -> None:
        self.subject = subject
        self.settings = settings
        self.scene = scene
        self.layout = layout

        self.present = [label for label, region in enumerate(layout.regions) if not region.missing]
        self.everything = _set_of(self.present)
        self.of_kind = {kind: self._set_of_kind(kind) for kind in KINDS}
        self.players = self._players()

        height, width = layout.labels.shape
        self._whole_frame = (0, 0, width, height)
        self.animal_fill = np.ascontiguousarray(subject.hide(self._whole_frame).pixels)
        self.arena_fill = self._arena_fill()
        fill = np.where(self.mask(self.of_kind["arena"])[..., None], self.arena_fill, self.animal_fill)
        self.change = difference(subject.frame, fill)
        self.hider = Hider(subject, layout.labels, fill, self.change > 0)

        colour = floor_colour(subject.frame, scene.target, scene.others)
        self._bare = bare_floor(subject.frame, colour, self.mask(self.named(SURROUND, BACKGROUND)))
        self.controls = {label: self._control(label) for label in self.present}

        self.scorer = subject.scorer_on()
        self.reference = self.scorer.reference_score
        self.control_outcomes = self._score_controls()
        self.bare_outcomes = self._score_bare_parts()
        self.light_outcomes = self.score_frames(other_lights(subject.frame))
        self.set_outcomes = self._score_sets()
        self.scored = [*self.set_outcomes.values(), *self.control_outcomes.values()]

    def named(self, *names: str) -> int:
        """The set of the regions with these names."""
        return _set_of(label for label in self.present if self.layout.regions[label].name in names)

    def all_but(self, regions: int) -> int:
        return self.everything ^ regions

    def mask(self, regions: int) -> Array:
        """The pixels of a set."""
        is_in_set = np.array([bool(regions >> label & 1) for label in range(len(self.layout.regions))])
        return np.asarray(is_in_set[self.layout.labels])

    def outcome(self, hidden: int) -> Outcome:
        """With this set hidden. A set whose hiding changes no pixel has the outcome of the unchanged frame."""
        return self.set_outcomes.get(hidden & self.hider.effective, self.scorer.noop)

    def counts_as_zero(self, outcome: Outcome) -> bool:
        """Only a confidence is known to be low when the target is lost. A logit's 0 would mean one half."""
        return outcome.status in LOST and self.settings.lost_as_zero and self.settings.score == "confidence"

    def value(self, outcome: Outcome) -> float | None:
        return 0.0 if self.counts_as_zero(outcome) else outcome.score

    def lost(self, outcome: Outcome | None) -> float | None:
        """The reference score minus the outcome's."""
        value = self.value(outcome) if outcome else None
        return None if value is None else self.reference - value

    def kept(self, shown: int) -> float | None:
        """The score with all but this set hidden."""
        return self.value(self.outcome(self.all_but(shown)))

    def score_hidden(self, mask: Array, kind: Kind) -> Outcome:
        """With any pixels hidden, as those of a region of this kind are."""
        (outcome,) = self.scorer([self._edit(mask, kind)])
        return outcome

    def score_frames(self, frames: Iterable[tuple[str, Image]]) -> dict[str, Outcome]:
        """With each of these named pictures in place of the frame."""
        edits = {name: Edit(self._whole_frame, image) for name, image in frames}
        return dict(zip(edits, self.scorer(edits.values()), strict=True))

    def _set_of_kind(self, kind: Kind) -> int:
        return _set_of(label for label in self.present if self.layout.regions[label].kind == kind)

    def _players(self) -> list[int]:
        """Each region. Where those are too many, the named ones and the rest."""
        singles = [1 << label for label in self.present]
        rest = self.named(*BUILT_IN)
        named = [single for single in singles if not single & rest]
        if not self.settings.shapley or len(named) > MAX_PLAYERS:
            return []
        if len(singles) <= MAX_PLAYERS or not rest:
            return singles
        return [*named, rest]

    def _arena_fill(self) -> Image:
        """The empty arena cannot hide the arena: a mark that is always there is in it too."""
        if self.settings.baseline != background.BACKGROUND.name:
            return self.animal_fill
        colour = floor_colour(self.animal_fill, self.scene.target, self.scene.others)
        return np.full_like(self.animal_fill, colour)

    def _control(self, label: int) -> Control:
        """Each event draws anew, so that over events the places lie on all sides of the animal."""
        name = self.layout.regions[label].name
        target_rect = pixel_rect(self.scene.target.box, self.subject.frame.shape)
        random = np.random.default_rng((self.settings.seed, zlib.crc32(name.encode()), *target_rect))
        return control_for(self.layout.labels == label, self._bare, centre_of(self.scene.target), random)

    def _edit(self, mask: Array, kind: Kind) -> Edit:
        rect = bounds(mask)
        x0, y0, x1, y1 = rect
        window = np.s_[y0:y1, x0:x1]
        fill = self.arena_fill if kind == "arena" else self.animal_fill
        return Edit(rect, np.where(mask[window][..., None], fill[window], self.subject.frame[window]))

    def _score_masks(self, masks: dict[int, Array]) -> dict[int, Outcome]:
        """Each mask is hidden as the region of its label is."""
        edits = (self._edit(mask, self.layout.regions[label].kind) for label, mask in masks.items())
        return dict(zip(masks, self.scorer(edits), strict=True))

    def _score_controls(self) -> dict[int, Outcome]:
        masks = {label: control.mask for label, control in self.controls.items() if control.match != "no room"}
        return self._score_masks(masks)

    def _score_bare_parts(self) -> dict[int, Outcome]:
        without_control = [label for label, control in self.controls.items() if control.match == "no room"]
        masks = {label: self._bare & (self.layout.labels == label) for label in without_control}
        return self._score_masks({label: mask for label, mask in masks.items() if mask.any()})

    def _score_sets(self) -> dict[int, Outcome]:
        """Each region and each kind, hidden alone and shown alone, and each choice among the players."""
        hidden = [self.everything, *(1 << label for label in self.present), *self.of_kind.values()]
        wanted = [*hidden, *map(self.all_but, hidden), *coalitions(self.players)]
        sets = {regions & self.hider.effective for regions in wanted} - {0}
        total = len(sets) + len(self.control_outcomes)
        done = itertools.count(1)

        def count_one() -> None:
            self.subject.progress("patches", next(done), total)

        for _ in self.control_outcomes:
            count_one()
        return self.hider.score(sets, count_one)


def _set_of(labels: Iterable[int]) -> int:
    return sum(1 << label for label in labels)
