"""Which runs and events are checked, and how alike two maps are."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from whybox import Run, Standing, WhyboxError
from whybox.arrays import Array, Box
from whybox.geometry import pixel_rect
from whybox.study.run_settings import settings_of
from whybox.text import counted
from whybox_saliency.checking.settings import CheckSettings

_ONLY_OF = {"baseline.value": "constant", "baseline.sigma": "blur"}
"""Settings that are worth naming for only one baseline."""
_SIDE = 96
"""The most points along a side at which two maps are compared."""


def explained_events(run: Run) -> list[str]:
    return [row["event_id"] for row in run.results if row["status"] == "ok"]


def eligible_events(standing: Standing, all_events: bool) -> list[str]:
    """The explained events that a check may draw from."""
    left_out = standing.left_out(all_events=all_events)
    return [event for event in explained_events(standing.run) if event not in left_out]


def event_seed(event: str, seed: int) -> int:
    """A random number that is the event's own."""
    return int.from_bytes(hashlib.sha256(f"{seed} {event}".encode()).digest()[:6], "big")


def sample(events: Sequence[str], limit: int, seed: int) -> list[str]:
    """Some events, in their order. An event's chance does not depend on the run, so runs are judged on the same."""
    drawn = set(sorted(events, key=lambda event: event_seed(event, seed))[:limit])
    return [event for event in events if event in drawn]


def surroundings(values: Array, box: Box) -> Array:
    """The part of a frame-sized array within twice the box. Further out, all maps agree that there is nothing."""
    x1, y1, x2, y2 = box
    across = (x2 - x1) / 2
    down = (y2 - y1) / 2
    left, top, right, bottom = pixel_rect((x1 - across, y1 - down, x2 + across, y2 + down), values.shape)
    step = max(1, math.ceil(max(right - left, bottom - top) / _SIDE))
    return values[top:bottom:step, left:right:step].copy()


def is_flat(values: Array, floor: float = 0) -> bool:
    """Whether the values that are defined span no more than `floor`."""
    known = values[np.isfinite(values)]
    return not (known.size and np.ptp(known) > floor)


def rank_correlation(first: Array, second: Array) -> float:
    """Spearman's correlation where both are defined. NaN if either is flat there."""
    both = np.isfinite(first) & np.isfinite(second)
    if is_flat(first[both]) or is_flat(second[both]):
        return math.nan
    return float(np.corrcoef(scipy.stats.rankdata(first[both]), scipy.stats.rankdata(second[both]))[0, 1])


def median(values: Iterable[float | None]) -> float | None:
    """Of those that are defined."""
    known = [value for value in values if value is not None and math.isfinite(value)]
    return float(np.median(known)) if known else None


@dataclass(frozen=True)
class Agreement:
    """The median `rank_correlation` of a run's maps to those of another run, over `events` that both explained."""

    run_id: str
    label: str
    same_method: bool
    events: int
    correlation: float


@dataclass(frozen=True)
class Gap:
    """Shared events on which a run could not be compared with another, because a map could not be read."""

    same_method: bool
    text: str


class Comparer:
    """Compares runs with each of `others` that has the same model. Each map is read once."""

    def __init__(self, others: Sequence[Standing], settings: CheckSettings) -> None:
        self._others = others
        self._settings = settings
        self._parts: dict[tuple[str, str], Array | None] = {}

    def agreements(self, ours: Standing) -> tuple[list[Agreement], list[Gap]]:
        """With each other run, the closest first, and the comparisons that could not be made."""
        agreements = []
        gaps = []
        our_settings = settings_of(ours.run)
        for other in self._others:
            their_settings = settings_of(other.run)
            if their_settings == our_settings or other.run.config.get("model_id") != ours.run.config.get("model_id"):
                continue
            same_method = their_settings["method"] == our_settings["method"]
            label = _label(their_settings, [our_settings] if same_method else self._all_settings())
            correlations, errors = self._correlations(ours, other)
            if errors:
                opening = f"{counted(len(errors), 'event')} could not be compared with {label}:"
                gaps.append(Gap(same_method, errors[0].message.after(opening)))
            middle = median(correlations)
            if middle is not None:
                events = int(np.isfinite(correlations).sum())
                agreements.append(Agreement(other.run.run_id, label, same_method, events, middle))
        agreements.sort(key=lambda agreement: -agreement.correlation)
        return agreements, gaps

    def label(self, run: Run) -> str:
        """The run's method, with the settings that tell it from the method's other runs."""
        return _label(settings_of(run), self._all_settings())

    def _all_settings(self) -> list[dict[str, Any]]:
        return [settings_of(other.run) for other in self._others]

    def _correlations(self, ours: Standing, other: Standing) -> tuple[list[float], list[WhyboxError]]:
        shared = set(eligible_events(ours, self._settings.all_events)) & set(eligible_events(other, all_events=True))
        values = []
        errors = []
        for event in sample(sorted(shared), self._settings.limit, self._settings.seed):
            try:
                first = self._part(ours, event)
                second = self._part(other, event)
            except WhyboxError as error:
                errors.append(error)
                continue
            if first is None or second is None:
                continue
            if first.shape == second.shape:
                values.append(rank_correlation(first, second))
            else:
                errors.append(WhyboxError("missing_data", f"The two maps of {event} differ in size. Explain it again."))
        return values, errors

    def _part(self, standing: Standing, event_id: str) -> Array | None:
        """The same part of the frame in every run. None if the method makes no map."""
        key = standing.run.run_id, event_id
        if key not in self._parts:
            event = standing.event(event_id)
            values = standing.run.map(event_id)
            self._parts[key] = None if values is None else surroundings(values, event.detection.box)
        return self._parts[key]


def _label(settings: Mapping[str, Any], others: Iterable[Mapping[str, Any]]) -> str:
    """A method's name, with the settings in which any of its `others` differs."""
    method = str(settings["method"])
    siblings = [other for other in others if other["method"] == method]
    differences = []
    for key, value in settings.items():
        applies = value is not None and _ONLY_OF.get(key) in (None, settings.get("baseline.kind"))
        if applies and any(sibling.get(key) != value for sibling in siblings):
            name = key.removesuffix(".kind").replace("_", " ").replace(".", " ")
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            differences.append(f"{name} {text}")
    return f"{method} ({', '.join(differences)})" if differences else method
