"""The numbers of one event in a regions run, from the scores of its edits and from moving its animal."""

from __future__ import annotations

import math

import numpy as np

from whybox_study.presence.cutouts import cut_out
from whybox_study.presence.evidence import EventEvidence, Partner
from whybox_study.presence.silhouette import Presence
from whybox_study.regions.division import Division
from whybox_study.regions.edits import RegionEdits
from whybox_study.regions.floor import mean_distance
from whybox_study.regions.light_test import relit_frames
from whybox_study.regions.move_test import MovingTest
from whybox_study.regions.results import (
    OTHER_ARENA,
    REST_OF_TARGET,
    TARGET,
    BoxContent,
    EventRegions,
    KindResult,
    RegionResult,
)
from whybox_study.regions.shapes import centre_of, outline
from whybox_study.regions.subsets import coalitions, shapley_values

_VISIBLE = 4
"""Grey levels by which a pixel must change to count as changed."""


def measure(edits: RegionEdits, division: Division, evidence: EventEvidence | None) -> EventRegions:
    """`evidence` is None if the animal was not looked for."""
    partner = evidence.partner if evidence else None
    shapley = _shapley(edits)
    rest_is_one_player = len(edits.players) < len(edits.present)
    moves = _moves(edits, division, partner)
    return EventRegions(
        regions=[_region(edits, label, shapley.get(1 << label)) for label in range(len(edits.layout.regions))],
        kinds={kind: _hidden_together(edits, regions) for kind, regions in edits.of_kind.items() if regions},
        reference_score=edits.reference,
        empty_score=edits.value(edits.outcome(edits.everything)),
        heading=edits.layout.heading,
        n_as_zero=sum(edits.counts_as_zero(outcome) for outcome in edits.scored),
        rest_shapley=shapley[edits.players[-1]] if shapley and rest_is_one_player else None,
        light={name: edits.lost(outcome) for name, outcome in edits.light_outcomes.items()},
        box=_box_content(edits, division.presence) if division.presence else None,
        moves=moves,
        moved_to=partner.name if partner and OTHER_ARENA in moves else None,
        user_hash=evidence.user_hash if evidence else None,
    )


def _shapley(edits: RegionEdits) -> dict[int, float]:
    """The value of each player. There are none if an edit that they need gave no score."""
    worth = [edits.kept(shown) for shown in coalitions(edits.players)]
    if not edits.players or None in worth:
        return {}
    return dict(zip(edits.players, shapley_values(np.array(worth)).tolist(), strict=True))


def _hidden_together(edits: RegionEdits, regions: int) -> KindResult:
    mask = edits.mask(regions)
    return KindResult(
        area_px=int(np.count_nonzero(mask)),
        changed_px=int(np.count_nonzero(mask & (edits.change > _VISIBLE))),
        lost=edits.lost(edits.outcome(regions)),
        kept=edits.kept(regions),
    )


def _region(edits: RegionEdits, label: int, shapley: float | None) -> RegionResult:
    placed = edits.layout.regions[label]
    if placed.missing:
        return RegionResult(**vars(placed), outline=[], control_outline=[])
    mask = edits.layout.labels == label
    centre = centre_of(edits.scene.target)
    control = edits.controls[label]
    control_distance = mean_distance(control.mask, centre)
    return RegionResult(
        **vars(placed),
        **vars(_hidden_together(edits, 1 << label)),
        shapley=shapley,
        target_lost=edits.counts_as_zero(edits.outcome(1 << label)),
        distance_px=mean_distance(mask, centre),
        control=control.match,
        control_lost=edits.lost(edits.control_outcomes.get(label)),
        bare_lost=edits.lost(edits.bare_outcomes.get(label)),
        control_area_px=int(np.count_nonzero(control.mask)),
        control_distance_px=None if math.isnan(control_distance) else control_distance,
        outline=outline(mask),
        control_outline=outline(control.mask),
    )


def _box_content(edits: RegionEdits, presence: Presence) -> BoxContent:
    return BoxContent(
        holds=presence.holds,
        evidence=presence.evidence,
        why=presence.why,
        outline=[] if presence.silhouette is None else outline(presence.silhouette),
        doubtful_lost=_lost_with_doubtful_parts(edits, presence),
    )


def _lost_with_doubtful_parts(edits: RegionEdits, presence: Presence) -> float | None:
    if presence.doubtful is None:
        return None
    doubtful = presence.doubtful & edits.mask(edits.named(TARGET, REST_OF_TARGET))
    if not doubtful.any():
        return None
    return edits.lost(edits.score_hidden(doubtful, "target"))


def _moves(edits: RegionEdits, division: Division, partner: Partner | None) -> dict[str, float | None]:
    """The score lost with another floor under the animal, and with the animal in another place."""
    if division.finder is None or division.presence is None or division.presence.holds == "none":
        return {}
    animal, vacated = cut_out(division.finder, edits.scene.target, division.presence)
    if animal is None:
        return {}
    relit = edits.score_frames(relit_frames(division.finder, animal))
    lost = {name: edits.lost(outcome) for name, outcome in relit.items()}
    return lost | MovingTest(edits.subject, division.finder, animal, vacated).moves(partner)
