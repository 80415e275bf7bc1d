"""Explanations that an earlier run of the project has already made."""

from __future__ import annotations

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from whybox.detections import Detection
from whybox.errors import WhyboxError, describe
from whybox.explainer import Result
from whybox.hashes import json_sha256
from whybox.model import Model
from whybox.request import Request
from whybox.store.documents import plain
from whybox.store.maps import read_result
from whybox.store.schema import PERTURBATION_COLUMNS, RESULT_COLUMNS, SCHEMA_VERSION
from whybox.store.tables import Row, Verbatim, read_table

log = logging.getLogger("whybox")


def cache_key(model: Model, frame_sha1: str, target: Detection, class_id: int, request: Request) -> str | None:
    """A hash of all that can change a number. None for a live model, which has no hash."""
    if model.sha256 is None:
        return None
    plugins = {plugin.name: plugin.version for plugin in model.registry.plugins.values()}
    parts = {
        "schema_version": SCHEMA_VERSION,
        "adapter": model.backend,
        "adapter_version": model.adapter.version,
        "model_sha256": model.sha256,
        "settings": model.settings(),
        "frame_sha1": frame_sha1,
        "target": {
            "candidate": target.candidate and target.candidate.index,
            "class_id": class_id,
            "target_class": target.class_id,
            "box": [round(side, 3) for side in target.box],
            "obb": target.obb and [round(value, 3) for value in target.obb],
        },
        "method": request.method_config(),
        "engine": request.options.engine,
        "software": {"numpy": np.__version__, "opencv": cv2.__version__, "plugins": plugins},
    }
    return json_sha256(plain(parts))


class Cache:
    """A hit is the oldest computed result with the key whose files are still whole."""

    def __init__(self, project_root: Path) -> None:
        self._results: dict[str, list[Row]] = defaultdict(list)
        self._perturbations: tuple[Path | None, dict[str | None, list[Row]]] = (None, {})
        for path in sorted(project_root.glob("runs/*/results.csv")):
            try:
                rows = read_table(path, RESULT_COLUMNS, "event_id").rows
            except WhyboxError as error:
                log.warning("Not used as a cache: %s", error)
                continue
            for row in rows:
                if row.word("status") == "ok" and not row.word("cached_from") and (key := row.word("cache_key")):
                    self._results[key].append(row)

    def find(self, key: str | None) -> tuple[str, Result, dict[str, Any]] | None:
        """The id of the run that made the result, the result, and the engine that was used."""
        for row in self._results.get(key or "", []):
            folder = row.path.parent
            try:
                rows = [dict(each.cells) for each in self._rows_of(folder).get(row.word("event_id"), [])]
                result, engine = read_result(folder / "maps" / Path(row.word("map_file") or "").name, rows)
                if result.meta["cache_key"] != key or result.meta["rows_sha256"] != rows_sha256(rows):
                    raise ValueError("its files have been changed")
            except Exception as error:  # whatever is wrong with old files, computing afresh mends it
                log.warning("The result in %s cannot be reused: %s", folder.name, describe(error))
                continue
            return folder.name, result, engine
        return None

    def _rows_of(self, folder: Path) -> dict[str | None, list[Row]]:
        if self._perturbations[0] != folder:
            by_event = defaultdict(list)
            for row in read_table(folder / "perturbations.csv", PERTURBATION_COLUMNS, "event_id").rows:
                by_event[row.word("event_id")].append(row)
            self._perturbations = (folder, by_event)
        return self._perturbations[1]


def rows_sha256(rows: list[dict[str, Verbatim]]) -> str:
    """Tells whether an event's rows are as they were written: a spreadsheet rounds them when it saves."""
    return json_sha256([[row.get(name, "") for name in PERTURBATION_COLUMNS[3:]] for row in rows])
