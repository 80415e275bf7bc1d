"""What a project's videos and models are called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import PureWindowsPath

from whybox.store.records import NO_FILE, ModelRecord, SourceRecord


def record_names(
    records: Mapping[str, SourceRecord | ModelRecord], given: Mapping[str, str], removed: Collection[str]
) -> dict[str, str]:
    """By id, a name for each record. No two that are not `removed` have the same."""
    ends = _distinct_ends(record.path for record in records.values())
    names = {}
    for record_id, record in records.items():
        if record_id in given:
            names[record_id] = given[record_id]
        elif record.path == NO_FILE:
            names[record_id] = str(record.get("name") or "a model without a file")
        else:
            names[record_id] = ends[record.path]
    uses = Counter(name for record_id, name in names.items() if record_id not in removed)
    return {record_id: f"{name} ({record_id})" if uses[name] > 1 else name for record_id, name in names.items()}


def _distinct_ends(paths: Iterable[str]) -> dict[str, str]:
    """For each path, the shortest end of it that no other has."""
    unnamed = {path: PureWindowsPath(path).parts for path in paths}
    ends = {}
    length = 1
    while unnamed:
        uses = Counter(parts[-length:] for parts in unnamed.values())
        for path, parts in unnamed.items():
            if uses[parts[-length:]] == 1 or length >= len(parts):
                ends[path] = PureWindowsPath(*parts[-length:]).as_posix()
        unnamed = {path: parts for path, parts in unnamed.items() if path not in ends}
        length += 1
    return ends
