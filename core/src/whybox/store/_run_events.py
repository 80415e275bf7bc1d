"""A run's own events, which are not always those that the project now has under the same ids."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from whybox.detections import Candidate, Detection
from whybox.errors import WhyboxError
from whybox.store._events import Event
from whybox.store._fingerprints import Fingerprint
from whybox.store._journal import Journal
from whybox.store._project import Project
from whybox.store._runs import Run
from whybox.store._schema import OBB_COLUMNS

State = Literal["present", "removed", "replaced"]


def replaced_ids(run: Run, project: Project) -> list[str]:
    """The ids of an unfinished run that now name other events. Its table is not read, as a crash may have torn it."""
    fingerprints = _asked_fingerprints(run)
    for _, entry in Journal(run.folder).entries():
        if fingerprint := Fingerprint.of_result(entry.row):
            fingerprints[entry.row["event_id"]] = fingerprint
    events = project.events
    return [name for name, fingerprint in fingerprints.items() if name in events and not fingerprint.fits(events[name])]


def _asked_fingerprints(run: Run) -> dict[str, Fingerprint]:
    return {name: Fingerprint.from_json(entry) for name, entry in run.config.get("event_marks", {}).items()}


class RunEvents:
    """The events of one run. `ids` are those of all the events that the run was asked for."""

    def __init__(self, run: Run, project: Project) -> None:
        self._run = run
        self._project = project
        self.rows = {row["event_id"]: row for row in run.results}
        self._asked = _asked_fingerprints(run)
        self.ids = list(dict.fromkeys([*self.rows, *run.config.get("events", ())]))

    def state(self, event_id: str) -> State:
        """Whether the project still has this event of the run, has none of that id, or has another."""
        event = self._project.events.get(event_id)
        if event is None:
            return "removed"
        fingerprint = self.fingerprint(event_id)
        if fingerprint is None:
            return "replaced" if event_id in self.rows else "present"
        return "present" if fingerprint.fits(event) else "replaced"

    def fingerprint(self, event_id: str) -> Fingerprint | None:
        """What the run's event of this id is of, if the run has recorded that."""
        row = self.rows.get(event_id)
        from_row = Fingerprint.of_result(row) if row else None
        return from_row or self._asked.get(event_id)

    def event(self, event_id: str) -> Event:
        """The project's event if it is still the same. Otherwise it is made from the run's row."""
        if self.state(event_id) == "present":
            return self._project.events[event_id]
        return self._from_row(self._run.result(event_id))

    def _from_row(self, row: Mapping[str, Any]) -> Event:
        fingerprint = Fingerprint.of_result(row)
        if fingerprint is None:
            raise WhyboxError(
                "invalid_config",
                f"{self._run.folder / 'results.csv'} lacks the frame, class or box of {row['event_id']}. Restore it.",
            )
        obb: Any = tuple(row[name] for name in OBB_COLUMNS)
        found = Detection(
            fingerprint.box,
            row["original_score"] if row["stored_score"] is None else row["stored_score"],
            fingerprint.class_id,
            row["behavior_class"] or str(fingerprint.class_id),
            None if row["candidate_index"] is None else Candidate(row["candidate_index"]),
            None if None in obb else obb,
        )
        source = self._project.sources.get(fingerprint.source_id)
        return Event(
            event_id=row["event_id"],
            source_id=fingerprint.source_id,
            frame_index=fingerprint.frame_index,
            detection=found,
            target_class=fingerprint.target_class,
            timestamp_ms=row["timestamp_ms"],
            frame_sha1=row["frame_sha1"],
            frame_width=source.get("width") if source else None,
            frame_height=source.get("height") if source else None,
            model_id=self._run.config.get("model_id"),
            detection_index=row["detection_id"],
            track_id=row["track_id"],
            origin="box" if row["detection_id"] is None else "adapter",
        )
