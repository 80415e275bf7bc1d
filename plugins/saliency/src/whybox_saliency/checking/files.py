"""The folder of a run's check, and its record `check.json`."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from whybox.errors import writing
from whybox.files import DRAFTS, locked, new_folder, patiently, replacing
from whybox_saliency.checking.plots import TITLES

RECORD = "check.json"
_LOCK_WAIT_S = 30


class Failure(TypedDict):
    """An entry of the record's `errors`. It has no event if the whole run failed."""

    event_id: str | None
    error_code: str
    message: str


def record_bytes(document: Mapping[str, Any]) -> bytes:
    return (json.dumps(document, indent=2, allow_nan=False) + "\n").encode()


def write_check(root: Path, run_id: str, record: bytes, others: Mapping[str, bytes]) -> Path:
    """Replace a check's files, and give their folder. After a kill, no record stands beside another check's plots."""
    folder = root / "checks" / run_id
    busy = f"Another whybox is writing a check in {root}. Try again when it has finished."
    with locked(root / ".checks.lock", busy, wait_s=_LOCK_WAIT_S), new_folder(folder), writing(folder):
        for draft in folder.glob(DRAFTS):
            draft.unlink()
        # The drafts take their places in the opposite order, so the record comes last.
        with contextlib.ExitStack() as drafts:
            for name, content in {RECORD: record, **others}.items():
                file = drafts.enter_context(replacing(folder / name))
                file.write(content)
                file.flush()
            for name in (RECORD, *(TITLES.keys() - others.keys())):
                _remove(folder / name)
    return folder


def _remove(path: Path) -> None:
    patiently(lambda: path.unlink(missing_ok=True))
