"""Reading a run: one of whybox, or of YORU-Explain 0.1.0 to 0.3.0."""

from __future__ import annotations

import csv
import datetime
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO, cast

import numpy as np

from whybox.arrays import Array
from whybox.errors import ErrorCode, Message, Remedy, WhyboxError, describe, reading
from whybox.files import full_path, patiently
from whybox.progress import warn
from whybox.store import _schema as schema
from whybox.store._journal import Journal
from whybox.store._maps import read_map
from whybox.store._project import Project
from whybox.store._rows import (
    PERTURBATION_COLUMNS,
    PERTURBATION_TYPES,
    RESULT_COLUMNS,
    RESULT_TYPES,
    PerturbationRow,
    ResultRow,
)
from whybox.store._run_types import Config, read_config, read_manifest
from whybox.store.tables import MAX_LINE_LENGTH, Row, Verbatim, read_table

RETRYABLE = frozenset(("cancelled", "output_failed", "missing_data", "frame_mismatch", "cuda_oom", "internal_error"))
"""The error codes whose cause may be gone at a second attempt."""


class Run:
    """A run's folder: its `config`, its `manifest`, its tables and its maps. Get one from `Run.open`.

    Attributes:
        folder: Where it is.
        run_id: The folder's name.
        manifest: The content of `manifest.json`, as a dictionary.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run_id = folder.name
        self.manifest = read_manifest(folder / "manifest.json")

    def __fspath__(self) -> str:
        """So that a run can be given wherever its folder or its id can."""
        return str(self.folder)

    @classmethod
    def open(cls, folder: str | os.PathLike[str], run_id: str | Run | None = None) -> Run:
        """Open a run.

        Args:
            folder: A run's folder, or a project's.
            run_id: Which of the project's runs to open: its id or its name. Without it, the newest is opened.
        """
        root = full_path(folder)
        if run_id is None and (root / "manifest.json").exists():
            return cls(root)
        if run_id is not None and (named := root / "runs" / Path(run_id).name).is_dir():
            return cls(named)
        runs = cls.all(root)
        if run_id is None and runs:
            return runs[-1]
        if isinstance(run_id, str) and (root / "project.json").is_file():
            ids = Project.open(root).ids_named(run_id)
            if with_name := [run for run in runs if run.run_id in ids]:
                return with_name[-1]
        cause = f"{folder} has no run {run_id}." if run_id else f"{folder} has no run."
        if runs:
            raise WhyboxError("missing_data", f"{cause} Its newest is {runs[-1].run_id}.")
        raise WhyboxError("missing_data", cause, Remedy("`whybox run` makes one in a project.", action="make_run"))

    @classmethod
    def all(cls, project: str | os.PathLike[str]) -> list[Run]:
        """The runs in the folder `project`, oldest first. One that cannot be read is left out with a warning."""
        dated = []
        for path in full_path(project).glob("runs/[!.]*/manifest.json"):
            try:
                run = cls(path.parent)
                created = datetime.datetime.fromisoformat(run.manifest["created"]).timestamp()
                written = (run.folder / "config.json").stat().st_mtime_ns  # it orders the runs of one second
                dated.append(((created, written), run))
            except (WhyboxError, OSError, LookupError, TypeError, ValueError, OverflowError) as error:
                warn(f"{path.parent} is not read as a run: {describe(error)}")
        return [run for _, run in sorted(dated, key=lambda pair: pair[0])]

    @cached_property
    def config(self) -> Config:
        """The content of `config.json`, as a dictionary."""
        return read_config(self.folder / "config.json")

    @property
    def ok(self) -> bool:
        """Whether every event was explained."""
        return self.manifest.get("status") == "completed" and not self.manifest.get("error_codes")

    @property
    def unfinished(self) -> bool:
        """Whether it was stopped, is still going, or has events that may succeed at a second attempt."""
        codes = self.manifest.get("error_codes") or ()
        return self.manifest.get("status") != "completed" or not RETRYABLE.isdisjoint(codes)

    @cached_property
    def results(self) -> list[ResultRow]:
        """A dictionary for each row of `results.csv`. An empty cell, or a column that the file lacks, is None."""
        rows: list[ResultRow] = list(self._table("results.csv", RESULT_COLUMNS, RESULT_TYPES))
        failed = [row for row in rows if row["status"] != "ok"]
        messages = Journal(self.folder).messages() if failed else {}
        for row in failed:
            message = messages.get(row["event_id"])
            if message == row["message"]:  # otherwise somebody has edited the cell
                row["message"] = message
        return rows

    def result(self, event_id: str) -> ResultRow:
        """The row of an event that was explained. For one that failed, its error is raised."""
        row = self._by_event.get(event_id)
        if row is None:
            raise WhyboxError("missing_data", f"The run {self.run_id} has no result for {event_id}.")
        if row["status"] != "ok":
            message = Message(row["message"] or "").after(f"{event_id} was not explained:")
            raise WhyboxError(cast(ErrorCode, row["error_code"] or "missing_data"), message)
        return row

    def perturbations(self, event_id: str | None = None) -> Iterator[PerturbationRow]:
        """The rows of `perturbations.csv` for one event, or for all that were explained, read as they are needed."""
        chosen = self.results if event_id is None else [self.result(event_id)]
        wanted = {row["event_id"] for row in chosen if row["status"] == "ok"}
        return self._table("perturbations.csv", PERTURBATION_COLUMNS, PERTURBATION_TYPES, wanted)

    def arrays(self, event_id: str, *names: str) -> dict[str, Array]:
        """The arrays of an event's map file: all, or those of the `names` that it has."""
        arrays, _ = self._map_file(event_id, names or None)
        if names:
            return arrays
        return {"target_obb": np.full(5, np.nan), **arrays}  # not every stored map has it

    def meta(self, event_id: str) -> dict[str, Any]:
        """The `meta_json` of an event's map file. No array is read."""
        _, meta = self._map_file(event_id, ())
        return meta

    def map(self, event_id: str) -> Array | None:
        """An event's H×W map in score units, with NaN where nothing was measured. None if the method makes none."""
        name = self.meta(event_id).get("map")
        return self.arrays(event_id, name)[name] if name else None

    def preview(self, event_id: str) -> Path | None:
        """The path of an event's picture, if one was drawn."""
        name = self.result(event_id)["preview_file"]
        return self.folder / "previews" / PureWindowsPath(name).name if name else None

    @cached_property
    def _by_event(self) -> dict[str, ResultRow]:
        return {row["event_id"]: row for row in self.results}

    def _map_file(self, event_id: str, only: Sequence[str] | None) -> tuple[dict[str, Array], dict[str, Any]]:
        path = self.folder / "maps" / PureWindowsPath(self.result(event_id)["map_file"] or "").name
        arrays, meta = read_map(path, only)
        schema.check_version(meta.get("schema_version"), path)
        return arrays, meta

    def _table(
        self, name: str, columns: Sequence[str], types: Mapping[str, type], events: set[str] | None = None
    ) -> Iterator[Any]:
        """The rows of these `events`, or of all. Each has all the `columns`, and any others that the file has."""
        growing = self.manifest.get("status") != "completed"
        for row in _rows(self.folder / name, columns, types, growing=growing):
            if events is None or row.word("event_id") in events:
                schema.check_version(row.word("schema_version"), f"{row.path}, line {row.line},")
                values = {column: _value(row, column, types.get(column, str)) for column in row.cells}
                yield dict.fromkeys(columns) | values

    def _repr_png_(self) -> bytes | None:
        first = next((row["event_id"] for row in self.results if row["preview_file"]), None)
        path = self.preview(first) if first else None
        if path is None:
            return None
        with reading(path):
            return path.read_bytes()

    def __repr__(self) -> str:
        done = sum(row["status"] == "ok" for row in self.results)
        asked = len(self.config.get("events", ()))
        return f"<Run {self.manifest.get('status')}: {done} of {asked} events explained, in {self.folder}>"


