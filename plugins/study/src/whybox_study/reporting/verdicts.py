"""What a class's score rests on, as far as the intervals show it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from whybox_study import background
from whybox_study.regions.floor import LIGHTS
from whybox_study.regions.results import BACKGROUND, BUILT_IN, FRAME, SURROUND, WHOLES
from whybox_study.statistics.measuring import measures_change
from whybox_study.statistics.readings import UNCHANGED, UNREACHED, UNSCORED
from whybox_study.statistics.result import ALL, GroupMean, Statistics
from whybox_study.statistics.summaries import split

Code = Literal["part", "animal", "other_animals", "arena", "outside_box", "surround", "cannot_tell"]
Status = Literal[
    "lowers", "raises", "no_effect", "like_floor", "in_combination", "unclear", "too_few", "untested", "absent"
]
CHANGES = ("lowers", "raises")
_WHOLE_MAP = 0.95
"""A map that covers less of a region does not rule it out."""
_MOST_EVENTS, _FEW_EVENTS = 0.5, 0.1
"""Of the events without a score: the share that shows an effect, and that which must be ruled out to show none."""


@dataclass(frozen=True)
class Finding:
    """One region. `effect` is the score lost when it is hidden or, in a map, when its most telling patch is.

    Where it is the events without a score that decide, `effect` is their share.
    """

    region: str
    kind: str
    status: Status
    effect: GroupMean | None
    measures: Mapping[str, GroupMean] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    """`reason` says why the code is `cannot_tell`. `arena` is `matters`, `ruled_out`, or else `undecided`.

    That is of what a fill can hide. `light` is the finding for the light and the floor's colour, if they were tested.
    """

    class_name: str
    code: Code
    reason: str | None
    arena: str
    rests_on: list[str]
    findings: list[Finding]
    light: Finding | None = None


def judge(result: Statistics) -> list[Verdict]:
    pooled = split((row for row in result.groups if row.group == ALL), lambda row: (row.class_name, row.region))
    verdicts, measured = [], measures_change(result.run)
    for name in result.classes:
        *findings, light = (
            _finding(result, name, region, {row.measure: row for row in pooled.get((name, region), ())})
            for region in (*result.kinds, FRAME)
        )
        verdict = _verdict(result, name, findings) if measured else _undecided(name, "not_measured", findings)
        verdicts.append(replace(verdict, light=light if light.effect else None))
    return verdicts


def _finding(result: Statistics, name: str, region: str, rows: Mapping[str, GroupMean]) -> Finding:
    kind, status = result.kinds.get(region, "arena"), None
    if effect := rows.get("lost") or _worst_light(rows, result.relevant):
        status = _status(effect, rows, result.relevant)
    elif "peak" in rows:
        status, effect = _of_a_map(rows, result.relevant)
    if (gone := rows.get(UNSCORED)) and gone.mean and status not in CHANGES:
        if _status(gone, {}, _MOST_EVENTS) == "lowers":
            status, effect = "lowers", gone
        elif status in (None, "no_effect") and (few := _status(gone, {}, _FEW_EVENTS)) != status:
            status, effect = "too_few" if few == "too_few" else "unclear", gone
    if status is None:
        reasons = [it.reason for it in result.exclusions if it[:3] == (result.run.run_id, name, region)]
        there = UNCHANGED in reasons or UNREACHED in reasons
        return Finding(region, kind, "untested" if there else "absent", None)
    return Finding(region, kind, status, effect, rows)


def _worst_light(rows: Mapping[str, GroupMean], relevant: float) -> GroupMean | None:
    def rank(row: GroupMean) -> tuple[bool, bool, float]:
        status = _status(row, {}, relevant)
        return status in CHANGES, status != "no_effect", abs(row.mean)

    return max((rows[name] for name in LIGHTS if name in rows), key=rank, default=None)


def _of_a_map(rows: Mapping[str, GroupMean], relevant: float) -> tuple[Status, GroupMean]:
    """The patch that lowers the score most decides or, if that is harmless, the one that raises it most."""
    peak, trough = (_status(rows[name], {}, relevant) for name in ("peak", "trough"))
    if peak not in ("no_effect", "raises"):
        return peak, rows["peak"]
    if trough != "no_effect":
        return trough, rows["trough"]
    return "untested" if rows["covered"].mean < _WHOLE_MAP else peak, rows["peak"]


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
    cleared = arena_ruled_out(result, findings) and name not in result.faint
    state = "matters" if arena else "ruled_out" if cleared else "undecided"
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
    statuses = {it.status for it in arena if it.effect or result.main != "lost"}
    return statuses == {"no_effect"} and not keeps_the_arena(result)


def keeps_the_arena(result: Statistics) -> bool:
    """Whether the patches were filled with the empty arena, which has every mark that is always there."""
    baseline = result.run.config.get("method_config", {}).get("baseline") or {}
    return result.main != "lost" and baseline.get("kind") == background.BACKGROUND.name


def _cut_short(findings: list[Finding]) -> bool:
    rest = next(it for it in findings if it.region == BACKGROUND)
    return rest.status == "untested" or ("covered" in rest.measures and rest.measures["covered"].mean < _WHOLE_MAP)


def _undecided(name: str, reason: str, findings: list[Finding]) -> Verdict:
    return Verdict(name, "cannot_tell", reason, "undecided", [], findings)
