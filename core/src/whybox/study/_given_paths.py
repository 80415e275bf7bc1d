"""The files that a user's paths stand for: what folders hold, and whether a file is a video, a model or a table."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from whybox.adapter import ModelSource
from whybox.errors import Message, Remedy, WhyboxError, reading
from whybox.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES, left_out, list_recordings
from whybox.registry import installed
from whybox.store._detection_csv import is_detection_table
from whybox.study.lookup import contents

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}


def expand_folders(given: Sequence[Path], recursive: bool, notes: list[str]) -> dict[Path, bool]:
    """Each file, and whether it was named itself. `notes` gets a sentence for all that is left out."""
    is_named: dict[Path, bool] = {}
    for path in given:
        if path.is_dir() and not is_model(path):
            for file in _files_of_folder(path, recursive, notes):
                is_named.setdefault(file, False)
        else:
            is_named[path] = True
    return is_named


def is_model(folder: Path) -> bool:
    """Whether some plugin opens this folder as a model."""
    source = ModelSource(folder)
    for backend in installed().all("adapters").values():
        with contextlib.suppress(Exception):  # an adapter for files may not expect a folder
            if backend.accepts and backend.accepts(source):
                return True
    return False


def _files_of_folder(top: Path, recursive: bool, notes: list[str]) -> list[Path]:
    folders = [top]
    if recursive:
        for folder in folders:  # the list grows meanwhile
            folders += contents(folder).folders
    found = []
    others = []
    for folder in sorted(folders, key=lambda folder: folder.parts):
        listed = list_recordings(folder)
        tables = tables_in(folder)
        found += [*listed.videos, *listed.images, *tables]
        accounted_for = {*tables, *contents(folder).folders, *_made_by_project(folder)}
        others += [path for path in listed.others if path not in accounted_for]
    rest = left_out(top, others, "videos, images or detection tables") if others else ""
    skips_subfolders = not recursive and contents(top).folders
    if not found:
        cause = f"There is no video, image or detection table in {top}. {rest}".strip()
        if skips_subfolders:
            remedy = Remedy("Search its subfolders with {--recursive}.", action="include_subfolders")
            raise WhyboxError("missing_data", cause, remedy)
        raise WhyboxError("missing_data", f"{cause} Name another folder.")
    if rest:
        notes.append(rest)
    if skips_subfolders:
        remedy = Remedy("{--recursive} takes them too.", action="include_subfolders")
        notes.append(Message(f"The subfolders of {top.name} were left out.", remedy))
    return found


def _made_by_project(folder: Path) -> list[Path]:
    names = ("project.json", "events.csv", "runs", "index", "excel")
    return [folder / name for name in names] if (folder / "project.json").is_file() else []


def tables_in(folder: Path) -> list[Path]:
    """The detection tables directly in a folder."""
    with reading(folder):
        files = [path for path in contents(folder).files if path.is_file() and not path.name.startswith((".", "~$"))]
        return [path for path in files if path.suffix.lower() in _TABLE_SUFFIXES and is_detection_table(path)]


def kind_of(path: Path) -> Literal["video or image", "model", "table"]:
    """What a file is, by its extension. An unknown one may be a model of some plugin."""
    if path.is_dir():
        return "model"
    suffix = path.suffix.lower()
    with reading(path):
        path.stat()
    unusable = f"{path} is no video, image, model or CSV table."
    if suffix == ".yaml":
        remedy = Remedy("Give it to `whybox init --yoru`.", action="init_from_yoru")
        raise WhyboxError("invalid_config", unusable, remedy)
    if suffix in (".xlsx", ".xls", ".ods"):
        raise WhyboxError("invalid_config", f"{unusable} Save it as CSV UTF-8.")
    if suffix in _TABLE_SUFFIXES:
        return "table"
    return "video or image" if suffix in IMAGE_SUFFIXES | VIDEO_SUFFIXES else "model"
