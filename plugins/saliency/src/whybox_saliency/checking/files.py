"""The folder of a run's check."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path

from whybox.errors import writing
from whybox.files import DRAFTS, locked, new_folder, patiently, replacing
from whybox_saliency.checking.plots import FILES

RECORD = "check.json"
_LOCK_WAIT_S = 30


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
            for name in (RECORD, *(FILES.keys() - others.keys())):
                _remove(folder / name)
    return folder


def _remove(path: Path) -> None:
    patiently(lambda: path.unlink(missing_ok=True))
