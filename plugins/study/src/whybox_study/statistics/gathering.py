"""A run's events as one long table, with every event that is left out accounted for."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import whybox
from whybox.progress import Progress
from whybox_study.regions.results import BUILT_IN, FRAME, KINDS, WHOLES
from whybox_study.statistics.measuring import measurer
from whybox_study.statistics.readings import UNSCORED, Reading
from whybox_study.statistics.result import EventFacts, EventValue, Exclusion
from whybox_study.statistics.sample import Sample


class Gathered:
    def __init__(self, run: whybox.Run, unit: str, units: Path | None, progress: Progress) -> None:
        self.run, self.project = run, whybox.Project.open(run.folder.parent.parent)
        self.measurer = measurer(run, self.project)
        explained = [row for row in run.results if row["status"] == "ok" and row["event_id"] in self.project.events]
        self.sample = Sample(self.project, explained, unit, units)
        self.events: list[EventValue] = []
        self.facts: dict[str, EventFacts] = {}
        self._kinds: dict[str, str] = {}
        self._left_out: Counter[tuple[str, str, str]] = Counter()
        # Two threads, because most of the time goes into inflating the map files.
        pool = ThreadPoolExecutor(2)
        try:
            for done, (row, found) in enumerate(zip(run.results, pool.map(self._read, run.results), strict=True), 1):
                self._add(row, found)
                progress("events", done, len(run.results))
        finally:
            pool.shutdown(cancel_futures=True)
        for event_id in run.config.get("events", ()):
            if event_id not in self.facts:
                event = self.project.events.get(event_id)
                name = event.detection.class_name if event else ""
                self.facts[event_id] = EventFacts(class_name=name, excluded="the run has not reached it")
        self._order()

    def _read(self, row: Mapping[str, Any]) -> list[Reading] | str:
        if row["status"] != "ok":
            return f"it was not explained ({row['error_code'] or row['status']})"
        if row["event_id"] not in self.project.events:
            return "it was removed from the project"
        try:
            return self.sample.refused.get(row["event_id"]) or self.measurer(row)
        except whybox.WhyboxError as error:
            later = error.code == "invalid_config"
            return "its map file is of another version" if later else "its map file is missing or damaged"

    def _add(self, row: Mapping[str, Any], found: list[Reading] | str) -> None:
        event_id, name = row["event_id"], self._class_of(row)
        video, unit_id, group = self.sample.members.get(event_id, ("", "", ""))
        self.facts[event_id] = EventFacts(video, unit_id, group, name, found if isinstance(found, str) else "")
        if isinstance(found, str):
            return
        where = (event_id, row["video_id"], video, row["frame_index"], row["timestamp_ms"], row["track_id"])
        whose = (*where, unit_id, group, name, row["original_score"])
        for region, kind, values, reason in found:
            self._kinds.setdefault(region, kind)
            if reason:
                self._left_out[name, region, reason] += 1
            self.events += [
                EventValue(*whose, region, measure, value)
                for measure, value in values.items()
                if value is not None and math.isfinite(value)
            ]

    def _class_of(self, row: Mapping[str, Any]) -> str:
        """Misses, and scores of another class than the detected one, are not pooled with that class's detections."""
        name, event = str(row["behavior_class"] or row["class_id"]), self.project.events.get(row["event_id"])
        if (target := row["target_class"]) not in (None, row["class_id"]):
            names = self.run.manifest["model"].get("class_names") or {}
            names = names if isinstance(names, dict) else {str(place): it for place, it in enumerate(names)}
            name += f" scored as {names.get(str(target), f'class {target}')}"
        return f"{name} (missed)" if event and event.origin == "box" else name

    def _order(self) -> None:
        """Sort the tables by class and region. A whole that is only ever one region would repeat it, and goes."""
        parts = [name for name in self._kinds if name not in (*WHOLES.values(), FRAME)]
        self.regions = sorted(
            parts, key=lambda it: (KINDS.index(self._kinds[it]), BUILT_IN.index(it) if it in BUILT_IN else -1, it)
        )
        counts = Counter(self._kinds[name] for name in parts)
        self.wholes = [name for kind, name in WHOLES.items() if counts[kind] > 1 and name in self._kinds]
        self.kinds = {name: self._kinds[name] for name in (*self.regions, *self.wholes)}
        idle = None if any(row.measure == UNSCORED and row.value for row in self.events) else UNSCORED
        self.events = [
            it for it in self.events if it.measure != idle and (it.region in self.kinds or it.region == FRAME)
        ]
        self.classes = sorted({row.class_name for row in self.events})
        dropped = Counter((it.class_name, "", it.excluded) for it in self.facts.values() if it.excluded)
        partly = {key: count for key, count in self._left_out.items() if key[1] in self.kinds}
        self.exclusions = [
            Exclusion(self.run.run_id, *key, count) for part in (dropped, partly) for key, count in sorted(part.items())
        ]
