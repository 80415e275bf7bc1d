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
from whybox_study.statistics.readings import NO_SCORE, NOT_ON_FRAME, UNCHANGED, UNSCORED, UNSCORED_LABEL, Range, Reading

# The measures of what the box holds.
NO_ANIMAL = "no animal"
UNSURE = "unsure"
NO_OUTLINE = "no outline"
DOUBTFUL = "doubtful"
BY_USER = "by the user"
BY_ARENA = "by the arena"
BY_CONTRAST = "by contrast"
_BOX_SHARES = {
    NO_ANIMAL: "Share of the boxes that contain no animal",
    UNSURE: "Share of the boxes of which it is not known whether they contain an animal",
    NO_OUTLINE: "Share of the boxes that contain an animal without a clear outline",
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
    """Reads what a regions run has stored for each event."""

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
        self.input_hashes: dict[str, str | None] = {}
        """For each event, the hash of the regions, keypoints and background that it was explained with."""

    def __call__(self, row: Mapping[str, Any]) -> list[Reading] | str:
        """The readings for a row of `results.csv`, or the reason why it has none."""
        event_id = row["event_id"]
        meta = self._run.meta(event_id)
        stored = EventRegions.from_meta(meta)
        self.input_hashes[event_id] = stored.user_hash or meta.get("given_hash")
        if meta[METHOD].get("version", 1) == 1 and None in stored.light.values():  # it kept no record of the cause
            return "the detector gave no score in another light, and may have failed there"
        if stored.n_as_zero:
            self._as_zero.add(event_id)

        readings = [_of_region(region) for region in stored.regions]
        readings += [_of_hiding(WHOLES[kind], kind, whole, {}) for kind, whole in stored.kinds.items()]
        if stored.box and stored.box.holds == "none":
            return [*_of_an_empty_box(readings), Reading(FRAME, "arena", _of_box(stored.box))]
        if stored.light:
            readings.append(_of_frame(stored))
        return readings

    @property
    def warnings(self) -> list[str]:
        if not self._as_zero:
            return []
        return [
            f"In {len(self._as_zero)} events the target was not detected again on some edited frames, which count as "
            "a score of 0."
        ]


def _of_region(region: RegionResult) -> Reading:
    if not region.present:
        return Reading(region.name, region.kind, {}, region.missing or NOT_ON_FRAME)
    excess = None
    if region.lost is not None and region.control_lost is not None:
        excess = region.lost - region.control_lost
    further = {"control": region.control_lost, "excess": excess, "bare": region.bare_lost, "shapley": region.shapley}
    return _of_hiding(region.name, region.kind, region, further)


def _of_frame(stored: EventRegions) -> Reading:
    """The tests of the light, the moves, and what the box holds."""
    values = {**stored.light, **stored.moves}
    values[UNSCORED] = float(None in values.values())
    if stored.box:
        values |= _of_box(stored.box)
    return Reading(FRAME, "arena", values)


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
    return [
        reading if reading.region == EMPTY_BOX else Reading(reading.region, reading.kind, {}, EMPTY)
        for reading in readings
    ]


def _of_hiding(name: str, kind: str, hidden: RegionResult | KindResult, further: Mapping[str, float | None]) -> Reading:
    """The `further` measures count only if hiding changed a pixel and left a score."""
    if not hidden.changed_px:
        return Reading(name, kind, {}, UNCHANGED)
    if hidden.lost is None:
        return Reading(name, kind, {UNSCORED: 1.0}, NO_SCORE)
    return Reading(name, kind, {"lost": hidden.lost, "kept": hidden.kept, **further, UNSCORED: 0.0})
