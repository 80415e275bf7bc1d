"""Which runs and events are checked, and how alike two maps are."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from whybox import Run, WhyboxError
from whybox.arrays import Array, Box
from whybox.geometry import pixel_rect
from whybox_saliency.checking.settings import MIN_EVENTS

_ONLY_OF = {"baseline.value": "constant", "baseline.sigma": "blur"}
"""Settings that are worth naming for only one baseline."""
_SIDE = 96
"""The most points along a side at which two maps are compared."""


def explained(run: Run) -> list[str]:
    return [row["event_id"] for row in run.results if row["status"] == "ok"]


def lot(event: str, seed: int) -> int:
    """A random number that is the event's own."""
    return int.from_bytes(hashlib.sha256(f"{seed} {event}".encode()).digest()[:6], "big")


def sample(events: Sequence[str], limit: int, seed: int) -> list[str]:
    """Some events, in their order. An event's chance does not depend on the run, so runs are judged on the same."""
    drawn = set(sorted(events, key=lambda event: lot(event, seed))[:limit])
    return [event for event in events if event in drawn]


def settings_of(run: Run) -> dict[str, Any]:
    """The method and those of its settings that shape a map, with dots in nested names."""

    def leaves(config: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in config.items():
            yield from leaves(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(prefix + key, value)]

    request = run.config.get("request") or {}
    stored = dict(leaves(request.get("method_config") or {}, ""))
    return {**stored, "method": run.config.get("method"), "batch_size": None}


def newest_of_each(runs: Iterable[Run]) -> list[Run]:
    """Of runs that are oldest first and have results: the last for each model, method and settings.

    One that is too small for a verdict, such as a look at one frame, does not displace one that is not.
    """
    distinct = {
        json.dumps([run.config.get("model_id"), settings_of(run)], sort_keys=True): run
        for run in sorted(runs, key=lambda run: len(explained(run)) >= MIN_EVENTS)
        if explained(run)
    }
    return list(distinct.values())


def surroundings(values: Array, box: Box) -> Array:
    """The part of a frame-sized array within twice the box. Further out, all maps agree that there is nothing."""
    x1, y1, x2, y2 = box
    across, down = (x2 - x1) / 2, (y2 - y1) / 2
    left, top, right, bottom = pixel_rect((x1 - across, y1 - down, x2 + across, y2 + down), values.shape)
    step = max(1, math.ceil(max(right - left, bottom - top) / _SIDE))
    return values[top:bottom:step, left:right:step].copy()


def flat(values: Array, floor: float = 0) -> bool:
    """Whether the values that are defined span no more than `floor`."""
    known = values[np.isfinite(values)]
    return not (known.size and np.ptp(known) > floor)


def likeness(first: Array, second: Array) -> float:
    """Spearman's correlation where both are defined. NaN if either is flat there."""
    both = np.isfinite(first) & np.isfinite(second)
    if flat(first[both]) or flat(second[both]):
        return math.nan
    return float(np.corrcoef(rankdata(first[both]), rankdata(second[both]))[0, 1])


def median(values: Iterable[float | None]) -> float | None:
    """Of those that are defined."""
    known = [value for value in values if value is not None and math.isfinite(value)]
    return float(np.median(known)) if known else None


@dataclass(frozen=True)
class Agreement:
    """The median `likeness` of a run's maps to those of another run, over `events` that both explained."""

    run_id: str
    label: str
    same_method: bool
    events: int
    correlation: float


class Comparer:
    """Compares runs with each of `runs` that has the same model. Each map is read once."""

    def __init__(self, runs: Sequence[Run], limit: int, seed: int) -> None:
        self._runs, self._limit, self._seed = runs, limit, seed
        self._parts: dict[tuple[str, str], Array | None] = {}

    def agreements(self, run: Run) -> list[Agreement]:
        found, ours = [], settings_of(run)
        for other in self._runs:
            theirs = settings_of(other)
            if theirs == ours or other.config.get("model_id") != run.config.get("model_id"):
                continue
            shared = sample(sorted(set(explained(run)) & set(explained(other))), self._limit, self._seed)
            pairs = [(self._part(run, event), self._part(other, event)) for event in shared]
            values = [likeness(a, b) for a, b in pairs if a is not None and b is not None and a.shape == b.shape]
            if (middle := median(values)) is not None:
                same = theirs["method"] == ours["method"]
                label = _label(theirs, [ours] if same else map(settings_of, self._runs))
                found.append(Agreement(other.run_id, label, same, int(np.isfinite(values).sum()), middle))
        return sorted(found, key=lambda each: -each.correlation)

    def label(self, run: Run) -> str:
        """The run's method, with the settings that tell it from the method's other runs."""
        return _label(settings_of(run), map(settings_of, self._runs))

    def _part(self, run: Run, event: str) -> Array | None:
        if (run.run_id, event) not in self._parts:
            row = run.result(event)
            try:
                values = run.map(event)
            except WhyboxError:  # the check of that run reports it
                values = None
            box = row["x1"], row["y1"], row["x2"], row["y2"]
            self._parts[run.run_id, event] = None if values is None else surroundings(values, box)
        return self._parts[run.run_id, event]


def _label(settings: Mapping[str, Any], others: Iterable[Mapping[str, Any]]) -> str:
    siblings = [other for other in others if other["method"] == settings["method"]]
    differences = [
        f"{key.removesuffix('.kind').replace('_', ' ').replace('.', ' ')} "
        + (",".join(map(str, value)) if isinstance(value, list) else str(value))
        for key, value in settings.items()
        if value is not None
        and _ONLY_OF.get(key) in (None, settings.get("baseline.kind"))
        and any(other.get(key) != value for other in siblings)
    ]
    return f"{settings['method']} ({', '.join(differences)})" if differences else str(settings["method"])
