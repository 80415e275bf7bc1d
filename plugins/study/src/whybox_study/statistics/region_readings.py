"""One event's numbers for each region of a regions run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import whybox
from whybox_study.regions.floor import LIGHT_STEP, LIGHTS
from whybox_study.regions.layout import NO_ANIMAL as EMPTY
from whybox_study.regions.results import (
    DARKER_FLOOR,
    EMPTY_BOX,
    FRAME,
    GREY_FLOOR,
    LIGHTER_FLOOR,
    METHOD,
    MIDDLE,
    NO_TINT,
    OTHER_ANIMAL,
    OTHER_ARENA,
    OTHER_LIGHT,
    OTHER_PLACE,
    PASTED_BACK,
    WHOLES,
    BoxContent,
    EventRegions,
    KindResult,
    RegionResult,
)
from whybox_study.statistics.readings import NO_SCORE, UNCHANGED, UNSCORED, UNSCORED_LABEL, Range, Reading

NO_ANIMAL, UNSURE, NO_OUTLINE, DOUBTFUL = "no animal", "unsure", "no outline", "doubtful"
BY_USER, BY_ARENA, BY_CONTRAST = "by the user", "by the arena", "by contrast"
_BOX_SHARES = {
    NO_ANIMAL: "Share of the boxes that hold no animal",
    UNSURE: "Share of the boxes of which it is not known whether they hold an animal",
    NO_OUTLINE: "Share of the boxes that hold an animal without a clear outline",
    BY_USER: "Share of the boxes that were judged by answers, labels, keypoints or drawn parts",
    BY_ARENA: "Share of the boxes that were judged by the empty arena",
    BY_CONTRAST: "Share of the boxes that were judged by contrast alone",
}
_MOVES = {
    PASTED_BACK: "Confidence lost when the animal alone is pasted back where it was",
    OTHER_PLACE: "Confidence lost when the animal is moved to another place",
    MIDDLE: "Confidence lost when the animal is moved to the middle of the arena",
    OTHER_ARENA: "Confidence lost when the animal is moved to another arena",
    OTHER_ANIMAL: "Confidence that an animal of another class gains in its place",
    LIGHTER_FLOOR: "Score lost when all but the animal is lighter",
    DARKER_FLOOR: "Score lost when all but the animal is darker",
    GREY_FLOOR: "Score lost when the floor's colour is taken out of all but the animal",
    NO_TINT: "Score lost when the floor's colour is taken out of the whole frame",
    OTHER_LIGHT: "Score lost in the most different light of the same video",
}


class RegionMeasurer:
    main = "lost"
    measures: Mapping[str, str] = {
        "lost": "Score lost when it is hidden",
        "control": "Score lost when an equal area of bare floor is hidden",
        "excess": "Score lost beyond that of the control",
        "bare": "Score lost when only its own bare floor is hidden",
        "kept": "Score when it alone is shown",
        "shapley": "Shapley value",
        **{name: f"Score lost when the frame is {name} by {LIGHT_STEP} grey levels" for name in LIGHTS},
        **_BOX_SHARES,
        DOUBTFUL: "Score lost when only the faint parts are hidden that may be shadow or floor",
        **_MOVES,
        UNSCORED: UNSCORED_LABEL,
    }
    ranges: Mapping[str, Range] = {
        **dict.fromkeys(("lost", "control", "bare", "shapley", *LIGHTS, DOUBTFUL, *_MOVES), "change"),
        **dict.fromkeys(_BOX_SHARES, "share"),
        "excess": "difference of changes",
        "kept": "score",
        UNSCORED: "share",
    }
    """The possible values of each of the `measures`, within which its interval is kept."""

    def __init__(self, run: whybox.Run) -> None:
        self._run = run
        self._as_zero: set[str] = set()
        self.given: dict[str, str | None] = {}
        """For each event, the hash of the regions, keypoints and background that it was explained with."""

    def __call__(self, row: Mapping[str, Any]) -> list[Reading] | str:
        meta = self._run.meta(row["event_id"])
        found, readings = EventRegions.from_meta(meta), []
        self.given[row["event_id"]] = found.user_hash or meta.get("given_hash")
        if meta[METHOD].get("version", 1) == 1 and None in found.light.values():  # it kept no record of the cause
            return "the detector gave no score in another light, and may have failed there"
        if found.n_as_zero:
            self._as_zero.add(row["event_id"])
        for it in found.regions:
            excess = None if it.lost is None or it.control_lost is None else it.lost - it.control_lost
            more = {"control": it.control_lost, "excess": excess, "bare": it.bare_lost, "shapley": it.shapley}
            absent = Reading(it.name, it.kind, {}, it.missing or "it is not on the frame")
            readings.append(_hidden(it.name, it.kind, it, more) if it.present else absent)
        readings += [_hidden(WHOLES[kind], kind, whole, {}) for kind, whole in found.kinds.items()]
        of_frame = {**found.light, **found.moves}
        of_frame[UNSCORED] = float(None in of_frame.values())
        if found.box and found.box.holds == "none":
            return [*_of_an_empty_box(readings), Reading(FRAME, "arena", _of_box(found.box))]
        if found.light:
            readings.append(Reading(FRAME, "arena", of_frame | (_of_box(found.box) if found.box else {})))
        return readings

    @property
    def warnings(self) -> list[str]:
        text = "In {} events the target was not detected again on some edited frames, which count as a score of 0."
        return [text.format(len(self._as_zero))] if self._as_zero else []


def _of_box(box: BoxContent) -> dict[str, float | None]:
    return {
        NO_ANIMAL: float(box.holds == "none"),
        UNSURE: float(box.holds == "unsure"),
        NO_OUTLINE: float(box.holds == "animal" and not box.outline),
        BY_USER: float(box.evidence not in ("empty arena", "contrast")),
        BY_ARENA: float(box.evidence == "empty arena"),
        BY_CONTRAST: float(box.evidence == "contrast"),
        DOUBTFUL: (box.doubtful_lost or 0.0) if box.outline else None,
    }


def _of_an_empty_box(readings: list[Reading]) -> list[Reading]:
    """What a false box rests on says nothing of the boxes on animals, so it stays out of their means."""
    return [it if it.region == EMPTY_BOX else Reading(it.region, it.kind, {}, EMPTY) for it in readings]


def _hidden(name: str, kind: str, it: RegionResult | KindResult, more: Mapping[str, float | None]) -> Reading:
    if not it.changed_px:
        return Reading(name, kind, {}, UNCHANGED)
    if it.lost is None:
        return Reading(name, kind, {UNSCORED: 1.0}, NO_SCORE)
    return Reading(name, kind, {"lost": it.lost, "kept": it.kept, **more, UNSCORED: 0.0})
