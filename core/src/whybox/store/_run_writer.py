"""Writing a run: by one process at a time, and so that it can be finished after a kill at any moment."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import os
import re
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from whybox._identity.audit import EngineRecord
from whybox.errors import WhyboxError, writing
from whybox.files import DRAFTS, append, locked, new_folder, patiently, replacing, write_atomically
from whybox.store import _provenance as provenance
from whybox.store._fingerprints import Fingerprint
from whybox.store._journal import JOURNAL, Entry, Journal, Products, stamped
from whybox.store._json_types import check_types
from whybox.store._maps import with_meta
from whybox.store._project import Project, project_lock
from whybox.store._rows import PERTURBATION_COLUMNS, RESULT_COLUMNS
from whybox.store._run_types import ResumableConfig, ResumableManifest
from whybox.store._runs import RETRYABLE, Run
from whybox.store._schema import CONFIG_KIND, MANIFEST_KIND, SCHEMA_VERSION, now
from whybox.store.documents import json_bytes
from whybox.store.tables import table_bytes

_HEADERS = {
    "perturbations.csv": table_bytes(PERTURBATION_COLUMNS, [], header=True),
    JOURNAL: b"",
    "results.csv": table_bytes(RESULT_COLUMNS, [], header=True),
}
"""The files that grow, in the order in which an event is added to them."""
_AT_THE_END = ("finished", "inputs", "engine", "events", "error_codes", "files")
_TRIED_AGAIN = RETRYABLE | {"identity_check_failed", "preprocess_mismatch"}


class _Done(NamedTuple):
    """The little that is kept in memory of a finished event."""

    start: int
    """The first byte of its line in the journal."""
    status: str
    error_code: str | None
    cached: bool
    engine: EngineRecord

    @classmethod
    def of(cls, start: int, entry: Entry) -> _Done:
        row = entry.row
        return cls(start, row["status"], row.get("error_code"), bool(row.get("cached_from")), entry.engine)


def create_run(root: Path, config: Mapping[str, Any], manifest: Mapping[str, Any]) -> Path:
    """Make the folder of a new run. It appears whole, or not at all."""
    run_id = f"{datetime.datetime.now():%Y%m%d-%H%M%S}_{_label(config)}_{secrets.token_hex(3)}"
    created = now()
    events = Project.open(root).events
    fingerprints = {name: Fingerprint.of(events[name]).to_json() for name in config["events"] if name in events}
    config = {**provenance.heading(CONFIG_KIND, run_id, created), **config, "event_marks": fingerprints}
    manifest = {**provenance.heading(MANIFEST_KIND, run_id, created), "status": "running", **manifest}
    contents = {
        **_HEADERS,
        "logs/run.log": b"",
        "config.json": json_bytes(config),
        "manifest.json": json_bytes(manifest),
    }
    folder = root / "runs" / run_id
    draft = root / "runs" / f".{secrets.token_hex(4)}.part"
    with project_lock(root), new_folder(draft):
        try:
            with writing(folder):
                for name in ("maps", "previews", "logs"):
                    (draft / name).mkdir()
                write_atomically({draft / name: content for name, content in contents.items()})
                patiently(lambda: draft.replace(folder))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder


def sweep_project(root: Path) -> None:
    """Remove the drafts that a kill has left outside the runs' own folders."""
    with project_lock(root):
        for draft in root.glob(f"runs/{DRAFTS}"):
            shutil.rmtree(draft, ignore_errors=True)
        for pattern in (".project.json.*.part", ".events.csv.*.part", f"index/{DRAFTS}"):
            for draft in root.glob(pattern):
                with contextlib.suppress(OSError):  # on Windows, an index that another whybox is still writing
                    draft.unlink()


def _label(config: Mapping[str, Any]) -> str:
    """The method's name, as a part of a file's name."""
    return re.sub(r"[^\w+.-]", "-", config["method"])


def _end_if_adjacent(spans: Iterable[tuple[int, int]], position: int) -> int | None:
    """Where these spans end, if they follow one another from `position` on without a gap."""
    for start, length in spans:
        if start != position:
            return None
        position += length
    return position


@contextlib.contextmanager
def writing_run(folder: Path) -> Iterator[RunWriter]:
    """Be the run's only writer. The system lets go of the lock when the process ends, however it does."""
    with locked(folder / ".lock", f"Another whybox is working on the run {folder.name}. Wait for it, or stop it."):
        yield RunWriter(Run(folder))


