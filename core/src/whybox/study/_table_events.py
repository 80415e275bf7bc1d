"""Events drawn from YORU's detection tables."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from whybox._model.model import Model
from whybox.errors import Message, Remedy, WhyboxError
from whybox.progress import Progress, silent
from whybox.store._events import Event
from whybox.store._project import Project
from whybox.store.records import flips_in_words
from whybox.study._events import Chosen, TableReport, TableSetting, add_drawn
from whybox.study._given_paths import tables_in
from whybox.study._late_events import LateTable, notes_on_lag
from whybox.study._model_choice import project_model, split_model_options
from whybox.study._orientation import Fit, find_orientation
from whybox.study._selection import Draw, Selection, draw
from whybox.study._table_frames import PlacedTable, name_classes, place_table
from whybox.study._table_rows import NOT_FOUND, REPEATED, TableRow, pool, unread_event, verified_events
from whybox.study.lookup import (
    PathLike,
    SourceNames,
    as_list,
    full_path,
    named_paths,
)

_UNDER_THRESHOLD = Message(
    "Rows under the model's threshold are not used.", Remedy("To use them, lower {--conf}.", action="lower_conf")
)
_OTHER_SCORES = 0.05
"""From this difference in score, the user is asked whether other weights made the table."""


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
    """Draw from the rows of YORU's detection tables, and add those as events.

    Args:
        project: The project's folder.
        tables: Tables, or folders of them. By default they are the tables that were added to the project.
        video: Only this video or image, or these. With a single table, it names the table's video.
        model: A model from `load_model`, a weights file, or an id in the project. By default it is the project's own.
        verify: Find and record the flips and channel order that give the tables' boxes, read each event's frame, and
            detect on it. For an older real-time table, also find the frame that the detector saw.
        note: A note to keep with each new event.
        progress: Is called with what is being counted, how many are done, and of how many.
        settings: Those of `Selection`, such as `count`, `per` and `track`; and those of `load_model`, such as `conf`.
            Without `count`, every row that meets the conditions becomes an event.

    Raises:
        WhyboxError: If no row can be used, or the model does not give the tables' boxes. Nothing is imported then.
    """
    options, settings = split_model_options(settings)
    selection = Selection.create("the draw", settings)
    opened = Project.open(project)
    only = [SourceNames(opened).one(name).source_id for name in as_list(video)]
    paths, named_video = _table_paths(opened, as_list(tables), only)
    detector = project_model(opened, model, options)

    placed = []
    for path in paths:
        placed.append(_read_table(opened, path, named_video, detector, verify))
        progress("tables read", len(placed), len(paths))
    # If no table is of the named videos, the error below speaks of all tables.
    placed = [table for table in placed if set(only).intersection(table.source_ids)] or placed
    usable = [table for table in placed if len(table.rows)]
    if not usable:
        raise _nothing_imported(placed, "has no usable row")

    fits: dict[Path, Fit] = {}
    late: list[LateTable] = []
    if detector and verify:
        detector, fits = find_orientation(opened, detector, usable, progress)
        _set_flips(opened, usable, fits)  # in memory only, so that frames are read with them
        stamped_late = [table for table in usable if table.rows.stamped_late]
        late = [LateTable(opened, table, detector, fits[table.rows.path].lag, progress) for table in stamped_late]
    drawn, picks = _draw_rows(opened, usable, late, only, detector, selection)
    if not picks:
        raise _nothing_imported(placed, "has no row that meets the conditions")
    if verify:
        events = verified_events(opened, picks, detector, note, progress)
    else:
        events = [unread_event(opened, picked, note) for picked in picks]
    for table in usable:
        table.notes += notes_on_lag(table, picks, opened.events.values())

    with Project.editing(project) as edited:
        _set_flips(edited, usable, fits)
        for table in placed:
            table.attach(edited)
        model_id = edited.add_model(detector).model_id if detector else None
        events = [dataclasses.replace(event, model_id=model_id) for event in events]
        chosen = add_drawn(edited, events, drawn, selection, only, [_note_on_check(events, detector, verify)])
    reports = [_report(table, fits.get(table.rows.path), detector) for table in placed]
    return dataclasses.replace(chosen, tables=reports)


def _table_paths(project: Project, given: Sequence[str], only: Sequence[str]) -> tuple[list[Path], str | None]:
    """The tables, and the video that the user has named for a single one."""
    paths = []
    if given:
        for path in named_paths(given):
            paths += tables_in(path) if path.is_dir() else [path]
    else:
        for source in project.sources.values():
            if not only or source.source_id in only:
                paths += map(Path, source.tables)
    if not paths:
        where = ", ".join(given) or f"the project {project.name}"
        remedy = Remedy("Name one, or use `whybox events pick`.", action="pick_events")
        raise WhyboxError("missing_data", f"There is no detection table in {where}.", remedy)
    if len(given) == len(only) == 1 and paths == [full_path(given[0])]:
        return paths, only[0]
    return list(dict.fromkeys(paths)), None


def _draw_rows(
    project: Project,
    tables: Sequence[PlacedTable],
    late: Sequence[LateTable],
    only: Sequence[str],
    model: Model | None,
    selection: Selection,
) -> tuple[Draw, list[TableRow]]:
    """One draw from the rows of all tables, and the rows that it took, by source and frame."""
    for each in late:
        each.place_near_ends(selection)
    ids = {source_id for table in tables for source_id in table.source_ids}
    sources = [source for source in project.sources.values() if source.source_id in ids]
    rows = pool(tables, sources, only, selection.seed)
    class_names = {key: name for table in tables for key, name in table.class_names.items()}
    if model:
        class_names |= model.class_names
    drawn = draw(sources, rows, class_names, selection)
    picks = [TableRow(tables[rows["table"][row]], int(rows["row"][row])) for row in drawn.rows]
    for each in late:
        picks = each.place(picks)
    places = {source.source_id: place for place, source in enumerate(sources)}
    return drawn, sorted(picks, key=lambda picked: (places[picked.source_id], picked.frame_index))


def _read_table(project: Project, path: Path, video: str | None, model: Model | None, verify: bool) -> PlacedTable:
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


def _nothing_imported(tables: Sequence[PlacedTable], what: str) -> WhyboxError:
    """The error when no event can be drawn. It speaks of a table that has rejected rows, if there is one."""
    table = next((table for table in tables if table.rows.rejections), tables[0])
    rows = table.rows
    cause = f"{rows.path} {what}"
    if rows.rejections:
        first = rows.rejections[0]
        cause += f": {rows.rejected.total()} were rejected, such as line {first.line} ({first.reason})"
    others = " No other table has one either." if len(tables) > 1 else ""
    remedy = _UNDER_THRESHOLD.remedy if _UNDER_THRESHOLD in table.notes else None
    return WhyboxError("missing_data", f"{cause}.{others} Nothing was imported.", remedy)


def _set_flips(project: Project, tables: Sequence[PlacedTable], fits: dict[Path, Fit]) -> None:
    """Give each source the flips of its tables, which must agree."""
    if not fits:
        return
    first_table: dict[str, Path] = {}
    for table in tables:
        path = table.rows.path
        flips = fits[path].flips
        for source in table.sources:
            other = first_table.setdefault(source.source_id, path)
            if fits[other].flips != flips:
                raise WhyboxError(
                    "invalid_config",
                    f"{other.name} was made from {source.name} {flips_in_words(*fits[other].flips)}, and {path.name} "
                    f"{flips_in_words(*flips)}. Import only one of them.",
                )
            project.set_flips(source.source_id, *flips)


def _note_on_check(events: Sequence[Event], model: Model | None, verify: bool) -> str:
    if model is None:
        return "The boxes, flips and channel order were not checked, as the project has no model."
    if not verify:
        return "The boxes, flips and channel order were not checked."
    if lost := sum(event.detection_index is None for event in events):
        return (
            f"{model.name} does not find {lost} of the {len(events)} events again. They have the note "
            f"'{NOT_FOUND}', and will fail in a run."
        )
    return f"{model.name}, with {model.adapter.channel_order} input, finds all {len(events)} events again."


def _report(table: PlacedTable, fit: Fit | None, model: Model | None) -> TableReport:
    rows = table.rows
    notes = list(table.notes)
    setting = None
    if fit and model:
        setting = TableSetting(
            v_flip=fit.flips.v_flip,
            h_flip=fit.flips.h_flip,
            channel_order=model.adapter.channel_order,
            found=fit.found,
            tried=fit.tried,
            score_difference=fit.score_difference,
            lag=fit.lag,
        )
        if fit.score_difference > _OTHER_SCORES:
            notes.append(
                f"{model.name} gives its boxes, but scores that differ by up to {fit.score_difference:.2f}. Was it "
                "made with other weights, or before the video was compressed?"
            )
    return TableReport(
        path=rows.path,
        layout=rows.layout,
        sources=table.source_ids,
        detections=len(rows) - rows.skipped[REPEATED],
        setting=setting,
        skipped=dict(rows.skipped),
        rejected=dict(rows.rejected),
        rejected_rows=[vars(rejection) for rejection in sorted(rows.rejections, key=lambda row: row.line)],
        notes=notes,
    )
