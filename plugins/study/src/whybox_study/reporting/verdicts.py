"""What a class's score depends on, as far as the intervals show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from whybox_study import background
from whybox_study.regions.results import (
    BACKGROUND,
    BUILT_IN,
    EMPTY_BOX,
    FRAME,
    OTHER_ARENA,
    OTHER_PLACE,
    PASTED_BACK,
    SURROUND,
    WHOLES,
)
from whybox_study.reporting.boxes import MANY_BOXES, Boxes, boxes_of
from whybox_study.reporting.findings import (
    CHANGES,
    FLOOR_LOOKS,
    RELEVANT_CONFIDENCE,
    WHOLE_MAP,
    Finding,
    finding_of,
    moves_of,
    status_of,
)
from whybox_study.statistics.measurements import explains_a_logit, measures_change
from whybox_study.statistics.region_readings import NO_ANIMAL, NO_OUTLINE, UNSURE
from whybox_study.statistics.result import ALL, GroupMean, Statistics
from whybox_study.statistics.summaries import group_by

Code = Literal["part", "animal", "box", "no_animal", "other_animals", "arena", "outside_box", "surround", "cannot_tell"]
Reason = Literal[
    "too_few",
    "no_effect",
    "unclear",
    "unchanged",
    "not_measured",
    "arena_not_measured",
    "animal_unsure",
    "faint_parts",
    "arena_unclear",
    "not_moved",
]
ArenaState = Literal["matters", "ruled_out", "undecided"]
_CLEARING = ("part", "animal")
"""The codes that clear the detector."""


@dataclass(frozen=True)
class Verdict:
    """`reason` says why the code is `cannot_tell`. `arena` is `matters`, `ruled_out`, or else `undecided`.

    `light` is the finding for the run's own events in a slightly different light, if that was tried. `boxes` and
    `moves` are there only if the run looked for the animal. `doubts` are the regions and moves that keep the detector
    from being cleared.
    """

    class_name: str
    code: Code
    reason: Reason | None
    arena: ArenaState
    rests_on: list[str]
    findings: list[Finding]
    light: Finding | None = None
    boxes: Boxes | None = None
    moves: list[Finding] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def judge(result: Statistics) -> list[Verdict]:
    """A verdict for each class, from the means of all animals."""
    pooled = group_by((row for row in result.groups if row.group == ALL), lambda row: (row.class_name, row.region))
    verdicts = []
    for class_name in result.classes:
        means = {}
        for region in (*result.kinds, FRAME):
            means[region] = {row.measure: row for row in pooled.get((class_name, region), ())}
        draft = _draft(result, class_name, means)
        verdicts.append(_decided(result, draft) if measures_change(result.run) else draft)
    return verdicts


def _draft(result: Statistics, class_name: str, means: Mapping[str, Mapping[str, GroupMean]]) -> Verdict:
    """A verdict that has all its findings, and decides nothing. `means` is by region and then by measure."""
    regions = [region for region in result.kinds if region != EMPTY_BOX]
    light = finding_of(result, class_name, FRAME, means[FRAME])
    return Verdict(
        class_name=class_name,
        code="cannot_tell",
        reason="not_measured",
        arena="undecided",
        rests_on=[],
        findings=[finding_of(result, class_name, region, means[region]) for region in regions],
        light=light if light.effect else None,
        boxes=boxes_of(result, class_name, means[FRAME]),
        moves=moves_of(means[FRAME], result.relevant, relevant_confidence(result)),
    )


def relevant_confidence(result: Statistics) -> float:
    """The smallest change of the confidence that matters in a move."""
    return RELEVANT_CONFIDENCE if explains_a_logit(result.run) else result.relevant


def _decided(result: Statistics, draft: Verdict) -> Verdict:
    findings = draft.findings
    boxes = draft.boxes
    if boxes and boxes.share(NO_ANIMAL) >= MANY_BOXES:
        return replace(draft, code="no_animal", reason=None, arena="matters", rests_on=[EMPTY_BOX])
    animal_unsure = boxes is not None and boxes.share(NO_ANIMAL, UNSURE) >= MANY_BOXES
    statuses = {finding.status for finding in findings} - {"absent", "untested"}
    if not statuses:
        return replace(draft, reason="animal_unsure" if animal_unsure else "unchanged")
    if statuses == {"too_few"}:
        return replace(draft, reason="too_few")

    code, causes = _cause(result, draft, animal_unsure)
    if result.main != "lost" and code not in ("outside_box", "other_animals") and _cut_short(findings):
        return replace(draft, reason="arena_not_measured")
    draft = replace(draft, arena=_arena_state(result, draft, code))
    if animal_unsure and code in (None, *_CLEARING):
        return replace(draft, reason="animal_unsure")
    if code is None:
        target_tested = any(finding.kind == "target" and finding.effect for finding in findings)
        return replace(draft, reason="no_effect" if statuses == {"no_effect"} and target_tested else "unclear")

    verdict = replace(draft, code=code, reason=None, rests_on=_names_by_size(causes, result.wholes))
    return _if_cleared(result, verdict) if code in _CLEARING else verdict


def _names_by_size(causes: list[Finding], wholes: list[str]) -> list[str]:
    """The largest effect first. A whole is named only if none of the causes is a single region."""
    names = [cause.region for cause in sorted(causes, key=lambda cause: cause.size, reverse=True)]
    return [name for name in names if name not in wholes] or names[:1]


def _cause(result: Statistics, draft: Verdict, animal_unsure: bool) -> tuple[Code | None, list[Finding]]:
    """The order is that of a reviewer's worries: what lies outside the animal comes first."""
    findings = draft.findings
    changing = [finding for finding in findings if finding.status in CHANGES]
    target = [finding for finding in changing if finding.kind == "target" and finding.status == "lowers"]

    cues = [finding for finding in changing if _is_a_cue(finding, findings)]
    if cues:
        return ("arena" if result.main == "lost" else "outside_box"), cues

    others = [finding for finding in changing if finding.kind == "others"]
    weighty = [finding for finding in others if _how_often(finding, findings) * finding.size >= result.relevant / 2]
    if weighty:
        return "other_animals", weighty

    moves = [move for move in draft.moves if move.status in CHANGES and move.region != PASTED_BACK]
    if moves and not animal_unsure:  # a thing that may be a mark proves nothing by failing elsewhere
        return "arena", moves

    surround = [finding for finding in changing if finding.region == SURROUND]
    if surround and (draft.boxes or not target):
        return "surround", surround

    arena = [finding for finding in findings if finding.kind == "arena"]
    together = [finding for finding in arena if _counts_together(finding, findings, result.relevant)]
    if together and draft.boxes:
        return "arena", together

    parts = [finding for finding in target if finding.region in result.regions and finding.region not in BUILT_IN]
    if parts:
        return "part", parts
    if target:
        return "animal", target
    return None, []


