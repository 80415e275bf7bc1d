"""Putting the drawn rows of older real-time tables on their frames, and saying how sure that is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from whybox._model.model import Model
from whybox.progress import Progress
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.study._late_rows import FrameSearch, Stamps
from whybox.study._selection import Filter
from whybox.study._table_frames import FoundFrame, PlacedTable
from whybox.study._table_rows import REPEATED, UNCERTAIN, UNCHECKED, TableRow
from whybox.text import counted

_OLDER_TABLE = "This older real-time table has the time at which the detector finished, not the time of the frame."
_BEFORE_THE_VIDEO = "its frame may be from before the video begins"


class LateTable:
    """An older real-time table whose flips and usual lag are known."""

    def __init__(self, project: Project, table: PlacedTable, model: Model, usual_lag: int, progress: Progress) -> None:
        self.table = table
        self._project = project
        self._model = model
        self._usual_lag = usual_lag
        self._progress = progress
        self._stamps = Stamps(table)
        self._too_early: set[int] = set()

    def place_near_ends(self, conditions: Filter) -> None:
        """Find the frames of the rows that their lag may move into the chosen frames, or out of them."""
        stamps = self.table.rows["frame"]
        near = np.zeros(len(stamps), bool)
        for end in filter(None, conditions.frames or ()):
            near |= (stamps >= end) & (stamps < end + self._stamps.longest_reach)
        self._place(np.flatnonzero(near).tolist())

    def place(self, picks: Sequence[TableRow]) -> list[TableRow]:
        """Find the frames of the drawn rows of this table. Gives the `picks` that become events."""
        table = self.table
        rows = [picked.row for picked in picks if picked.table is table]
        self._place(rows)
        table.rows.note_rejected(table.rows["line"][[row for row in rows if row in self._too_early]], _BEFORE_THE_VIDEO)
        usable = [TableRow(table, row) for row in rows if row not in self._too_early]
        # A detector that is faster than the camera sees one frame twice, and may end during two different ones.
        distinct = {(picked.frame_index, table.detection(picked.row)): picked for picked in usable}
        table.rows.skipped += Counter({REPEATED: len(usable) - len(distinct)})
        return [*(picked for picked in picks if picked.table is not table), *distinct.values()]

    def _place(self, rows: Sequence[int]) -> None:
        table = self.table
        left = sorted(set(rows) - table.found_frames.keys(), key=table.rows["frame"].item)
        if not left:
            return
        with self._project.open_source(self._project.sources[table.source_ids[0]]) as media:
            search = FrameSearch(table, self._stamps, media, self._model, self._progress)
            for done, row in enumerate(left, 1):
                if evidence := search.evidence(row):
                    table.found_frames[row] = FoundFrame(evidence.likeliest(self._usual_lag), evidence.certain)
                    if not evidence.found and evidence.stamp < self._stamps.usual_reach:
                        self._too_early.add(row)
                self._progress("rows", done, len(left))


def notes_on_lag(table: PlacedTable, picks: Sequence[TableRow], known: Iterable[Event]) -> list[str]:
    """What was done about the lag of a table's drawn rows. `known` are the events from before this import."""
    own = [picked for picked in picks if picked.table is table]
    if not table.rows.stamped_late or not own:
        return []
    found = [(picked, table.found_frames[picked.row]) for picked in own if picked.row in table.found_frames]
    if not found:
        return [
            f"{_OLDER_TABLE} So its events are probably on frames that are too late, and have the note '{UNCHECKED}'. "
            "To find their frames, remove them. Then import the table with its model, and leave the check on."
        ]
    lags = sorted({picked.stamp - picked.frame_index for picked, _ in found})
    span = counted(lags[0], "frame") if len(lags) == 1 else f"{lags[0]} to {lags[-1]} frames"
    notes = [f"{_OLDER_TABLE} The events were put {span} earlier, where the model agrees best with their rows."]
    if uncertain := sum(not frame.certain for _, frame in found):
        notes.append(
            f"For {uncertain:,} of its {counted(len(found), 'event')}, the video cannot tell which frame the detector "
            f"saw, as when the animals hardly move. These have the likeliest frame, and the note '{UNCERTAIN}'."
        )
    if misplaced := _misplaced([picked for picked, _ in found], known):
        notes.append(
            f"An earlier import has put some of these rows on the frames of their times: {', '.join(misplaced)}. "
            "Remove those events, or the same detections count twice."
        )
    return notes


def _misplaced(picks: Sequence[TableRow], known: Iterable[Event]) -> list[str]:
    """The ids of the events that have one of these rows on the frame of its stamp, which is not its frame."""
    at_stamps = {(picked.source_id, picked.stamp, picked.table.detection(picked.row)) for picked in picks}
    placed = {(picked.source_id, picked.frame_index, picked.table.detection(picked.row)) for picked in picks}
    wrong = at_stamps - placed
    return [event.event_id for event in known if (event.source_id, event.frame_index, event.detection) in wrong]
