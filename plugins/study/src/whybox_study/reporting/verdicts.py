"""What a class's score rests on, as far as the intervals show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from whybox_study.regions.results import BACKGROUND, BUILT_IN, METHOD, SURROUND
from whybox_study.statistics.measuring import UNCHANGED, UNREACHED, WHOLES
from whybox_study.statistics.result import ALL, GroupMean, Statistics
from whybox_study.statistics.summaries import split

Code = Literal["part", "animal", "other_animals", "arena", "outside_box", "surround", "cannot_tell"]
Status = Literal[
    "lowers", "raises", "no_effect", "like_floor", "in_combination", "unclear", "too_few", "untested", "absent"
]
CHANGES = ("lowers", "raises")
_WHOLE_MAP = 0.95
"""A map that covers less of a region does not rule it out."""


@dataclass(frozen=True)
class Finding:
    """One region. `effect` is the score lost when it is hidden or, in a map, when its most telling patch is."""

    region: str
    kind: str
    status: Status
    effect: GroupMean | None
    measures: Mapping[str, GroupMean] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    """`reason` says why the code is `cannot_tell`. `arena` is `matters`, `ruled_out`, or else `undecided`."""

    class_name: str
    code: Code
    reason: str | None
    arena: str
    rests_on: list[str]
    findings: list[Finding]


def measures_change(result: Statistics) -> bool:
    """Whether the run's numbers are changes of the score, as those of regions and patches are."""
    return result.run.manifest["method"] == METHOD or any(row["delta_score"] is not None for row in result.run.results)


def judge(result: Statistics) -> list[Verdict]:
    pooled = split((row for row in result.groups if row.group == ALL), lambda row: (row.class_name, row.region))
    verdicts, measured = [], measures_change(result)
    for name in result.classes:
        findings = [
            _finding(result, name, region, {row.measure: row for row in pooled.get((name, region), ())})
            for region in result.kinds
        ]
        verdicts.append(_verdict(result, name, findings) if measured else _undecided(name, "not_measured", findings))
    return verdicts


def _finding(result: Statistics, name: str, region: str, rows: Mapping[str, GroupMean]) -> Finding:
    of_regions, kind = result.main == "lost", result.kinds[region]
    effect = rows.get("lost" if of_regions else "peak")
    if effect is None:
        reasons = [it.reason for it in result.exclusions if it[:3] == (result.run.run_id, name, region)]
        there = UNCHANGED in reasons or UNREACHED in reasons
        return Finding(region, kind, "untested" if there else "absent", None)
    status = _status(effect, rows if of_regions else {}, result.relevant)
    if status == "raises" and not of_regions:
        status = "unclear"
    if status == "no_effect" and "covered" in rows and rows["covered"].mean < _WHOLE_MAP:
        status = "untested"
    return Finding(region, kind, status, effect, rows)


def _status(effect: GroupMean, rows: Mapping[str, GroupMean], relevant: float) -> Status:
    if effect.low is None or effect.high is None:
        return "too_few"
    if abs(effect.mean) >= relevant and _sign(effect):
        excess = rows.get("excess")
        if excess and excess.low is not None and _sign(excess) != _sign(effect):
            return "like_floor"
        return "lowers" if effect.mean > 0 else "raises"
    if not -relevant < effect.low <= effect.high < relevant:
        return "unclear"
    shapley = rows.get("shapley")
    return "in_combination" if shapley and _sign(shapley) and abs(shapley.mean) >= relevant else "no_effect"


def _sign(row: GroupMean) -> int:
    """Of the whole interval, or else 0."""
    return ((row.low or 0) > 0) - ((row.high or 0) < 0)


def _verdict(result: Statistics, name: str, findings: list[Finding]) -> Verdict:
    """The order is that of a reviewer's worries: what lies outside the animal comes first."""
    changing = [it for it in findings if it.status in CHANGES]
    near = [it for it in changing if it.region == SURROUND]
    arena = [it for it in changing if _is_a_cue(it, findings)]
    target = [it for it in changing if it.kind == "target" and it.status == "lowers"]
    candidates: dict[Code, list[Finding]] = {
        "arena" if result.main == "lost" else "outside_box": arena,
        "other_animals": [it for it in changing if it.kind == "others"],
        "part": [it for it in target if it.region in result.regions and it.region not in BUILT_IN],
        "animal": target,
        "surround": near,
    }
    state = "matters" if arena else "ruled_out" if arena_ruled_out(result, findings) else "undecided"
    code = next((code for code, found in candidates.items() if found), None)
    statuses = {it.status for it in findings} - {"absent", "untested"}
    if statuses <= {"too_few"}:
        return _undecided(name, "too_few" if statuses else "unchanged", findings)
    if result.main != "lost" and code not in ("outside_box", "other_animals") and _cut_short(findings):
        return _undecided(name, "arena_not_measured", findings)
    if code is None:
        idle = statuses == {"no_effect"} and any(it.kind == "target" and it.effect for it in findings)
        return Verdict(name, "cannot_tell", "no_effect" if idle else "unclear", state, [], findings)
    regions = sorted(candidates[code], key=_size, reverse=True)
    names = [it.region for it in regions if it.region in result.regions] or [regions[0].region]
    return Verdict(name, code, None, state, names, findings)


def _is_a_cue(finding: Finding, findings: list[Finding]) -> bool:
    """Whether a region that changes the score shows a use of the arena.

    Painting over most of a frame has no control, and may upset a detector that uses nothing there. So the whole
    arena does not count by itself. The background counts only if the whole arena agrees, or it outweighs the animal.
    """
    if finding.kind != "arena" or finding.region in (SURROUND, WHOLES["arena"]):
        return False
    whole = (it.status for it in findings if it.region == WHOLES["arena"])
    outweighs = all(_size(finding) > _size(it) for it in findings if it.kind == "target")
    return finding.region != BACKGROUND or outweighs or all(status == finding.status for status in whole)


def _size(finding: Finding) -> float:
    return abs(finding.effect.mean) if finding.effect else 0.0


def arena_ruled_out(result: Statistics, findings: list[Finding], *but: str) -> bool:
    """A region that looks like its fill already does not stand in the way: hiding the arena leaves it as it is."""
    arena = [it for it in findings if it.kind == "arena" and it.region not in but and it.status != "absent"]
    return {it.status for it in arena if it.effect or result.main != "lost"} == {"no_effect"}


def _cut_short(findings: list[Finding]) -> bool:
    rest = next(it for it in findings if it.region == BACKGROUND)
    return rest.status == "untested" or ("covered" in rest.measures and rest.measures["covered"].mean < _WHOLE_MAP)


def _undecided(name: str, reason: str, findings: list[Finding]) -> Verdict:
    return Verdict(name, "cannot_tell", reason, "undecided", [], findings)
