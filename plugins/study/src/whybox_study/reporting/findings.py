"""What the intervals show of each region, each change of the light and each move."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from whybox_study.regions.floor import LIGHTS
from whybox_study.regions.results import (
    DARKER_FLOOR,
    GREY_FLOOR,
    LIGHTER_FLOOR,
    MIDDLE,
    NO_TINT,
    OTHER_ANIMAL,
    OTHER_ARENA,
    OTHER_LIGHT,
    OTHER_PLACE,
    PASTED_BACK,
)
from whybox_study.statistics.readings import UNCHANGED, UNREACHED, UNSCORED
from whybox_study.statistics.result import GroupMean, Statistics

Status = Literal[
    "lowers", "raises", "no_effect", "like_floor", "in_combination", "unclear", "too_few", "untested", "absent"
]
CHANGES = ("lowers", "raises")
WHOLE_MAP = 0.95
"""A map that covers less of a region does not rule it out."""
_MOST_EVENTS = 0.5
"""If hiding leaves this share of the events without a score, it has an effect."""
_FEW_EVENTS = 0.1
"""To show that hiding has no effect, the share of the events without a score must be surely below this."""
RELEVANT_CONFIDENCE = 0.1
"""For the moves of a run that explains a logit, since moves are always measured in confidence."""
BRIGHTNESS = "floor's brightness"
COLOUR = "floor's colour"
FLOOR_LOOKS = {BRIGHTNESS: ((LIGHTER_FLOOR, "lighter"), (DARKER_FLOOR, "darker")), COLOUR: ((GREY_FLOOR, NO_TINT),)}
"""The measures of each change: made to the floor alone, and to the whole frame."""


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

    @property
    def size(self) -> float:
        return abs(self.effect.mean) if self.effect else 0.0

    @property
    def bound(self) -> float:
        """The largest size that the interval allows."""
        if self.effect is None:
            return 0.0
        return max(self.size, abs(self.effect.low or 0), abs(self.effect.high or 0))


def finding_of(result: Statistics, class_name: str, region: str, rows: Mapping[str, GroupMean]) -> Finding:
    """`rows` are the means of all animals for this class and region, by their measure."""
    kind = result.kinds.get(region, "arena")
    status: Status | None = None
    effect = rows.get("lost") or _worst_light(rows, result.relevant)
    if effect:
        status = status_of(effect, rows, result.relevant)
    elif "peak" in rows:
        status, effect = _of_a_map(rows, result.relevant)

    unscored = rows.get(UNSCORED)
    if unscored and (overruling := _status_by_unscored(unscored, status)):
        return Finding(region, kind, overruling, unscored, rows)
    if status is not None:
        return Finding(region, kind, status, effect, rows)
    return Finding(region, kind, "untested" if _was_there(result, class_name, region) else "absent", None)


def _status_by_unscored(unscored: GroupMean, status: Status | None) -> Status | None:
    """What the events that lost their score show, if that overrules the `status` from the other events."""
    if not unscored.mean or status in CHANGES:
        return None
    if status_of(unscored, {}, _MOST_EVENTS) == "lowers":
        return "lowers"
    against_few = status_of(unscored, {}, _FEW_EVENTS)
    if status not in (None, "no_effect") or against_few == status:
        return None
    return "too_few" if against_few == "too_few" else "unclear"


def _was_there(result: Statistics, class_name: str, region: str) -> bool:
    """Whether a region that has no numbers was on any frame."""
    wanted = (result.run.run_id, class_name, region)
    reasons = {row.reason for row in result.exclusions if (row.run_id, row.class_name, row.region) == wanted}
    return UNCHANGED in reasons or UNREACHED in reasons


def _worst_light(rows: Mapping[str, GroupMean], relevant: float) -> GroupMean | None:
    def rank(row: GroupMean) -> tuple[bool, bool, float]:
        status = status_of(row, {}, relevant)
        return status in CHANGES, status != "no_effect", abs(row.mean)

    return max((rows[name] for name in LIGHTS if name in rows), key=rank, default=None)


def _of_a_map(rows: Mapping[str, GroupMean], relevant: float) -> tuple[Status, GroupMean]:
    """The patch that lowers the score most decides or, if that is harmless, the one that raises it most."""
    peak = status_of(rows["peak"], {}, relevant)
    trough = status_of(rows["trough"], {}, relevant)
    if peak not in ("no_effect", "raises"):
        return peak, rows["peak"]
    if trough != "no_effect":
        return trough, rows["trough"]
    if rows["covered"].mean < WHOLE_MAP:
        return "untested", rows["peak"]
    return peak, rows["peak"]


def status_of(effect: GroupMean, rows: Mapping[str, GroupMean], relevant: float) -> Status:
    """What an effect's interval shows. `rows` are the region's other measures, such as its control."""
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
    if shapley and _sign(shapley) and abs(shapley.mean) >= relevant:
        return "in_combination"
    return "no_effect"


def _sign(row: GroupMean) -> int:
    """Of the whole interval, or else 0."""
    if row.low is not None and row.low > 0:
        return 1
    if row.high is not None and row.high < 0:
        return -1
    return 0


def moves_of(rows: Mapping[str, GroupMean], relevant: float, relevant_confidence: float) -> list[Finding]:
    """The moving test, from the rows of the whole frame. A move that raises the confidence shows no shortcut."""
    moves = [
        Finding(name, "move", _move_status(rows[name], relevant_confidence), rows[name])
        for name in (PASTED_BACK, OTHER_PLACE, MIDDLE, OTHER_ARENA, OTHER_ANIMAL)
        if name in rows
    ]
    if OTHER_LIGHT in rows:
        moves.append(Finding(OTHER_LIGHT, "move", _move_status(rows[OTHER_LIGHT], relevant), rows[OTHER_LIGHT]))
    for name in FLOOR_LOOKS:
        moves += _of_the_floor(name, rows, relevant)
    return moves


def _move_status(effect: GroupMean, relevant: float) -> Status:
    """Pasting unsettles even a sound detector a little. So the loss must be surely relevant, or else twice that."""
    if effect.low is None or effect.high is None:
        return "too_few"
    if effect.low >= relevant or (effect.low > 0 and effect.mean >= 2 * relevant):
        return "lowers"
    return "no_effect" if effect.high < relevant else "unclear"


def _of_the_floor(name: str, rows: Mapping[str, GroupMean], relevant: float) -> list[Finding]:
    """The most telling of the changes to the floor's brightness or colour, if any was tried."""
    findings = []
    for floor_alone, whole_frame in FLOOR_LOOKS[name]:
        if floor_alone in rows and whole_frame in rows:
            status = _floor_status(rows[floor_alone], rows[whole_frame], relevant)
            weaker = min(rows[floor_alone], rows[whole_frame], key=lambda row: abs(row.mean))
            findings.append(Finding(name, "move", status, weaker))
    findings.sort(key=lambda finding: (finding.status in CHANGES, finding.status != "no_effect", finding.size))
    return findings[-1:]


def _floor_status(floor_alone: GroupMean, whole_frame: GroupMean, relevant: float) -> Status:
    """The floor's look counts only if it changes the score alike, whether or not the animal changes with it.

    The floor alone also changes the animal's contrast, and the whole frame also changes the animal's own colour.
    """
    first = status_of(floor_alone, {}, relevant)
    second = status_of(whole_frame, {}, relevant)
    if "no_effect" in (first, second) or floor_alone.mean * whole_frame.mean < 0:
        return "no_effect"
    return first if first == second else "unclear"