def _rows(path: Path, columns: Sequence[str], types: Mapping[str, type], *, growing: bool) -> Iterator[Row]:
    """A table as a run writes it is streamed. One that a spreadsheet has saved is read whole."""
    with reading(path), patiently(lambda: path.open("rb")) as file:
        header = file.readline(MAX_LINE_LENGTH)
        if header.startswith(b"schema_version,run_id,") and b"\r" not in header.rstrip():
            file.seek(0)
            yield from _streamed_rows(path, file, growing=growing)
        else:
            numeric = [name for name, kind in types.items() if kind in (int, float)]
            yield from read_table(path, columns, "event_id", numeric).rows


def _streamed_rows(path: Path, file: BinaryIO, *, growing: bool) -> Iterator[Row]:
    """If the table is still `growing`, a last line that is not whole is left out."""
    lines = iter(lambda: file.readline(4 * MAX_LINE_LENGTH), b"")
    reader = csv.reader(line.decode("utf-8") for line in lines if line.endswith(b"\n") or not growing)
    try:
        columns = next(reader)
        for record in reader:
            if not "".join(record).strip():
                continue
            if len(record) != len(columns):
                raise csv.Error(f"line {reader.line_num} has {len(record)} cells, not {len(columns)}")
            yield Row(dict(zip(columns, map(Verbatim, record), strict=True)), path, reader.line_num)
    except (csv.Error, UnicodeDecodeError, StopIteration) as error:
        raise WhyboxError(
            "invalid_config", f"{path} is damaged, or not UTF-8 ({describe(error)}). Restore it, or save it as UTF-8."
        ) from None


def _value(row: Row, column: str, kind: type) -> Any:
    if kind is str:
        return row.text(column)
    if kind is bool:
        return row.flag(column)
    number = row.number(column)
    if kind is int and number is not None and number.is_integer():
        return int(number)
    return number
