"""The rows of several detection tables, pooled for one draw, and the events that the drawn rows become."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whybox._identity.target import find_target
from whybox._model.model import Model
from whybox.arrays import Array, Image
from whybox.detections import Detection
from whybox.errors import WhyboxError
from whybox.media import Media
from whybox.progress import Progress
from whybox.store._detection_csv import NO_TRACK
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.store.records import SourceRecord
from whybox.study._given_events import frame_cells
from whybox.study._selection import random_keys
from whybox.study._table_frames import PlacedTable

NOT_FOUND = "not reproduced at import"
UNCERTAIN = "frame not certain"
UNCHECKED = "frame not checked"
REPEATED = "repeats of another row"
_MAX_NOTES = 5


class TableRow(NamedTuple):
    """One row of one table."""

    table: PlacedTable
    row: int

    @property
    def source_id(self) -> str:
        place: int = self.table.rows["source"][self.row]
        return self.table.sources[place].source_id

    @property
    def stamp(self) -> int:
        """The frame that the table gives."""
        return int(self.table.rows["frame"][self.row])

    @property
    def frame_index(self) -> int:
        found = self.table.found_frames.get(self.row)
        return found.frame if found else self.stamp

    @property
    def doubt(self) -> str | None:
        """The note for an event that may be on another frame than the detector saw."""
        if found := self.table.found_frames.get(self.row):
            return None if found.certain else UNCERTAIN
        return UNCHECKED if self.table.rows.stamped_late else None


def pool(
    tables: Sequence[PlacedTable], sources: Sequence[SourceRecord], only: Sequence[str], seed: int
) -> dict[str, Array]:
    """The rows of all tables, as `draw` takes them. The arrays `table` and `row` say where each came from.

    A detection that is repeated counts once, with its track. If `only` has ids, other sources are left out.
    """
    places = {source.source_id: place for place, source in enumerate(sources)}
    parts = [_arrays(table, sources, places, seed) for table in tables]
    # Arrays are popped as they are copied, since a table can have millions of rows.
    rows = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    rows["table"] = np.repeat(np.arange(len(tables), dtype=np.int32), [len(table.rows) for table in tables])
    keep = _first_of_repeats(rows)
    repeats = np.bincount(rows["table"][~keep], minlength=len(tables)).tolist()
    for table, count in zip(tables, repeats, strict=True):
        table.rows.skipped += Counter({REPEATED: count})
    if only:
        keep &= np.isin(rows["source"], [places[name] for name in only if name in places])
    return {name: rows.pop(name)[keep] for name in list(rows)}


def _arrays(table: PlacedTable, sources: Sequence[SourceRecord], places: dict[str, int], seed: int) -> dict[str, Array]:
    rows = table.rows
    arrays = {name: rows[name] for name in ("frame", "score", "class_id", "track")}
    arrays["source"] = np.array([places[source.source_id] for source in table.sources], np.int32)[rows["source"]]
    lines, rotated = rows.obb
    angles = np.zeros(len(rows))
    angles[np.isin(rows["line"], lines)] = rotated[np.isin(lines, rows["line"]), 4]
    arrays["random_key"] = random_keys(sources, {**arrays, "box": rows["box"]}, angles, seed)
    if table.found_frames:  # after the keys, so that the draw does not depend on the machine
        arrays["frame"] = rows["frame"].copy()
        arrays["frame"][list(table.found_frames)] = [found.frame for found in table.found_frames.values()]
    arrays["row"] = np.arange(len(rows), dtype=np.int32)
    return arrays


def _first_of_repeats(rows: dict[str, Array]) -> Array:
    """A mask that keeps one row of each detection. One with a track is preferred."""
    keys = rows["random_key"]
    # Two copies of one video have the same keys, and are still two sources.
    order = np.lexsort((rows["track"] == NO_TRACK, keys + rows["source"].astype(np.uint64)))
    keep = np.ones(len(order), bool)
    keep[order[1:]] = (np.diff(keys[order]) != 0) | (np.diff(rows["source"][order]) != 0)
    return keep


def unread_event(project: Project, picked: TableRow, note: str | None) -> Event:
    """The event of a row, from the table alone."""
    source = project.sources[picked.source_id]
    detection = picked.table.detection(picked.row)
    track = int(picked.table.rows["track"][picked.row])
    return Event(
        source_id=source.source_id,
        frame_index=picked.frame_index,
        frame_access="unread",
        v_flip=source.v_flip,
        h_flip=source.h_flip,
        frame_width=source.get("width"),
        frame_height=source.get("height"),
        detection=detection,
        target_class=detection.class_id,
        track_id=None if track == NO_TRACK else track,
        origin="csv_import",
        note=_joined(note, picked.doubt),
    )


def _joined(note: str | None, more: str | None) -> str | None:
    return f"{note}; {more}" if note and more else more or note


def verified_events(
    project: Project, picks: Sequence[TableRow], model: Model | None, note: str | None, progress: Progress
) -> list[Event]:
    """The events of rows, each with its frame read and, if there is a model, its detection looked for again."""
    events = []
    for source_id, of_source in itertools.groupby(picks, lambda picked: picked.source_id):
        with project.open_source(project.sources[source_id]) as media:
            for event in _events_of_source(project, media, of_source, model, note, progress):
                events.append(event)
                progress("events", len(events), len(picks))
    return events


def _events_of_source(
    project: Project, media: Media, picks: Iterable[TableRow], model: Model | None, note: str | None, progress: Progress
) -> Iterator[Event]:
    for index, on_frame in itertools.groupby(picks, lambda picked: picked.frame_index):
        try:
            frame = media.read(index, functools.partial(progress, "frames"))
        except WhyboxError as error:
            for table, row in on_frame:
                table.rows.note_rejected(table.rows["line"][[row]], "its frame is not in the video, or damaged")
                table.notes = list(dict.fromkeys([*table.notes, error.message]))[:_MAX_NOTES]
            continue
        present = model.detect(frame.pixels) if model else []
        for picked in on_frame:
            event = dataclasses.replace(unread_event(project, picked, note), **frame_cells(media, frame))
            yield _looked_for(event, model, frame.pixels, present) if model else event


def _looked_for(event: Event, model: Model, frame: Image, present: Sequence[Detection]) -> Event:
    """The event with its place among the frame's detections, or with a note that it is not among them."""
    try:
        found = find_target(model.adapter, frame, event.detection, present)
    except WhyboxError as error:
        if error.code != "target_not_reproduced":
            raise
        # It stays in the sample, which would otherwise depend on the machine.
        return dataclasses.replace(event, note=_joined(event.note, NOT_FOUND))
    return dataclasses.replace(event, detection_index=found.index)