class RunWriter:
    """Adds events to a run. `done` has those that have a row, in the order of the rows."""

    def __init__(self, run: Run) -> None:
        check_types(run.config, ResumableConfig, run.folder / "config.json")
        check_types(run.manifest, ResumableManifest, run.folder / "manifest.json")
        self.folder = run.folder
        self.config = run.config
        self.manifest: dict[str, Any] = dict(run.manifest)
        self.done: dict[str, _Done] = {}
        self._run_id = run.config["run_id"]
        self._started = time.perf_counter() - run.manifest.get("elapsed_s", 0)

    def note(self, facts: Mapping[str, Any]) -> None:
        """Add to the manifest."""
        self.manifest |= {**facts, "elapsed_s": round(time.perf_counter() - self._started, 3)}
        write_atomically({self.folder / "manifest.json": json_bytes(self.manifest)})

    def add(self, entry: Entry, products: Products | None = None) -> None:
        """Write an event's files, then its rows, then its result. If any fails, none is left."""
        row = {**entry.row, "schema_version": SCHEMA_VERSION, "run_id": self._run_id}
        if products is None:
            self._write(dataclasses.replace(entry, row=row, hashes={}), {}, b"")
            return

        meta = {"run_id": self._run_id}
        if row.get("cached_from"):
            meta["cached_from"] = row["cached_from"]
        products = dataclasses.replace(products, map=with_meta(products.map, meta))
        stem = f"{row['event_id']}__{_label(self.config)}"
        row["map_file"] = f"maps/{stem}.npz"
        row["preview_file"] = None
        files = {self.folder / row["map_file"]: products.map}
        if products.preview:
            row["preview_file"] = f"previews/{stem}.png"
            files[self.folder / row["preview_file"]] = products.preview
        lines = stamped(products.rows, self._run_id, row["event_id"])
        self._write(dataclasses.replace(entry, row=row, hashes=products.hashes()), files, lines)

    def _write(self, entry: Entry, files: Mapping[Path, bytes], perturbations: bytes) -> None:
        event_id = entry.row["event_id"]
        with writing(self.folder):
            sizes = {name: (self.folder / name).stat().st_size for name in _HEADERS}
        try:
            write_atomically(files)
            append(self.folder / "perturbations.csv", perturbations)
            append(self.folder / JOURNAL, entry.line())
            append(self.folder / "results.csv", table_bytes(RESULT_COLUMNS, [entry.row]))
            self.done[event_id] = _Done.of(sizes[JOURNAL], entry)
        except BaseException:
            self.done.pop(event_id, None)
            for name, size in reversed(sizes.items()):
                with contextlib.suppress(OSError):
                    os.truncate(self.folder / name, size)
            for path in files:
                with contextlib.suppress(OSError):
                    path.unlink(missing_ok=True)
            raise

    def recover(self) -> None:
        """Keep the events that are finished and provably whole, and remove every trace of the others."""
        self._refuse_an_edited_table()
        journal = Journal(self.folder)
        with writing(self.folder):
            for draft in self.folder.glob(DRAFTS):
                draft.unlink()
            kept_files = self._keep_whole_events(journal)
            self.manifest = {key: value for key, value in self.manifest.items() if key not in _AT_THE_END}
            self.note({"status": "running"})
            self._rewrite(journal, list(self.done))
            self._remove_files_except(kept_files)

    def _keep_whole_events(self, journal: Journal) -> set[str | None]:
        """Fill `done`, and give the names of those events' files."""
        files = set()
        for start, entry in journal.entries():
            row = entry.row
            with contextlib.suppress(FileNotFoundError, LookupError, ValueError):
                if row["status"] == "ok":
                    journal.products(entry)  # raises unless they are whole
                if row.get("error_code") not in _TRIED_AGAIN:
                    self.done[row["event_id"]] = _Done.of(start, entry)
                    files |= {row.get("map_file"), row.get("preview_file")}
        return files

    def _remove_files_except(self, kept: set[str | None]) -> None:
        for name, suffix in (("maps", "npz"), ("previews", "png")):
            folder = self.folder / name
            folder.mkdir(exist_ok=True)
            for path in (*folder.glob(DRAFTS), *folder.glob(f"*__{_label(self.config)}.{suffix}")):
                if f"{name}/{path.name}" not in kept:
                    path.unlink()

    def _refuse_an_edited_table(self) -> None:
        for name in ("results.csv", "perturbations.csv"):
            path = self.folder / name
            with writing(path), contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                if not _HEADERS[name].startswith(file.readline(2**16)):
                    raise WhyboxError(
                        "invalid_config",
                        f"{path} was saved by another program, and resuming would write over that. "
                        "Move it out of the run's folder, and resume again.",
                    )

    def _rewrite(self, journal: Journal, events: list[str]) -> None:
        """Make the growing files hold these events and no more. `recover` can start again after any step."""
        starts = [self.done[event_id].start for event_id in events]
        self._replace("results.csv", (table_bytes(RESULT_COLUMNS, [journal.at(start).row]) for start in starts))
        with replacing(self.folder / JOURNAL) as file:
            for event_id, start in zip(events, starts, strict=True):
                self.done[event_id] = self.done.pop(event_id)._replace(start=file.tell())
                file.write(journal.at(start).line())
        spans = [journal.spans[event_id] for event_id in events if event_id in journal.spans]
        end = _end_if_adjacent(spans, len(_HEADERS["perturbations.csv"]))
        if spans and end is not None:
            os.truncate(self.folder / "perturbations.csv", end)  # the usual case, which needs no room for a copy
        else:
            self._replace("perturbations.csv", map(journal.lines, events))

    def _replace(self, name: str, parts: Iterable[bytes]) -> None:
        with replacing(self.folder / name) as file:
            file.write(_HEADERS[name])
            file.writelines(parts)

    def finish(self, status: str, inputs: list[dict[str, Any]]) -> None:
        """Put the rows of a completed run in the order of its events, and write how it ended."""
        ordered = [event_id for event_id in self.config["events"] if event_id in self.done]
        if status == "completed":
            with writing(self.folder):
                if ordered != list(self.done):
                    self._rewrite(Journal(self.folder), ordered)
                for name in _HEADERS:
                    append(self.folder / name, b"", sync=True)
        done = [self.done[event_id] for event_id in ordered]
        counts = Counter(each.status for each in done)
        counts.update("cached" for each in done if each.cached)
        engines = {event_id: each.engine for event_id, each in zip(ordered, done, strict=True) if each.engine}
        self.note(
            {
                "status": status,
                "finished": now(),
                "inputs": inputs,
                "engine": {"requested": self.config["engine"], "events": engines},
                "events": {"requested": len(self.config["events"]), **counts},
                "error_codes": Counter(each.error_code for each in done if each.error_code),
                "files": provenance.FILES,
            }
        )
