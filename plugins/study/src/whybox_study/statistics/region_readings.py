"""One event's numbers for each region of a regions run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import whybox
from whybox_study.regions.floor import LIGHT_STEP, LIGHTS
from whybox_study.regions.results import FRAME, WHOLES, EventRegions, KindResult, RegionResult
from whybox_study.statistics.readings import NO_SCORE, UNCHANGED, UNSCORED, UNSCORED_LABEL, Range, Reading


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
        UNSCORED: UNSCORED_LABEL,
    }
    ranges: Mapping[str, Range] = {
        **dict.fromkeys(("lost", "control", "bare", "shapley", *LIGHTS), "change"),
        "excess": "difference of changes",
        "kept": "score",
        UNSCORED: "share",
    }
    """The possible values of each of the `measures`, within which its interval is kept."""

    def __init__(self, run: whybox.Run, project: whybox.Project) -> None:
        self._run = run
        self._project = project
        self.made_from: Any = None
        """A JSON value that changes with whatever the readings take from the project, beyond the run."""
        self._as_zero: set[str] = set()
        self.given: dict[str, str | None] = {}
        """For each event, the hash of the regions, keypoints and background that it was explained with."""

    def __call__(self, row: Mapping[str, Any]) -> list[Reading] | str:
        meta = self._run.meta(row["event_id"])
        found, readings = EventRegions.from_meta(meta), []
        self.given[row["event_id"]] = meta.get("given_hash")
        if found.n_as_zero:
            self._as_zero.add(row["event_id"])
        for it in found.regions:
            excess = None if it.lost is None or it.control_lost is None else it.lost - it.control_lost
            more = {"control": it.control_lost, "excess": excess, "bare": it.bare_lost, "shapley": it.shapley}
            absent = Reading(it.name, it.kind, {}, it.missing or "it is not on the frame")
            readings.append(_hidden(it.name, it.kind, it, more) if it.present else absent)
        readings += [_hidden(WHOLES[kind], kind, whole, {}) for kind, whole in found.kinds.items()]
        if found.light:
            readings.append(Reading(FRAME, "arena", {**found.light, UNSCORED: float(None in found.light.values())}))
        return readings

    @property
    def warnings(self) -> list[str]:
        text = "In {} events the target was not detected again on some edited frames, which count as a score of 0."
        return [text.format(len(self._as_zero))] if self._as_zero else []


def _hidden(name: str, kind: str, it: RegionResult | KindResult, more: Mapping[str, float | None]) -> Reading:
    if not it.changed_px:
        return Reading(name, kind, {}, UNCHANGED)
    if it.lost is None:
        return Reading(name, kind, {UNSCORED: 1.0}, NO_SCORE)
    return Reading(name, kind, {"lost": it.lost, "kept": it.kept, **more, UNSCORED: 0.0})
