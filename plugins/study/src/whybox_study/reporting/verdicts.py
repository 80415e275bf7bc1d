"""What a class's score rests on, as far as the intervals show it."""

from __future__ import annotations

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
from whybox_study.statistics.result import ALL, Statistics
from whybox_study.statistics.summaries import split

Code = Literal["part", "animal", "box", "no_animal", "other_animals", "arena", "outside_box", "surround", "cannot_tell"]


@dataclass(frozen=True)
class Verdict:
    """`reason` says why the code is `cannot_tell`. `arena` is `matters`, `ruled_out`, or else `undecided`.

    `light` is the finding for the whole frame's light, if that was tested. `boxes` and `moves` are there only if the
    run looked for the animal. `doubts` are the regions and moves that keep the detector from being cleared.
    """

    class_name: str
    code: Code
    reason: str | None
    arena: str
    rests_on: list[str]
    findings: list[Finding]
    light: Finding | None = None
    boxes: Boxes | None = None
    moves: list[Finding] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def judge(result: Statistics) -> list[Verdict]:
    pooled = split((row for row in result.groups if row.group == ALL), lambda row: (row.class_name, row.region))
    verdicts = []
    for name in result.classes:
        rows = {region: {it.measure: it for it in pooled.get((name, region), ())} for region in (*result.kinds, FRAME)}
        findings = [finding_of(result, name, region, rows[region]) for region in result.kinds if region != EMPTY_BOX]
        light = finding_of(result, name, FRAME, rows[FRAME])
        evidence = Verdict(
            name,
            "cannot_tell",
            "not_measured",
            "undecided",
            [],
            findings,
            light=light if light.effect else None,
            boxes=boxes_of(result, name, rows[FRAME]),
            moves=moves_of(rows[FRAME], result.relevant, relevant_confidence(result)),
        )
        verdicts.append(_decided(result, evidence) if measures_change(result.run) else evidence)
    return verdicts


def relevant_confidence(result: Statistics) -> float:
    return RELEVANT_CONFIDENCE if explains_a_logit(result.run) else result.relevant


def _decided(result: Statistics, evidence: Verdict) -> Verdict:
    findings, boxes = evidence.findings, evidence.boxes
    if boxes and boxes.share(NO_ANIMAL) >= MANY_BOXES:
        return replace(evidence, code="no_animal", reason=None, arena="matters", rests_on=[EMPTY_BOX])
    unsure = boxes is not None and boxes.share(NO_ANIMAL, UNSURE) >= MANY_BOXES
    statuses = {it.status for it in findings} - {"absent", "untested"}
    if statuses <= {"too_few"}:
        return replace(evidence, reason="too_few" if statuses else "animal_unsure" if unsure else "unchanged")
    code, causes = _cause(result, evidence, unsure)
    if result.main != "lost" and code not in ("outside_box", "other_animals") and _cut_short(findings):
        return replace(evidence, reason="arena_not_measured")
    evidence = replace(evidence, arena=_arena_state(result, evidence, code))
    if unsure and code in (None, "part", "animal"):
        return replace(evidence, reason="animal_unsure")
    if code is None:
        idle = statuses == {"no_effect"} and any(it.kind == "target" and it.effect for it in findings)
        return replace(evidence, reason="no_effect" if idle else "unclear")
    causes = sorted(causes, key=lambda it: it.size, reverse=True)
    names = [it.region for it in causes if it.region not in result.wholes] or [causes[0].region]
    verdict = replace(evidence, code=code, reason=None, rests_on=names)
    return _if_cleared(result, verdict) if code in ("part", "animal") else verdict


