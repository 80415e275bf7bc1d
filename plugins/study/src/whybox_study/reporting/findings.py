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
_MOST_EVENTS, _FEW_EVENTS = 0.5, 0.1
"""Of the events without a score: the share that shows an effect, and that which must be ruled out to show none."""
RELEVANT_CONFIDENCE = 0.1
"""For the moves of a run that explains a logit, since moves are always measured in confidence."""
BRIGHTNESS, COLOUR = "floor's brightness", "floor's colour"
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
        return max(self.size, abs(self.effect.low or 0), abs(self.effect.high or 0)) if self.effect else 0.0


def finding_of(result: Statistics, name: str, region: str, rows: Mapping[str, GroupMean]) -> Finding:
    kind, status = result.kinds.get(region, "arena"), None
    if effect := rows.get("lost") or _worst_light(rows, result.relevant):
        status = status_of(effect, rows, result.relevant)
    elif "peak" in rows:
        status, effect = _of_a_map(rows, result.relevant)
    if (gone := rows.get(UNSCORED)) and gone.mean and status not in CHANGES:
        if status_of(gone, {}, _MOST_EVENTS) == "lowers":
            status, effect = "lowers", gone
        elif status in (None, "no_effect") and (few := status_of(gone, {}, _FEW_EVENTS)) != status:
            status, effect = "too_few" if few == "too_few" else "unclear", gone
    if status is None:
        reasons = [it.reason for it in result.exclusions if it[:3] == (result.run.run_id, name, region)]
        there = UNCHANGED in reasons or UNREACHED in reasons
        return Finding(region, kind, "untested" if there else "absent", None)
    return Finding(region, kind, status, effect, rows)


def _worst_light(rows: Mapping[str, GroupMean], relevant: float) -> GroupMean | None:
    def rank(row: GroupMean) -> tuple[bool, bool, float]:
        status = status_of(row, {}, relevant)
        return status in CHANGES, status != "no_effect", abs(row.mean)

    return max((rows[name] for name in LIGHTS if name in rows), key=rank, default=None)


def _of_a_map(rows: Mapping[str, GroupMean], relevant: float) -> tuple[Status, GroupMean]:
    """The patch that lowers the score most decides or, if that is harmless, the one that raises it most."""
    peak, trough = (status_of(rows[name], {}, relevant) for name in ("peak", "trough"))
    if peak not in ("no_effect", "raises"):
        return peak, rows["peak"]
    if trough != "no_effect":
        return trough, rows["trough"]
    return "untested" if rows["covered"].mean < WHOLE_MAP else peak, rows["peak"]


def status_of(effect: GroupMean, rows: Mapping[str, GroupMean], relevant: float) -> Status:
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


def moves_of(rows: Mapping[str, GroupMean], relevant: float, relevant_confidence: float) -> list[Finding]:
    """The moving test, from the rows of the whole frame. A move that raises the confidence shows no shortcut."""
    moves = [
        Finding(name, "move", _move_status(rows[name], relevant_confidence), rows[name])
        for name in (PASTED_BACK, OTHER_PLACE, MIDDLE, OTHER_ARENA, OTHER_ANIMAL)
        if name in rows
    ]
    if OTHER_LIGHT in rows:
        moves.append(Finding(OTHER_LIGHT, "move", _move_status(rows[OTHER_LIGHT], relevant), rows[OTHER_LIGHT]))
    return moves + [finding for name in FLOOR_LOOKS for finding in _of_the_floor(name, rows, relevant)]


def _move_status(effect: GroupMean, relevant: float) -> Status:
    """Pasting unsettles even a sound detector a little. So the loss must be surely relevant, or else twice that."""
    if effect.low is None or effect.high is None:
        return "too_few"
    if effect.low >= relevant or (effect.low > 0 and effect.mean >= 2 * relevant):
        return "lowers"
    return "no_effect" if effect.high < relevant else "unclear"


def _of_the_floor(name: str, rows: Mapping[str, GroupMean], relevant: float) -> list[Finding]:
    """The floor's look counts only if it changes the score alike, whether or not the animal changes with it.

    The floor alone also changes the animal's contrast, and the whole frame also changes the animal's own colour.
    """
    findings = []
    for floor, whole in FLOOR_LOOKS[name]:
        if floor in rows and whole in rows:
            both = rows[floor], rows[whole]
            statuses = {status_of(row, {}, relevant) for row in both}
            weaker = min(both, key=lambda row: abs(row.mean))
            opposed = "no_effect" in statuses or both[0].mean * both[1].mean < 0
            status: Status = "no_effect" if opposed else statuses.pop() if len(statuses) == 1 else "unclear"
            findings.append(Finding(name, "move", status, weaker))
    findings.sort(key=lambda it: (it.status in CHANGES, it.status != "no_effect", it.size))
    return findings[-1:]
