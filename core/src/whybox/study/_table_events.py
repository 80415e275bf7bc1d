"""Events drawn from YORU's detection tables."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from whybox._identity.target import find_target
from whybox._model.model import Model
from whybox.arrays import Array
from whybox.errors import Message, Remedy, WhyboxError
from whybox.progress import Progress, silent
from whybox.store._detection_csv import NO_TRACK
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.store.records import SourceRecord, flips_in_words
from whybox.study._events import Chosen, add_drawn
from whybox.study._given_events import frame_cells
from whybox.study._model_choice import project_model, split_model_options
from whybox.study._orientation import Fit, find_setting
from whybox.study._project_files import tables_in
from whybox.study._selection import Selection, draw, lots
from whybox.study._table_frames import PlacedTable, name_classes, place_table
from whybox.study.lookup import (
    PathLike,
    SourceNames,
    as_list,
    full_path,
    named_paths,
)

NOT_FOUND = "not reproduced at import"
_UNDER_THRESHOLD = Message(
    "Rows under the model's threshold are not used.", Remedy("To use them, lower {--conf}.", action="lower_conf")
)
_OTHER_SCORES = 0.05
_Pick = tuple[PlacedTable, int]


def import_events(
    project: PathLike,
    tables: PathLike | Iterable[PathLike] = (),
    *,
    video: PathLike | Iterable[PathLike] = (),
    model: Model | PathLike | None = None,
    verify: bool = True,
    note: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Chosen:
    """Draw events from detection tables and folders of them; by default, from the tables that were added.

    `video` limits the draw to some sources, and names the video of a single table. With `verify`, the flips and
    channel order that give the tables' boxes are found and recorded, and each event's frame is read and detected
    on. `settings` are those of the draw (see docs/study.md), and the options of `load_model`.
    """
    options, settings = split_model_options(settings)
    selection, opened = Selection.create("the draw", settings), Project.open(project)
    only = [SourceNames(opened).one(name).source_id for name in as_list(video)]
    paths, named = _paths(opened, as_list(tables), only)
    detector = project_model(opened, model, options)
    placed = []
    for path in paths:
        placed.append(_read(opened, path, named, detector, verify))
        progress("tables read", len(placed), len(paths))
    placed = [table for table in placed if not only or any(it.source_id in only for it in table.sources)] or placed
    usable = [table for table in placed if len(table.rows)]
    if not usable:
        raise _nothing(placed, "has no usable row")
    ids = {source.source_id for table in usable for source in table.sources}
    sources = [source for source in opened.sources.values() if source.source_id in ids]
    rows, owners = _pool(usable, sources, only, selection)
    class_names = {key: name for table in usable for key, name in table.class_names.items()}
    class_names |= detector.class_names if detector else {}
    drawn = draw(sources, rows, class_names, selection)
    if not drawn.rows:
        raise _nothing(placed, "has no row that meets the conditions")
    picks = [(usable[owners[row]], int(rows["row"][row])) for row in drawn.rows]
    fits: dict[Path, Fit] = {}
    if detector and verify:
        detector, found = find_setting(opened, detector, usable, progress)
        fits = {table.rows.path: fit for table, fit in zip(usable, found, strict=True)}
    _set_flips(opened, usable, fits)
    events = list(_events(opened, picks, detector, verify, note, progress))
    with Project.editing(project) as opened:
        _set_flips(opened, usable, fits)
        for table in placed:
            table.attach(opened)
        model_id = opened.add_model(detector).model_id if detector else None
        events = [dataclasses.replace(event, model_id=model_id) for event in events]
        chosen = add_drawn(opened, events, drawn, selection, only, _notes(events, detector, fits))
    reports = [_report(table, fits.get(table.rows.path), detector) for table in placed]
    return dataclasses.replace(chosen, tables=reports)


def _paths(project: Project, given: Sequence[str], only: Sequence[str]) -> tuple[list[Path], str | None]:
    """The tables, and the video that the user has named for a single one."""
    paths = [table for path in named_paths(given) for table in (tables_in(path) if path.is_dir() else [path])]
    if not given:
        sources = [source for source in project.sources.values() if not only or source.source_id in only]
        paths = [Path(path) for source in sources for path in source.tables]
    if not paths:
        where = ", ".join(given) or f"the project {project.name}"
        raise WhyboxError(
            "missing_data",
            f"There is no detection table in {where}.",
            Remedy("Name one, or use `whybox events pick`.", action="pick_events"),
        )
    single = len(given) == len(only) == 1 and paths == [full_path(given[0])]
    return list(dict.fromkeys(paths)), only[0] if single else None


def _read(project: Project, path: Path, video: str | None, model: Model | None, verify: bool) -> PlacedTable:
    names = model.class_names if model else {}
    table = place_table(project, path, video)
    name_classes(table, names)
    rows = table.rows
    if model:
        conf = model.adapter.options.conf
        too_low = rows["score"] < conf
        if too_low.any():
            table.notes.append(_UNDER_THRESHOLD)
        rows.reject(too_low, f"the score is under the model's threshold, {conf:g}")
    if not verify and table.sources and (length := table.sources[0].get("frame_count")):
        rows.reject(rows["frame"] >= length, f"the video states only {length} frames")
    return table


def _nothing(tables: Sequence[PlacedTable], what: str) -> WhyboxError:
    """The error when no event can be drawn. It speaks of a table that has rejected rows, if there is one."""
    table = next((table for table in tables if table.rows.rejections), tables[0])
    rows = table.rows
    cause = f"{rows.path} {what}"
    if rows.rejections:
        first = rows.rejections[0]
        cause += f": {rows.rejected.total()} were rejected, such as line {first.line} ({first.reason})"
    others = " Nor has any other table." if len(tables) > 1 else ""
    remedy = _UNDER_THRESHOLD.remedy if _UNDER_THRESHOLD in table.notes else None
    return WhyboxError("missing_data", f"{cause}.{others} Nothing was imported.", remedy)


def _pool(
    tables: Sequence[PlacedTable], sources: Sequence[SourceRecord], only: Sequence[str], selection: Selection
) -> tuple[dict[str, Array], Array]:
    """The rows of all tables, and each one's table. A detection that is repeated counts once, with its track."""
    places = {source.source_id: place for place, source in enumerate(sources)}
    parts = []
    for table in tables:
        rows, (lines, rotated) = table.rows, table.rows.obb
        source = np.array([places[it.source_id] for it in table.sources], np.int32)[rows["source"]]
        angles = np.zeros(len(rows))
        angles[np.isin(rows["line"], lines)] = rotated[np.isin(lines, rows["line"]), 4]
        part = {name: rows[name] for name in ("frame", "score", "class_id", "track")} | {"source": source}
        part["lot"] = lots(sources, {**part, "box": rows["box"]}, angles, selection.seed)
        parts.append(part | {"row": np.arange(len(rows), dtype=np.int32)})
    pool = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    owners = np.repeat(np.arange(len(tables), dtype=np.int32), [len(table.rows) for table in tables])
    # Two copies of one video have the same lots, and are still two sources.
    order = np.lexsort((pool["track"] == NO_TRACK, pool["lot"] + pool["source"].astype(np.uint64)))
    keep = np.ones(len(order), bool)
    keep[order[1:]] = (np.diff(pool["lot"][order]) != 0) | (np.diff(pool["source"][order]) != 0)
    for table, count in zip(tables, np.bincount(owners[~keep], minlength=len(tables)).tolist(), strict=True):
        table.rows.skipped += Counter({"repeats of another row": count})
    if only:
        keep &= np.isin(pool["source"], [places[name] for name in only if name in places])
    return {name: pool.pop(name)[keep] for name in list(pool)}, owners[keep]


