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
from whybox_study.statistics.measurements import measurer_for
from whybox_study.statistics.readings import UNSCORED, Reading
from whybox_study.statistics.result import EventFacts, EventValue, Exclusion
from whybox_study.statistics.run_choice import out_of_date, stored_model
from whybox_study.statistics.sample import EventPlace, Member, Sample

_FAILURES = ("error", "non_finite")
_NOT_EXPLAINED = {
    "target_not_reproduced": "the run's model did not find its detection",
    "frame_mismatch": "its video or its frame had changed",
    "missing_data": "a file that it needs was missing",
    "cancelled": "the run was stopped before it",
}
_UNREADABLE = {
    "missing_data": "its map file is missing or damaged",
    "invalid_config": "its map file is of another version",
}


class EventTable:
    """Reads all events of a run.

    Attributes:
        wanted: The events that should count, by their ids.
        facts: Whose each event of the run is and, if it is left out, why.
        events: The table, with a row for each event, region and measure.
        not_finite: The ids of the events of which some values are left out.
        classes, regions, wholes, kinds, measures, exclusions: As in `Statistics`.
    """

    def __init__(self, run: whybox.Run, unit: str, units: Path | None, all_events: bool, progress: Progress) -> None:
        self.run = run
        self.all_events = all_events
        self.standing = whybox.Standing(run)
        self.project = self.standing.project
        self.out_of_date = out_of_date(self.standing)
        self._not_wanted = self.standing.left_out(all_events=all_events)
        self.wanted = {name: event for name, event in self.standing.present.items() if name not in self._not_wanted}
        self.is_sample = all(map(self.project.in_sample, self.wanted.values()))
        self.measurer = measurer_for(self.standing)
        places = [
            EventPlace(event_id=name, video_id=event.source_id, track_id=event.track_id)
            for name, event in self.wanted.items()
        ]
        self.sample = Sample(self.project, places, unit, units)
        self.events: list[EventValue] = []
        self.facts: dict[str, EventFacts] = {}
        self.not_finite: set[str] = set()
        self._kinds: dict[str, str] = {}
        self._left_out: Counter[tuple[str, str, str]] = Counter()
        self._read_all(progress)
        self._add_unreached()
        self._choose_regions()
        self._drop_needless_rows()
        self.classes = sorted({row.class_name for row in self.events})
        self.measures = self._measures()
        self.exclusions = self._exclusions()
        if not self.events:
            reasons = "; ".join(f"{row.reason}: {row.n_events}" for row in self.exclusions[:5]) or "it has none"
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
            outcomes = pool.map(self._read, rows)
            for done, (row, outcome) in enumerate(zip(rows, outcomes, strict=True), 1):
                self._add(row, outcome)
                progress("events", done, len(rows))
        finally:
            pool.shutdown(cancel_futures=True)

    def _read(self, row: Mapping[str, Any]) -> list[Reading] | str:
        """The readings of an event, or the reason why it is left out."""
        if reason := self._not_wanted.get(row["event_id"]):
            return reason
        if row["status"] != "ok":
            return _NOT_EXPLAINED.get(row["error_code"] or row["status"], "it could not be explained")
        # Such an event fails in a new run. An older one kept it, as if those edits had lost the target.
        if any(row[f"n_{status}"] for status in _FAILURES) or row["full_region_status"] in _FAILURES:
            return "the detector failed on some of its edited frames"
        try:
            return self.sample.refused.get(row["event_id"]) or self.measurer(row)
        except whybox.WhyboxError as error:
            if error.code not in _UNREADABLE:
                raise
            return _UNREADABLE[error.code]

    def _record_facts(self, event_id: str, class_name: str, excluded: str) -> EventFacts:
        event = self.standing.present.get(event_id)
        member = self.sample.members.get(event_id, Member("", "", ""))
        purpose = event.purpose if event else ""
        self.facts[event_id] = EventFacts(member.video, member.unit_id, member.group, class_name, excluded, purpose)
        return self.facts[event_id]

    def _add_unreached(self) -> None:
        """The events that the run was asked for, and that have no row in `results.csv`."""
        for event_id in self.run.config.get("events", ()):
            if event_id in self.facts:
                continue
            class_name = ""
            if event := self.standing.present.get(event_id):
                detection = event.detection
                class_name = self._class_name(event_id, detection.class_name, detection.class_id, event.target_class)
            self._record_facts(event_id, class_name, self._not_wanted.get(event_id, "the run has not reached it"))

    def _add(self, row: Mapping[str, Any], outcome: list[Reading] | str) -> None:
        event_id = row["event_id"]
        class_name = self._class_name(event_id, row["behavior_class"], row["class_id"], row["target_class"])
        if isinstance(outcome, str):
            self._record_facts(event_id, class_name, excluded=outcome)
            return
        facts = self._record_facts(event_id, class_name, excluded="")
        first_columns = (
            event_id,
            row["video_id"],
            facts.video,
            row["frame_index"],
            row["timestamp_ms"],
            row["track_id"],
            facts.unit_id,
            facts.group,
            class_name,
            row["original_score"],
        )
        for region, kind, values, reason in outcome:
            self._kinds.setdefault(region, kind)
            if reason:
                self._left_out[class_name, region, reason] += 1
            measured = {measure: value for measure, value in values.items() if value is not None}
            finite = {measure: value for measure, value in measured.items() if math.isfinite(value)}
            if len(finite) < len(measured):
                self.not_finite.add(event_id)
                self._left_out[class_name, region, "a value is not finite"] += 1
            self.events += [EventValue(*first_columns, region, measure, value) for measure, value in finite.items()]

    def _class_name(self, event_id: str, detected: str | None, class_id: int, target_class: int | None) -> str:
        """Misses, and scores of another class than the detected one, are not pooled with that class's detections."""
        name = str(detected or class_id)
        if target_class not in (None, class_id):
            names = stored_model(self.run).get("class_names") or {}
            if not isinstance(names, dict):
                names = {str(index): each for index, each in enumerate(names)}
            target_name = names.get(str(target_class), f"class {target_class}")
            name += f" scored as {target_name}"
        event = self.standing.present.get(event_id)
        if event and event.origin == "box":
            name += " (missed)"
        return name

    def _choose_regions(self) -> None:
        """Put the regions in the order for showing them. A whole that is only one region would repeat it, and goes."""

        def position(region: str) -> tuple[int, int, str]:
            among_built_in = BUILT_IN.index(region) if region in BUILT_IN else -1
            return KINDS.index(self._kinds[region]), among_built_in, region

        self.regions = sorted(self._kinds.keys() - {*WHOLES.values(), FRAME}, key=position)
        counts = Counter(self._kinds[name] for name in self.regions)
        self.wholes = [name for kind, name in WHOLES.items() if counts[kind] > 1 and name in self._kinds]
        self.kinds = {name: self._kinds[name] for name in (*self.regions, *self.wholes)}

    def _drop_needless_rows(self) -> None:
        """Those of the wholes that are not shown, and of the measure `unscored` if every edit gave a score."""
        if not any(row.measure == UNSCORED and row.value for row in self.events):
            self.events = [row for row in self.events if row.measure != UNSCORED]
        self.events = [row for row in self.events if row.region in self.kinds or row.region == FRAME]

    def _measures(self) -> dict[str, str]:
        present = {self.measurer.main} | {row.measure for row in self.events}
        return {name: label for name, label in self.measurer.measures.items() if name in present}

    def _exclusions(self) -> list[Exclusion]:
        """First the events that are left out of everything, then those that are left out of a region."""
        run_id = self.run.run_id
        dropped = Counter((event.class_name, event.excluded) for event in self.facts.values() if event.excluded)
        rows = []
        for (class_name, reason), count in sorted(dropped.items()):
            rows.append(Exclusion(run_id, class_name, "", reason, count))
        for (class_name, region, reason), count in sorted(self._left_out.items()):
            if region in self.kinds:
                rows.append(Exclusion(run_id, class_name, region, reason, count))
        return rows
