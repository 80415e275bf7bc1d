"""A run's folder, as it is written."""

from __future__ import annotations

import contextlib
import datetime
import logging
import re
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from whybox.errors import writing
from whybox.explanation import Explanation
from whybox.files import appending, new_folder, write_atomically
from whybox.store import provenance
from whybox.store.cache import rows_sha256
from whybox.store.documents import json_bytes
from whybox.store.maps import map_bytes
from whybox.store.schema import PERTURBATION_COLUMNS, RESULT_COLUMNS, SCHEMA_VERSION, now
from whybox.store.tables import Verbatim, cell, table_bytes


class Run:
    """A run: its `folder`, its `manifest`, and its `results`, one dictionary per row of `results.csv`."""

    def __init__(self, project_root: Path, config: Mapping[str, Any], manifest: Mapping[str, Any]) -> None:
        self._method = re.sub(r"[^\w+.-]", "-", config["method"])
        self.run_id = f"{datetime.datetime.now():%Y%m%d-%H%M%S}_{self._method}_{secrets.token_hex(3)}"
        self.folder = project_root / "runs" / self.run_id
        self.results: list[dict[str, Any]] = []
        self._started, self._requested, created = time.perf_counter(), len(config["events"]), now()
        self._stamp = {"schema_version": SCHEMA_VERSION, "run_id": self.run_id}
        self.manifest = {**provenance.heading("manifest", self.run_id, created), **manifest}
        contents = {
            "results.csv": table_bytes(RESULT_COLUMNS, [], header=True),
            "perturbations.csv": table_bytes(PERTURBATION_COLUMNS, [], header=True),
            "logs/run.log": b"",
            "config.json": json_bytes({**provenance.heading("config", self.run_id, created), **config}),
            "manifest.json": json_bytes(self.manifest),
        }
        with new_folder(self.folder):
            try:
                with writing(self.folder):
                    for name in ("maps", "previews", "logs"):
                        (self.folder / name).mkdir()
                write_atomically({self.folder / name: content for name, content in contents.items()})
            except BaseException:
                shutil.rmtree(self.folder, ignore_errors=True)
                raise

    @property
    def ok(self) -> bool:
        """Whether every event was explained."""
        return self.manifest["status"] == "completed" and all(row["status"] == "ok" for row in self.results)

    def add_explanation(
        self, explanation: Explanation, row: Mapping[str, Any], meta: Mapping[str, Any], started: float
    ) -> None:
        """Write an event's files, then its rows, then its result. If any fails, none is left."""
        stem, stamp = f"{row['event_id']}__{self._method}", {**self._stamp, "event_id": row["event_id"]}
        patches = [{name: Verbatim(cell(value)) for name, value in each.items()} for each in explanation.result.rows]
        meta = {**meta, "run_id": self.run_id, "rows_sha256": rows_sha256(patches)}
        names = {"map_file": f"maps/{stem}.npz"}
        files = {self.folder / names["map_file"]: map_bytes(explanation, meta)}
        if explanation.request.options.previews and (picture := explanation.png()):
            names["preview_file"] = f"previews/{stem}.png"
            files[self.folder / names["preview_file"]] = picture
        try:
            write_atomically(files)
            lines = table_bytes(PERTURBATION_COLUMNS, ({**each, **stamp} for each in patches))
            with appending(self.folder / "perturbations.csv", lines):
                self.add_result({**explanation.summary, **row, **names, "status": "ok"}, started)
        except BaseException:
            for path in files:
                with contextlib.suppress(OSError):
                    path.unlink(missing_ok=True)
            raise

    def add_result(self, row: Mapping[str, Any], started: float | None = None) -> None:
        elapsed = None if started is None else round(time.perf_counter() - started, 4)
        cells = {**row, **self._stamp, "elapsed_s": elapsed}
        with appending(self.folder / "results.csv", table_bytes(RESULT_COLUMNS, [cells])):
            self.results.append({name: cells.get(name) for name in RESULT_COLUMNS})

    def finish(self, status: str, facts: Mapping[str, Any]) -> None:
        counts = Counter(row["status"] for row in self.results)
        counts.update("cached" for row in self.results if row["cached_from"])
        self.manifest |= {
            "status": status,
            "finished": now(),
            "elapsed_s": round(time.perf_counter() - self._started, 3),
            **facts,
            "events": {"requested": self._requested, **counts},
            "error_codes": dict(Counter(row["error_code"] for row in self.results if row["error_code"])),
            "files": provenance.FILES,
        }
        write_atomically({self.folder / "manifest.json": json_bytes(self.manifest)})

    @contextlib.contextmanager
    def logging(self) -> Iterator[None]:
        """Send all that whybox logs meanwhile to `logs/run.log`."""
        logger, handler = logging.getLogger("whybox"), _RunLog(self.folder / "logs" / "run.log")
        level = logger.level
        logger.setLevel(min(logger.getEffectiveLevel(), logging.INFO))
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(level)

    def __repr__(self) -> str:
        done = sum(row["status"] == "ok" for row in self.results)
        return f"<Run {self.manifest['status']}: {done} of {self._requested} events explained, in {self.folder}>"


class _RunLog(logging.Handler):
    """Unlike a file handler, it is silent on a full disk, which the event's own error reports."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        with (
            contextlib.suppress(OSError),
            self._path.open("a", encoding="utf-8", errors="backslashreplace") as file,
        ):
            file.write(self.format(record) + "\n")