def _set_flips(project: Project, tables: Sequence[PlacedTable], fits: dict[Path, Fit]) -> None:
    first: dict[str, Path] = {}
    for table in tables if fits else ():
        path = table.rows.path
        for source in table.sources:
            if fits[other := first.setdefault(source.source_id, path)].flips != fits[path].flips:
                raise WhyboxError(
                    "invalid_config",
                    f"{other.name} was made from {source.name} {flips_in_words(*fits[other].flips)}, and {path.name} "
                    f"{flips_in_words(*fits[path].flips)}. Import only one of them.",
                )
            project.set_flips(source.source_id, *fits[path].flips)


def _events(
    project: Project, picks: Sequence[_Pick], model: Model | None, verify: bool, note: str | None, progress: Progress
) -> Iterator[Event]:
    done = itertools.count(1)
    for source_id, same in itertools.groupby(picks, lambda it: it[0].sources[it[0].rows["source"][it[1]]].source_id):
        source = project.sources[source_id]
        unread = [(table, row, _unread(source, table, row, note)) for table, row in same]
        if not verify:
            yield from (event for _, _, event in unread)
            continue
        with project.open_source(source) as media:
            for index, on_frame in itertools.groupby(unread, lambda item: item[2].frame_index):
                try:
                    frame = media.read(index, functools.partial(progress, "frames"))
                except WhyboxError as error:
                    for table, row, _ in on_frame:
                        table.rows.note_rejected(table.rows["line"][[row]], "its frame is not in the video, or damaged")
                        table.notes = list(dict.fromkeys([*table.notes, error.message]))[:5]
                    continue
                present = model.detect(frame.pixels) if model else []
                for _, _, event in on_frame:
                    cells = frame_cells(media, frame)
                    try:
                        if model:
                            again = find_target(model.adapter, frame.pixels, event.detection, present)
                            cells["detection_index"] = again.index
                    except WhyboxError as error:
                        if error.code != "target_not_reproduced":
                            raise
                        # It stays in the sample, which would otherwise depend on the machine.
                        cells["note"] = "; ".join(filter(None, (note, NOT_FOUND)))
                    yield dataclasses.replace(event, **cells)
                    progress("events", next(done), len(picks))