def _cause(result: Statistics, evidence: Verdict, unsure: bool) -> tuple[Code | None, list[Finding]]:
    """The order is that of a reviewer's worries: what lies outside the animal comes first."""
    findings = evidence.findings
    changing = [it for it in findings if it.status in CHANGES]
    target = [it for it in changing if it.kind == "target" and it.status == "lowers"]
    others = [it for it in changing if it.kind == "others"]
    # A thing that may be a mark proves nothing by failing elsewhere.
    moves = [it for it in evidence.moves if it.status in CHANGES and it.region != PASTED_BACK and not unsure]
    together = [it for it in findings if it.kind == "arena" and _counts_together(it, findings, result.relevant)]
    candidates: list[tuple[Code, list[Finding]]] = [
        ("arena" if result.main == "lost" else "outside_box", [it for it in changing if _is_a_cue(it, findings)]),
        ("other_animals", [it for it in others if _how_often(it, findings) * it.size >= result.relevant / 2]),
        ("arena", moves),
        ("surround", [it for it in changing if it.region == SURROUND and (evidence.boxes or not target)]),
        ("arena", together if evidence.boxes else []),
        ("part", [it for it in target if it.region in result.regions and it.region not in BUILT_IN]),
        ("animal", target),
    ]
    return next(((code, causes) for code, causes in candidates if causes), (None, []))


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
    if not any(it.region in (OTHER_PLACE, OTHER_ARENA) and it.status != "too_few" for it in verdict.moves):
        return replace(undecided, reason="not_moved")
    return verdict


def _doubts(result: Statistics, verdict: Verdict) -> list[str]:
    """What is not shown to matter, but has a relevant mean, or may be half as weighty as the animal."""
    half = max(it.size for it in verdict.findings if it.kind == "target") / 2

    def in_doubt(finding: Finding, relevant: float, size: float, bound: float) -> bool:
        return finding.status != "no_effect" and (size >= relevant or bound >= max(half, relevant))

    doubts = []
    for region in verdict.findings:
        if region.kind != "target" and region.effect:
            there = _how_often(region, verdict.findings)
            if in_doubt(region, result.relevant, there * region.size, there * region.bound):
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
    return region.effect.n_events / max(it.effect.n_events for it in findings if it.effect) if region.effect else 0


def _is_a_cue(finding: Finding, findings: list[Finding]) -> bool:
    """Whether a region that changes the score shows a use of the arena.

    Painting over most of a frame has no control, and may upset a detector that uses nothing there. So the whole
    arena does not count by itself. The background counts only if the whole arena agrees, or it outweighs the animal.
    """
    if finding.kind != "arena" or finding.region in (SURROUND, WHOLES["arena"]):
        return False
    whole = (it.status for it in findings if it.region == WHOLES["arena"])
    outweighs = all(finding.size > it.size for it in findings if it.kind == "target")
    return finding.region != BACKGROUND or outweighs or all(status == finding.status for status in whole)


def _counts_together(finding: Finding, findings: list[Finding], relevant: float) -> bool:
    """Whether a cue lies in several regions, so that hiding one of them leaves it.

    The whole arena shows that if its marks are what matters: painting over bare floor does nothing.
    """
    if finding.region != WHOLES["arena"]:
        return finding.status == "in_combination"
    parts = (it for it in findings if it.region in (SURROUND, BACKGROUND))
    bare = [it.measures[name] for it in parts for name in ("bare", "control") if name in it.measures]
    return finding.status == "lowers" and {status_of(row, {}, relevant) for row in bare} - {"too_few"} == {"no_effect"}


def _arena_state(result: Statistics, evidence: Verdict, code: Code | None) -> str:
    if code in ("arena", "outside_box"):
        return "matters"
    hidden = arena_ruled_out(result, evidence.findings) and evidence.class_name not in result.faint
    moves = (it for it in evidence.moves if it.effect and it.status != "no_effect" and it.region != PASTED_BACK)
    moved = all(it.effect and it.effect.mean < relevant_confidence(result) for it in moves)
    return "ruled_out" if hidden and moved else "undecided"


def arena_ruled_out(result: Statistics, findings: list[Finding], *but: str) -> bool:
    """A region that looks like its fill already does not stand in the way: hiding the arena leaves it as it is."""
    arena = [it for it in findings if it.kind == "arena" and it.region not in but and it.status != "absent"]
    statuses = {it.status for it in arena if it.effect or result.main != "lost"}
    return statuses == {"no_effect"} and not keeps_the_arena(result)


def keeps_the_arena(result: Statistics) -> bool:
    """Whether the patches were filled with the empty arena, which has every mark that is always there."""
    baseline = result.run.config.get("method_config", {}).get("baseline") or {}
    return result.main != "lost" and baseline.get("kind") == background.BACKGROUND.name


def _cut_short(findings: list[Finding]) -> bool:
    rest = next(it for it in findings if it.region == BACKGROUND)
    return rest.status == "untested" or ("covered" in rest.measures and rest.measures["covered"].mean < WHOLE_MAP)