def _if_cleared(result: Statistics, verdict: Verdict) -> Verdict:
    """`animal` and `part` clear the detector. So the animal must have been found, and shown to be enough."""
    boxes = verdict.boxes
    if boxes is None or boxes.share(NO_ANIMAL, UNSURE, NO_OUTLINE) >= MANY_BOXES:
        return replace(verdict, code="box")
    undecided = replace(verdict, code="cannot_tell", rests_on=[], arena="undecided")
    if boxes.doubtful and abs(boxes.doubtful.mean) >= result.relevant:
        return replace(undecided, reason="faint_parts")
    if doubts := _doubts(result, verdict):
        return replace(undecided, reason="arena_unclear", doubts=doubts)
    if not any(move.region in (OTHER_PLACE, OTHER_ARENA) and move.status != "too_few" for move in verdict.moves):
        return replace(undecided, reason="not_moved")
    return verdict


def _doubts(result: Statistics, verdict: Verdict) -> list[str]:
    """What is not shown to matter, but has a relevant mean, or may be half as weighty as the animal."""
    half = max(finding.size for finding in verdict.findings if finding.kind == "target") / 2

    def in_doubt(finding: Finding, relevant: float, size: float, bound: float) -> bool:
        return finding.status != "no_effect" and (size >= relevant or bound >= max(half, relevant))

    doubts = []
    for region in verdict.findings:
        if region.kind != "target" and region.effect:
            share = _how_often(region, verdict.findings)
            if in_doubt(region, result.relevant, share * region.size, share * region.bound):
                doubts.append(region.region)
    for move in verdict.moves:
        if move.region in FLOOR_LOOKS:
            doubtful = in_doubt(move, result.relevant, move.size, move.bound)
        else:
            assert move.effect is not None
            doubtful = in_doubt(move, 2 * relevant_confidence(result), move.effect.mean, move.effect.high or 0)
        if doubtful:
            doubts.append(move.region)
    return doubts


