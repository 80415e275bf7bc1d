"""The folder of results: YORU's files, and beside them the further figures, the errors and the page."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from whybox.errors import Remedy, WhyboxError, reading, writing
from whybox.files import full_path, new_folder, write_atomically
from whybox.progress import Progress
from whybox.reports import PAGE_MARK
from whybox.store.tables import table_bytes
from whybox.text import printable
from whybox_evaluation.conventions import THRESHOLDS
from whybox_evaluation.report import plots
from whybox_evaluation.report.box_lists import change_table, error_table, suspect_table
from whybox_evaluation.report.page import DRAWINGS, Page
from whybox_evaluation.scores import Scoring

if TYPE_CHECKING:
    from whybox_evaluation.result import Evaluation


def check_destination(out: str | os.PathLike[str], name: str, label_folders: Sequence[Path], *, deep: bool) -> None:
    """Results stay out of the labels' folders, with their subfolders if `deep`, and replace only earlier results."""
    place = full_path(out)
    remedy = Remedy("Give another {--out}.")
    enclosing = {place, *place.parents} if deep else {place}
    if any(folder.resolve() in enclosing for folder in label_folders):
        raise WhyboxError("invalid_config", f"In {out} the results would be taken for images and labels.", remedy)
    marks_of_ours = {f"{file_name(name)}.txt": b"mAP@", "index.html": PAGE_MARK.encode()}
    for file, mark in marks_of_ours.items():
        path = place / file
        with reading(path):
            foreign = path.is_file() and mark not in path.read_bytes()
        if foreign:
            raise WhyboxError("invalid_config", f"{path} is not an earlier result, and would be replaced.", remedy)


def write_results(result: Evaluation, out: Path, progress: Progress) -> Path:
    """Write every file, and give the path of the page."""
    scoring = result.scoring
    figures = result.to_json()
    stem = file_name(result.name)
    page = Page(result, progress)
    overview = {**plots.overview(scoring, result.name), "precision_recall": page.drawings["precision_recall"].png}
    contents = {
        f"{stem}.txt": _json(_yoru_results(scoring, figures)),
        f"{stem}_iou_results.csv": _iou_table(scoring),
        "infomation.txt": _encoded(_counts(scoring)),  # spelled as YORU spells it
        **{f"{stem}_{key}.png": content for key, content in overview.items()},
        f"{stem}_evaluation.json": _json(figures),
        f"{stem}_errors.csv": error_table(result),
        f"{stem}_suspect_labels.csv": suspect_table(result),
    }
    if result.error_changes:
        contents[f"{stem}_error_changes.csv"] = change_table(result)
    for drawing in page.drawings.values():
        contents |= drawing.files(f"figures/{stem}_")
    contents["index.html"] = _encoded(page.document())
    class_names = _class_file_names(scoring)
    total = len(THRESHOLDS) * len(scoring.labelled_slots)
    with new_folder(out / "pr_curves"), new_folder(out / "figures"):
        write_atomically({out / name: content for name, content in contents.items()})
        _remove_outdated(out, stem, contents)
        for done, (level, slot, content) in enumerate(plots.class_curves(scoring), 1):
            name = f"{stem}_precision_recall_{class_names[slot]}_IOU{THRESHOLDS[level] * 100:.0f}.png"
            write_atomically({out / "pr_curves" / name: content})
            progress("plots", done, total)
    return out / "index.html"


def _remove_outdated(out: Path, stem: str, written: Collection[str]) -> None:
    """The files of an earlier evaluation of this name that do not apply to this one."""
    figures = [f"figures/{stem}_{name}.{suffix}" for name in DRAWINGS for suffix in ("png", "pdf", "svg")]
    for name in (f"{stem}_error_changes.csv", *figures):
        if name not in written:
            with writing(out / name):
                (out / name).unlink(missing_ok=True)


def _class_file_names(scoring: Scoring) -> list[str]:
    """Each class's part of a file's name. Those that would clash get their ids."""
    names = [file_name(name) for name in scoring.names]
    uses = Counter(name.casefold() for name in names)  # Windows and macOS ignore the letter case
    with_ids = zip(names, scoring.matcher.class_ids, strict=True)
    return [name if uses[name.casefold()] == 1 else f"{name}%{class_id}" for name, class_id in with_ids]


def file_name(name: str) -> str:
    """A name as a part of a file's name on any system. What cannot be there becomes `_`."""
    name = re.sub(r'^\.|[<>:"/\\|?*%\0-\37\ud800-\udfff]', "_", unicodedata.normalize("NFC", name))
    name = name.encode()[:80].decode(errors="ignore")
    return f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d|infomation)(\.|$)", name) else name


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _json(document: dict[str, Any]) -> bytes:
    return _encoded(json.dumps(document, indent=2, ensure_ascii=False) + "\n")


def _yoru_results(scoring: Scoring, figures: dict[str, Any]) -> dict[str, Any]:
    classes = {str(row["id"]): row for row in figures["class_details"].values()}
    by_threshold = np.where(np.isnan(scoring.ap), None, scoring.ap)[:, scoring.listed].T.tolist()  # type: ignore[call-overload]
    return {
        "AP@[.50:.05:.95]_per_class": dict(zip(classes, by_threshold, strict=True)),
        "mAP@[.50:.05:.95]_per_class": {key: row["ap"] for key, row in classes.items()},
        "AP@.50_per_class": {key: row["ap50"] for key, row in classes.items()},
        "mAP@.50": figures["ap50"],
        "AP@.75_per_class": {key: row["ap75"] for key, row in classes.items()},
        "mAP@.75": figures["ap75"],
        "mAP@[.50:.05:.95]": figures["map"],
        "IoU method": figures["iou_method"],
        "AP method": figures["ap_method"],
        "Precision of all": figures["precision"],
        "Recall of all": figures["recall"],
        "Total ground-truth labels": figures["labels"],
        "Total YOLO predictions": figures["predictions"],
        "Total correct predictions": figures["correct"],
    }


def _iou_table(scoring: Scoring) -> bytes:
    rows, values = scoring.free_ious
    slots = scoring.matcher.slot[rows]
    ids = scoring.matcher.class_ids.tolist()
    listed = scoring.listed[slots]
    cells = (
        {"": index, "class": ids[slot], "value": value, "class_name": scoring.names[slot]}
        for index, (slot, value) in enumerate(zip(slots[listed].tolist(), values[listed].tolist(), strict=True))
    )
    return table_bytes(("", "class", "value", "class_name"), cells, header=True)


def _counts(scoring: Scoring) -> str:
    blocks = []
    for title, counts in (("Ground truth", scoring.positives), ("Predicted", np.diff(scoring.matcher.bounds))):
        block = f"{title} bounding box counts\n"
        for name, class_id, count in zip(scoring.names, scoring.matcher.class_ids, counts, strict=True):
            block += f"{printable(name)}({class_id}): {count}\n"
        blocks.append(block)
    return "\n".join(blocks)
