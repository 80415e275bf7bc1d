"""All the edits of one event in a regions run, and the numbers that follow from their scores."""

from __future__ import annotations

import itertools
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from whybox import Edit, Outcome, Result, Subject
from whybox.arena import box_of, difference, floor_colour
from whybox.arrays import Array, Image
from whybox.geometry import pixel_rect
from whybox.matching import STATUSES
from whybox_study import background
from whybox_study.presence.cutouts import cut_out
from whybox_study.presence.evidence import Clues
from whybox_study.regions.division import Division
from whybox_study.regions.floor import bare_floor, control_for, mean_distance, other_lights
from whybox_study.regions.light_test import relit_frames
from whybox_study.regions.move_test import MovingTest
from whybox_study.regions.results import (
    BACKGROUND,
    BUILT_IN,
    KINDS,
    OTHER_ARENA,
    REST_OF_TARGET,
    SURROUND,
    TARGET,
    BoxContent,
    EventRegions,
    Kind,
    KindResult,
    RegionResult,
)
from whybox_study.regions.settings import RegionSettings
from whybox_study.regions.shapes import bounds, centre_of, outline
from whybox_study.regions.subsets import Hider, coalitions, shapley_values

MAX_PLAYERS = 10
_VISIBLE = 4
"""Grey levels by which a pixel must change to count as changed."""
_LOST = ("class_changed", "unmatched", "disappeared")