def _how_often(region: Finding, findings: list[Finding]) -> float:
    """The share of the events that have a region. What is seldom on the frame can carry little of the score."""
    if region.effect is None:
        return 0
    return region.effect.n_events / max(other.effect.n_events for other in findings if other.effect)


def _is_a_cue(finding: Finding, findings: list[Finding]) -> bool:
    """Whether a region that changes the score shows a use of the arena.

    Painting over most of a frame has no control, and may upset a detector that uses nothing there. So the whole
    arena does not count by itself. The background counts only if the whole arena agrees, or it outweighs the animal.
    """
    if finding.kind != "arena" or finding.region in (SURROUND, WHOLES["arena"]):
        return False
    if finding.region != BACKGROUND:
        return True
    whole_agrees = all(other.status == finding.status for other in findings if other.region == WHOLES["arena"])
    outweighs = all(finding.size > other.size for other in findings if other.kind == "target")
    return whole_agrees or outweighs


def _counts_together(finding: Finding, findings: list[Finding], relevant: float) -> bool:
    """Whether a cue lies in several regions, so that hiding one of them leaves it.

    The whole arena shows that if its marks are what matters: painting over bare floor does nothing.
    """
    if finding.region != WHOLES["arena"]:
        return finding.status == "in_combination"
    parts = [part for part in findings if part.region in (SURROUND, BACKGROUND)]
    bare_floor = [part.measures[name] for part in parts for name in ("bare", "control") if name in part.measures]
    statuses = {status_of(row, {}, relevant) for row in bare_floor} - {"too_few"}
    return finding.status == "lowers" and statuses == {"no_effect"}


def _arena_state(result: Statistics, draft: Verdict, code: Code | None) -> ArenaState:
    if code in ("arena", "outside_box"):
        return "matters"
    if not arena_ruled_out(result, draft.findings) or draft.class_name in result.faint:
        return "undecided"
    for move in draft.moves:
        if move.status == "no_effect" or move.region == PASTED_BACK:
            continue
        if move.effect and move.effect.mean >= relevant_confidence(result):
            return "undecided"
    return "ruled_out"


def arena_ruled_out(result: Statistics, findings: list[Finding], *but: str) -> bool:
    """A region that looks like its fill already does not stand in the way: hiding the arena leaves it as it is."""
    arena = [finding for finding in findings if finding.kind == "arena" and finding.region not in but]
    statuses = {finding.status for finding in arena if finding.effect or result.main != "lost"} - {"absent"}
    return statuses == {"no_effect"} and not keeps_the_arena(result)


def keeps_the_arena(result: Statistics) -> bool:
    """Whether the patches were filled with the empty arena, which has every mark that is always there."""
    baseline = result.run.config.get("method_config", {}).get("baseline") or {}
    return result.main != "lost" and baseline.get("kind") == background.BACKGROUND.name


def _cut_short(findings: list[Finding]) -> bool:
    """Whether the maps stop before the edge of the frame."""
    rest = next(finding for finding in findings if finding.region == BACKGROUND)
    return rest.status == "untested" or ("covered" in rest.measures and rest.measures["covered"].mean < WHOLE_MAP)
