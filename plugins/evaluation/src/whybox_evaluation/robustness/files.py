"""The files of a sweep, and the record of what it was made from."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.hashes import json_sha256, quick_id
from whybox.reports import PAGE_MARK, as_page
from whybox.store.documents import json_bytes, plain
from whybox.store.tables import table_bytes
from whybox_evaluation.readers.folder import PREDICTED, walk
from whybox_evaluation.robustness import page, sentences
from whybox_evaluation.robustness.cells import FIGURES
from whybox_evaluation.robustness.changes import BuiltIn, FrameChange
from whybox_evaluation.robustness.frames import Frames
from whybox_evaluation.robustness.result import KIND, Robustness

IN_PROJECT = "robustness"
CACHE = ".robustness-cache"
PAGE = "robustness.html"
_RECORD = "robustness.json"
_TABLE = "robustness.csv"
_MARKS = {PAGE: PAGE_MARK, _RECORD: KIND, _TABLE: "ap50_high"}
_FIGURES = [f"robustness_{name}.{kind}" for name in ("curves", "examples") for kind in ("png", "pdf", "svg")]
_COLUMNS = (
    *("change", "strength", "class_name", "status", "labels", "predictions", "correct"),
    *(f"{figure}{end}" for figure in FIGURES for end in ("", "_low", "_high")),
)
_OF_THE_MACHINE = ("name", "device", "precision", "torch")


def folder_in_project(project: Path, model: dict[str, Any]) -> Path:
    """One for each model, with its settings."""
    stem = re.sub(r"[^\w-]", "_", Path(model["name"]).stem)[:40]
    settings = {key: value for key, value in model.items() if key not in _OF_THE_MACHINE}
    return project / IN_PROJECT / f"{stem}_{json_sha256(plain(settings))[:8]}"


def check_destination(folder: Path, frames: Frames) -> None:
    """Results stay out of the folders of frames and labels, and replace only earlier results."""
    remedy = Remedy("Give another {--out}.")
    trees = frames.inputs.label_folders if frames.inputs and frames.inputs.is_tree else []
    place = folder.resolve()
    if place in map(Path.resolve, frames.folders) or any(place.is_relative_to(tree.resolve()) for tree in trees):
        raise WhyboxError("invalid_config", f"In {folder} the figures would be taken for frames.", remedy)
    for name in (*_MARKS, *_FIGURES):
        path = folder / name
        with reading(path):
            is_foreign = path.is_file() and not _is_earlier_result(path)
        if is_foreign:
            raise WhyboxError("invalid_config", f"{path} is not an earlier result, and would be replaced.", remedy)


def _is_earlier_result(path: Path) -> bool:
    """A figure is known by the results beside it."""
    if path.name in _MARKS:
        return _MARKS[path.name].encode() in path.read_bytes()
    return any(path.with_name(name).is_file() for name in _MARKS)


def made_from(frames: Frames, changes: Sequence[FrameChange], project: Path | None) -> dict[str, Any]:
    """All that a reader needs to tell whether the frames or the labels have changed. docs/files.md describes it."""
    paths = [*frames.files, *(each.path for each in frames.recordings if frames.sources is None)]
    paths += _own_code(changes)
    endings = {path.suffix.lower() for path in paths} | {".txt", ".xml", ".json"}
    for folder in frames.folders:
        names = [name for name in walk(folder, deep=False) if not name.lower().endswith(PREDICTED)]
        paths += [folder / name for name in names if Path(name).suffix.lower() in endings]

    def stored(path: Path) -> str:
        return (path.relative_to(project) if project and path.is_relative_to(project) else path).as_posix()

    return {
        "files": {stored(path): quick_id(path) for path in dict.fromkeys(paths)},
        "folders": [stored(folder) for folder in frames.folders],
        "sources": frames.sources,
    }


def _own_code(changes: Sequence[FrameChange]) -> list[Path]:
    """The files with a user's own changes of the light, which the report tells of. A notebook's cell is no file."""
    functions = [change.function for change in changes if change.is_light and not isinstance(change, BuiltIn)]
    paths = [full_path(function.__code__.co_filename) for function in functions if inspect.isfunction(function)]
    return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113


def write_results(result: Robustness, folders: Sequence[Path], origin: dict[str, Any]) -> None:
    """The record comes last, as other programs go by it."""
    drawings = page.drawings(result)
    contents = {name: content for drawing in drawings for name, content in drawing.files("robustness_").items()}
    contents[_TABLE] = table_bytes(_COLUMNS, _rows(result), header=True)
    contents[PAGE] = as_page(sentences.title(result), page.parts(result, drawings)).encode("utf-8", "backslashreplace")
    contents[_RECORD] = json_bytes({**result.to_json(), "made_from": origin})
    for folder in folders:
        with new_folder(folder):
            write_atomically({folder / name: content for name, content in contents.items()})


def _rows(result: Robustness) -> Iterator[dict[str, Any]]:
    """A row without a class is of all classes together."""
    for cell in (result.unchanged, *result.cells):
        named = cell.to_json()
        for class_name, figures in (("", cell.overall), *cell.classes.items()):
            row = {**named, **vars(figures), "class_name": class_name}
            for name in FIGURES:
                row[name] = row[name] if figures.has(name) else None
                row[f"{name}_low"], row[f"{name}_high"] = figures.intervals[name] or (None, None)
            yield {column: row[column] for column in _COLUMNS}
