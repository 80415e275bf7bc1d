"""The tables as files."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from whybox.files import replacing
from whybox.store.tables import table_bytes
from whybox.study.excel import excel_copy
from whybox_study.output import Output
from whybox_study.statistics.result import EventFacts, Statistics

_NAMES = {"events": "per_event", "animals": "per_animal", "videos": "per_video", "groups": "per_group"}
_PATCH_COLUMNS = ("patch_id", "kind", "x0", "y0", "x1", "y1", "status", "counted", "perturbed_score", "delta_score")
_Rows = tuple[Sequence[str], Iterable[Mapping[str, Any]]]


def write_tables(
    result: Statistics, folder: Path, *, patches: bool, excel: bool, semicolons: bool, force: bool
) -> list[Path]:
    tables: dict[str, _Rows] = {
        _NAMES.get(name, name): (columns, (row._asdict() for row in rows))
        for name, (columns, rows) in result.tables.items()
    }
    tables |= {"event_list": _event_list(result), **({"per_patch": _patches(result)} if patches else {})}
    with Output(folder, "stats", ("*.csv", "excel/*.csv"), force) as output:
        for name, (columns, rows) in tables.items():
            with output.making(f"{name}.csv") as draft:
                _write(draft, columns, rows)
            if excel or semicolons:
                output.add(excel_copy(draft, output.drafts / "excel" / name, semicolons))
        output.remove(output.earlier())  # they would pass for new
        document = result.to_json(without=("events", "animals", "videos"))
        output.publish({key: value for key, value in document.items() if key != "files"})
    return [*output.files, output.record]


def _write(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as file:
        file.write(table_bytes(columns, [], header=True))
        remaining = iter(rows)
        while block := list(itertools.islice(remaining, 10_000)):
            file.write(table_bytes(columns, block))


def _event_list(result: Statistics) -> _Rows:
    """Every event that was asked for, with its row of `results.csv`."""
    rows = {row["event_id"]: row for row in result.run.results}
    columns = dict.fromkeys(["event_id", *EventFacts._fields, *result.run.results[0]])
    facts = result.event_facts.items()
    return list(columns), ({**rows.get(name, {}), "event_id": name, **it._asdict()} for name, it in facts)


def _patches(result: Statistics) -> _Rows:
    """`box_x` and `box_y` place a patch's centre: 0 at the box's left or top edge, and 1 at the opposite one."""

    def rows() -> Iterator[dict[str, Any]]:
        for patch in result.run.perturbations():
            facts, box = result.event_facts[patch["event_id"]], result.run.result(patch["event_id"])
            for axis in "xy" if patch["kind"] == "patch" else "":
                if size := box[f"{axis}2"] - box[f"{axis}1"]:
                    patch[f"box_{axis}"] = ((patch[f"{axis}0"] + patch[f"{axis}1"]) / 2 - box[f"{axis}1"]) / size
            yield {**patch, **facts._asdict()}

    return ["event_id", *EventFacts._fields, *_PATCH_COLUMNS, "pixel_change", "box_x", "box_y"], rows()
