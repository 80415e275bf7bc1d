"""Reading a run: one of whybox, or of YORU-Explain 0.1.0 to 0.3.0."""

from __future__ import annotations

import contextlib
import csv
import datetime
import logging
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from whybox.arrays import Array
from whybox.errors import Message, Remedy, WhyboxError, describe, reading
from whybox.files import full_path
from whybox.store import _schema as schema
from whybox.store._journal import Journal
from whybox.store._maps import read_map
from whybox.store.documents import read_json
from whybox.store.tables import MAX_LINE_LENGTH, Row, Verbatim, read_table

log = logging.getLogger("whybox")

RETRYABLE = frozenset(("cancelled", "output_failed", "missing_data", "frame_mismatch", "cuda_oom", "internal_error"))
"""The error codes whose cause may be gone at a second attempt."""


class Run:
    """A run's folder: its `config`, its `manifest`, its tables and its maps."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.run_id = folder, folder.name
        self.manifest = read_json(folder / "manifest.json", schema.MANIFEST_KIND)

    def __fspath__(self) -> str:
        """So that a run can be given wherever its folder or its id can."""
        return str(self.folder)

    @classmethod
    def open(cls, folder: str | os.PathLike[str], run_id: str | Run | None = None) -> Run:
        """Open a run's folder. In a project's folder, open the run `run_id`, or else the newest."""
        root = full_path(folder)
        if run_id is None and (root / "manifest.json").exists():
            return cls(root)
        if run_id is not None and (named := root / "runs" / Path(run_id).name).is_dir():
            return cls(named)
        runs = cls.all(root)
        if run_id is None and runs:
            return runs[-1]
        cause = f"{folder} has no run {run_id}." if run_id else f"{folder} has no run."
        if runs:
            raise WhyboxError("missing_data", f"{cause} Its newest is {runs[-1].run_id}.")
        raise WhyboxError("missing_data", cause, Remedy("`whybox run` makes one in a project.", action="make_run"))

    @classmethod
    def all(cls, project: str | os.PathLike[str]) -> list[Run]:
        """A project's runs, oldest first. One whose manifest cannot be read is left out with a warning."""
        dated = []
        for path in full_path(project).glob("runs/[!.]*/manifest.json"):
            try:
                run = cls(path.parent)
                created = datetime.datetime.fromisoformat(run.manifest["created"]).timestamp()
                dated.append((created, (run.folder / "config.json").stat().st_mtime_ns, run))
            except (WhyboxError, OSError, LookupError, TypeError, ValueError, OverflowError) as error:
                log.warning("%s is not read as a run: %s", path.parent, describe(error))
        return [run for *_, run in sorted(dated, key=lambda item: item[:2])]

    @cached_property
    def config(self) -> dict[str, Any]:
        """The content of `config.json`."""
        return read_json(self.folder / "config.json", schema.CONFIG_KIND)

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
    def results(self) -> list[dict[str, Any]]:
        """A dictionary for each row of `results.csv`. An empty cell, or a column that the file lacks, is None."""
        rows = list(self._table("results.csv", schema.RESULT_COLUMNS))
        failed = [row for row in rows if row["status"] != "ok"]
        messages = Journal(self.folder).messages() if failed else {}
        for row in failed:
            message = messages.get(row["event_id"])
            if message == row["message"]:  # otherwise somebody has edited the cell
                row["message"] = message
        return rows

    def result(self, event_id: str) -> dict[str, Any]:
        """The row of an event that was explained. For one that failed, its error is raised."""
        row = self._by_event.get(event_id)
        if row is None:
            raise WhyboxError("missing_data", f"The run {self.run_id} has no result for {event_id}.")
        if row["status"] != "ok":
            message = Message(row["message"] or "").after(f"{event_id} was not explained:")
            raise WhyboxError(row["error_code"] or "missing_data", message)
        return row

    def perturbations(self, event_id: str | None = None) -> Iterator[dict[str, Any]]:
        """The rows of `perturbations.csv` for one event, or for all that were explained, read as they are needed."""
        chosen = self.results if event_id is None else [self.result(event_id)]
        wanted = {row["event_id"] for row in chosen if row["status"] == "ok"}
        return self._table("perturbations.csv", schema.PERTURBATION_COLUMNS, wanted)

    def arrays(self, event_id: str, *names: str) -> dict[str, Array]:
        """The arrays of an event's map file: all, or those of the `names` that it has."""
        found = self._map_file(event_id, names or None)[0]
        return found if names else {"target_obb": np.full(5, np.nan), **found}

    def meta(self, event_id: str) -> dict[str, Any]:
        """The `meta_json` of an event's map file. No array is read."""
        return self._map_file(event_id, ())[1]

    def map(self, event_id: str) -> Array | None:
        """An event's H×W map in score units, with NaN where nothing was measured. None if the method makes none."""
        name = self.meta(event_id).get("map")
        return self.arrays(event_id, name)[name] if name else None

    def preview(self, event_id: str) -> Path | None:
        """The path of an event's picture, if one was drawn."""
        name = self.result(event_id)["preview_file"]
        return self.folder / "previews" / PureWindowsPath(name).name if name else None

    @cached_property
    def _by_event(self) -> dict[str, dict[str, Any]]:
        return {row["event_id"]: row for row in self.results}

    def _map_file(self, event_id: str, only: Sequence[str] | None) -> tuple[dict[str, Array], dict[str, Any]]:
        path = self.folder / "maps" / PureWindowsPath(self.result(event_id)["map_file"] or "").name
        arrays, meta = read_map(path, only)
        schema.check_version(meta.get("schema_version"), path)
        return arrays, meta

    def _table(self, name: str, columns: Sequence[str], events: set[str] | None = None) -> Iterator[dict[str, Any]]:
        for row in _rows(self.folder / name, columns, growing=self.manifest.get("status") != "completed"):
            if events is None or row.word("event_id") in events:
                schema.check_version(row.word("schema_version"), f"{row.path}, line {row.line},")
                yield {**dict.fromkeys(columns), **{column: _value(row, column) for column in row.cells}}

    def _repr_png_(self) -> bytes | None:
        first = next((row["event_id"] for row in self.results if row["preview_file"]), None)
        path = first and self.preview(first)
        with reading(path or self.folder):
            return path.read_bytes() if path else None

    def __repr__(self) -> str:
        done, asked = sum(row["status"] == "ok" for row in self.results), len(self.config.get("events", ()))
        return f"<Run {self.manifest.get('status')}: {done} of {asked} events explained, in {self.folder}>"


