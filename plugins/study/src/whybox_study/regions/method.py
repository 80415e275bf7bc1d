"""The steps of the `regions` method on one event, and its result as arrays, table cells and notes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from whybox import Outcome, Result, Subject
from whybox.arena import box_of
from whybox.arrays import Array, Rect
from whybox.geometry import pixel_rect
from whybox.matching import STATUSES
from whybox_study import background
from whybox_study.presence.evidence import EventEvidence
from whybox_study.presence.silhouette import Arena
from whybox_study.regions.division import divide
from whybox_study.regions.edits import MAX_PLAYERS, RegionEdits
from whybox_study.regions.marks import marks_from
from whybox_study.regions.measures import measure
from whybox_study.regions.positions import Marks
from whybox_study.regions.results import METHOD, EventRegions
from whybox_study.regions.settings import RegionSettings
from whybox_study.regions.shapes import bounds


def explain_regions(subject: Subject, settings: RegionSettings) -> Result:
    """Divide the frame into regions, score the edits that hide them, and measure what each does."""
    given = _given(subject, settings)
    division = divide(
        subject.frame, subject.target, subject.detections, given, settings.box_margin, settings.surround_scale
    )
    edits = RegionEdits(subject, settings, division.scene, division.layout)
    found = measure(edits, division, given if isinstance(given, EventEvidence) else None)
    return Result(
        arrays=_arrays(edits, found),
        map="lost_map",
        map_definition="For each pixel, the reference score minus the score with its whole region hidden.",
        signed=True,
        scale_label=f"Drop in {settings.score} when hidden",
        notes=[*division.notes, *_notes_on_tests(edits, found), *_notes_on_gaps(edits, found)],
        columns=_columns(edits, found),
        rows=list(_rows(edits)),
        meta=found.to_meta(),
    )


def _given(subject: Subject, settings: RegionSettings) -> EventEvidence | Marks:
    """What was gathered from a project, or else what the caller has given."""
    given = subject.given.get(METHOD, ())
    if isinstance(given, EventEvidence):
        return given if settings.find_animal else given.marks
    marks = marks_from(given)
    if not settings.find_animal:
        return marks
    picture = subject.given.get(background.BACKGROUND.name)
    arena = Arena(picture, given=True) if isinstance(picture, np.ndarray) else None
    return EventEvidence(marks, arena=arena)


def _arrays(edits: RegionEdits, found: EventRegions) -> dict[str, Array]:
    labels = edits.layout.labels
    count = len(found.regions)
    lost = np.array([region.lost for region in found.regions], np.float32)
    hidden = [[regions >> label & 1 for label in range(count)] for regions in edits.set_outcomes]
    surround = box_of(edits.scene.target, scale=edits.settings.surround_scale).bounds
    return {
        "lost_map": lost[labels],
        "labels": labels,
        "set_hidden": np.array(hidden, bool).reshape(-1, count),
        "set_score": np.array([outcome.score for outcome in edits.set_outcomes.values()], np.float64),
        "roi": np.array(pixel_rect(surround, labels.shape), np.int32),
    }


def _columns(edits: RegionEdits, found: EventRegions) -> dict[str, Any]:
    """The event's cells in results.csv."""
    statuses = Counter(outcome.status for outcome in edits.scored)
    all_hidden = edits.outcome(edits.everything)
    with_score = sum(outcome.score is not None for outcome in edits.scored)
    columns = {
        "reference_score": edits.reference,
        "matching_status": edits.scorer.reference.status,
        "noop_delta": edits.lost(edits.scorer.noop),
        "full_region_score": all_hidden.score,
        "full_region_status": all_hidden.status,
        "n_perturbations": len(edits.scored),
        # This cell would say that lost targets were left out.
        "n_counted": None if found.n_as_zero else with_score,
        **{f"n_{status}": statuses[status] for status in STATUSES},
    }
    drops = [(region.lost, label) for label, region in enumerate(found.regions) if region.lost is not None]
    if drops:
        drop, label = max(drops)
        columns["delta_score"] = drop
        columns["max_delta_patch_id"] = label
        columns["perturbed_score"] = edits.outcome(1 << label).score
    return columns


def _rows(edits: RegionEdits) -> Iterator[dict[str, Any]]:
    """The event's rows in the table of perturbations, as the detector gave them: a lost target has no score here."""
    sets = [(-1, "noop", 0), (len(edits.layout.regions), "full_region", edits.everything)]
    sets += [(label, "region", 1 << label) for label in edits.present]
    sets += [(label, "all_but_region", edits.all_but(1 << label)) for label in edits.present]
    for label, kind, hidden in sets:
        yield _row(label, kind, edits.hider.rect(hidden), edits.outcome(hidden), edits.reference)
    for label, outcome in edits.control_outcomes.items():
        yield _row(label, "control", bounds(edits.controls[label].mask), outcome, edits.reference)


def _row(label: int, kind: str, rect: Rect, outcome: Outcome, reference: float) -> dict[str, Any]:
    return {
        "patch_id": label,
        "kind": kind,
        **dict(zip(("x0", "y0", "x1", "y1"), rect, strict=True)),
        "status": outcome.status,
        "perturbed_score": outcome.score,
        "delta_score": None if outcome.score is None else reference - outcome.score,
        "counted": outcome.score is not None,
        "iou": outcome.iou,
    }


def _notes_on_tests(edits: RegionEdits, found: EventRegions) -> Iterator[str]:
    moves = [f"{name} {lost:.3f}" for name, lost in found.moves.items() if lost is not None]
    if moves:
        yield f"Score lost in the moving test: {', '.join(moves)}."
    if edits.settings.baseline in ("floor", background.BACKGROUND.name):
        colour = tuple(edits.arena_fill[0, 0].tolist())
        yield f"The arena is hidden with the floor's colour, BGR {colour}, so that colour itself stays."
    changes = [(abs(lost), name) for name, lost in found.light.items() if lost is not None]
    if changes:
        change, light = max(changes)
        yield f"In slightly other light this score changes by up to {change:.3f} ({light})."


def _notes_on_gaps(edits: RegionEdits, found: EventRegions) -> Iterator[str]:
    """What was not measured, or means less than it seems to."""
    present = [region for region in found.regions if region.present]
    unchanged = [region.name for region in present if not region.changed_px]
    if unchanged:
        yield f"Hiding changed no pixel visibly in {', '.join(unchanged)}: a drop of 0 there proves nothing."
    covered = [region.name for region in present if region.kind == "arena" and region.covered_px > region.area_px / 10]
    if covered:
        yield f"A part of {', '.join(covered)} lies under an animal's box or an earlier region, and counts with that."

    total = len(edits.scored)
    if found.n_as_zero:
        yield f"Re-detection lost the target on {found.n_as_zero} of {total} edited frames; those count as 0."
    unscored = sum(edits.value(outcome) is None for outcome in edits.scored)
    if unscored:
        yield f"{unscored} of {total} edited frames gave no score, so the numbers that need them are left out."

    if found.rest_shapley is not None:
        yield f"The automatic regions share one Shapley value, {found.rest_shapley:.3g}."
    elif edits.settings.shapley and not edits.players:
        yield f"There are no Shapley values for more than {MAX_PLAYERS} named regions."
