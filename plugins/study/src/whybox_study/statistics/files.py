"""The tables as files. One that the user has changed or put there is never replaced unasked."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from whybox.errors import WhyboxError, reading, writing
from whybox.files import new_folder, replacing, write_atomically
from whybox.store.tables import table_bytes
from whybox.study.excel import _copy as excel_copy
from whybox_study.statistics.result import EventFacts, Statistics

RECORD = "stats.json"
_NAMES = {"events": "per_event", "animals": "per_animal", "videos": "per_video", "groups": "per_group"}
_PATCH_COLUMNS = ("patch_id", "kind", "x0", "y0", "x1", "y1", "status", "counted", "perturbed_score", "delta_score")
_Rows = tuple[Sequence[str], Iterable[Mapping[str, Any]]]


def write_tables(
    result: Statistics, folder: Path, *, patches: bool, excel: bool, semicolons: bool, force: bool
) -> list[Path]:
    """`stats.json` has the hash of each file. One that still has it is whybox's own to replace or remove."""
    tables: dict[str, _Rows] = {
        _NAMES.get(name, name): (columns, (row._asdict() for row in rows))
        for name, (columns, rows) in result.tables.items()
    }
    tables |= {"event_list": _event_list(result), **({"per_patch": _patches(result)} if patches else {})}
    with reading(folder):
        own = _own_files(folder)
        planned = [folder / RECORD, *(folder / f"{name}.csv" for name in tables)]
        if excel or semicolons:
            planned += [path for name in tables for path in folder.glob(f"excel/{name}*.csv")]
        foreign = [path for path in planned if path.exists() and path not in own]
    if foreign and not force:
        raise WhyboxError(
            "output_failed",
            f"{foreign[0]} was changed, or not written by whybox stats. Move it, choose another --out, or add --force.",
        )
    written = []
    with new_folder(folder):
        try:
            for name, (columns, rows) in tables.items():
                written.append(_write(folder / f"{name}.csv", columns, rows))
                if excel or semicolons:
                    written += excel_copy(written[-1], folder / "excel" / name, semicolons)
            with writing(folder):
                for path in own - {*written, folder / RECORD}:
                    path.unlink()
        finally:
            _record(result, folder, [path for path in sorted({*own, *written} - {folder / RECORD}) if path.exists()])
    return [*written, folder / RECORD]


def _write(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Path:
    with replacing(path) as file:
        file.write(table_bytes(columns, [], header=True))
        remaining = iter(rows)
        while block := list(itertools.islice(remaining, 10_000)):
            file.write(table_bytes(columns, block))
    return path


def _record(result: Statistics, folder: Path, files: Sequence[Path]) -> None:
    hashes = {path.relative_to(folder).as_posix(): _sha256(path) for path in files}
    document = {**result.to_json(without=("events", "animals", "videos")), "files": hashes}
    write_atomically({folder / RECORD: json.dumps(document, indent=2).encode()})


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with reading(path), path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _own_files(folder: Path) -> set[Path]:
    with contextlib.suppress(FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        record = json.loads((folder / RECORD).read_bytes())
        if record["kind"] == "whybox_stats":
            here = {
                path.relative_to(folder).as_posix(): path for it in ("", "excel/") for path in folder.glob(f"{it}*.csv")
            }
            same = {here[name] for name, sha in record["files"].items() if name in here and _sha256(here[name]) == sha}
            return {folder / RECORD, *same}
    return set()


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
