"""The tables as files."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from whybox.files import replacing
from whybox.store.output import Output
from whybox.store.tables import table_bytes
from whybox.study.excel import excel_copy
from whybox_study.statistics.result import EventFacts, Statistics

_NAMES = {"events": "per_event", "animals": "per_animal", "videos": "per_video", "groups": "per_group"}
_PATCH_COLUMNS = ("patch_id", "kind", "x0", "y0", "x1", "y1", "status", "counted", "perturbed_score", "delta_score")
_ROWS_AT_ONCE = 10_000


class _Table(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]


def write_tables(
    result: Statistics, folder: Path, *, patches: bool, excel: bool, semicolons: bool, force: bool
) -> list[Path]:
    """Write a CSV file for each table, and `stats.json`. The options are those of `stats`."""
    tables = {}
    for name, (columns, rows) in result.tables.items():
        tables[_NAMES.get(name, name)] = _Table(columns, (row._asdict() for row in rows))
    tables["event_list"] = _event_list(result)
    if patches:
        columns = ["event_id", *EventFacts._fields, *_PATCH_COLUMNS, "pixel_change", "box_x", "box_y"]
        tables["per_patch"] = _Table(columns, _patch_rows(result))

    with Output(folder, "stats", ("*.csv", "excel/*.csv"), force) as output:
        for name, table in tables.items():
            with output.making(f"{name}.csv") as draft:
                _write(draft, table.columns, table.rows)
            if excel or semicolons:
                output.add(excel_copy(draft, output.drafts / "excel" / name, semicolons))
        output.remove(output.earlier())  # they would pass for new
        document = result.to_json(without=("events", "animals", "videos"))
        del document["files"]
        output.publish(document)
    return [*output.files, output.record]


def _write(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as file:
        file.write(table_bytes(columns, [], header=True))
        remaining = iter(rows)
        while block := list(itertools.islice(remaining, _ROWS_AT_ONCE)):
            file.write(table_bytes(columns, block))


def _event_list(result: Statistics) -> _Table:
    """Every event that was asked for, with its row of `results.csv`."""
    results = {row["event_id"]: row for row in result.run.results}
    columns = dict.fromkeys(["event_id", *EventFacts._fields, *result.run.results[0]])
    rows = (
        {**results.get(event_id, {}), "event_id": event_id, **facts._asdict()}
        for event_id, facts in result.event_facts.items()
    )
    return _Table(list(columns), rows)


def _patch_rows(result: Statistics) -> Iterator[dict[str, Any]]:
    for patch in result.run.perturbations():
        event_id = patch["event_id"]
        row = {**patch, **result.event_facts[event_id]._asdict()}
        if patch["kind"] == "patch":
            row |= _place_in_box(patch, result.run.result(event_id))
        yield row


def _place_in_box(patch: Mapping[str, Any], box: Mapping[str, Any]) -> dict[str, float]:
    """`box_x` and `box_y` place a patch's centre: 0 at the box's left or top edge, and 1 at the opposite one."""
    place = {}
    for axis in "xy":
        centre = (patch[f"{axis}0"] + patch[f"{axis}1"]) / 2
        if size := box[f"{axis}2"] - box[f"{axis}1"]:
            place[f"box_{axis}"] = (centre - box[f"{axis}1"]) / size
    return place