def _unread(source: SourceRecord, table: PlacedTable, row: int, note: str | None) -> Event:
    found, track = table.detection(row), int(table.rows["track"][row])
    return Event(
        source_id=source.source_id,
        frame_index=int(table.rows["frame"][row]),
        frame_access="unread",
        v_flip=source.v_flip,
        h_flip=source.h_flip,
        frame_width=source.get("width"),
        frame_height=source.get("height"),
        detection=found,
        target_class=found.class_id,
        track_id=None if track == NO_TRACK else track,
        origin="csv_import",
        note=note,
    )


def _notes(events: Sequence[Event], model: Model | None, fits: dict[Path, Fit]) -> Iterator[str]:
    if not fits or model is None:
        why = "" if model else ", as the project has no model"
        yield f"The boxes, flips and channel order were not checked{why}."
    elif lost := sum(event.detection_index is None for event in events):
        yield (
            f"{model.name} does not find {lost} of the {len(events)} events again. They have the note "
            f"'{NOT_FOUND}', and will fail in a run."
        )
    else:
        yield f"{model.name}, with {model.adapter.channel_order} input, finds all {len(events)} events again."


def _report(table: PlacedTable, fit: Fit | None, model: Model | None) -> dict[str, Any]:
    rows = table.rows
    setting = None
    if fit and model:
        setting = {"v_flip": fit.flips[0], "h_flip": fit.flips[1], "channel_order": model.adapter.channel_order}
        setting |= {"found": fit.found, "tried": fit.tried, "score_difference": fit.score_difference}
        if fit.score_difference > _OTHER_SCORES:
            table.notes.append(
                f"{model.name} gives its boxes, but scores that differ by up to {fit.score_difference:.2f}. Was it "
                "made with other weights, or before the video was compressed?"
            )
    return {
        "path": rows.path,
        "layout": rows.layout,
        "sources": [source.source_id for source in table.sources],
        "detections": len(rows) - rows.skipped["repeats of another row"],
        "setting": setting,
        "skipped": dict(rows.skipped),
        "rejected": dict(rows.rejected),
        "rejected_rows": [vars(it) for it in sorted(rows.rejections, key=lambda it: it.line)],
        "notes": table.notes,
    }
