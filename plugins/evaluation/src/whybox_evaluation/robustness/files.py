"""The files of a sweep, and how a project keeps them."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import whybox
from whybox.errors import Remedy, WhyboxError, reading
from whybox.files import full_path, new_folder, write_atomically
from whybox.reports import PAGE_MARK, as_page
from whybox.store.documents import json_bytes
from whybox.store.tables import table_bytes
from whybox.study.kept import Kept, MadeFrom, keep
from whybox.text import counted, listed
from whybox_evaluation.readers.folder import PREDICTED, walk
from whybox_evaluation.robustness import page, sentences
from whybox_evaluation.robustness.cells import FIGURES
from whybox_evaluation.robustness.changes import BuiltIn, FrameChange
from whybox_evaluation.robustness.frames import Frames
from whybox_evaluation.robustness.result import KIND, Robustness

KEPT_AS = "robustness"
PAGE = "robustness.html"
_CACHE = ".robustness-cache"
_RECORD = "robustness.json"
_TABLE = "robustness.csv"
_MARKS = {PAGE: PAGE_MARK, _RECORD: KIND, _TABLE: "ap50_high"}
_FIGURES = [f"robustness_{name}.{kind}" for name in ("curves", "examples") for kind in ("png", "pdf", "svg")]
_LABEL_ENDINGS = (".txt", ".xml", ".json")
_COLUMNS = (
    *("change", "strength", "class_name", "status", "labels", "predictions", "correct"),
    *(f"{figure}{end}" for figure in FIGURES for end in ("", "_low", "_high")),
)


def cache_folder(project: whybox.Project | None, out: Path | None, model: whybox.Model) -> Path | None:
    """Where the detections stay for a later sweep. In a project, two models can be tested at once."""
    if project:
        return project.index_folder / f"robustness-{(model.sha256 or 'live')[:12]}"
    return out / _CACHE if out else None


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


def made_from(
    project: whybox.Project, model: whybox.Model, frames: Frames, changes: Sequence[FrameChange], groups: object
) -> MadeFrom:
    noted = MadeFrom(project)
    noted.model(model)
    pictures = [each.path for each in frames.recordings if frames.sources is None]
    noted.files("frames", pictures)
    noted.files("labels", frames.files)
    for folder in frames.folders:
        names = [name for name in walk(folder, deep=False) if not name.lower().endswith(PREDICTED)]
        noted.files("labels", [folder / name for name in names if name.lower().endswith(_LABEL_ENDINGS)])
        noted.folder("labels", folder, _LABEL_ENDINGS, but=[PREDICTED])
        noted.folder("frames", folder, {path.suffix for path in pictures if path.suffix})
    noted.files("functions of your own", _own_code(changes))
    if frames.sources is not None:
        noted.sources(frames.sources, among="all")
    if isinstance(groups, str | os.PathLike) and os.path.isfile(full_path(groups)):  # noqa: PTH113 - never raises
        noted.files("animals and groups", [full_path(groups)])
    noted.animals()
    return noted


def _own_code(changes: Sequence[FrameChange]) -> list[Path]:
    """The files with a user's own changes. A notebook's cell is no file."""
    functions = [change.function for change in changes if not isinstance(change, BuiltIn)]
    paths = [full_path(function.__code__.co_filename) for function in functions if inspect.isfunction(function)]
    return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113


def write_results(result: Robustness, out: Path | None, noted: MadeFrom | None, request: Mapping[str, Any]) -> None:
    """Sets the result's `page` and `kept`."""
    drawings = page.drawings(result)
    contents = {name: content for drawing in drawings for name, content in drawing.files("robustness_").items()}
    contents[_TABLE] = table_bytes(_COLUMNS, _rows(result), header=True)
    contents[PAGE] = as_page(sentences.title(result), page.parts(result, drawings)).encode("utf-8", "backslashreplace")
    document = result.to_json()
    if noted:
        settings = {
            "changes": [change.name for change in result.changes],
            "strengths": len(result.cells),
            "frames": result.frames,
            "against": document["against"],
            "captions": {drawing.name: drawing.caption for drawing in drawings},
            "request": request,
        }
        result.kept = keep(
            noted,
            KEPT_AS,
            title=_title(result),
            answer=result.answer,
            document=document,
            settings=settings,
            write=lambda folder: _write(folder, contents),
        )
        result.page = result.kept.folder / PAGE
    if out:
        _write(out, {**contents, _RECORD: json_bytes(document)})  # the record comes last, as other programs go by it
        result.page = out / PAGE


def _write(folder: Path, contents: Mapping[str, bytes]) -> None:
    with new_folder(folder):
        write_atomically({folder / name: content for name, content in contents.items()})


def _title(result: Robustness) -> str:
    titles = [change.title for change in result.changes]
    changes = listed(titles) if len(titles) <= 3 else counted(len(titles), "change")
    return f"{changes} on {counted(result.frames, 'labelled frame' if result.has_labels else 'unlabelled frame')}"


def main_result(results: Sequence[Kept]) -> Kept | None:
    """Which of a model's kept sweeps, the newest first, says most. So a later, narrow one does not hide a wide one."""

    def worth(kept: Kept) -> tuple[bool, bool, int, int]:
        facts = kept.settings
        is_current = not kept.out_of_date()
        return is_current, facts.get("against") == "labels", facts.get("strengths", 0), facts.get("frames", 0)

    return max(results, key=worth, default=None)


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
