"""Reading a request back from a `config.json`, whether whybox or YORU-Explain wrote it, and repeating it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from whybox._identity.detector import SCORE_TOLERANCE
from whybox.arrays import Array
from whybox.errors import Remedy, WhyboxError
from whybox.files import full_path
from whybox.registry import Registry
from whybox.request import Request
from whybox.store import _run_types as run_types
from whybox.store._fingerprints import Fingerprint
from whybox.store._runs import Run
from whybox.text import counted


def read_config(path: str | os.PathLike[str]) -> tuple[run_types.Config, Path]:
    """A `config.json`, named by its own path or by its run's folder; and its path."""
    file = full_path(path)
    if file.is_dir():
        file /= "config.json"
    return run_types.read_config(file), file


def repeated_request(
    registry: Registry, config: Mapping[str, Any], path: Path, method: str | None, changes: Mapping[str, Any]
) -> Request:
    """The request in `config`, with the `changes` that were given besides."""
    try:
        asked = Request.from_config(registry, config.get("request"), config.get("engine", "auto"))
    except WhyboxError as error:
        raise WhyboxError(error.code, error.message.after(f"{path} cannot be repeated.")) from None
    if method not in (None, asked.explainer.name):
        raise WhyboxError(
            "invalid_config", f"{path} is of {asked.explainer.name}, not {method}.", Remedy("Drop {--method}.")
        )
    return Request.create(registry, asked.explainer.name, asked.settings.with_changes(asked.values(), changes))


def comparison(run: Run, earlier: Run) -> str | None:
    """In words, how far a repeated run's numbers are from the earlier ones. None if it recomputed none of them."""
    before = {row["event_id"]: row for row in earlier.results if row["status"] == "ok"}
    gaps = []
    for row in run.results:
        old = before.get(row["event_id"])
        if row["status"] == "ok" and not row["cached_from"] and old and _same_event(row, old):
            score_gap = abs(row["original_score"] - old["original_score"])
            gaps.append(max(score_gap, _map_gap(run.map(row["event_id"]), earlier.map(old["event_id"]))))
    if not gaps:
        return None
    if differing := sum(gap > SCORE_TOLERANCE for gap in gaps):
        largest = f"by up to {max(gaps):.2g}" if max(gaps) < np.inf else "some in which pixels have a value"
        return f"{differing} of {len(gaps)} recomputed events differ from {earlier.run_id}, {largest}."
    events = counted(len(gaps), "event")
    return f"The scores and maps of {events} are those of {earlier.run_id}, within {SCORE_TOLERANCE:g}."


def _map_gap(ours: Array | None, theirs: Array | None) -> float:
    """The largest difference of two maps. It is infinite if a pixel has a value in only one of them."""
    if ours is None or theirs is None:
        return 0.0
    apart = np.where(np.isnan(ours) & np.isnan(theirs), 0, np.abs(ours - theirs))
    return float(np.nan_to_num(apart, nan=np.inf).max())


def _same_event(row: Mapping[str, Any], old: Mapping[str, Any]) -> bool:
    ours = Fingerprint.of_result(row)
    theirs = Fingerprint.of_result(old)
    return bool(ours and theirs and ours.same_detection(theirs))
