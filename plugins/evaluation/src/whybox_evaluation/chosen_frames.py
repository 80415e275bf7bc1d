"""The record of which frames `grab --model` chose because a model found them hard."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from whybox.files import locked, write_atomically
from whybox.text import read_user_text
from whybox_evaluation.readers import unreadable
from whybox_evaluation.readers.folder import name_key

RECORD = "chosen-frames.json"


class _Record(msgspec.Struct):
    version: Literal[1]
    frames: dict[str, dict[str, Any]]


def read_chosen(folder: Path) -> dict[str, dict[str, Any]]:
    """What is known of each chosen frame, by the name of its image."""
    path = folder / RECORD
    try:
        return msgspec.json.decode(read_user_text(path), type=_Record).frames if path.is_file() else {}
    except (msgspec.DecodeError, RecursionError) as error:
        problem = f"not a record of chosen frames that this whybox reads ({error}). Restore it, or update whybox"
        raise unreadable(path, None, problem) from None


def chosen_among(paths: Sequence[Path | None]) -> list[int]:
    """The places of the images that their folders record as chosen."""
    chosen = {folder: read_chosen(folder) for folder in {path.parent for path in paths if path}}
    names = {folder: set(map(name_key, frames)) for folder, frames in chosen.items()}
    return [place for place, path in enumerate(paths) if path and name_key(path.name) in names[path.parent]]


def record_chosen(folder: Path, added: Mapping[str, dict[str, Any]], removed: Collection[str] = ()) -> None:
    """Change the record of a folder, which is made only if some frames are `added`."""
    if not (added or read_chosen(folder).keys() & removed):
        return
    with locked(folder / f".{RECORD}.lock", f"Another whybox is writing into {folder}. Try again.", wait_s=30):
        frames = {name: facts for name, facts in read_chosen(folder).items() if name not in removed} | dict(added)
        write_atomically({folder / RECORD: msgspec.json.format(msgspec.json.encode(_Record(1, frames)))})