def _rows(path: Path, known: Sequence[str], *, growing: bool) -> Iterator[Row]:
    """A table as a run writes it is streamed, without a last line that a kill has torn. Any other is read whole."""
    with reading(path), path.open("rb") as file:
        header = file.readline(MAX_LINE_LENGTH)
        if not header.startswith(b"schema_version,run_id,") or b"\r" in header.rstrip():
            yield from read_table(path, known, "event_id", tuple(schema.NUMBER_COLUMNS)).rows
            return
        file.seek(0)
        lines = iter(lambda: file.readline(4 * MAX_LINE_LENGTH), b"")
        reader = csv.reader(line.decode("utf-8") for line in lines if line.endswith(b"\n") or not growing)
        with _readable(path):
            columns = next(reader)
            for record in filter(lambda cells: "".join(cells).strip(), reader):
                row = Row(dict(zip(columns, map(Verbatim, record), strict=False)), path, reader.line_num)
                if len(record) != len(columns):
                    raise csv.Error(f"line {row.line} has {len(record)} cells, not {len(columns)}")
                yield row


@contextlib.contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (csv.Error, UnicodeDecodeError, StopIteration) as error:
        raise WhyboxError(
            "invalid_config", f"{path} is damaged, or not UTF-8 ({describe(error)}). Restore it, or save it as UTF-8."
        ) from None


def _value(row: Row, name: str) -> Any:
    if name in schema.FLAG_COLUMNS:
        return row.flag(name)
    if name not in schema.NUMBER_COLUMNS:
        return row.text(name)
    number = row.number(name)
    whole = name in schema.WHOLE_COLUMNS or (name in ("x1", "y1") and "x0" in row.cells)  # a patch's, not a box's
    return int(number) if whole and number is not None and number.is_integer() else number