class Trial:
    """Making one scores the edits."""

    def __init__(self, subject: Subject, settings: RegionSettings, division: Division, clues: Clues | None) -> None:
        self.subject, self.settings, self.division, self.clues = subject, settings, division, clues
        self.scene = scene = division.scene
        self.layout = layout = division.layout
        self.present = [label for label, region in enumerate(layout.regions) if not region.missing]
        self.everything = sum(1 << label for label in self.present)
        self.of_kind = {
            kind: sum(1 << label for label in self.present if layout.regions[label].kind == kind) for kind in KINDS
        }
        self.fills = self._fills()
        arena = self._mask(self.of_kind["arena"])
        fill = np.where(arena[..., None], self.fills["arena"], self.fills["animals"])
        self.change = difference(subject.frame, fill)
        self.hider = Hider(subject, layout.labels, fill, self.change > 0)
        self.players = self._players()
        colour = floor_colour(subject.frame, scene.target, scene.others)
        self.bare = bare_floor(subject.frame, colour, self._mask(self._named(SURROUND, BACKGROUND)))
        self.controls = dict(zip(self.present, self._controls(), strict=True))
        self.scorer = subject.scorer_on()
        self.reference = self.scorer.reference_score
        self._score()

    def _mask(self, regions: int) -> Array:
        return np.array([bool(regions >> label & 1) for label in range(len(self.layout.regions))])[self.layout.labels]

    def _named(self, *names: str) -> int:
        return sum(1 << label for label in self.present if self.layout.regions[label].name in names)

    def _fills(self) -> dict[str, Image]:
        """The empty arena cannot hide the arena: a mark that is always there is in it too."""
        height, width = self.subject.frame.shape[:2]
        fill = arena = np.ascontiguousarray(self.subject.hide((0, 0, width, height)).pixels)
        if self.settings.baseline == background.BACKGROUND.name:
            arena = np.full_like(fill, floor_colour(fill, self.scene.target, self.scene.others))
        return {"animals": fill, "arena": arena}

    def _players(self) -> list[int]:
        """Each region. Where those are too many, the named ones and the rest."""
        players, rest = [1 << label for label in self.present], self._named(*BUILT_IN)
        named = [player for player in players if not player & rest]
        if not self.settings.shapley or len(named) > MAX_PLAYERS:
            return []
        return players if len(players) <= MAX_PLAYERS or not rest else [*named, rest]

    def _controls(self) -> Iterator[tuple[Any, Array]]:
        for label in self.present:
            random = self._random(self.layout.regions[label].name)
            yield control_for(self.layout.labels == label, self.bare, centre_of(self.scene.target), random)

    def _random(self, purpose: str) -> np.random.Generator:
        """Each event draws anew, so that over events the places lie on all sides of the animal."""
        place = pixel_rect(self.scene.target.box, self.subject.frame.shape)
        return np.random.default_rng((self.settings.seed, zlib.crc32(purpose.encode()), *place))

    def _edit(self, mask: Array, kind: Kind) -> Edit:
        """A mask hidden as regions of this kind are."""
        x0, y0, x1, y1 = rect = bounds(mask)
        fill, window = self.fills["arena" if kind == "arena" else "animals"], np.s_[y0:y1, x0:x1]
        return Edit(rect, np.where(mask[window][..., None], fill[window], self.subject.frame[window]))

    def _on_floor(self, masks: dict[int, Array]) -> dict[int, Outcome]:
        edits = (self._edit(mask, self.layout.regions[label].kind) for label, mask in masks.items())
        return dict(zip(masks, self.scorer(edits), strict=True))

    def _lost_by_hiding(self, mask: Array, kind: Kind) -> float | None:
        (outcome,) = self.scorer([self._edit(mask, kind)])
        return self._lost(outcome)

    def _score(self) -> None:
        parts = [self.everything, *(1 << label for label in self.present), *self.of_kind.values()]
        asked = [*parts, *(self.everything ^ part for part in parts), *coalitions(self.players)]
        sets = {regions & self.hider.effective for regions in asked} - {0}
        controlled = {label: mask for label, (how, mask) in self.controls.items() if how != "no room"}
        done, total = itertools.count(1), len(sets) + len(controlled)

        def tick() -> None:
            self.subject.progress("patches", next(done), total)

        self.control_outcomes = self._on_floor(controlled)
        own = {label: self.bare & (self.layout.labels == label) for label in self.present if label not in controlled}
        self.bare_outcomes = self._on_floor({label: mask for label, mask in own.items() if mask.any()})
        self.light_outcomes = self._on_frames(other_lights(self.subject.frame))
        for _ in controlled:
            tick()
        self.outcomes = self.hider.score(sets, tick)
        self.scored = [*self.outcomes.values(), *self.control_outcomes.values()]

    def _box_content(self) -> BoxContent | None:
        presence = self.division.presence
        if presence is None:
            return None
        doubtful_lost = None
        if presence.doubtful is not None:
            doubtful = presence.doubtful & self._mask(self._named(TARGET, REST_OF_TARGET))
            doubtful_lost = self._lost_by_hiding(doubtful, "target") if doubtful.any() else None
        return BoxContent(
            holds=presence.holds,
            evidence=presence.evidence,
            why=presence.why,
            outline=[] if presence.silhouette is None else outline(presence.silhouette),
            doubtful_lost=doubtful_lost,
        )

    def _moves(self) -> dict[str, float | None]:
        finder, presence = self.division.finder, self.division.presence
        if finder is None or presence is None or self.clues is None or presence.holds == "none":
            return {}
        animal, vacated = cut_out(finder, self.scene.target, presence)
        if animal is None:
            return {}
        lost = {name: self._lost(outcome) for name, outcome in self._on_frames(relit_frames(finder, animal)).items()}
        test = MovingTest(self.subject, finder, animal, vacated)
        return lost | test.moves(self.clues.partner)

    def _on_frames(self, frames: Iterable[tuple[str, Image]]) -> dict[str, Outcome]:
        height, width = self.layout.labels.shape
        edits = {name: Edit((0, 0, width, height), image) for name, image in frames}
        return dict(zip(edits, self.scorer(edits.values()), strict=True))

    def _outcome(self, hidden: int) -> Outcome:
        return self.outcomes.get(hidden & self.hider.effective, self.scorer.noop)

    def _as_zero(self, outcome: Outcome) -> bool:
        """Only a confidence is known to be low when the target is lost. A logit's 0 would mean one half."""
        return outcome.status in _LOST and self.settings.lost_as_zero and self.settings.score == "confidence"

    def _value(self, outcome: Outcome) -> float | None:
        return 0.0 if self._as_zero(outcome) else outcome.score

    def _lost(self, outcome: Outcome | None) -> float | None:
        value = self._value(outcome) if outcome else None
        return None if value is None else self.reference - value

    def _together(self, regions: int) -> dict[str, Any]:
        mask = self._mask(regions)
        return {
            "area_px": int(np.count_nonzero(mask)),
            "changed_px": int(np.count_nonzero(mask & (self.change > _VISIBLE))),
            "lost": self._lost(self._outcome(regions)),
            "kept": self._value(self._outcome(self.everything ^ regions)),
        }

    def _shapley(self) -> dict[int, float]:
        worth = [self._value(self._outcome(self.everything ^ shown)) for shown in coalitions(self.players)]
        if not self.players or None in worth:
            return {}
        return dict(zip(self.players, shapley_values(np.array(worth)).tolist(), strict=True))

    def _region(self, label: int, shapley: dict[int, float]) -> RegionResult:
        placed, centre = self.layout.regions[label], centre_of(self.scene.target)
        if placed.missing:
            return RegionResult(**vars(placed), outline=[], control_outline=[])
        mask, (how, control) = self.layout.labels == label, self.controls[label]
        far = mean_distance(control, centre)
        return RegionResult(
            **vars(placed),
            **self._together(1 << label),
            shapley=shapley.get(1 << label),
            target_lost=self._as_zero(self._outcome(1 << label)),
            distance_px=mean_distance(mask, centre),
            control=how,
            control_lost=self._lost(self.control_outcomes.get(label)),
            bare_lost=self._lost(self.bare_outcomes.get(label)),
            control_area_px=int(np.count_nonzero(control)),
            control_distance_px=None if math.isnan(far) else far,
            outline=outline(mask),
            control_outline=outline(control),
        )

    def result(self) -> Result:
        shapley, labels, moves = self._shapley(), self.layout.labels, self._moves()
        partner = self.clues and self.clues.partner
        found = EventRegions(
            regions=[self._region(label, shapley) for label in range(len(self.layout.regions))],
            kinds={kind: KindResult(**self._together(regions)) for kind, regions in self.of_kind.items() if regions},
            reference_score=self.reference,
            empty_score=self._value(self._outcome(self.everything)),
            heading=self.layout.heading,
            n_as_zero=sum(map(self._as_zero, self.scored)),
            rest_shapley=shapley[self.players[-1]] if shapley and len(self.players) < len(self.present) else None,
            light={name: self._lost(outcome) for name, outcome in self.light_outcomes.items()},
            box=self._box_content(),
            moves=moves,
            moved_to=partner.name if partner and OTHER_ARENA in moves else None,
            user_hash=self.clues.user_hash if self.clues else None,
        )
        lost = np.array([region.lost for region in found.regions], np.float32)
        hidden = [[regions >> label & 1 for label in range(len(lost))] for regions in self.outcomes]
        near = box_of(self.scene.target, scale=self.settings.surround_scale).bounds
        return Result(
            arrays={
                "lost_map": lost[labels],
                "labels": labels,
                "set_hidden": np.array(hidden, bool).reshape(-1, len(lost)),
                "set_score": np.array([outcome.score for outcome in self.outcomes.values()], np.float64),
                "roi": np.array(pixel_rect(near, labels.shape), np.int32),
            },
            map="lost_map",
            map_definition="For each pixel, the reference score minus the score with its whole region hidden.",
            signed=True,
            scale_label=f"Drop in {self.settings.score} when hidden",
            notes=list(self._notes(found, bool(shapley))),
            columns=self._columns(found),
            rows=list(self._rows()),
            meta=found.to_meta(),
        )

    def _columns(self, found: EventRegions) -> dict[str, Any]:
        statuses, whole = Counter(outcome.status for outcome in self.scored), self._outcome(self.everything)
        columns = {
            "reference_score": self.reference,
            "matching_status": self.scorer.reference.status,
            "noop_delta": self._lost(self.scorer.noop),
            "full_region_score": whole.score,
            "full_region_status": whole.status,
            "n_perturbations": len(self.scored),
            # This cell would say that lost targets were left out.
            "n_counted": None if found.n_as_zero else sum(outcome.score is not None for outcome in self.scored),
            **{f"n_{status}": statuses[status] for status in STATUSES},
        }
        measured = [(it.lost, label) for label, it in enumerate(found.regions) if it.lost is not None]
        if measured:
            drop, label = max(measured)
            columns |= {"delta_score": drop, "max_delta_patch_id": label}
            columns["perturbed_score"] = self._outcome(1 << label).score
        return columns

    def _rows(self) -> Iterator[dict[str, Any]]:
        """As the detector gave them: a lost target has no score here."""
        sets = [(-1, "noop", 0), (len(self.layout.regions), "full_region", self.everything)]
        sets += [(label, "region", 1 << label) for label in self.present]
        sets += [(label, "all_but_region", self.everything ^ 1 << label) for label in self.present]
        edits = [(label, kind, self.hider.rect(hidden), self._outcome(hidden)) for label, kind, hidden in sets]
        edits += [
            (label, "control", bounds(self.controls[label][1]), it) for label, it in self.control_outcomes.items()
        ]
        for label, kind, rect, outcome in edits:
            yield {
                "patch_id": label,
                "kind": kind,
                **dict(zip(("x0", "y0", "x1", "y1"), rect, strict=True)),
                "status": outcome.status,
                "perturbed_score": outcome.score,
                "delta_score": None if outcome.score is None else self.reference - outcome.score,
                "counted": outcome.score is not None,
                "iou": outcome.iou,
            }

    def _notes(self, found: EventRegions, has_shapley: bool) -> Iterator[str]:
        present, total = [region for region in found.regions if region.present], len(self.scored)
        yield from self.division.notes
        if moved := [f"{name} {lost:.3f}" for name, lost in found.moves.items() if lost is not None]:
            yield f"Score lost in the moving test: {', '.join(moved)}."
        if self.settings.baseline in ("floor", background.BACKGROUND.name):
            colour = tuple(self.fills["arena"][0, 0].tolist())
            yield f"The arena is hidden with the floor's colour, BGR {colour}, so that colour itself stays."
        if changes := [(abs(lost), name) for name, lost in found.light.items() if lost is not None]:
            yield "In other light the score changes by up to {:.3f} ({}).".format(*max(changes))
        if names := _listed([region for region in present if not region.changed_px]):
            yield f"Hiding changed no pixel visibly in {names}: a drop of 0 there proves nothing."
        if names := _listed([it for it in present if it.kind == "arena" and it.covered_px > it.area_px / 10]):
            yield f"A part of {names} lies under an animal's box or an earlier region, and counts with that."
        if found.n_as_zero:
            yield f"Re-detection lost the target on {found.n_as_zero} of {total} edited frames; those count as 0."
        if unscored := sum(self._value(outcome) is None for outcome in self.scored):
            yield f"{unscored} of {total} edited frames gave no score, so the numbers that need them are left out."
        if has_shapley and found.rest_shapley is not None:
            yield f"The regions that need no set-up share one Shapley value, {found.rest_shapley:.3g}."
        elif self.settings.shapley and not self.players:
            yield f"There are no Shapley values for more than {MAX_PLAYERS} named regions."


def _listed(regions: Sequence[RegionResult]) -> str:
    return ", ".join(region.name for region in regions)
