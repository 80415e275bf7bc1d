"""Explanations that an earlier run of the project has already made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from whybox.detections import Detection
from whybox.errors import describe
from whybox.hashes import json_sha256
from whybox.progress import warn
from whybox.store._journal import Entry, Journal, Products
from whybox.store._runs import Run
from whybox.store.documents import plain

Hit: TypeAlias = tuple[Entry, Products]
"""An earlier result with its files. Its row's `cached_from` names the run that computed it."""
_Place: TypeAlias = tuple[Journal, int]
"""A journal, and the first byte of an entry in it."""


def cache_key(
    setup: Mapping[str, Any], frame_sha1: str, target: Detection, class_id: int, given_hash: str | None = None
) -> str | None:
    """A hash of all that can change a number. None for a live model, which has no hash."""
    if setup["model_sha256"] is None:
        return None
    target_facts = {
        "candidate": target.candidate and target.candidate.index,
        "class_id": class_id,
        "target_class": target.class_id,
        "box": [round(side, 3) for side in target.box],
        "obb": target.obb and [round(value, 3) for value in target.obb],
    }
    return json_sha256(plain({**setup, "frame_sha1": frame_sha1, "target": target_facts, "given": given_hash}))


class Cache:
    """The results of the runs that had this setup. A hit is the oldest whose files are still whole."""

    def __init__(self, project_root: Path, setup: Mapping[str, Any], *, previews: bool) -> None:
        self._by_event: dict[str | None, list[_Place]] = defaultdict(list)
        self._by_frame: dict[str, dict[str, list[_Place]]] = defaultdict(dict)
        for run in Run.all(project_root):
            if run.manifest.get("setup") != setup:
                continue
            try:
                self._index(Journal(run.folder), previews)
            except Exception as error:
                warn(f"{run.run_id} is not used as a cache: {describe(error)}")

    def _index(self, journal: Journal, previews: bool) -> None:
        for start, entry in journal.entries():
            key = entry.row.get("cache_key")
            if entry.row["status"] != "ok" or not key:
                continue
            self._by_frame[entry.row["frame_sha1"]].setdefault(key, []).append((journal, start))
            if entry.drawn or not previews:
                self._by_event[entry.event_key].append((journal, start))

    def __bool__(self) -> bool:
        return bool(self._by_frame)

    def has_event(self, event_key: str) -> bool:
        return event_key in self._by_event

    def of_event(self, event_key: str) -> Hit | None:
        """The result of this very event, from a time when its source's file was as it is now."""
        hit = _oldest_whole(self._by_event.get(event_key, []))
        # The journal of a run that is being resumed may have been rewritten since it was first read.
        return hit if hit and hit[0].event_key == event_key else None

    def on_frame(self, frame_sha1: str) -> dict[str, Hit]:
        """The results on these pixels, by their cache key."""
        hits = {}
        for places in self._by_frame.get(frame_sha1, {}).values():
            if hit := _oldest_whole(places):
                entry, _ = hit
                hits[entry.row["cache_key"]] = hit
        return hits


def _oldest_whole(places: list[_Place]) -> Hit | None:
    for journal, start in places:
        try:
            entry = journal.at(start)
            products = journal.products(entry)
        except Exception as error:  # whatever is wrong with old files, computing afresh mends it
            warn(f"A result in {journal.folder.name} cannot be reused: {describe(error)}")
            continue
        entry.row.setdefault("cached_from", entry.row["run_id"])
        return entry, products
    return None
