"""A run's events as one long table, with every event that is left out accounted for."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import whybox
from whybox.hashes import json_sha256
from whybox.progress import Progress
from whybox_study.regions.results import BUILT_IN, FRAME, KINDS, WHOLES
from whybox_study.statistics.measurements import measurer
from whybox_study.statistics.readings import UNSCORED, Reading
from whybox_study.statistics.result import EventFacts, EventValue, Exclusion
from whybox_study.statistics.run_choice import out_of_date
from whybox_study.statistics.sample import Sample

_FAILURES = ("error", "non_finite")
_UNREADABLE = {
    "missing_data": "its map file is missing or damaged",
    "invalid_config": "its map file is of another version",
}


class Gathered:
    """`wanted` are the events that should count. `facts` has these and all others of the run."""

    def __init__(self, run: whybox.Run, unit: str, units: Path | None, all_events: bool, progress: Progress) -> None:
        self.run = run
        self.all_events = all_events
        self.standing = whybox.Standing(run)
        self.project = self.standing.project
        self.out_of_date = out_of_date(self.standing)
        self._not_wanted = self.standing.left_out(all_events=all_events)
        self.wanted = {name: it for name, it in self.standing.present.items() if name not in self._not_wanted}
        self.is_sample = all(map(self.project.in_sample, self.wanted.values()))
        self.measurer = measurer(self.standing)
        places = [
            {"event_id": name, "video_id": it.source_id, "track_id": it.track_id} for name, it in self.wanted.items()
        ]
        self.sample = Sample(self.project, places, unit, units)
        self.events: list[EventValue] = []
        self.facts: dict[str, EventFacts] = {}
        self.not_finite: set[str] = set()
        self._kinds: dict[str, str] = {}
        self._left_out: Counter[tuple[str, str, str]] = Counter()
        self._read_all(progress)
        self._add_unreached()
        self._order()
        if not self.events:
            reasons = "; ".join(f"{it.reason}: {it.n_events}" for it in self.exclusions[:5]) or "it has none"
            raise whybox.WhyboxError("missing_data", f"No event of the run {run.run_id} can be used ({reasons}).")

    @property
    def made_from(self) -> dict[str, Any]:
        """The core's record, and hashes of what else the numbers depend on."""
        return {
            **self.standing.made_from(),
            "counted": json_sha256([self.sample.word, self.facts])[:16],
            "out_of_date": json_sha256(self.out_of_date)[:16],
        }

    def _read_all(self, progress: Progress) -> None:
        rows = self.run.results
        # Two threads, because most of the time goes into inflating the map files.
        pool = ThreadPoolExecutor(2)
        try:
            for done, (row, found) in enumerate(zip(rows, pool.map(self._read, rows), strict=True), 1):
                self._add(row, found)
                progress("events", done, len(rows))
        finally:
            pool.shutdown(cancel_futures=True)

    def _read(self, row: Mapping[str, Any]) -> list[Reading] | str:
        """The readings of an event, or the reason why it is left out."""
        if reason := self._not_wanted.get(row["event_id"]):
            return reason
        if row["status"] != "ok":
            return f"it was not explained ({row['error_code'] or row['status']})"
        # Such an event fails in a new run. An older one kept it, as if those edits had lost the target.
        if any(row[f"n_{status}"] for status in _FAILURES) or row["full_region_status"] in _FAILURES:
            return "the detector failed on some of its edited frames"
        try:
            return self.sample.refused.get(row["event_id"]) or self.measurer(row)
        except whybox.WhyboxError as error:
            if error.code not in _UNREADABLE:
                raise
            return _UNREADABLE[error.code]

    def _note(self, event_id: str, class_name: str, excluded: str) -> EventFacts:
        event = self.standing.present.get(event_id)
        video, unit_id, group = self.sample.members.get(event_id, ("", "", ""))
        self.facts[event_id] = EventFacts(video, unit_id, group, class_name, excluded, event.purpose if event else "")
        return self.facts[event_id]

    def _add_unreached(self) -> None:
        for event_id in self.run.config.get("events", ()):
            if event_id in self.facts:
                continue
            name = ""
            if event := self.standing.present.get(event_id):
                found = event.detection
                name = self._class_name(event_id, found.class_name, found.class_id, event.target_class)
            self._note(event_id, name, self._not_wanted.get(event_id, "the run has not reached it"))

    def _add(self, row: Mapping[str, Any], found: list[Reading] | str) -> None:
        event_id = row["event_id"]
        name = self._class_name(event_id, row["behavior_class"], row["class_id"], row["target_class"])
        facts = self._note(event_id, name, found if isinstance(found, str) else "")
        if isinstance(found, str):
            return
        where = (event_id, row["video_id"], facts.video, row["frame_index"], row["timestamp_ms"], row["track_id"])
        whose = (*where, facts.unit_id, facts.group, name, row["original_score"])
        for region, kind, values, reason in found:
            self._kinds.setdefault(region, kind)
            if reason:
                self._left_out[name, region, reason] += 1
            measured = {measure: value for measure, value in values.items() if value is not None}
            finite = {measure: value for measure, value in measured.items() if math.isfinite(value)}
            if len(finite) < len(measured):
                self.not_finite.add(event_id)
                self._left_out[name, region, "a value is not finite"] += 1
            self.events += [EventValue(*whose, region, measure, value) for measure, value in finite.items()]

    def _class_name(self, event_id: str, detected: str | None, class_id: int, target: int | None) -> str:
        """Misses, and scores of another class than the detected one, are not pooled with that class's detections."""
        name = str(detected or class_id)
        if target not in (None, class_id):
            names = self.run.manifest["model"].get("class_names") or {}
            names = names if isinstance(names, dict) else {str(place): it for place, it in enumerate(names)}
            name += f" scored as {names.get(str(target), f'class {target}')}"
        event = self.standing.present.get(event_id)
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
